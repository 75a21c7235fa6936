import os
import subprocess
import sys

import pytest

from doxa import settings


@pytest.mark.parametrize("name", ["SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC"])
def test_cores_stay_within_a_clusters_allocation(monkeypatch, name):
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    for value, expected in [("4", 4), ("128", 64), ("", 64), ("4(x2)", 64), ("0", 1)]:
        monkeypatch.setenv(name, value)
        assert settings.cores() == expected


def test_cores_stay_within_the_affinity():
    one = {min(os.sched_getaffinity(0))}
    code = f"import os, doxa.settings as s; os.sched_setaffinity(0, {one}); print(s.cores())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1\n"
