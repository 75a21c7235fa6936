"""The `associations` job: the words at each end of a judgment, and the evidence for them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from doxa.analyses.associations.evidence import Evidence, weigh
from doxa.analyses.associations.results import result_of
from doxa.analyses.associations.scoring import scan_words
from doxa.analyses.associations.study import Study, read_study
from doxa.analyses.frames import from_blocks
from doxa.framework.declarations import Context, Request, Round
from doxa.result import Result


def check(request: Request) -> Study:
    return read_study(request)


def plan(study: Study, rounds: Sequence[Sequence[Any]]) -> Round | None:
    return None if rounds else Round([0])


def run(study: Study, shard: int, context: Context) -> tuple[pd.DataFrame | None, Evidence]:
    blocks = []
    if study.associations is None:
        for block in scan_words(study.beliefs, context.spaces, study.params["count"]):
            blocks.append(block)
            context.progress(0.9 * len(blocks) / len(study.beliefs.domains))
    return from_blocks(blocks) if blocks else None, weigh(study.responses, study.params)


def merge(study: Study, rounds: Sequence[Sequence[Any]]) -> Result:
    return result_of(study, *rounds[0][0])
