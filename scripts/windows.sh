#!/usr/bin/env bash
# Installs this clone into Windows Python under Wine, and runs main_job.py there.
# It needs micromamba, and Debian's wine, wine64 and binutils-mingw-w64-x86-64.
# Wine's files stay in build/windows for the next run, and are safe to delete.
set -euo pipefail
cd "$(dirname "$0")/.."

export WINEPREFIX=$PWD/build/windows WINEDEBUG=-all LANG=C.UTF-8 LC_ALL=C.UTF-8
export USER=张三  # so that Python, the ROMs and the cache all have paths that are not ASCII
export KMP_AFFINITY=disabled  # torch's OpenMP asks for what Wine lacks
# Leave out Wine's installers, WMI and debugger, and prefer Microsoft's C libraries to its own.
export WINEDLLOVERRIDES='mscoree,mshtml,wbemprox,winedbg.exe=;ucrtbase,msvcp140,vcruntime140,vcruntime140_1,vcomp140=n,b'
python=$WINEPREFIX/drive_c/users/$USER/Python

if [[ ! -e $WINEPREFIX/ready ]]; then
    rm -rf "$WINEPREFIX"
    mkdir -p "$WINEPREFIX"
    wine winecfg -v win10
    # pydantic needs this library for its random numbers, and Wine 8 has none.
    printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$WINEPREFIX/random.def"
    x86_64-w64-mingw32-ld --shared --entry 0 "$WINEPREFIX/random.def" \
        -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
    CONDA_OVERRIDE_WIN=10 micromamba create --quiet --yes --prefix "$python" \
        --platform win-64 --channel conda-forge python=3.13 ucrt vc14_runtime
    touch "$WINEPREFIX/ready"
fi

"${UV:-uv}" pip install --quiet --python-platform windows --python-version 3.13 \
    --target "$python/Lib/site-packages" --reinstall-package mariorl -c constraints.txt '.[tune]'

# Under Wine, Python starts only if its standard streams are pipes or a terminal.
true | wine "$python/python.exe" -I scripts/main_job.py 2>&1 | cat
