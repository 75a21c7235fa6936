"""The docs' commands are run as they stand, but for the server's port."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from doxa.cli import main
from doxa.framework.declarations import analyses

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The fixture serves.
RUN_ELSEWHERE = re.compile(r"^doxa serve.*$", re.M)
# The first block of commands that makes an example, and the quotation after it.
WORKED_EXAMPLE = re.compile(r"```sh\n([^`]*doxa example[^`]*)```.*?\n((?:> [^\n]*\n)+)", re.S)
NUMBER = re.compile(r"\d*\.?\d+")


def test_the_tutorial_runs(stack, tmp_path):
    script = ["set -euo pipefail"]
    page = (ROOT / "docs/tutorial.md").read_text()
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.S):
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


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{kind}.md" for kind in analyses())])
def test_a_worked_example_gives_the_finding_that_its_page_quotes(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands, quoted = WORKED_EXAMPLE.search((ROOT / page).read_text()).groups()
    for line in commands.replace("\\\n", "").splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "doxa":
            quick = ["--no-report"] if words[0] == "run" else []
            ran = CliRunner().invoke(main, [*words, *quick], catch_exceptions=False)
            assert ran.exit_code == 0, ran.output
    finding = json.loads(next(tmp_path.glob("*/summary.json")).read_text())["finding"]
    quoted = " ".join(re.sub(r"(?m)^>", "", quoted).split())
    if quoted.endswith(" …"):
        quoted = quoted.removesuffix(" …")
        finding = " ".join(finding.split()[: len(quoted.split())])
    assert NUMBER.sub("#", quoted) == NUMBER.sub("#", finding)
    # Another kind of processor rounds otherwise, which can send a Markov chain another way.
    assert numbers(quoted) == pytest.approx(numbers(finding), rel=0.05, abs=0.011)


def numbers(text):
    return [float(number) for number in NUMBER.findall(text)]
