"""Python, the command line and HTTP give the same answers."""

import io
import json
import signal
import subprocess

import pandas as pd
import pytest

import doxa
from doxa.framework.declarations import analyses
from doxa.tables.write import to_csv
from tests import samples
from tests.running import DOXA, program, until


@pytest.fixture(scope="module")
def web_space(stack, data):
    vectors = data / "vectors/web-lg-subset.bin"
    assert stack.command("spaces", "add", "web", vectors).returncode == 0
    return "web"


@pytest.mark.parametrize("kind", analyses())
def test_each_kind_gives_the_same_result_here_and_on_workers(stack, kind):
    example = doxa.example(kind, scale=0.3)
    given = {**example.tables, **example.params, "seed": 1}
    here, there = doxa.run(kind, **given), stack.client.run(kind, **given)
    samples.assert_same_tables(there, here)
    assert (there.finding, there.methods) == (here.finding, here.methods)
    assert (there.summary, there.warnings) == (here.summary, here.warnings)
    assert there.provenance["params"] == here.provenance["params"]
    assert set(here.tables) <= set(analyses()[kind].results)


def test_the_command_line_writes_the_same_files_here_and_with_a_server(stack, tmp_path):
    given, options = samples.estimates(), ["--seed", 0, "--penalty=2"]
    for name in ("estimates", "vectors"):
        (tmp_path / f"{name}.csv").write_bytes(to_csv(given[name]))
        options += [f"--{name}", tmp_path / f"{name}.csv"]
    expected = doxa.run("loocv", **given, penalty=2)
    for out, where in (("here", []), ("there", ["--server", stack.url])):
        run = stack.command("run", "loocv", *options, "--out", tmp_path / out, *where)
        assert expected.finding in run.stdout, run.stderr
        for name, table in expected.tables.items():
            assert (tmp_path / out / f"{name}.csv").read_bytes() == to_csv(table)
        assert (
            json.loads((tmp_path / out / "summary.json").read_text())["summary"] == expected.summary
        )
        assert "<html" in (tmp_path / out / "report.html").read_text()

    refusals = [
        stack.command(
            "run", "loocv", *options, "--aggregate", "mode", "--out", tmp_path / "no", *where
        )
        for where in ([], ["--server"])
    ]
    assert [refusal.returncode for refusal in refusals] == [1, 1]
    assert refusals[0].stderr == refusals[1].stderr
    assert refusals[0].stderr.startswith("Error: The parameter 'aggregate'")


def test_the_jobs_commands(stack, tmp_path):
    job = stack.client.submit("loocv", **samples.estimates())
    assert job.id in stack.command("jobs", "list", "--kind", "loocv").stdout
    again = stack.command("jobs", "rerun", job.id, "--penalty", 3).stdout.strip()
    assert json.loads(stack.command("jobs", "show", again).stdout)["params"]["penalty"] == 3
    assert stack.command("jobs", "download", again, "--out", tmp_path, "--bundle").returncode == 0
    accuracy = (tmp_path / "accuracy.csv").read_bytes()
    rerun = stack.command("rerun", tmp_path / "bundle.zip", "--out", tmp_path, "--no-report")
    assert rerun.returncode == 0, rerun.stderr
    assert (tmp_path / "accuracy.csv").read_bytes() == accuracy
    assert "bundle.zip" in (names := [path.name for path in tmp_path.iterdir()])
    assert "report.html" not in names
    assert stack.command("jobs", "delete", again).returncode == 0
    assert "There is no job" in stack.command("jobs", "show", again).stderr


def test_ctrl_c_leaves_a_way_back_to_the_job(stack, tmp_path):
    (tmp_path / "responses.csv").write_bytes(to_csv(samples.endless()["responses"]))
    options = [
        "--responses",
        "responses.csv",
        "--iterations",
        "5000000",
        "--out",
        "out",
        "--server",
    ]
    with subprocess.Popen(
        [*DOXA, "run", "clustering", *options],
        cwd=tmp_path,
        env=stack.environment,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs, and so their children, ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        job = until(lambda: next(stack.client.jobs(state="running", kind="clustering"), None))
        until(lambda: stack.events("request", job=job.id, route="GET /v1/jobs/<job_id>"))
        run.send_signal(signal.SIGINT)
        assert f"doxa jobs download {job.id}" in run.stderr.read()
    assert job.refresh().state == "running"
    assert stack.command("jobs", "cancel", job.id).returncode == 0


def curl_table(stack, path):
    return pd.read_csv(io.BytesIO(curl(stack, path)))


def curl(stack, path, *options):
    command = [
        program("curl"),
        "-sS",
        "--fail-with-body",
        "-H",
        f"Authorization: Bearer {stack.token}",
    ]
    return subprocess.run(
        [*command, *options, stack.url + path], capture_output=True, check=True
    ).stdout


@pytest.mark.parametrize(
    ("study", "table", "keys"),
    [
        ("calories", "accuracy", ["model"]),
        ("calories", "participants", ["participant", "model"]),
        ("calories", "predictions", ["item"]),
        ("judgments", "accuracy", ["domain", "model"]),
    ],
)
def test_real_estimates_through_curl_agree_with_refits(stack, data, web_space, study, table, keys):
    form = ["-F", f"estimates=@{data}/estimates/{study}.csv", "-F", f"space={web_space}"]
    form += ["-F", "penalty=1", "-F", "scale=raw", "-F", "aggregate=mean"]
    job = json.loads(curl(stack, "/v1/analyses/loocv/jobs", *form))
    assert json.loads(curl(stack, job["links"]["self"], "-H", "Prefer: wait=60"))["progress"] == 1
    expected = pd.read_csv(data / f"estimates/expected/{study}-{table}.csv", index_col=keys)
    found = curl_table(stack, f"{job['links']['result']}/{table}.csv").set_index(keys)
    assert len(found) == len(expected)
    found = found.loc[expected.index, expected.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "files"),
    [
        ("clustering", {"responses": "features/responses.csv"}),
        ("clustering", {"responses": "triplets/responses.csv"}),
        ("certainty", {"trials": "learning/shj.csv"}),
        ("certainty", {"trials": "learning/confidence.csv"}),
        ("associations", {"estimates": "estimates/calories.csv", "lists": "associates/lists.csv"}),
    ],
)
def test_real_data_runs_over_http(stack, data, web_space, kind, files):
    given = {name: data / file for name, file in files.items()} | {"seed": 1}
    if kind == "associations":
        given |= {"space": web_space, "high": "foods", "low": "vegetables"}
    samples.assert_same_tables(stack.client.run(kind, **given), doxa.run(kind, **given))


def test_a_belief_model_predicts_unseen_foods_alike_everywhere(stack, data, web_space, tmp_path):
    given = {"estimates": data / "estimates/calories.csv", "space": web_space}
    rows = pd.DataFrame({"item": ["cheesecake", "celery"]})
    model = stack.client.fit("belief", **given)
    predictions = stack.client.predict(model, rows=rows)
    assert predictions["estimate"][0] > predictions["estimate"][1]
    local = doxa.predict(doxa.fit("belief", **given), rows=rows)
    pd.testing.assert_frame_equal(predictions, local)
    as_json = stack.request(
        "POST", f"/v1/models/{model.id}/predict", json={"rows": {"item": "celery"}}
    )
    assert as_json.json()["predictions"][0]["estimate"] == pytest.approx(local["estimate"][1])
    assert stack.client.model(model.id) == model == next(stack.client.models())

    rows.to_csv(tmp_path / "rows.csv", index=False)
    options = ["--estimates", given["estimates"], "--space", web_space]
    assert stack.command("fit", "belief", *options, "--out", tmp_path / "model").returncode == 0
    for where in ([tmp_path / "model"], [model.id, "--server"]):
        printed = stack.command("predict", *where, "--rows", tmp_path / "rows.csv")
        assert printed.stdout.encode() == to_csv(local).replace(b"\r\n", b"\n"), printed.stderr

    stack.client.delete_model(model)
    assert stack.request("GET", f"/v1/models/{model.id}").status == 404


def test_spaces_through_the_gateway(stack, web_space):
    assert web_space in [
        space["name"] for space in stack.request("GET", "/v1/spaces").json()["spaces"]
    ]
    nearest = stack.request("POST", f"/v1/spaces/{web_space}/nearest", json={"words": ["king"]})
    assert b"queen" in nearest.data
    unknown = stack.request("POST", "/v1/spaces/nowhere/vectors", json={"words": ["a"]})
    assert (unknown.status, "nowhere" in unknown.json()["detail"]) == (422, True)


def test_a_folder_with_a_file_for_each_person_is_uploaded(stack, tmp_path):
    given = samples.estimates()
    for person, rows in given["estimates"].groupby("participant"):
        (tmp_path / f"{person}.csv").write_bytes(to_csv(rows.drop(columns="participant")))
    there = stack.client.run("loocv", **given | {"estimates": tmp_path})
    samples.assert_same_tables(there, doxa.run("loocv", **given))


@pytest.mark.parametrize("where", [[], ["--server"]], ids=["here", "there"])
def test_a_run_saves_models_that_predict_takes(stack, tmp_path, where):
    estimates = samples.estimates()["estimates"]
    (tmp_path / "estimates.csv").write_bytes(to_csv(estimates))
    options = ["--estimates", "estimates.csv", "--models", "power", "--out", "out", *where]
    assert stack.command("run", "loocv", *options, cwd=tmp_path).returncode == 0
    printed = stack.command("predict", "out/power.model", "--rows", "estimates.csv", cwd=tmp_path)
    model = doxa.run("loocv", estimates=estimates, models="power").models["power"]
    assert printed.stdout.encode() == to_csv(doxa.predict(model, rows=estimates)), printed.stderr
    assert (tmp_path / "out/report.docx").read_bytes().startswith(b"PK")
