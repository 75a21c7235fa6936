"""One fault at a time, in a stack of its own."""

import contextlib
import os
import signal

import psutil
import pytest
import redis

import doxa
from tests import samples
from tests.running import Stack, until


@pytest.fixture(scope="module")
def own_stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("faults")) as running:
        yield running


def gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_shard_that_keeps_killing_its_process_fails_its_own_job_alone(own_stack):
    stack = own_stack
    doomed = stack.client.submit("clustering", **samples.endless())
    bystander = stack.client.submit("clustering", **samples.responses(iterations=5000))
    for attempt in range(3):
        starts = until(
            lambda n=attempt: stack.events("shard started", job=doomed.id, position=[0, 0])[n:]
        )
        psutil.Process(starts[0]["pid"]).kill()
    with pytest.raises(doxa.DoxaError, match="killed its worker process 3 times"):
        doomed.wait()
    assert doomed.record["attempts"] == 3
    assert bystander.wait().record["attempts"] == 1


@pytest.mark.parametrize("part", ["gateway", "models", "embedding", "redis"])
def test_a_part_that_dies_is_started_again(own_stack, part):
    stack = own_stack
    job = stack.client.submit("loocv", **samples.estimates()).wait()
    killed = stack.part(part)
    killed[0].kill()
    until(lambda: all(map(gone, killed)))
    samples.assert_same_tables(stack.client.run("loocv", **samples.estimates()), job.result())
    until(lambda: stack.request("GET", "/readyz").status == 200)


def test_jobs_run_again_after_redis_loses_its_keys(own_stack):
    redis.Redis.from_url(own_stack.setting("DOXA_REDIS_URL")).flushall()
    assert own_stack.client.run("loocv", **samples.estimates()).finding
    until(lambda: own_stack.request("GET", "/readyz").status == 200)


def test_readiness_names_the_part_that_is_down(own_stack):
    paused = own_stack.part("embedding")
    for process in paused:
        process.suspend()
    answer = own_stack.request("GET", "/readyz")
    for process in paused:
        process.resume()
    assert (answer.status, answer.json()["down"]) == (503, ["embedding"])
    assert "Retry-After" in answer.headers


def test_a_long_log_is_set_aside_and_goes_on(own_stack):
    log = own_stack.home / "serve.log"
    os.truncate(log, 101 * 2**20)
    until(lambda: log.stat().st_size < 2**20)
    assert log.with_name("serve.log.1").read_bytes().startswith(b"{")
    job = own_stack.client.submit("loocv", **samples.estimates())
    assert own_stack.events("job accepted", job=job.id)


def test_a_second_serve_on_one_home_is_refused(own_stack):
    second = own_stack.command("serve", "--port", 0)
    assert (second.returncode, "Another `doxa serve`" in second.stderr) == (1, True)
    assert own_stack.request("GET", "/readyz").status == 200


def test_a_port_in_use_is_named(own_stack, tmp_path):
    second = own_stack.command("serve", "--port", own_stack.port, "--home", tmp_path)
    assert (second.returncode, f"port {own_stack.port}" in second.stderr) == (1, True)


def test_killing_the_whole_stack_and_starting_it_again_finishes_the_queue(tmp_path):
    given = samples.responses(concepts=1, iterations=40_000)
    rows = {
        "rows": samples.estimates(1)["vectors"][["item"]],
        "vectors": samples.estimates(1)["vectors"],
    }
    stack = Stack(tmp_path, workers=1)
    with stack:
        model = stack.client.fit("belief", **samples.estimates())
        predicted = stack.client.predict(model, **rows)
        jobs = [stack.client.submit("clustering", **given) for _ in range(2)]
        until(lambda: stack.events("shard done", position=[0, 0]))
        processes = stack.processes()
        stack.process.kill()
        until(lambda: all(map(gone, processes)))
        done_before = {(e["job"], *e["position"]) for e in stack.events("shard done")}
        started_before = len(stack.events("shard started"))
        assert len(stack.events("job succeeded")) < len(jobs)
    with stack:
        expected = doxa.run("clustering", **given)
        for job in jobs:
            samples.assert_same_tables(job.result(), expected)
        started_after = stack.events("shard started")[started_before:]
        assert not done_before & {(e["job"], *e["position"]) for e in started_after}
        assert stack.client.predict(model, **rows).equals(predicted)

        stack.client.submit("clustering", **samples.endless())
        processes = stack.processes()
        stack.process.send_signal(signal.SIGINT)
        assert stack.process.wait(60) == 0
        until(lambda: all(map(gone, processes)), seconds=5)
