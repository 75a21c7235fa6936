"""Participants' data can always be listed and deleted, whatever is lost or refused."""

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

import doxa
from tests import samples
from tests.running import Stack, program, started, until


def listed(client):
    return {job.id: job.state for job in client.jobs()}


def test_jobs_are_found_again_when_redis_is_lost(tmp_path):
    with Stack(tmp_path, workers=1) as stack:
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


@contextlib.contextmanager
def s3_server(folder):
    """The environment for a bucket, and a function that runs a call on its s3fs."""
    with contextlib.ExitStack() as held:
        free = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(8)]
        ports = [probe.getsockname()[1] for probe in free]
    environment = os.environ | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports[0]}",
        "AWS_ACCESS_KEY_ID": "lab",
        "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
        "AWS_EC2_METADATA_DISABLED": "true",
        "DOXA_STORE_URL": "s3://doxa/lab",
    }
    # A policy does not bind the administrator, whose keys `call` uses.
    secret = environment["AWS_SECRET_ACCESS_KEY"]
    identities = [
        {
            "name": name,
            "credentials": [{"accessKey": name, "secretKey": secret}],
            "actions": actions,
        }
        for name, actions in (("admin", ["Admin"]), ("lab", ["Read", "Write", "List"]))
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [
        f"{part}.port{grpc}"
        for grpc in ("", ".grpc")
        for part in ("s3", "master", "volume", "filer")
    ]
    command = [program("weed"), "server", f"-dir={folder}", "-ip=127.0.0.1", "-s3"]
    command += [f"-{name}={port}" for name, port in zip(names, ports, strict=True)]
    command += [f"-s3.config={folder / 's3.json'}"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=50", "-master.telemetry=false"]

    def call(code):
        script = f"import s3fs; s3 = s3fs.S3FileSystem(key='admin', secret={secret!r}); {code}"
        return not subprocess.run([sys.executable, "-c", script], env=environment).returncode

    with started(command, folder / "s3.log"):
        until(lambda: call("s3.mkdirs('doxa', True); s3.pipe('doxa/probe', b'1')"))
        yield environment, call


def test_a_delete_that_s3_refuses_is_not_reported_as_done(tmp_path):
    refusal = {"Effect": "Deny", "Principal": "*", "Action": "s3:DeleteObject"}
    refusal["Resource"] = "arn:aws:s3:::doxa/lab/*"
    policy = json.dumps({"Version": "2012-10-17", "Statement": [refusal]})
    with (
        s3_server(tmp_path) as (environment, call),
        Stack(
            tmp_path / "home", workers=0, **environment | {"DOXA_HOME": str(tmp_path / "home")}
        ) as stack,
    ):
        token = stack.command("tokens", "add", "lab").stdout.strip()
        job = stack.client.submit("loocv", **samples.estimates())
        assert call(f"s3.call_s3('put_bucket_policy', Bucket='doxa', Policy={policy!r})")

        revoking = stack.command("tokens", "revoke", "lab")
        assert (revoking.returncode, "refused to delete" in revoking.stderr) == (1, True)
        assert stack.request("DELETE", f"/v1/jobs/{job.id}").status == 503
        assert listed(stack.client) == {job.id: "canceled"}

        assert call("s3.call_s3('delete_bucket_policy', Bucket='doxa')")
        assert stack.command("tokens", "revoke", "lab").returncode == 0
        assert stack.request("GET", "/v1/jobs", token=token).status == 401
        job.delete()
        assert call("assert not s3.find('doxa/lab/jobs')")
