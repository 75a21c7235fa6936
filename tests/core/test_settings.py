import os
import subprocess
import sys

import pytest

from doxa import settings
from tests.running import DOXA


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


@pytest.mark.parametrize("made_before", [False, True])
@pytest.mark.parametrize("words", ["tokens add lab", "spaces add toy toy.txt"])
def test_the_home_is_private_whoever_made_it(tmp_path, words, made_before):
    home = tmp_path / "share/doxa"
    if made_before:
        home.mkdir(parents=True)
        home.chmod(0o755)
    (tmp_path / "toy.txt").write_text("a 1 0\n")
    environment = os.environ | {"DOXA_HOME": str(home)}
    subprocess.run([*DOXA, *words.split()], env=environment, cwd=tmp_path, umask=0o022, check=True)
    assert home.stat().st_mode & 0o777 == 0o700


def test_a_folder_that_is_everybodys_keeps_its_mode(tmp_path, monkeypatch):
    tmp_path.chmod(0o1777)
    monkeypatch.setenv("DOXA_HOME", str(tmp_path))
    assert settings.private_home().stat().st_mode & 0o7777 == 0o1777
