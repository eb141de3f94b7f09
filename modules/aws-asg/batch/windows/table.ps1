# The job table, which holds the truth about each job. A message only says where to look.
# $Options are the queue's, and $Shared is what the worker and its heartbeat have in common.

$ErrorActionPreference = 'Stop'
$Ours = '.sky-launch/'

function Get-Now { [DateTimeOffset]::UtcNow.ToUnixTimeSeconds() }

function Get-ByteCount([string]$Text) { [Text.Encoding]::UTF8.GetByteCount($Text) }

function Get-ErrorCode($Record) {
    for ($cause = $Record.Exception; $cause; $cause = $cause.InnerException) {
        if ($cause.ErrorCode -is [string]) { return $cause.ErrorCode }
    }
}

function Get-Row([string]$Name) {
    $key = ConvertTo-DDBItem -InputObject @{ name = $Name }
    $item = Get-DDBItem -TableName $Options.table -Key $key -ConsistentRead $true
    if ($item -and $item.Count) { ConvertFrom-DDBItem -InputObject $item }
}

# Gives $false if another has written since the row was read. A repeated request does not.
function Save-Row([hashtable]$Row, [hashtable]$Changes) {
    $new = $Row.Clone()
    foreach ($name in $Changes.Keys) { $new[$name] = $Changes[$name] }
    $new.version = [guid]::NewGuid().ToString('N')
    $versions = ConvertTo-DDBItem -InputObject @{ ':old' = $Row.version; ':new' = $new.version }
    try {
        $null = Set-DDBItem -TableName $Options.table -Item (ConvertTo-DDBItem -InputObject $new) `
            -ConditionExpression 'attribute_not_exists(#v) OR #v IN (:old, :new)' `
            -ExpressionAttributeName @{ '#v' = 'version' } -ExpressionAttributeValue $versions
    } catch {
        if ((Get-ErrorCode $_) -ne 'ConditionalCheckFailedException') { throw }
        return $false
    }
    foreach ($name in $new.Keys) { $Row[$name] = $new[$name] }
    $true
}

# Renews the lease of the job in hand too. It throws 'lost' if that is no longer ours.
function Save-Job([hashtable]$Changes) {
    [Threading.Monitor]::Enter($Shared.SyncRoot)
    try {
        $Changes.lease = (Get-Now) + $Options.lease
        if (-not $Shared.job -or -not (Save-Row $Shared.job $Changes)) {
            $Shared.job = $null
            throw 'lost'
        }
        if ($Shared.job.state -ne 'RUNNING') { $Shared.job = $null }
    } finally {
        [Threading.Monitor]::Exit($Shared.SyncRoot)
    }
}

# SQS refuses after 12 hours. The lease then keeps others from the job.
function Hide-Message([int]$Seconds) {
    try {
        $null = Edit-SQSMessageVisibility -QueueUrl $Options.queue -ReceiptHandle $Shared.receipt `
            -VisibilityTimeout $Seconds
    } catch {
        Write-Warning $_
    }
}

function Add-Job($Old, [hashtable]$Facts) {
    $row = @{
        version = 'none'; run = [guid]::NewGuid().ToString('N'); state = 'WAITING'
        submitted = Get-Now; lease = (Get-Now) + $Options.lease
        attempt = 0; failures = 0; interruptions = 0
    }
    if ($Old) { $row.version = $Old.version }
    if (Save-Row $row $Facts) { $row } else { Get-Row $Facts.name }
}

# The key in an event of the bucket, or the name in a reminder.
function Get-JobName($Body) {
    if ($Body.Event -ceq 's3:TestEvent') { return $Ours }
    if (@($Body.Records).Count -eq 1 -and $Body.Records.s3.bucket.name -ceq $Options.bucket) {
        return [Net.WebUtility]::UrlDecode($Body.Records[0].s3.object.key)
    }
    if ($Body.job -is [string] -and @($Body.PSObject.Properties).Count -eq 1 -and
        (Get-ByteCount $Body.job) -le 1024) { $Body.job }
}

function ConvertTo-CommandJob($Body, [string]$Text) {
    if ($Body.commands -isnot [array] -or -not $Body.commands.Count) {
        throw 'expected JSON such as {"commands": ["echo hello"]}'
    }
    if ((Get-ByteCount $Text) -gt 65536 -or $Text.Replace('\\', '').Contains('\u0000')) {
        throw 'it is larger than 64 KB, or holds a NUL'
    }
    $facts = @{}
    foreach ($member in $Body.PSObject.Properties) {
        $value = $member.Value
        $valid = switch -CaseSensitive ($member.Name) {
            commands { -not @($value | Where-Object { $_ -isnot [string] }).Count }
            name { $value -is [string] -and $value -cmatch '^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}\z' }
            retries { ($value -is [int] -or $value -is [long]) -and $value -in 0..100 }
            success_string { $value -is [string] }
        }
        if (-not $valid) { throw "$($member.Name) is unknown, or has a wrong value" }
        $facts[$member.Name] = $value
    }
    $facts.commands = $Body.commands -join "`n"
    $facts
}

# The row is read first, so the object that it is held against is never the older.
function Find-NamedJob([string]$Name) {
    if ($Name.StartsWith($Ours, 'Ordinal')) { return }
    $row = Get-Row $Name
    if ($row -and $row.ContainsKey('commands')) { return $row }
    try {
        $head = Get-S3ObjectMetadata -BucketName $Options.bucket -Key $Name
        $mark = $head.Metadata['x-amz-meta-sky-launch']
        if (-not $mark) { $mark = "$($head.VersionId) $($head.ETag)" }
    } catch {
        $code = Get-ErrorCode $_
        if ($code -notin 'BadRequest', 'Forbidden', 'NotFound') { throw }
        # The job's attempts will say why, and then end. This message would come back for ever.
        $mark = if ($row -and $code -eq 'NotFound') { $row.upload } else { 'unreadable' }
    }
    if ($mark -cin 'input', 'result', $row.upload) { return $row }
    $folder = $Name.Substring(0, $Name.LastIndexOf([char]'/') + 1)
    Add-Job $row @{ name = $Name; folder = $folder; upload = $mark }
}

# The job that a message is about, which is added if it is new.
function Find-Job($Message) {
    $body = $name = $null
    try {
        $body = ConvertFrom-Json $Message.Body
        $name = Get-JobName $body
    } catch {
        Write-Warning $_
    }
    if ($name -and $name -notmatch '\x00') { return Find-NamedJob $name }
    try {
        $facts = ConvertTo-CommandJob $body $Message.Body
    } catch {
        $facts = @{ commands = ''; outcome = 'FAILED'; reason = "a bad message: $_" }
    }
    $facts.name = 'commands/' + $(if ($facts.name) { $facts.name } else { $Message.MessageId })
    $facts.folder = $facts.name + '/'
    $row = Get-Row $facts.name
    if ($row) { $row } else { Add-Job $null $facts }
}
