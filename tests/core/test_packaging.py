import subprocess
import sys
from pathlib import Path

import pytest

from tests import samples
from tests.running import Stack

ROOT = Path(__file__).parents[2]


def uv(*words):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *words], check=True)


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """An environment outside the checkout, with none of the development tools."""
    folder = tmp_path_factory.mktemp("environment")
    uv("venv", "--python", sys.executable, folder)
    return folder / "bin/python"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_doxa_runs_a_job_and_serves_the_page(python, tmp_path, source):
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    pinned = ["--constraint", ROOT / "requirements.lock"]
    uv("pip", "install", "--python", python, "--reinstall-package", "doxa", *pinned, package)
    with Stack(tmp_path / "home", workers=1, program=[python.with_name("doxa")]) as stack:
        assert str(python) in stack.part("worker")[0].cmdline()
        job = stack.client.submit("loocv", **samples.estimates())
        assert job.result().finding.split()[0] in job.report()
        for path in ("/", "/docs"):
            assert b"<html" in stack.request("GET", path, token="").data
