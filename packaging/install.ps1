# Installs dobara on Windows, after checking the download's SHA-256.
#   DOBARA_INSTALL_DIR   where the binary goes (default: %LOCALAPPDATA%\Programs\dobara, which is added to your PATH)
#   DOBARA_DOWNLOAD_URL  the folder of a release's files, such as a mirror

# The block keeps these settings out of the caller's session under Invoke-Expression.
& {
    $ErrorActionPreference = 'Stop'
    # The progress bar makes downloads many times slower in Windows PowerShell.
    $ProgressPreference = 'SilentlyContinue'

    function Save-Download($source, $path) {
        foreach ($pause in 1, 2, 4, 0) {
            try { return Invoke-WebRequest -UseBasicParsing -TimeoutSec 300 -Uri $source -OutFile $path }
            catch { if ($pause) { Start-Sleep $pause } else { throw } }
        }
    }

    $url = if ($env:DOBARA_DOWNLOAD_URL) { $env:DOBARA_DOWNLOAD_URL } else { '@RELEASE_URL@' }
    if ($url.StartsWith('@')) { throw 'dobara: this copy belongs to no release; set DOBARA_DOWNLOAD_URL to the folder of one' }
    $folder = if ($env:DOBARA_INSTALL_DIR) { $env:DOBARA_INSTALL_DIR } else { Join-Path $env:LOCALAPPDATA 'Programs\dobara' }
    $name = 'dobara-x86_64-pc-windows-gnu'

    $work = Join-Path ([IO.Path]::GetTempPath()) ([IO.Path]::GetRandomFileName())
    $null = New-Item -ItemType Directory -Path $work
    try {
        foreach ($file in 'SHA256SUMS', "$name.zip") {
            $source = [Uri]"$url/$file"
            if ($source.IsFile) { Copy-Item -LiteralPath $source.LocalPath -Destination $work }
            else { Save-Download $source (Join-Path $work $file) }
        }
        $archive = Join-Path $work "$name.zip"
        $sum = (Get-FileHash -Algorithm SHA256 -LiteralPath $archive).Hash
        if ((Get-Content -LiteralPath (Join-Path $work 'SHA256SUMS')) -notcontains "$sum  $name.zip") {
            throw "dobara: $name.zip does not match its checksum, so nothing was installed; try again"
        }
        Expand-Archive -LiteralPath $archive -DestinationPath $work
        $null = New-Item -ItemType Directory -Force -Path $folder
        Copy-Item -Force -LiteralPath (Join-Path $work "$name/dobara.exe") -Destination $folder
    } finally {
        Remove-Item -Recurse -Force -LiteralPath $work
    }

    if (-not $env:DOBARA_INSTALL_DIR) {
        # The registry is used directly, so that entries such as %USERPROFILE% stay unexpanded.
        $path = (Get-Item 'HKCU:\Environment').GetValue('Path', '', 'DoNotExpandEnvironmentNames')
        if (($path -split ';') -notcontains $folder) {
            Set-ItemProperty 'HKCU:\Environment' -Name Path -Type ExpandString -Value "$folder;$path"
            # Changing any variable this way tells Explorer to read them all again.
            [Environment]::SetEnvironmentVariable('DOBARA_INSTALLING', [NullString]::Value, 'User')
        }
        $env:Path = "$folder;$env:Path"
    }
    "Installed dobara in $folder."
}
