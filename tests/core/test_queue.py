"""The job records' rules, on a real Redis, with leases that expire at once."""

import contextlib
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from redis import RedisError

import doxa
from doxa.errors import NotFoundError
from doxa.server.deployment import Deployment
from doxa.server.job_files import JobFiles
from doxa.server.job_record import JobRecord
from doxa.server.recovery import reconcile
from doxa.server.stack.redis_server import programs, write_config
from doxa.server.store import new_id
from tests import samples
from tests.running import free_port, started, until


@pytest.fixture
def deployment(tmp_path, monkeypatch):
    monkeypatch.setenv("DOXA_HOME", str(tmp_path))
    port = free_port()
    command = [programs()[0], write_config("127.0.0.1", port, "secret")]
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


def new(owner="lab"):
    return JobRecord(new_id(), owner, "loocv", {}, 0)


def create(records, shards, until=1.0, owner="lab"):
    """A job that has been planned, which must be the next in line."""
    job = records.create(new(owner)).id
    assert claim(records, "planner") == ("plan", job)
    records.next_round("planner", 1, shards, until)
    return job


def claim(records, token, seconds=60, worker="one", processes=10):
    """The unit, and its job's id."""
    claimed = records.claim(token, seconds, worker, processes)
    return claimed and (claimed.unit, claimed.job.id)


def test_only_the_last_shard_of_a_round_plans_and_repeats_change_nothing(records):
    job = create(records, 2, until=0.5)
    assert [claim(records, token) for token in "aabc"] == [("0", job), ("0", job), ("1", job), None]
    outcomes = [records.finish_shard(token) for token in "aabb"]
    assert outcomes == ["recorded", "lost", "last", "last"]
    assert records.renew("b", 60, "1", 1.0) and records.get(job).progress == 0.5
    assert records.renew("b", 60, "plan", 0.6) and records.get(job).progress == 0.6
    assert [records.next_round("b", 3, 1, 1) for _ in range(2)] == [True, False]
    assert (claim(records, "c"), records.get(job).round) == (("0", job), 3)


def test_a_worker_that_lost_its_lease_can_change_nothing(records):
    job = create(records, 1)
    claim(records, "stale", seconds=0)
    assert records.requeue_expired() == [job]
    assert claim(records, "fresh") == ("0", job)
    assert not records.renew("stale", 60, "0", 0.9)
    assert records.finish_shard("stale") == "lost"
    assert not records.finish_job("stale", {"detail": "late"})
    assert (records.get(job).state, records.get(job).attempts) == ("running", 2)


def test_a_planner_that_dies_is_replaced_and_its_shards_are_not_redone(records):
    job = create(records, 1)
    claim(records, "a", seconds=0)
    records.finish_shard("a")
    records.requeue_expired()
    assert (claim(records, "b"), claim(records, "c")) == (("plan", job), None)


def test_the_twentieth_expired_lease_fails_the_job(records):
    job = create(records, 1)
    for attempt in range(20):
        assert claim(records, f"token-{attempt}", seconds=0) == ("0", job)
        records.requeue_expired()
    assert (records.get(job).state, claim(records, "more")) == ("failed", None)
    assert "lost 20 times" in records.get(job).error["detail"]


def test_a_canceled_job_stays_canceled(records):
    job = create(records, 1)
    claim(records, "a")
    records.finish_shard("a")
    records.cancel(job)
    assert not records.finish_job("a", None)
    assert (records.get(job).state, records.unfinished("lab")) == ("canceled", 0)


def test_new_jobs_go_before_a_big_one_and_in_order(records):
    big, first, second = create(records, 50), records.create(new()), records.create(new())
    assert [claim(records, token)[1] for token in "abc"] == [first.id, second.id, big]


def test_a_lost_shard_goes_first(records):
    big = create(records, 50)
    claim(records, "a", seconds=0)
    small = records.create(new()).id
    records.requeue_expired()
    assert [claim(records, token) for token in "bc"] == [("0", big), ("plan", small)]


def test_the_owner_with_the_fewest_units_running_goes_first(records):
    heavy = [records.create(new("heavy")).id for _ in range(5)]
    light = [records.create(new("light")).id for _ in range(2)]
    order = [claim(records, token)[1] for token in "abcde"]
    assert order == [heavy[0], light[0], heavy[1], light[1], heavy[2]]


def test_a_full_worker_has_room_only_for_an_owner_with_nothing_running(records):
    records.worker_present("one", 60)
    job = create(records, 5)
    assert [claim(records, token, processes=1) for token in "ab"] == [("0", job), None]
    assert not records.needs_waking("messages")
    other = records.create(new("other")).id
    assert records.needs_waking("messages")
    assert claim(records, "c", processes=1) == ("plan", other)
    assert claim(records, "d", worker="two", processes=1) == ("1", job)


def test_a_restart_takes_the_job_from_all_who_hold_its_old_shards(records):
    job = create(records, 3)
    assert [claim(records, token) for token in "ab"] == [("0", job), ("1", job)]
    assert [records.restart(token) for token in "ab"] == [True, False]
    assert [claim(records, token) for token in "cd"] == [("plan", job), None]


def test_the_limit_on_unfinished_jobs_is_exact(records):
    assert [records.create(new(), most=2) is not None for _ in range(3)] == [True, True, False]


def test_files_with_no_record_are_removed_and_those_of_a_live_job_are_not(deployment, records):
    orphan, live = new_id(), create(records, 1)
    for job in (orphan, live):
        JobFiles(deployment.store, "lab", job).save_outputs(0, 0, ["data"])
        records.clean_up_later("lab", job, 0)
    deployment.clean_up_overdue()
    assert deployment.store.names("jobs") == [live]


def test_names_and_findings_outlast_redis(deployment, records):
    job = records.create(replace(new(), name="wave1", files={"estimates": ["wave1.csv"]}))
    deployment.store.save(f"jobs/{job.id}/inputs", {})
    claim(records, "a")
    records.finish_job("a", None, "People overestimate.")
    # From a record that was read before the job ended.
    deployment.relabel(replace(job, name="Pilot"))
    expected = records.get(job.id)
    records.delete(job.id)
    records.cleaned_up(job.owner, job.id)
    reconcile(deployment)
    assert records.get(job.id) == expected
    assert records.search("lab", None, None, "pilot wave1.csv overestimate") == [job.id]


@pytest.mark.parametrize("is_cleaned_up", [False, True])
def test_a_job_of_an_earlier_release_is_found_by_its_finding(
    deployment, records, tmp_path, is_cleaned_up
):
    shutil.copytree(Path(__file__).with_name("format-1") / "store/jobs", tmp_path / "store/jobs")
    (job_id,) = deployment.store.names("jobs")
    job = JobRecord(job_id, "default", "loocv", {}, 0, state="succeeded")
    records.restore(job)
    if is_cleaned_up:
        deployment.clean_up("default", job_id)
    reconcile(deployment)
    finding = deployment.files(job).result().head["finding"]
    assert (records.get(job_id).title, records.get(job_id).finding) == ("loocv", finding)
    assert records.search("default", None, None, f"loocv {finding}") == [job_id]


def test_a_result_that_is_deleted_while_it_is_read_is_not_found(deployment, records):
    job = records.create(new())
    deployment.files(job).save_result(doxa.run("loocv", **samples.estimates()))
    opened = deployment.files(job).result()
    deployment.delete(job)
    with pytest.raises(NotFoundError, match="deleted"):
        opened.table("accuracy")


def test_a_full_disk_does_not_stop_files_from_being_removed(deployment, records, monkeypatch):
    ended, deleted = create(records, 1), new_id()
    records.cancel(ended)
    deployment.store.save(f"jobs/{ended}/inputs", {})
    for job in (ended, deleted):
        JobFiles(deployment.store, "lab", job).save_outputs(0, 0, ["data"])
        records.clean_up_later("lab", job, 0)
    monkeypatch.setattr("doxa.server.store.RESERVE_BYTES", 2**80)
    deployment.clean_up_overdue()
    assert deployment.store.names("jobs") == [ended]
    assert deployment.store.names(f"jobs/{ended}") == ["inputs"]
