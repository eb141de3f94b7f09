# One attempt at a job: its folder on this machine, its process, and its files in the bucket.
# An ArgumentException means that another attempt would fail in the same way.

$LogTail = 1MB
$Launcher = '& $env:SKY_LAUNCH_FILE; if (-not ($? -or $LASTEXITCODE)) { exit 1 }; exit $LASTEXITCODE'

function New-Attempt([hashtable]$Job, [string]$Place) {
    @{
        job = $Job; place = $Place; inputs = $null
        folder = [IO.Directory]::CreateDirectory((Join-Path $Place 'job')).FullName
        log = Join-Path $Place 'log'
        record = "${Ours}jobs/$($Job.run)/$($Job.attempt)"
        staged = "${Ours}staged/$($Job.run)/$($Job.attempt)/"
    }
}

function Get-FileStamp([hashtable]$Attempt) {
    $stamps = [Collections.Generic.SortedDictionary[string, string]]::new([StringComparer]::Ordinal)
    foreach ($file in [IO.DirectoryInfo]::new($Attempt.folder).GetFiles('*', 'AllDirectories')) {
        $name = $file.FullName.Substring($Attempt.folder.Length + 1)
        $name = $name.Replace([IO.Path]::DirectorySeparatorChar, [char]'/')
        $stamps[$name] = "$($file.Length) $($file.LastWriteTimeUtc.Ticks)"
    }
    , $stamps
}

function Receive-Input([hashtable]$Attempt) {
    $prefix = $Attempt.job.folder
    # A job at the top of the bucket does not own the other jobs' folders.
    $where = if ($prefix) { @{ Prefix = $prefix } } else { @{ Delimiter = '/' } }
    $objects = if (-not $Attempt.job.ContainsKey('commands')) {
        Get-S3Object -BucketName $Options.bucket @where
    }
    foreach ($object in $objects) {
        $name = $object.Key.Substring($prefix.Length)
        if ($name -match '^/|(^|/)\.\.(/|$)|[\\:*?"<>|\x00-\x1f]') {
            throw [ArgumentException]::new("the key $($object.Key) cannot be a file on Windows")
        }
        $path = [IO.Path]::Combine($Attempt.folder, $name)
        if ($object.Key[-1] -eq '/') {
            $null = [IO.Directory]::CreateDirectory($path)
            continue
        }
        $null = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($path))
        $null = Read-S3Object -BucketName $Options.bucket -Key $object.Key -File $path
        # So that the quickest change still shows.
        [IO.File]::SetLastWriteTimeUtc($path, [DateTime]::UtcNow.AddSeconds(-2))
    }
    $Attempt.inputs = Get-FileStamp $Attempt
}

function Assert-Gpu {
    if (-not $Options.nvidia_gpus) { return }
    # Older drivers do not put it on the path.
    $places = 'nvidia-smi', "$env:ProgramFiles/NVIDIA Corporation/NVSMI/nvidia-smi.exe"
    $program = Get-Command $places -ErrorAction Ignore | Select-Object -First 1
    $found = if ($program) { @(& $program -L | Where-Object { $_ -like 'GPU *' }).Count } else { 0 }
    if ($found -lt $Options.nvidia_gpus) {
        throw "the task needs $($Options.nvidia_gpus) GPUs, but the driver shows $found"
    }
}

function Start-JobProcess([hashtable]$Attempt) {
    Assert-Gpu
    $job = $Attempt.job
    if ($job.ContainsKey('commands')) {
        $file = Join-Path $Attempt.place 'commands.ps1'
        $text = "`$ErrorActionPreference = 'Stop'`n$($job.commands)`n"
        [IO.File]::WriteAllText($file, $text, [Text.Encoding]::UTF8)
    } else {
        $file = [IO.Path]::Combine($Attempt.folder, $job.name.Substring($job.folder.Length))
        if (-not [IO.File]::Exists($file)) {
            throw [ArgumentException]::new('its file is not in the bucket')
        }
    }
    $start = [Diagnostics.ProcessStartInfo]@{
        FileName = (Get-Process -Id $PID).Path
        Arguments = "-NoProfile -NonInteractive -ExecutionPolicy Bypass -Command `"$Launcher`""
        WorkingDirectory = $Attempt.folder; UseShellExecute = $false
        RedirectStandardInput = $true; RedirectStandardOutput = $true; RedirectStandardError = $true
    }
    $variables = $start.EnvironmentVariables
    foreach ($each in $Options.envs.PSObject.Properties) { $variables[$each.Name] = $each.Value }
    $variables['SKY_LAUNCH_FILE'] = $file
    $variables['SKY_LAUNCH_JOB'] = $job.name
    $variables['SKY_LAUNCH_ATTEMPT'] = $job.attempt
    $variables['SKY_LAUNCH_BUCKET'] = $Options.bucket
    [Diagnostics.Process]::Start($start)
}

function Stop-JobProcess($Process) {
    if ($Process.HasExited) { return }
    if ($PSVersionTable.PSEdition -eq 'Core') { $Process.Kill($true) }
    else { $null = taskkill.exe /T /F /PID $Process.Id }
}

# The job's work is worth more than its log, so this never fails.
function Send-Log([hashtable]$Attempt, [long]$From) {
    $source = $copy = $null
    try {
        $source = [IO.File]::Open($Attempt.log, 'Open', 'Read', 'ReadWrite')
        $copy = [IO.File]::Create("$($Attempt.log).copy")
        $source.Position = $From
        $source.CopyTo($copy)
        $copy.Dispose()
        Write-S3Object -BucketName $Options.bucket -Key "$($Attempt.record).log" -File $copy.Name
    } catch {
        Write-Warning "cannot store the log: $_"
    } finally {
        $source, $copy | Where-Object { $_ } | ForEach-Object { $_.Dispose() }
    }
}

# Gives the exit code, and keeps the log's end in the bucket meanwhile.
function Invoke-JobProcess([hashtable]$Attempt) {
    $process = Start-JobProcess $Attempt
    $file = [IO.FileStream]::new($Attempt.log, 'Create', 'Write', 'ReadWrite', 1)
    try {
        $log = [IO.Stream]::Synchronized($file)
        $process.StandardInput.Close()
        $copying = $process.StandardOutput, $process.StandardError |
            ForEach-Object { $_.BaseStream.CopyToAsync($log) }
        $started = $shownAt = Get-Now
        $shown = 0
        while (-not $process.WaitForExit(1000)) {
            if (-not $Shared.job) { throw 'lost' }
            if ($Shared.reclaimed) { throw 'its worker was shut down' }
            if ($Options.timeout -and (Get-Now) -gt $started + $Options.timeout) {
                throw "it ran past its timeout of $($Options.timeout) s"
            }
            if ($log.Length -gt $shown -and (Get-Now) -gt $shownAt + $Options.lease / 4) {
                $shown, $shownAt = $log.Length, (Get-Now)
                Send-Log $Attempt ([Math]::Max([long]0, $shown - $LogTail))
            }
        }
        # What the job left running may hold the pipes open.
        $null = [Threading.Tasks.Task]::WaitAll([Threading.Tasks.Task[]]$copying, 10000)
        $process.ExitCode
    } finally {
        Stop-JobProcess $process
        $file.Dispose()
        Send-Log $Attempt 0
    }
}

function Test-Printed([hashtable]$Attempt, [string]$Text) {
    -not $Text -or (Select-String -LiteralPath $Attempt.log -Pattern $Text -SimpleMatch `
            -CaseSensitive -Quiet -Encoding UTF8)
}

# Stores the new and changed files where nobody takes them for results yet, and counts them.
function Send-Result([hashtable]$Attempt) {
    $keys = [Collections.Generic.List[string]]::new()
    foreach ($file in (Get-FileStamp $Attempt).GetEnumerator()) {
        $key, $before = ($Attempt.job.folder + $file.Key), $null
        $null = $Attempt.inputs.TryGetValue($file.Key, [ref]$before)
        if ($before -eq $file.Value -or $key -ceq $Attempt.job.name) { continue }
        if ((Get-ByteCount $key) -gt 1024 -or $key.StartsWith($Ours, 'Ordinal')) {
            throw [ArgumentException]::new("the bucket cannot take the result $key")
        }
        Write-S3Object -BucketName $Options.bucket -Key "$($Attempt.staged)$($keys.Count)" `
            -File ([IO.Path]::Combine($Attempt.folder, $file.Key))
        $keys.Add($key)
    }
    $list = Join-Path $Attempt.place 'results'
    [IO.File]::WriteAllText($list, (ConvertTo-Json -InputObject $keys.ToArray() -Compress))
    Write-S3Object -BucketName $Options.bucket -Key "$($Attempt.record).json" -File $list
    $keys.Count
}

# Copies the staged files beside the inputs. Any worker can, and more than once.
function Publish-Result([hashtable]$Attempt) {
    $list = Join-Path $Attempt.place 'results'
    $null = Read-S3Object -BucketName $Options.bucket -Key "$($Attempt.record).json" -File $list
    $keys = ConvertFrom-Json ([IO.File]::ReadAllText($list))
    $number = 0
    foreach ($key in $keys) {
        $null = Copy-S3Object -BucketName $Options.bucket -Key "$($Attempt.staged)$number" `
            -DestinationKey $key -MetadataDirective REPLACE -Metadata @{ 'sky-launch' = 'result' }
        $number++
    }
}

function Remove-StagedResult([hashtable]$Attempt) {
    for ($number = 0; $number -lt $Attempt.job.results; $number++) {
        $null = Remove-S3Object -BucketName $Options.bucket -Key "$($Attempt.staged)$number" -Force
    }
}
