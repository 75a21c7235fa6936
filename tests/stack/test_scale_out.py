"""More workers and more gateways than one `doxa serve` has."""

import contextlib
import os
import secrets
import subprocess
import sys

import pytest

import doxa
from doxa.tables.write import to_csv
from tests import samples
from tests.running import DOXA, Stack, logged, program, started, until

ON_THE_SERVER = """
import contextlib, time, s3fs, urllib3
s3 = s3fs.S3FileSystem(use_listings_cache=False)

def retry(condition):
    while True:
        with contextlib.suppress(Exception):
            if condition():
                return
        time.sleep(0.1)
"""


@pytest.fixture(scope="module")
def bare_stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("bare"), workers=0) as running:
        yield running


def test_a_worker_joins_and_drains_on_sigterm(bare_stack, tmp_path):
    log = tmp_path / "worker.log"
    job = bare_stack.client.submit(
        "clustering", **samples.responses(concepts=8, iterations=100_000)
    )
    with started([*DOXA, "worker"], log, env=bare_stack.environment) as worker:
        until(lambda: logged(log, "shard started"))
        worker.terminate()
        assert worker.wait(120) == 0
    assert len(logged(log, "shard done")) == len(logged(log, "shard started"))
    assert job.refresh().state == "running"
    job.cancel()


def test_a_worker_of_another_version_refuses_the_work(bare_stack):
    job = bare_stack.client.submit("loocv", **samples.estimates())
    older = "import doxa; doxa.__version__ = '0.0.1'; import doxa_worker.__main__"
    refusal = subprocess.run(
        [sys.executable, "-c", older], env=bare_stack.environment, capture_output=True, text=True
    )
    assert refusal.returncode == 1
    assert f"doxa 0.0.1 and the gateway is doxa {doxa.__version__}" in refusal.stderr
    assert job.refresh().state == "queued"
    job.cancel()


def test_a_worker_with_another_store_refuses_the_work(bare_stack, tmp_path):
    environment = bare_stack.environment | {"DOXA_STORE_URL": str(tmp_path)}
    refusal = subprocess.run([*DOXA, "worker"], env=environment, capture_output=True, text=True)
    assert (refusal.returncode, "DOXA_STORE_URL" in refusal.stderr) == (1, True)


def test_a_second_gateway_and_model_service_share_one_redis_and_store(bare_stack, tmp_path):
    shared = {name: bare_stack.setting(name) for name in ("DOXA_REDIS_URL", "DOXA_STORE_URL")}
    with Stack(tmp_path, workers=1, DOXA_TOKEN=bare_stack.token, **shared) as second:
        assert not second.events("part started", part="redis")
        job = bare_stack.client.submit("loocv", **samples.estimates())
        model = second.client.job(job.id).result().models["linear"]
        rows = [{"truth": 20}]
        assert second.client.predict(model, rows=rows).equals(
            bare_stack.client.predict(model, rows=rows)
        )


@pytest.fixture
def two_machines():
    """The commands that enter each of two network namespaces, which reach only each other."""
    ip, names = program("ip"), [f"doxa-{secrets.token_hex(4)}" for _ in range(2)]
    if subprocess.run([ip, "netns", "add", names[0]], capture_output=True).returncode:
        pytest.skip("network namespaces need root")
    steps = [
        f"netns add {names[1]}",
        f"link add eth0 netns {names[0]} type veth peer name eth0 netns {names[1]}",
    ]
    for number, name in enumerate(names, 1):
        steps += [f"-n {name} address add 10.99.0.{number}/24 dev eth0"]
        steps += [f"-n {name} link set {link} up" for link in ("lo", "eth0")]
    try:
        for step in steps:
            subprocess.run([ip, *step.split()], check=True)
        yield [[ip, "netns", "exec", name] for name in names]
    finally:
        for name in names:
            subprocess.run([ip, "netns", "delete", name], check=False)


def test_a_worker_on_another_machine_does_part_of_a_job_through_s3(two_machines, tmp_path):
    (server, remote), host = two_machines, "10.99.0.1"
    disk, log = tmp_path / "server", tmp_path / "remote.log"
    (disk / "s3").mkdir(parents=True)
    s3 = {
        "AWS_ENDPOINT_URL": f"http://{host}:8333",
        "AWS_ACCESS_KEY_ID": "doxa",
        "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16),
        "AWS_EC2_METADATA_DISABLED": "true",
        "DOXA_STORE_URL": "s3://doxa/lab",
    }

    def on_the_server(code):
        """What this Python prints there, where it has the bucket as `s3`."""
        command = [*server, sys.executable, "-c", ON_THE_SERVER + code]
        return subprocess.check_output(command, env=os.environ | s3, text=True, timeout=120)

    given = samples.responses(concepts=3, iterations=40_000)
    (disk / "responses.csv").write_bytes(to_csv(given["responses"]))
    weed = [program("weed"), "server", f"-dir={disk / 's3'}", f"-ip={host}", "-s3"]
    weed += ["-master.volumeSizeLimitMB=64", "-volume.max=50", "-master.telemetry=false"]
    weed += ["-master.peers=none"]  # Or it waits to be elected.
    with contextlib.ExitStack() as running:
        running.enter_context(started([*server, *weed], disk / "s3.log", env=os.environ | s3))
        on_the_server("retry(lambda: s3.mkdirs('doxa', True) or s3.pipe('doxa/probe', b'1') or 1)")
        stack = Stack(disk / "home", "--inner-host", host, workers=1, program=server + DOXA, **s3)
        running.enter_context(stack)

        names = ("DOXA_REDIS_URL", "DOXA_EMBEDDING_URL", "DOXA_SECRET")
        joining = {name: stack.setting(name) for name in names} | s3
        # An empty disk is mounted over the server's, in the worker's own mount namespace.
        hide = ["sh", "-c", 'mount -t tmpfs tmpfs "$0" && exec "$@"', disk]
        worker = [*remote, "unshare", "--mount", *hide, *DOXA, "worker", "--home", disk / "own"]
        running.enter_context(started(worker, log, env=os.environ | joining))
        # It logs that it is ready before its processes are, and the other could do the whole job.
        ready = f"urllib3.request('GET', '{stack.url}/readyz').json()"
        on_the_server(f"retry(lambda: {ready}['workers'] == 2)")

        options = ["--responses", disk / "responses.csv", "--iterations", 40_000, "--seed", 0]
        run = stack.command("run", "clustering", *options, "--out", disk, "--no-report", "--server")
        assert run.returncode == 0, run.stderr
        for name, table in doxa.run("clustering", **given).tables.items():
            assert (disk / f"{name}.csv").read_bytes() == to_csv(table)
        assert logged(log, "shard done")
        assert stack.events("shard done")

        job_id = stack.events("job accepted")[0]["job"]
        assert job_id in on_the_server("print(s3.find('doxa'))")
        assert stack.command("jobs", "delete", job_id).returncode == 0
        assert job_id not in on_the_server("print(s3.find('doxa'))")
