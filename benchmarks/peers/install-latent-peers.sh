#!/usr/bin/env bash
# Puts StepMix and polca in an environment of their own, since polca needs Python 3.12.
set -euo pipefail

prefix="$PWD/.venv/latent-peers"
if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$prefix" --override-channels \
        --channel conda-forge python=3.12
else
    .venv/bin/uv venv --quiet --clear --python 3.12 "$prefix"
fi
.venv/bin/uv pip install --quiet --python "$prefix/bin/python" polca==0.4.0 stepmix==3.0.0
touch "$prefix/installed"
