import contextlib
import subprocess
import sys
import sysconfig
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


def install(python, package):
    """Returns the names of doxa's installed files."""
    pinned = ["--constraint", ROOT / "requirements.lock"]
    uv("pip", "install", "--python", python, "--reinstall-package", "doxa", *pinned, package)
    (record,) = python.parents[1].glob("lib/*/site-packages/doxa-*/RECORD")
    return {line.partition(",")[0] for line in record.read_text().splitlines()}


def lend_bytecode(python):
    """Its libraries are the same files as ours, and compiling them again takes ten seconds."""
    ours = Path(sysconfig.get_path("purelib"))
    (theirs,) = python.parents[1].glob("lib/*/site-packages")
    for cache in ours.rglob("__pycache__"):
        with contextlib.suppress(FileNotFoundError, FileExistsError):
            (theirs / cache.relative_to(ours)).symlink_to(cache)


def test_doxa_installs_from_a_git_url_and_from_its_wheel_and_serves(python, tmp_path):
    from_git = install(python, f"git+{ROOT.as_uri()}")
    subprocess.run([python.with_name("doxa"), "run", "--help"], check=True, cwd=tmp_path)
    assert {"doxa/server/queue.lua", "doxa_gateway/static/index.html"} <= from_git
    uv("build", "--wheel", "--out-dir", tmp_path, ROOT)
    install(python, next(tmp_path.glob("*.whl")))
    lend_bytecode(python)
    with Stack(tmp_path / "home", workers=1, program=[python.with_name("doxa")]) as stack:
        assert str(python) in stack.part("worker")[0].cmdline()
        job = stack.client.submit("loocv", **samples.estimates())
        assert job.result().finding.split()[0] in job.report()
        for path in ("/", "/docs"):
            assert b"<html" in stack.request("GET", path, token="").data
