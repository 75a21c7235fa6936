"""Jobs by name: finding, renaming, comparing and downloading them."""

from urllib.parse import quote, unquote

import pytest

import doxa
from doxa.tables.sources import Upload
from tests import samples
from tests.running import until


@pytest.fixture(scope="module")
def lab(stack):
    """A client of another token."""
    return doxa.Client(stack.url, stack.command("tokens", "add", "names").stdout)


def from_file(name, seed=0, **params):
    given = samples.estimates(seed)
    return given | {"estimates": Upload(name, given["estimates"].to_csv().encode())} | params


def test_jobs_are_found_by_name_file_kind_and_finding(lab):
    wave1, wave2 = (lab.submit("loocv", **from_file(f"wave{n}.csv")).wait() for n in (1, 2))
    named = lab.submit("loocv", **from_file("wave2.csv"), name="Étude 100%").wait()
    again = wave1.rerun(penalty=2).wait()

    def found(search):
        return [job.name for job in lab.jobs(search=search)]

    assert wave2.record["files"]["estimates"] == ["wave2.csv"]
    assert found("WAVE2.csv") == ["Étude 100%", "wave2"]
    assert found("wave2 etude") == found("0% tude") == found(named.id) == ["Étude 100%"]
    assert found("wave.") == []
    assert len(found("loocv")) == 4
    assert wave1.finding == wave1.result().finding
    assert "wave1" in found(wave1.finding[:150])
    assert (again.name, again.record["rerun_of"]) == ("wave1 (rerun)", wave1.id)
    assert again.rerun().name == "wave1 (rerun 2)"
    assert wave1.rename("Pilot").finding
    assert found("pilot") == ["Pilot"]
    for bad in (" ", "x" * 201, ["a"]):
        with pytest.raises(doxa.DoxaError, match="1 to 200 characters"):
            wave1.rename(bad)


def test_a_search_is_paged_and_sees_one_tokens_jobs(stack, lab):
    lab.submit("loocv", **from_file("paged.csv"))
    ids = [stack.client.submit("loocv", **from_file("paged.csv")).id for _ in range(3)]
    first = stack.request("GET", "/v1/jobs?search=paged&limit=2").json()
    rest = stack.request("GET", first["links"]["next"]).json()
    assert [job["id"] for job in first["jobs"] + rest["jobs"]] == ids[::-1]
    assert (first["total"], rest["links"]["next"]) == (3, None)


def test_only_the_example_is_marked_as_simulated(stack, tmp_path):
    stack.command("example", "raking", "--out", tmp_path)
    files = {name: tmp_path / f"{name}.csv" for name in ("respondents", "targets")}
    job, frames = stack.client.submit("raking", **files), doxa.example("raking").tables
    assert job.record["simulated"] and job.rerun().record["simulated"]
    options = [word for name, file in files.items() for word in (f"--{name}", file)]
    options += ["--name", "Census", "--no-report", "--out", tmp_path / "out"]
    stack.command("run", "raking", *options, "--server")
    assert stack.command("jobs", "list").stdout.splitlines()[0].endswith("Census [simulated]")
    assert stack.client.submit("raking", **frames).record["simulated"]
    frames["respondents"][1:].to_csv(files["respondents"], index=False)
    assert not stack.client.submit("raking", **files).record["simulated"]


def test_downloads_are_named_after_the_job_and_its_name_stays_text(stack, tmp_path):
    name = '../Zürich "2"\r\nX-Evil: 1; 信念\x1b[0m'
    job = stack.client.submit("loocv", **from_file("unlogged.csv"), name=name).wait()
    stem = "Zürich-2-X-Evil-1-信念-0m"
    table = next(iter(job.result().tables))
    answer = stack.request("GET", f"/v1/jobs/{job.id}/result/{table}.csv")
    assert unquote(answer.headers["Content-Disposition"]).endswith(f"''{stem}-{table}.csv")
    assert "X-Evil" not in answer.headers
    assert job.download(f"{table}.csv", tmp_path) == tmp_path / f"{stem}-{table}.csv"
    assert (tmp_path / f"{stem}-{table}.csv").read_bytes() == answer.data
    with pytest.raises(FileExistsError):
        job.download(f"{table}.csv", tmp_path)

    for folder in (stem, f"{stem}-2"):
        stack.command("jobs", "download", job.id, "--no-report", cwd=tmp_path)
        assert (tmp_path / folder / "summary.json").exists()
    (line,) = stack.command("jobs", "list", "--search", "zurich").stdout.splitlines()
    assert line.endswith('../Zürich "2" X-Evil: 1; 信念 [0m')
    log = (stack.home / "serve.log").read_text()
    assert not any(word in log for word in ("Evil", "unlogged", "zurich"))


def test_a_comparison_has_only_what_differs(stack):
    given = from_file("wave1.csv", where={"participant": ["sim0", "sim1"]})
    job = stack.client.submit("loocv", **given).wait()
    again = job.rerun(aggregate="median").wait()
    found = job.compare(again)
    assert found["differences"] == [{"name": "aggregate", "values": ["auto", "median"]}]
    for one, head in zip((job, again), found["tables"], strict=True):
        name, table = next(iter(one.result().tables.items()))
        assert (head["name"], head["columns"], len(head["rows"])) == (name, list(table), len(table))

    other = from_file("wave1.csv", seed=1)["estimates"]
    mended = stack.client.submit("loocv", **given | {"estimates": other}).wait()
    assert [one["name"] for one in job.compare(mended)["differences"]] == ["estimates"]
    printed = stack.command("jobs", "compare", job.id, again.id).stdout
    assert 'aggregate: "auto" -> "median"' in printed and again.finding in printed

    assert stack.command("jobs", "delete", job.id, "mistyped").returncode == 1
    deleted = stack.command("jobs", "delete", job.id, again.id).stdout
    assert deleted.splitlines()[1].endswith("wave1 (rerun)")


@pytest.mark.parametrize("is_early", [True, False])
@pytest.mark.parametrize(
    ("start", "encoding"), [("base/64+", "ascii"), ("größe-波", "utf-8"), ("größe", "latin-1")]
)
def test_a_withdrawn_submission_leaves_no_job(stack, is_early, start, encoding):
    key, form = f"{start}{is_early}=", samples.as_form(samples.estimates()) | {"name": "withdrawn"}
    stored = set((stack.home / "store/jobs").glob("*"))
    if is_early:
        stack.request("DELETE", f"/v1/submissions/{quote(key, safe='')}")
    headers = {"Idempotency-Key": key.encode(encoding), "Prefer": "wait=60"}
    answer = stack.request("POST", "/v1/analyses/loocv/jobs", fields=form, headers=headers)
    assert answer.status == (409 if is_early else 202)
    assert stack.request("DELETE", f"/v1/submissions/{quote(key, safe='')}").status == 204
    assert not list(stack.client.jobs(search="withdrawn"))
    until(lambda: set((stack.home / "store/jobs").glob("*")) <= stored)


def test_a_survey_is_named_after_its_ratings_and_not_its_statements(stack):
    tables = doxa.example("prevalence", scale=0.2).tables
    files = {
        table: Upload(f"{stem}.csv", tables[table].to_csv(index=False).encode())
        for table, stem in (("statements", "items"), ("ratings", "wave3"))
    }
    job = stack.client.submit("prevalence", **files)
    job.delete()
    assert job.name == "wave3"


def test_the_current_folder_is_sent_under_its_name(stack, tmp_path, monkeypatch):
    given = samples.estimates()
    (tmp_path / "wave3").mkdir()
    monkeypatch.chdir(tmp_path / "wave3")
    given["estimates"].to_csv("all.csv", index=False)
    assert stack.client.submit("loocv", **given | {"estimates": "."}).wait().name == "wave3"
