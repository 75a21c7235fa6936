import http.client
import os
import shutil
import subprocess

import pytest

from doxa import limits
from doxa.server.store import RESERVE_BYTES
from tests import samples
from tests.running import Stack

SUBMIT = "/v1/analyses/loocv/jobs"
JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("media", "size"),
    [
        ("multipart/form-data; boundary=b", limits.UPLOAD_BYTES),
        ("application/json", limits.JSON_BYTES),
    ],
)
def test_a_body_past_the_limit_is_refused_before_it_is_sent(stack, media, size):
    connection = http.client.HTTPConnection("127.0.0.1", stack.port, timeout=30)
    headers = {"Authorization": f"Bearer {stack.token}", "Content-Type": media}
    connection.request("POST", SUBMIT, headers=headers | {"Content-Length": str(size + 1)})
    answer = connection.getresponse()
    assert answer.status == 413
    assert b"MB" in answer.read()


@pytest.mark.parametrize("depth", [20, 900, 200_000])
@pytest.mark.parametrize("name", ["where", "estimates"])
def test_deep_nesting_is_refused(stack, name, depth):
    body = f'{{"{name}": {"[" * depth}1, 2{"]" * depth}}}'
    assert stack.request("POST", SUBMIT, body=body, headers=JSON).status == 422


def test_the_work_that_parameters_imply_is_limited(stack):
    sweep = {"seed": list(range(1000)), "penalty": list(range(1, 1000))}
    body = samples.as_json(samples.estimates() | {"sweep": sweep})
    assert stack.request("POST", SUBMIT, json=body).status == 413
    body = samples.as_json(samples.responses(concepts=40, iterations=10_000_000, chains=32))
    assert stack.request("POST", "/v1/analyses/clustering/jobs", json=body).status == 413


@pytest.fixture(scope="module")
def small_disk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disk")
    mount = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]
    if os.geteuid() != 0 or subprocess.run(mount, check=False).returncode != 0:
        pytest.skip("mounting a small disk needs root")
    yield folder
    subprocess.run(["umount", folder], check=True)


def test_a_full_disk_is_a_clear_error_and_damages_nothing(small_disk):
    body = samples.as_json(samples.estimates())
    with Stack(small_disk / "home", workers=1) as stack:
        job = stack.client.submit("loocv", **samples.estimates())
        before = job.result()
        filler = small_disk / "filler"
        filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - RESERVE_BYTES // 2))
        for path in (SUBMIT, "/v1/models/belief/fit"):
            refusal = stack.request("POST", path, json=body)
            assert (refusal.status, "full" in refusal.json()["detail"]) == (507, True)
        assert stack.request("GET", "/readyz").json()["down"] == ["store"]
        samples.assert_same_tables(job.result(), before)

        with pytest.raises(OSError, match="No space"):
            (small_disk / "more").write_bytes(bytes(RESERVE_BYTES))
        assert stack.request("POST", SUBMIT, json=body).status == 507
        (small_disk / "more").unlink()
        filler.unlink()
        samples.assert_same_tables(stack.client.run("loocv", **samples.estimates()), before)
        samples.assert_same_tables(job.result(), before)


def test_unfinished_jobs_are_limited_for_each_token(borrowed, tmp_path):
    body = samples.as_json(samples.estimates())
    with Stack(tmp_path, workers=0, DOXA_MAX_UNFINISHED_JOBS="2", **borrowed) as stack:
        answers = [stack.request("POST", SUBMIT, json=body) for _ in range(3)]
        assert [answer.status for answer in answers] == [202, 202, 429]
        assert int(answers[2].headers["Retry-After"]) > 0
        token = stack.command("tokens", "add", "other").stdout.strip()
        assert stack.request("POST", SUBMIT, json=body, token=token).status == 202
        stack.request("POST", answers[0].json()["links"]["cancel"])
        assert stack.request("POST", SUBMIT, json=body).status == 202
        assert stack.request("GET", "/readyz").json()["down"] == ["workers"]
