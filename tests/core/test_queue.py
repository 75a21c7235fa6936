"""The job records' rules, on a real Redis, with leases that expire at once."""

import contextlib

import numpy as np
import pytest
from redis import RedisError

import doxa
from doxa.framework.declarations import Round
from doxa.server.deployment import Deployment
from doxa.server.job_files import JobFiles
from doxa.server.stack.redis_server import embedded_redis
from doxa.server.store import new_id
from tests.running import started, until


@pytest.fixture
def deployment(tmp_path, monkeypatch):
    monkeypatch.setenv("DOXA_HOME", str(tmp_path))
    command, port = embedded_redis("127.0.0.1", 0, "secret")
    deployment = Deployment(f"redis://:secret@127.0.0.1:{port}", str(tmp_path / "store"))

    def announced():
        with contextlib.suppress(RedisError):
            return deployment.announce() is None

    with started(command, tmp_path / "redis.log"):
        until(announced)
        yield deployment


@pytest.fixture
def records(deployment):
    return deployment.records


def create(records, shards, until=1.0):
    return records.create(new_id(), "lab", "loocv", {}, Round(range(shards), until)).id


def claim(records, token, seconds=60):
    """The unit, and its job's id."""
    claimed = records.call("claim", token, doxa.__version__, seconds)
    return claimed and (claimed[0], claimed[1][claimed[1].index("id") + 1])


def test_only_the_last_shard_of_a_round_plans_and_repeats_change_nothing(records):
    job = create(records, 2, until=np.float64(0.5))
    assert [claim(records, token) for token in "aabc"] == [("0", job), ("0", job), ("1", job), None]
    outcomes = [records.call("finish_shard", token) for token in "aabb"]
    assert outcomes == ["recorded", "lost", "last", "last"]
    assert records.get(job).progress == 0.5
    assert [records.call("next_round", "b", 1, 1) for _ in range(2)] == [job, None]
    assert (claim(records, "c"), records.get(job).round) == (("0", job), 1)


def test_a_worker_that_lost_its_lease_can_change_nothing(records):
    job = create(records, 1)
    claim(records, "stale", seconds=0)
    assert records.call("requeue_expired") == [job]
    assert claim(records, "fresh") == ("0", job)
    assert records.call("renew", "stale", 60, 0.9) is None
    assert records.call("finish_shard", "stale") == "lost"
    assert records.call("finish_job", "stale", "failed", "{}") is None
    assert (records.get(job).state, records.get(job).attempts) == ("running", 2)


def test_a_planner_that_dies_is_replaced_and_its_shards_are_not_redone(records):
    job = create(records, 1)
    claim(records, "a", seconds=0)
    records.call("finish_shard", "a")
    records.call("requeue_expired")
    assert (claim(records, "b"), claim(records, "c")) == (("plan", job), None)


def test_the_twentieth_expired_lease_fails_the_job(records):
    job = create(records, 1)
    for attempt in range(20):
        assert claim(records, f"token-{attempt}", seconds=0) == ("0", job)
        records.call("requeue_expired")
    assert (records.get(job).state, claim(records, "more")) == ("failed", None)
    assert "lost 20 times" in records.get(job).error["detail"]


def test_a_canceled_job_stays_canceled(records):
    job = create(records, 1)
    claim(records, "a")
    records.call("finish_shard", "a")
    records.call("cancel", job)
    assert records.call("finish_job", "a", "succeeded", "") is None
    assert (records.get(job).state, records.unfinished("lab")) == ("canceled", 0)


def test_small_jobs_go_first_and_in_order(records):
    big, first, second = create(records, 50), create(records, 1), create(records, 1)
    assert [claim(records, token)[1] for token in "abc"] == [first, second, big]


def test_a_lost_shard_goes_first(records):
    big = create(records, 50)
    claim(records, "a", seconds=0)
    small = create(records, 1)
    records.call("requeue_expired")
    assert [claim(records, token) for token in "bc"] == [("0", big), ("0", small)]


def test_a_restart_takes_the_job_from_all_who_hold_its_old_shards(records):
    job, other = create(records, 3), create(records, 50)
    assert [claim(records, token) for token in "ab"] == [("0", job), ("1", job)]
    assert [records.call("restart", token, "9.9", 1, 1) for token in "ab"] == [job, None]
    assert (records.get(job).version, records.get(job).shards) == ("9.9", [1])
    assert [claim(records, token) for token in "cd"] == [("0", job), ("0", other)]


def test_the_limit_on_unfinished_jobs_is_exact(records):
    made = [records.create(new_id(), "lab", "loocv", {}, Round([0]), most=2) for _ in range(3)]
    assert [job is not None for job in made] == [True, True, False]


def test_files_with_no_record_are_removed_and_those_of_a_live_job_are_not(deployment, records):
    orphan, live = new_id(), create(records, 1)
    for job in (orphan, live):
        JobFiles(deployment.store, "lab", job).save_output(0, 0, "data")
        records.call("tidy_later", "lab", job, 0)
    deployment.tidy_overdue()
    assert deployment.store.names("jobs") == [live]
