"""The curl, R and jsPsych clients in examples/."""

import contextlib
import functools
import json
import os
import subprocess
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect

import doxa
from tests import samples
from tests.running import Stack, program

EXAMPLES = Path(__file__).parents[2] / "examples"
R_SCRIPT = r"""
source(commandArgs(TRUE)[1])
theirs <- read.csv("estimates.csv", colClasses = c(who = "character"))
theirs$estimate[1] <- NA
result <- suppressWarnings(doxa_run(
  "loocv", estimates = theirs, vectors = "vectors.csv", columns = c(participant = "who"),
  models = "belief", penalty = 0.123456, seed = 100000
))
doxa_save(result, "report.html")
refusal <- tryCatch(doxa_run("loocv", estimates = theirs, penalti = 1), error = conditionMessage)
people <- result$tables$participants$participant
jsonlite::write_json(list(id = result$id, people = people, refusal = refusal), "out.json")
"""


def run(command, stack, folder):
    environment = {**os.environ, "DOXA_SERVER": stack.url, "DOXA_TOKEN": stack.token}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_curl(stack, tmp_path):
    program("curl")
    table = samples.estimates()["estimates"]
    table.to_csv(tmp_path / "e.csv", index=False)
    command = [EXAMPLES / "curl.sh", "loocv", "-F", "estimates=@e.csv", "-F", "models=power"]
    done = run(command, stack, tmp_path)
    assert done.returncode == 0, done.stderr
    finding = json.loads((tmp_path / "result.json").read_text())["finding"]
    assert finding == doxa.run("loocv", estimates=table, models="power").finding
    assert "<figure>" in (tmp_path / "report.html").read_text()
    assert zipfile.is_zipfile(tmp_path / "bundle.zip")
    refused = run([*command, "-F", "penalti=1"], stack, tmp_path)
    assert refused.returncode == 1
    assert "Did you mean 'penalty'?" in refused.stderr


def test_r(stack, tmp_path):
    rscript = program("Rscript")
    if run([rscript, "-e", "library(httr); library(jsonlite)"], stack, tmp_path).returncode:
        pytest.skip("R lacks httr or jsonlite")
    given = samples.estimates()
    table = given["estimates"].replace({"sim0": "007", "sim1": "008", "sim2": "009"})
    # Whole numbers, since read.csv can be off in the last binary digit.
    table = table.round()
    table.rename(columns={"participant": "who"}).to_csv(tmp_path / "estimates.csv", index=False)
    given["vectors"].to_csv(tmp_path / "vectors.csv", index=False)
    (tmp_path / "script.R").write_text(R_SCRIPT)
    done = run([rscript, "script.R", EXAMPLES / "doxa.R"], stack, tmp_path)
    assert done.returncode == 0, done.stderr

    out = json.loads((tmp_path / "out.json").read_text())
    table.loc[0, "estimate"] = None
    given |= {"estimates": table, "models": "belief", "penalty": 0.123456, "seed": 100_000}
    samples.assert_same_tables(stack.client.job(out["id"][0]).result(), doxa.run("loocv", **given))
    assert out["people"] == ["007", "008", "009"]
    assert "Did you mean 'penalty'?" in out["refusal"][0]
    assert "<figure>" in (tmp_path / "report.html").read_text()


@contextlib.contextmanager
def site():
    """The jsPsych example's folder, on an origin of its own."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=EXAMPLES / "jspsych")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def allowed(browser, borrowed, tmp_path_factory):
    """The experiment's origin, and a stack that lists it."""
    home = tmp_path_factory.mktemp("cors")
    with site() as origin, Stack(home, workers=1, DOXA_CORS_ORIGINS=origin, **borrowed) as stack:
        yield origin, stack


def test_a_page_elsewhere_reaches_only_a_server_that_lists_it(page, stack, allowed):
    origin, listing = allowed
    given = {"estimates": samples.as_json(samples.estimates())["estimates"], "models": ["power"]}

    def analyse(server):
        return page.evaluate(
            "async (parts) => (await import('/doxa.js')).runAnalysis(...parts)",
            [{"server": server.url, "token": server.token}, "loocv", given],
        )

    page.goto(f"{origin}/package.json")
    assert analyse(listing)["finding"] == doxa.run("loocv", **given).finding
    with pytest.raises(Error, match="DOXA_CORS_ORIGINS"):
        analyse(stack)


@pytest.mark.skipif(
    not (EXAMPLES / "jspsych/node_modules").is_dir(),
    reason="jsPsych is not installed: run `npm install` in examples/jspsych",
)
def test_the_jspsych_experiment(page, allowed):
    origin, stack = allowed
    page.goto(origin)
    with page.expect_download() as saved:
        for trial in range(12):
            page.get_by_label("How high is").fill(str(1000 + 500 * trial))
            page.get_by_role("button", name="Continue").click()
    page.get_by_label("Server").fill(stack.url)
    page.get_by_label("Token").fill(stack.token)
    page.get_by_role("button", name="Analyse").click()
    expected = doxa.run("loocv", estimates=saved.value.path(), models=["linear", "power"])
    expect(page.get_by_role("status")).to_contain_text(expected.finding)
    expect(page.get_by_label("Token")).to_have_value("")
