"""The docs' commands are run as they stand, but for the server's port."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The packaging test installs, the fixture serves, and this test is run by `make test`.
RUN_ELSEWHERE = re.compile(r"^(make |pip |python3 -m venv|doxa serve).*$", re.M)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_commands_run(stack, tmp_path, page):
    script = ["set -euo pipefail"]
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(), re.S):
        python = f"python3 - <<'END'\n{code}END"
        script.append(python if language == "python" else RUN_ELSEWHERE.sub("", code))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    session = subprocess.run(
        ["bash", "-c", "\n".join(script).replace("http://127.0.0.1:8000", stack.url)],
        cwd=tmp_path,
        env=stack.environment | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert session.returncode == 0, session.stderr
    assert list(tmp_path.glob("*/report.html"))


def test_the_reference_is_up_to_date():
    written = subprocess.check_output([sys.executable, ROOT / "docs/make_reference.py"], text=True)
    assert written == (ROOT / "docs/reference.md").read_text(), "run `make reference`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
