# The batch worker for Windows: takes one job at a time until it has been idle for long enough.
#
# A job is leased in the table, and its message is deleted last of all, so the worker may die at any
# line. It runs a second time in a thread of its own, with both arguments, as the heartbeat.
param($Options, $Shared)

. (Join-Path $PSScriptRoot 'table.ps1')
. (Join-Path $PSScriptRoot 'attempt.ps1')

$ProgressPreference = 'SilentlyContinue'
$LongestHold = 11 * 3600
# Results that exist are worth some more tries at putting them in place.
$SpareTries = 3

function Get-Metadata([string]$Path) {
    $base = $env:AWS_EC2_METADATA_SERVICE_ENDPOINT
    if (-not $base) { $base = 'http://169.254.169.254' }
    $base = $base.TrimEnd('/') + '/latest'
    $token = Invoke-RestMethod "$base/api/token" -Method Put -TimeoutSec 5 `
        -Headers @{ 'X-aws-ec2-metadata-token-ttl-seconds' = '60' }
    Invoke-RestMethod "$base/meta-data/$Path" -TimeoutSec 5 `
        -Headers @{ 'X-aws-ec2-metadata-token' = $token }
}

function Test-Reclaimed {
    try {
        if (Get-Metadata 'spot/instance-action') { $Shared.reclaimed = $true }
    } catch {
        Write-Verbose 'It is 404 until there is a notice.'
    }
    $Shared.reclaimed
}

function Send-Heartbeat {
    [Threading.Monitor]::Enter($Shared.SyncRoot)
    try {
        if ($Shared.job) {
            Save-Job @{}
            Hide-Message $Options.lease
        }
    } finally {
        [Threading.Monitor]::Exit($Shared.SyncRoot)
    }
    # A worker that can neither work nor retire falls silent, and so the scaler ends it.
    if ($Shared.sound) { Send-Presence }
}

function Send-Presence {
    $row = @{ name = "${Ours}workers/$($Shared.id)"; state = 'WORKER' }
    $row.lease = (Get-Now) + 3 * $Options.lease
    $null = Set-DDBItem -TableName $Options.table -Item (ConvertTo-DDBItem -InputObject $row)
}

# The scaler must hear at once: it takes an idle worker that it has not heard of away.
function Confirm-Sound {
    if ($Shared.sound) { return }
    $Shared.sound = $true
    try { Send-Presence } catch { Write-Warning $_ }
}

function Start-Heartbeat {
    $due = 0
    while ($true) {
        if ((Get-Now) -ge $due) {
            $due = (Get-Now) + $Options.lease / 4
            try { Send-Heartbeat } catch { Write-Warning $_ }
        }
        $null = Test-Reclaimed
        Start-Sleep -Milliseconds ([Math]::Min(5000, 125 * $Options.lease))
    }
}

# It fails on an instance that the group has begun to end.
function Set-Protection([bool]$Wanted) {
    if ($Shared.protected -eq $Wanted) { return }
    $Shared.protected = $null
    $null = Set-ASInstanceProtection -AutoScalingGroupName $Options.group -InstanceId $Shared.id `
        -ProtectedFromScaleIn $Wanted
    $Shared.protected = $Wanted
}

function Get-JobOption([hashtable]$Job, [string]$Name) {
    if ($Job.ContainsKey($Name)) { $Job[$Name] } else { $Options.$Name }
}

function Invoke-Attempt([hashtable]$Attempt) {
    Receive-Input $Attempt
    $code = Invoke-JobProcess $Attempt
    if ($code -ne 0 -or -not (Test-Printed $Attempt (Get-JobOption $Attempt.job success_string))) {
        Save-Job @{ exit_code = $code }
        throw $(if ($code) { "it exited with $code" } else { 'its output lacks the success string' })
    }
    Save-Job @{ outcome = 'SUCCEEDED'; results = Send-Result $Attempt; exit_code = 0; reason = $null }
}

function Restore-Job([hashtable]$Job, [string]$Reason) {
    if (Test-Reclaimed) {
        $Reason = 'its spot machine was reclaimed'
        Save-Job @{ state = 'WAITING'; interruptions = $Job.interruptions + 1; reason = $Reason }
        Hide-Message 0
    } else {
        Save-Job @{ state = 'WAITING'; failures = $Job.failures + 1; reason = $Reason }
        Hide-Message ([Math]::Min([Math]::Pow(2, $Job.failures - 1), [double]$Options.lease / 2))
    }
}

# Whether the job has its outcome, with its results in place.
function Complete-Attempt([hashtable]$Attempt, [int]$TriesLeft) {
    $job = $Attempt.job
    try {
        if (-not $job.outcome) { Invoke-Attempt $Attempt }
        if ($job.outcome -eq 'SUCCEEDED') { Publish-Result $Attempt }
    } catch {
        if (-not $Shared.job) { throw }
        $reason = "$_".Substring(0, [Math]::Min("$_".Length, 1000)) -replace '\x00'
        $last = $_.Exception -is [ArgumentException] -or ($TriesLeft -le 1 -and -not (Test-Reclaimed))
        if ($job.outcome -or -not $last) {
            Restore-Job $job $reason
            return $false
        }
        Save-Job @{ outcome = 'FAILED'; failures = $job.failures + 1; reason = $reason }
    }
    $true
}

function Send-Report([hashtable]$Job) {
    $report = @{ state = $Job.outcome; bucket = $Options.bucket }
    foreach ($name in 'name', 'run', 'folder', 'attempt', 'exit_code', 'results', 'reason', 'worker') {
        $report[$name] = if ($Job[$name] -is [double]) { [long]$Job[$name] } else { $Job[$name] }
    }
    $queue = if ($Job.outcome -eq 'SUCCEEDED') { $Options.finished } else { $Options.failed }
    $null = Send-SQSMessage -QueueUrl $queue -MessageBody (ConvertTo-Json $report -Compress)
}

# Whether the job has ended.
function Invoke-Job([hashtable]$Job, [string]$Place) {
    $triesLeft = (Get-JobOption $Job retries) + 1 - $Job.failures
    $claim = @{ state = 'RUNNING'; worker = $Shared.id }
    if ($triesLeft + $(if ($Job.outcome) { $SpareTries } else { 0 }) -le 0) {
        $claim.outcome = 'FAILED'
    } elseif (-not $Job.outcome) {
        $claim += @{ attempt = $Job.attempt + 1; started = Get-Now; exit_code = $null }
    }
    $claim.lease = (Get-Now) + $Options.lease
    if (-not (Save-Row $Job $claim)) { throw 'lost' }
    $Shared.job = $Job
    Confirm-Sound
    $attempt = New-Attempt $Job $Place
    if (-not (Complete-Attempt $attempt $triesLeft)) { return $false }
    try {
        Send-Report $Job
    } catch {
        # Else a queue that is gone would keep the job from ever ending.
        if ($triesLeft -gt 0) { throw }
        Write-Warning $_
    }
    Save-Job @{ state = $Job.outcome; ended = Get-Now }
    if ($Job.outcome -eq 'SUCCEEDED') { Remove-StagedResult $attempt }
    $true
}

# Whether the message brought work.
function Receive-Work($Message) {
    $Shared.receipt = $Message.ReceiptHandle
    $job = Find-Job $Message
    if ($job.state -eq 'RUNNING') {
        $age = if ($job.started) { (Get-Now) - $job.started } else { 0 }
        $hold = [Math]::Min([Math]::Max([long]$age, [long]$Options.lease), [long]$LongestHold)
        Hide-Message $(if ($job.lease -gt (Get-Now)) { $hold } else { 5 })
        return $false
    }
    $waiting = $job.state -eq 'WAITING'
    if ($waiting) {
        if ($Shared.reclaimed) {
            Hide-Message 0
            return $false
        }
        try {
            Set-Protection $true
        } catch {
            Hide-Message 0
            throw
        }
        $place = Join-Path $Options.working_directory "$($Shared.id)-$([IO.Path]::GetRandomFileName())"
        try {
            if (-not (Invoke-Job $job $place)) { return $true }
        } finally {
            $Shared.job = $null
            Remove-Item -LiteralPath $place -Recurse -Force -ErrorAction SilentlyContinue
        }
    }
    $null = Remove-SQSMessage -QueueUrl $Options.queue -ReceiptHandle $Shared.receipt -Force
    $waiting
}

# Whether it worked. Protection stays on only while one job follows another.
function Invoke-Step([int]$IdleLeft) {
    # The scaler may count neither this worker nor its message yet.
    if ($null -eq $Shared.protected) { Set-Protection $true }
    $wait = if ($Shared.protected -eq $false) { [Math]::Min([Math]::Max($IdleLeft, 1), 20) } else { 1 }
    $message = Receive-SQSMessage -QueueUrl $Options.queue -VisibilityTimeout $Options.lease `
        -WaitTimeInSeconds $wait
    if ($message) { return Receive-Work $message }
    Set-Protection $false
    if ($IdleLeft -le 0) {
        $null = Stop-ASInstanceInAutoScalingGroup -InstanceId $Shared.id -Force `
            -ShouldDecrementDesiredCapacity $true
        $Shared.retired = $true
    }
    $false
}

if ($Shared) { Start-Heartbeat }

$stack = ConvertFrom-Json $env:SKY_LAUNCH_OPTIONS
$Options = ConvertFrom-Json ([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($stack.options)))
$stack.PSObject.Properties | ForEach-Object { $Options | Add-Member $_.Name $_.Value }
$env:SKY_LAUNCH_OPTIONS = $null
$Shared = [hashtable]::Synchronized(@{ id = Get-Metadata 'instance-id'; reclaimed = $false })
[IO.Directory]::CreateDirectory($Options.working_directory).GetDirectories("$($Shared.id)-*") |
    ForEach-Object { Remove-Item -LiteralPath $_.FullName -Recurse -Force -ErrorAction SilentlyContinue }
$null = [powershell]::Create().AddCommand($PSCommandPath).AddArgument($Options).AddArgument($Shared).BeginInvoke()

$idleSince = Get-Now
while (-not ($Shared.retired -or (Test-Reclaimed))) {
    try {
        if (Invoke-Step ($idleSince + $Options.idle - (Get-Now))) { $idleSince = Get-Now }
        Confirm-Sound
    } catch {
        $Shared.sound = $false
        Write-Warning "$_ $($_.ScriptStackTrace)"
        Start-Sleep 2
    }
}
[Environment]::Exit(0)
