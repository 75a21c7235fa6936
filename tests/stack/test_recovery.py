"""Participants' data can always be listed and deleted, whatever is lost or refused."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

import doxa
from tests import samples
from tests.running import Stack, until
from tests.stack import refusing_s3


def listed(client):
    return {job.id: job.state for job in client.jobs()}


def test_jobs_are_found_again_when_redis_is_lost(borrowed, tmp_path):
    with Stack(tmp_path, workers=1, **borrowed) as stack:
        lab = doxa.Client(stack.url, stack.command("tokens", "add", "lab").stdout)
        done, older = (lab.submit("loocv", **samples.estimates(n)).wait() for n in range(2))
        expected, record = done.result(), done.record
        canceled = lab.submit("clustering", **samples.endless()).cancel()
        lab.submit("loocv", **samples.estimates()).wait().delete()
        running = lab.submit("clustering", **samples.endless())
        until(lambda: running.refresh().state == "running")
        before = listed(lab)

        redis.Redis.from_url(stack.setting("DOXA_REDIS_URL")).flushall()
        until(lambda: listed(lab) == before)
        running.delete()
        assert done.refresh().record == record

    shutil.rmtree(tmp_path / "redis")
    # As 0.2.0 left its jobs, with no record in the store.
    for job in (older, canceled):
        (tmp_path / "store/jobs" / job.id / "record").unlink()
    with stack:
        until(lambda: listed(lab) == {done.id: "succeeded", older.id: "succeeded"})
        samples.assert_same_tables(done.result(), expected)
        samples.assert_same_tables(older.rerun(seed=1).result(), older.result())
        (unowned,) = until(lambda: list(stack.client.jobs()))
        assert (unowned.id, unowned.record["kind"]) == (canceled.id, "clustering")
        for job in [unowned, *lab.jobs()]:
            job.delete()
        until(lambda: not list((tmp_path / "store/jobs").iterdir()))
        assert not list((tmp_path / "store/models/lab").iterdir())


def test_a_damaged_model_is_listed_and_deleted_and_harms_no_other(stack):
    client = doxa.Client(stack.url, stack.command("tokens", "add", "damaged").stdout)
    estimates = samples.estimates()["estimates"]
    sound, *damaged = (client.fit("scaling", estimates=estimates) for _ in range(4))
    for model, size in zip(damaged, (0, 5, 100), strict=True):
        os.truncate(stack.home / "store/models/damaged" / model.id, size)
    assert [model.family for model in client.models()] == ["unknown"] * 3 + ["scaling"]
    for model in damaged:
        with pytest.raises(doxa.DoxaError, match="is damaged"):
            client.predict(model, rows=[{"truth": 1}])
        client.delete_model(model)
    assert [model.id for model in client.models()] == [sound.id]


def test_models_can_be_listed_while_they_are_deleted(stack):
    client = doxa.Client(stack.url, stack.command("tokens", "add", "deleting").stdout)
    jobs = [client.submit("loocv", **samples.estimates()).wait() for _ in range(15)]
    with ThreadPoolExecutor(1) as pool:
        deleting = pool.submit(lambda: [job.delete() for job in jobs])
        while not deleting.done():
            assert len(list(client.models())) <= 60
    assert deleting.result() and not list(client.models())


def test_a_glyph_that_the_fonts_lack_stays_out_of_the_log(stack):
    given = samples.estimates()
    given["estimates"]["domain"] = "\N{EGYPTIAN HIEROGLYPH A001}"
    job = stack.client.submit("loocv", **given).wait()
    assert job.bundle()
    for figure in stack.request("GET", f"/v1/jobs/{job.id}/figures").json()["figures"]:
        assert stack.request("GET", figure["links"]["png"]).status == 200
    assert stack.events("UserWarning")
    assert "HIEROGLYPH" not in (stack.home / "serve.log").read_text()


def test_a_delete_that_s3_refuses_is_not_reported_as_done(borrowed, tmp_path):
    with (
        refusing_s3.serving() as (bucket, s3),
        Stack(tmp_path, workers=0, **s3, **borrowed) as stack,
    ):
        token = stack.command("tokens", "add", "lab").stdout.strip()
        job = stack.client.submit("loocv", **samples.estimates())
        bucket.refuses = True
        revoking = stack.command("tokens", "revoke", "lab")
        assert (revoking.returncode, "refused to delete" in revoking.stderr) == (1, True)
        assert stack.request("DELETE", f"/v1/jobs/{job.id}").status == 503
        assert listed(stack.client) == {job.id: "canceled"}

        bucket.refuses = False
        assert stack.command("tokens", "revoke", "lab").returncode == 0
        assert stack.request("GET", "/v1/jobs", token=token).status == 401
        job.delete()
        assert not [key for key in bucket.objects if job.id in key]
