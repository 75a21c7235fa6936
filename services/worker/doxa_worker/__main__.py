"""A Celery worker with DOXA_WORKERS processes. SIGTERM lets the running shards finish first."""

import os

# Set before NumPy loads, or each process starts a BLAS thread for every core.
for _library in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{_library}_NUM_THREADS"] = "1"

from doxa.cli.failure import reported  # noqa: E402
from doxa_worker.app import run_worker  # noqa: E402

with reported():
    run_worker(int(os.environ.get("DOXA_WORKERS") or os.cpu_count() or 1))
