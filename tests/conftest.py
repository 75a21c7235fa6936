import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.running import TOOLS, Stack

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

# A worker takes a whole file, so a long one that came last would leave the other worker idle.
_LONGEST_FIRST = ("validity", "stack", "core", "web", "clustering")


def pytest_collection_modifyitems(items):
    ranks = {folder: rank for rank, folder in enumerate(_LONGEST_FIRST)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(ranks)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped_in_ci((yield))


def _failed_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of real data with expected answers, which is not part of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def stack(home, tmp_path_factory):
    """A running `doxa serve`, shared by the tests that leave it unharmed.

    It has the same spaces as the library, so that `minilm` is installed once.
    """
    folder = tmp_path_factory.mktemp("stack")
    (home / "spaces").mkdir(exist_ok=True)
    (folder / "spaces").symlink_to(home / "spaces")
    with Stack(folder) as running:
        yield running


@pytest.fixture(scope="session")
def borrowed(stack):
    """Settings that spare a stack its own model and embedding services, if it uses neither."""
    return {name: stack.setting(name) for name in ("DOXA_MODELS_URL", "DOXA_EMBEDDING_URL")}


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """A home of the tests' own, and none of the developer's settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("DOXA_")]:
            patch.delenv(name)
        folder = tmp_path_factory.mktemp("home")
        patch.setenv("DOXA_HOME", str(folder))
        patch.setenv("DOXA_WORD2VEC_URL", (folder / "no-such-download").as_uri())
        # Or each of the hundreds of processes that the tests start would compile doxa again.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        # So that `doxa serve` runs conda-forge's Valkey.
        patch.setenv("PATH", str(TOOLS), prepend=os.pathsep)
        yield folder
