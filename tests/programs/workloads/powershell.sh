# .NET's runtime and its compiler, under PowerShell. Its write barriers are code that it patches and copies.
# toolchain: clang (C++), RyuJIT
# conda: powershell
# files: $PREFIX/powershell/libcoreclr.so $PREFIX/powershell/libclrjit.so

export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
export POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off

train() {
  pwsh -NoProfile -Command "(Get-Content $TEXT) -split '\W+' | Group-Object | Where-Object Count -gt 99 | ForEach-Object Name"
}

beyond() {
  pwsh -NoProfile -Command '1..3 | ForEach-Object -Parallel { $n = $_; (1..5000 | ForEach-Object { "$($_ * $n)".Length } | Measure-Object -Sum).Sum } | Sort-Object
    [GC]::Collect()
    foreach ($fault in {1 / 0}, {[int]::Parse("x")}, {$null.Missing()}) { try { & $fault } catch { $_.Exception.GetType().Name } }'
}
