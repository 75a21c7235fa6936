#!/usr/bin/env bash
# Installs the programs that some tests drive. Where it cannot, those tests skip, or fail in CI.
set -euo pipefail

if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$PWD/.venv/tools" --override-channels \
        --channel conda-forge seaweedfs docker-compose valkey-server
else
    echo "micromamba is missing, so some tests need weed, docker-compose and valkey-server on PATH."
fi

missing=()
command -v chromium >/dev/null || missing+=(chromium)
command -v ip >/dev/null || missing+=(iproute2)
command -v openssl >/dev/null || missing+=(openssl)
command -v curl >/dev/null || missing+=(curl)
Rscript -e 'library(httr); library(jsonlite)' &>/dev/null || missing+=(r-cran-httr r-cran-jsonlite)
if ((${#missing[@]})) && ((EUID == 0)) && command -v apt-get >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
elif ((${#missing[@]})); then
    echo "Install ${missing[*]} to run the tests that need them."
fi

if command -v npm >/dev/null; then
    npm install --prefix examples/jspsych --no-package-lock --no-audit --no-fund --silent
fi
