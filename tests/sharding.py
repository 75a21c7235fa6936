"""Running jobs in this process as workers would: in small shards, with everything stored."""

from doxa import api
from doxa.codec import decode, encode
from doxa.framework import shards


def as_on_workers(monkeypatch, shard_seconds=1e-4):
    """From now on `doxa.run` does so. Returns a list that gains each round's shards."""
    rounds = []

    def stored(value):
        return decode(encode(value))

    def run(analyse, study, context):
        study = stored(study)
        plan = shards.Plan(analyse, study, context)
        while plan.shards:
            rounds.append(stored(plan.shards))
            plan.advance([stored(shard.run(study, context)) for shard in rounds[-1]])
        return plan.result

    monkeypatch.setattr(shards, "SHARD_SECONDS", shard_seconds)
    monkeypatch.setattr(api, "run_here", run)
    return rounds
