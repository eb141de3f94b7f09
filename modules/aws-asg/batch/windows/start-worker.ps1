# Keeps the worker running, after assignments of $region, $stack and $ttl. It and its options come
# from the stack.
$ErrorActionPreference = 'Stop'
$env:AWS_REGION = $region
if ($ttl) { shutdown.exe /s /f /t $ttl }
$folder = [IO.Directory]::CreateDirectory([IO.Path]::Combine($env:ProgramData, 'sky-launch', 'batch'))
while ($true) {
    try {
        $resource = Get-CFNStackResource -StackName $stack -LogicalResourceId LaunchTemplate
        $worker = ($resource.Metadata | ConvertFrom-Json).Worker
        foreach ($file in $worker.files.PSObject.Properties) {
            $packed = [IO.MemoryStream]::new([Convert]::FromBase64String($file.Value))
            $plain = [IO.Compression.GZipStream]::new($packed, [IO.Compression.CompressionMode]::Decompress)
            $path = Join-Path $folder.FullName $file.Name
            [IO.File]::WriteAllText($path, [IO.StreamReader]::new($plain).ReadToEnd())
        }
        $worker.files = $null
        $env:SKY_LAUNCH_OPTIONS = ConvertTo-Json $worker -Compress
        $main = Join-Path $folder.FullName 'worker.ps1'
        & (Get-Process -Id $PID).Path -NoProfile -NonInteractive -ExecutionPolicy Bypass -File $main
        if ($LASTEXITCODE -eq 0) { break }
    } catch {
        Write-Warning $_
    }
    Start-Sleep 2
}
