"""The analysis in docs/architecture.md, added to a copy of the source with no other edit."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.running import Stack

ROOT = Path(__file__).parents[2]
(CODE,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.S)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "doxa", folder / "doxa")
    (folder / "doxa/analyses/mean").mkdir()
    (folder / "doxa/analyses/mean/__init__.py").touch()
    (folder / "doxa/analyses/mean/declaration.py").write_text(CODE)
    return folder


def test_it_is_short_and_gives_one_answer_through_every_interface(source, borrowed, tmp_path, page):
    assert len(CODE.splitlines()) < 60
    with Stack(tmp_path / "home", PYTHONPATH=str(source), **borrowed) as stack:
        assert stack.command("example", "mean", "--out", tmp_path, cwd=source).returncode == 0
        scores, settings = tmp_path / "scores.csv", {"seed": 1, "resamples": 500}
        options = ["--scores", scores, "--seed", 1, "--resamples", 500]
        for out, where in (("here", []), ("there", ["--server"])):
            run = stack.command(
                "run", "mean", *options, "--out", tmp_path / out, *where, cwd=source
            )
            assert run.returncode == 0, run.stderr
        here, there = (
            json.loads((tmp_path / d / "summary.json").read_text()) for d in ("here", "there")
        )
        assert here["summary"] == there["summary"]
        assert here["summary"]["low"] < here["summary"]["mean"] < here["summary"]["high"]
        assert here["finding"] in (tmp_path / "there/report.html").read_text()

        script = f"""import doxa
for run in (doxa.run, doxa.Client().run):
    print(run("mean", scores={str(scores)!r}, **{settings}).finding)"""
        python = [sys.executable, "-c", script]
        printed = subprocess.check_output(python, env=stack.environment, cwd=source, text=True)
        assert printed.splitlines() == [here["finding"]] * 2

        form = {
            "scores": ("scores.csv", scores.read_text()),
            "sweep": '{"seed": [1, 2]}',
            **settings,
        }
        waiting = {"Prefer": "wait=60"}
        job = stack.request("POST", "/v1/analyses/mean/jobs", fields=form, headers=waiting).json()
        points = stack.request("GET", job["links"]["result"]).json()["summary"]["points"]
        assert points[0]["summary"] == here["summary"] != points[1]["summary"]
        assert stack.request("GET", job["links"]["bundle"]).status == 200
        assert "/v1/analyses/mean/jobs" in stack.request("GET", "/openapi.json").json()["paths"]

        page.goto(f"{stack.url}/#token={stack.token}")
        page.get_by_role("link", name="The mean").click()
        page.set_input_files("input[name=scores]", scores)
        page.get_by_role("region", name="First rows of scores").wait_for()
        page.get_by_role("button", name="Run the analysis", exact=True).click()
        expect(page.locator(".badge")).to_have_text("Succeeded")


def test_the_import_rules_cover_it(source):
    (source / "doxa/analyses/mean/routes.py").write_text("import flask\n")
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    command += ["--config", ROOT / "pyproject.toml"]
    environment = os.environ | {"PYTHONPATH": str(source), "COLUMNS": "200"}
    lint = subprocess.run(command, env=environment, cwd=source, capture_output=True, text=True)
    assert lint.returncode == 1
    assert "doxa.analyses.mean.routes -> flask" in lint.stdout
