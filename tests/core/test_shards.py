import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.framework import shards
from doxa.framework.local import run_here
from doxa.framework.shards import into_shards
from doxa.framework.tasks import SHARD_SECONDS, Context, Round, Task, task
from doxa.result import Result


def lasting(seconds):
    return Task(seconds, "", (), {})


def draw(study, context, offset):
    context.progress(0.5)
    context.progress(7)
    return offset + context.rng().random()


def two_rounds(study, context):
    first = yield Round([task(1, draw, 0), task(3, draw, offset=10)], until=0.5)
    assert (yield Round([])) == []
    second = yield Round([task(1, draw, sum(first))])
    return Result("", "", {"draws": first + second}, [], {})


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(shards, "_function", lambda _: draw)

    def run(shard_seconds, seed=1):
        seen = []
        monkeypatch.setattr(shards, "SHARD_SECONDS", shard_seconds)
        return run_here(two_rounds, None, Context(seed, seen.append, None)).summary["draws"], seen

    return run


@given(st.lists(st.floats(0, 3 * SHARD_SECONDS).map(lasting), max_size=40))
def test_shards_hold_every_task_in_order_and_no_more_than_their_share(tasks):
    packed = into_shards(tasks, 0)
    found = [pair for shard in packed for pair in enumerate(shard.tasks, shard.first)]
    assert found == list(enumerate(tasks))
    for shard in packed:
        # A task cannot be split, so a long one counts as one share.
        inner = [min(task.seconds, SHARD_SECONDS) for task in shard.tasks[1:-1]]
        assert sum(inner) <= SHARD_SECONDS * 1.001


def test_small_work_is_one_shard_and_long_tasks_stand_alone():
    assert len(into_shards([lasting(SHARD_SECONDS / 100)] * 90, 0)) == 1
    assert len(into_shards([lasting(3 * SHARD_SECONDS)] * 7, 0)) == 7


def test_each_task_has_its_own_random_stream_however_they_are_packed(run):
    draws, _ = run(shard_seconds=100)
    assert draws == run(shard_seconds=0.1)[0] != run(shard_seconds=100, seed=2)[0]
    assert len({draws[0], round(draws[1] - 10, 12), round(draws[2] - sum(draws[:2]), 12)}) == 3


def test_progress_goes_by_the_tasks_seconds_and_never_passes_a_task(run):
    _, seen = run(shard_seconds=100)
    assert seen == pytest.approx([0.0625, 0.125, 0.125, 0.3125, 0.5, 0.5, 0.75, 1, 1])


def test_a_stored_task_cannot_name_other_code():
    with pytest.raises(TypeError, match="not a task"):
        into_shards([Task(0, "builtins:print", (), {})], 0)[0].run(None, Context(0, print, None))
