from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doxa.framework.tasks import SHARD_SECONDS, pack, with_progress


@dataclass(frozen=True)
class Task:
    seconds: float


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.floats(0, 3 * SHARD_SECONDS).map(Task), max_size=40))
def test_shards_hold_every_task_in_order_and_no_more_than_their_share(tasks):
    shards = pack(tasks)
    assert [task for shard in shards for task in shard] == tasks
    for shard in shards:
        inner = sum(task.seconds for task in shard[1:-1])
        assert shard
        assert inner <= SHARD_SECONDS * 1.001


def test_small_work_is_one_shard_and_long_tasks_stand_alone():
    assert len(pack([Task(SHARD_SECONDS / 100)] * 90)) == 1
    assert len(pack([Task(3 * SHARD_SECONDS)] * 7)) == 7


def test_progress_goes_by_the_tasks_seconds_and_never_passes_a_task():
    seen = []
    for _, progress in with_progress([Task(1), Task(3)], seen.append):
        progress(0.5)
        progress(7)
    assert seen == pytest.approx([0.125, 0.25, 0.25, 0.625, 1, 1])
