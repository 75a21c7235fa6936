import io
import json
import subprocess

import pandas as pd
import pytest

import doxa
from tests import samples
from tests.running import until

SUBMIT = "/v1/analyses/loocv/jobs"
WAIT = {"Prefer": "wait=60"}


def submit(stack, given=None, **options):
    return stack.request(
        "POST", SUBMIT, json=samples.as_json(given or samples.estimates()), **options
    )


def test_a_form_is_accepted_polled_and_downloaded(stack):
    given = samples.estimates()
    accepted = stack.request("POST", SUBMIT, fields=samples.as_form(given | {"penalty": 2}))
    assert accepted.status == 202
    job = stack.request("GET", accepted.headers["Location"], headers=WAIT).json()
    assert (job["state"], job["progress"], job["attempts"]) == ("succeeded", 1, 1)
    assert job["created"] <= job["started"] <= job["finished"]
    assert (job["params"]["penalty"], job["params"]["aggregate"]) == (2, "auto")

    result = stack.request("GET", job["links"]["result"]).json()
    expected = doxa.run("loocv", **given, penalty=2)
    assert result["summary"] == expected.summary
    assert result["provenance"]["version"] == doxa.__version__
    assert len(result["provenance"]["inputs"]["estimates"]["sha256"]) == 64
    table = next(table for table in result["tables"] if table["name"] == "accuracy")
    assert (table["rows"], table["columns"]) == (4, list(expected.tables["accuracy"]))
    for suffix, read in {
        "csv": pd.read_csv,
        "json": pd.read_json,
        "parquet": pd.read_parquet,
    }.items():
        data = stack.request("GET", table["link"].replace(".csv", f".{suffix}")).data
        assert list(read(io.BytesIO(data))["r2"]) == pytest.approx(
            expected.tables["accuracy"]["r2"]
        )


def test_json_as_r_sends_it(stack):
    given = samples.estimates()
    body = {name: given[name].to_dict("list") for name in ("estimates", "vectors")}
    body["estimates"]["estimate"][0] = "NA"
    body |= {"models": "linear", "seed": [4], "penalty": {}}
    job = stack.request("POST", SUBMIT, json=body, headers=WAIT).json()
    assert (job["state"], job["params"]["models"], job["params"]["seed"]) == (
        "succeeded",
        ["linear"],
        4,
    )


def test_a_seed_is_drawn_at_submission(stack):
    job = submit(stack, samples.estimates() | {"seed": None}, headers=WAIT).json()
    provenance = stack.request("GET", job["links"]["result"]).json()["provenance"]
    assert isinstance(job["params"]["seed"], int)
    assert provenance["seed"] == job["params"]["seed"]


def spoil(column, row, value):
    table = samples.estimates()["estimates"].astype({column: object})
    table.loc[row, column] = value
    return {"estimates": table}


@pytest.mark.parametrize(
    ("change", "facts", "words"),
    [
        (spoil("estimate", 3, "lots"), {"column": "estimate", "row": 5, "value": "lots"}, "lots"),
        (spoil("truth", 15, 999.0), {"table": "estimates", "column": "truth"}, "item 1"),
        ({"estimates": samples.estimates()["estimates"].drop(columns="item")}, {}, "'item'"),
        ({"estimates": samples.estimates(items=3)["estimates"]}, {}, "items"),
        ({"penalti": 1}, {"parameter": "penalti"}, "Did you mean 'penalty'"),
        ({"aggregate": "mode"}, {"parameter": "aggregate"}, "median"),
        ({"vectors": None, "space": "nowhere"}, {}, "nowhere"),
        ({"estimates": "estimates.csv"}, {"table": "estimates"}, "@"),
        ({"estimates": None}, {}, "estimates"),
        ({"missing_values": [10**20]}, {"parameter": "missing_values"}, "as text"),
    ],
)
def test_bad_input_is_refused_at_submission(stack, change, facts, words):
    given = {k: v for k, v in (samples.estimates() | change).items() if v is not None}
    before = stack.request("GET", "/v1/jobs").json()["total"]
    refusal = stack.request("POST", SUBMIT, fields=samples.as_form(given))
    assert (refusal.status, refusal.headers["Content-Type"]) == (422, "application/problem+json")
    assert facts.items() <= refusal.json().items()
    assert words in refusal.json()["detail"]
    assert stack.request("GET", "/v1/jobs").json()["total"] == before


@pytest.mark.parametrize("body", ["{", "[1]", "a,b\n1,2", '{"seed": 1.5}', '{"sweep": 3}', b"\xff"])
def test_a_malformed_body_is_refused(stack, body):
    for media in ("application/json", "text/csv"):
        assert (
            stack.request("POST", SUBMIT, body=body, headers={"Content-Type": media}).status == 422
        )


@pytest.mark.parametrize(
    "path", ["/v1/jobs/none", "/v1/jobs/" + "0" * 29 + "/result", "/v1/models/..", "/v1/nothing"]
)
def test_what_is_unknown_is_a_404_problem(stack, path):
    assert stack.request("GET", path).json()["status"] == 404


def test_a_repeated_submission_returns_the_first_job(stack):
    key = {"Idempotency-Key": "once"}
    first, again = submit(stack, headers=key), submit(stack, headers=key)
    assert (again.status, again.json()["id"]) == (202, first.json()["id"])
    assert submit(stack, samples.estimates(seed=1), headers=key).status == 422


def test_the_list_is_paged_and_filtered(stack):
    ids = [submit(stack, headers=WAIT).json()["id"] for _ in range(3)]
    page = stack.request("GET", "/v1/jobs?limit=2&kind=loocv&state=succeeded").json()
    following = stack.request("GET", page["links"]["next"]).json()
    assert [job["id"] for job in page["jobs"] + following["jobs"]][:3] == ids[::-1]
    assert not {job.id for job in stack.client.jobs(state="failed")} & set(ids)
    assert stack.request("GET", "/v1/jobs?state=done").status == 422


def test_a_rerun_changes_parameters_and_needs_no_upload(stack):
    given = samples.estimates()
    renamed = given["estimates"].rename(columns={"estimate": "guess"}).assign(wave=1)
    options = {"columns": {"estimate": "guess"}, "where": {"wave": [1]}}
    first = stack.client.submit("loocv", **given | {"estimates": renamed}, **options)
    result = first.rerun(penalty=5).result()
    samples.assert_same_tables(result, doxa.run("loocv", **given, penalty=5))
    assert result.provenance["inputs"] == first.result().provenance["inputs"]
    assert result.provenance["rerun_of"] == [{"job": first.id, **options}]
    with pytest.raises(doxa.InputError, match="submit a new job"):
        first.rerun(estimates=renamed)


def test_a_rerun_repeats_the_warnings_of_reading(stack):
    given = samples.estimates()
    given["estimates"].loc[0, "participant"] = "SIM0"
    result = stack.client.submit("loocv", **given).rerun().rerun(penalty=5).result()
    assert sum("'SIM0' was read as 'sim0'" in warning for warning in result.warnings) == 1


def test_a_rerun_can_filter_by_a_kept_column_and_stop_sweeping(stack):
    given = samples.estimates()
    table = given["estimates"].rename(columns={"estimate": "guess"})
    table["wave"] = (table["participant"] == "sim0").astype(int)
    options = {"columns": {"estimate": "guess"}, "keep_columns": ["guess", "wave"]}
    first = stack.client.submit(
        "loocv", **given | {"estimates": table}, **options, sweep={"seed": range(2)}
    )
    result = first.rerun().rerun(where={"wave": {0}}, sweep=None).result()
    assert set(result.tables["participants"]["participant"]) == {"sim1", "sim2"}
    assert "sweep" not in result.tables


def test_parameters_in_the_url_are_refused_and_not_ignored(stack):
    body = samples.as_json(samples.estimates())
    assert stack.request("POST", f"{SUBMIT}?penalty=9", json=body).status == 422
    assert stack.request("GET", "/v1/jobs?status=failed").status == 422
    misspelt = stack.request("POST", "/v1/analyses/looc/jobs", json=body)
    assert (misspelt.status, "'loocv'" in misspelt.json()["detail"]) == (404, True)


def test_a_sweep_is_the_same_on_workers(stack):
    given = samples.responses(iterations=200, sweep={"alpha": [0.1, 1], "seed": [1, 2]})
    samples.assert_same_tables(
        stack.client.run("clustering", **given), doxa.run("clustering", **given)
    )


def test_a_job_that_cannot_be_done_fails_with_its_reason(stack):
    people = pd.DataFrame({"participant": range(10), "sex": ["f", "m"] * 5, "age": ["y", "o"] * 5})
    shares = [("sex", "f", 50), ("sex", "m", 50), ("age", "y", 30), ("age", "o", 70)]
    targets = pd.DataFrame(shares, columns=["variable", "category", "proportion"])
    job = stack.client.submit("raking", respondents=people, targets=targets)
    with pytest.raises(doxa.InputError, match="age") as failure:
        job.result()
    assert job.state == "failed"
    refusal = stack.request("GET", job.record["links"]["result"])
    assert refusal.status == 409
    assert failure.value.detail in refusal.json()["detail"]


def test_cancelling_frees_the_workers(stack):
    job = stack.client.submit("clustering", **samples.endless())
    until(lambda: job.refresh().progress > 0)
    assert stack.request("GET", job.record["links"]["result"]).status == 409
    assert job.cancel().state == "canceled"
    until(lambda: b"doxa_leases 0.0" in stack.request("GET", "/metrics").data)
    with pytest.raises(doxa.DoxaError, match="canceled"):
        job.result()
    done = stack.client.submit("loocv", **samples.estimates()).wait()
    assert stack.request("POST", done.record["links"]["cancel"]).status == 409


def test_a_small_job_overtakes_big_ones(stack):
    given = samples.responses(concepts=12, iterations=100_000)
    big = [stack.client.submit("clustering", **given) for _ in range(3)]
    # Until a job is planned, nothing shows that it is big.
    until(lambda: all(stack.events("shard done", job=job.id) for job in big))
    small = stack.client.submit("loocv", **samples.estimates()).wait()
    assert all(job.cancel().progress < 0.5 for job in big)
    accepted = stack.events("job accepted", job=small.id)[0]["time"]
    later = [event for event in stack.events("shard started") if event["time"] > accepted]
    assert small.id in [event["job"] for event in later[:2]]


def test_deleting_a_running_job_leaves_no_file(stack):
    job = stack.client.submit("clustering", **samples.endless())
    until(lambda: job.refresh().progress > 0)
    assert list(stack.home.rglob(f"{job.id}*"))
    job.delete()
    assert stack.request("GET", f"/v1/jobs/{job.id}").status == 404
    until(lambda: b"doxa_leases 0.0" in stack.request("GET", "/metrics").data)
    until(lambda: not list(stack.home.rglob(f"{job.id}*")))


def test_deleting_a_finished_job_takes_its_models(stack):
    job = stack.client.submit("loocv", **samples.estimates(), missing_values="private-code")
    model = job.result().models["linear"]
    assert len(stack.client.predict(model, rows=[{"truth": 20}])) == 1
    job.delete()
    assert not list(stack.home.rglob(f"{job.id}*"))
    assert stack.request("GET", f"/v1/models/{model.id}").status == 404
    search = ["grep", "--recursive", "--quiet", "private-code", stack.home / "redis"]
    until(lambda: subprocess.run(search).returncode == 1)


def test_the_openapi_document_is_valid_and_derives_from_the_declarations(stack):
    from openapi_spec_validator import validate

    document = stack.request("GET", "/openapi.json", token="").json()
    validate(document)
    for analysis in stack.request("GET", "/v1/analyses").json()["analyses"]:
        body = document["paths"][f"/v1/analyses/{analysis['kind']}/jobs"]["post"]["requestBody"]
        names = {entry["name"] for entry in analysis["tables"] + analysis["parameters"]}
        assert set(body["content"]["application/json"]["schema"]["properties"]) == names | {"name"}


def test_json_has_no_nan(stack):
    given = samples.estimates()
    given["estimates"].loc[given["estimates"]["participant"] == "sim0", "estimate"] = 1.0
    job = submit(stack, given, headers=WAIT).json()
    path = job["links"]["result"]
    rows = json.loads(
        stack.request("GET", f"{path}/participants.json").data, parse_constant=pytest.fail
    )
    assert rows[0]["r2"] is None
    assert json.loads(stack.request("GET", path).data, parse_constant=pytest.fail)["warnings"]


def test_a_rerun_keeps_a_table_that_is_sent_blank(stack):
    job = stack.client.submit("loocv", **samples.estimates())
    again = job.rerun(vectors=None)
    inputs = [stack.request("GET", f"/v1/jobs/{one.id}/inputs").json() for one in (job, again)]
    assert inputs[0] == inputs[1]
    assert again.result().summary == job.result().summary


def test_json_from_powershell_needs_no_content_type(stack):
    body = json.dumps(samples.as_json(samples.estimates())).encode("utf-8-sig")
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    assert stack.request("POST", SUBMIT, body=body, headers=headers).status == 202


def test_waiting_for_a_deleted_job_does_not_say_that_it_goes_on(stack):
    job = stack.client.submit("loocv", **samples.estimates())
    job.record["state"] = "queued"
    job.delete()
    with pytest.raises(doxa.DoxaError, match="no job") as raised:
        job.wait()
    assert not hasattr(raised.value, "__notes__")


def test_a_parameter_sent_as_json_has_the_limit_of_a_field(stack):
    codes = [f"{number:01000}" for number in range(9000)]
    body = samples.as_json(samples.estimates()) | {"missing_values": codes}
    answer = stack.request("POST", SUBMIT, json=body)
    assert (answer.status, answer.json().get("parameter")) == (413, "missing_values")
