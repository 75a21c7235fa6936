"""Sampling a small study at once, outside a job."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

from doxa.analyses.clustering.inference import Estimate
from doxa.analyses.clustering.sampling import first_stage_seconds, sample
from doxa.analyses.clustering.study import Study
from doxa.errors import LimitError

_FIT_SECONDS = 10.0
_TOO_BIG = (
    "This is too much work to fit at once. Submit it as a 'clustering' job, whose result holds the "
    "same model."
)


def estimates_of(study: Study) -> list[Estimate]:
    """Concepts are sampled side by side. Whether they overrun does not depend on their order."""
    spent, counting = 0.0, threading.Lock()
    if sum(first_stage_seconds(study, run) for run in study.runs) > _FIT_SECONDS:
        raise LimitError(_TOO_BIG)

    def spend(seconds: float) -> None:
        nonlocal spent
        with counting:
            spent += seconds
        if spent > _FIT_SECONDS:
            raise LimitError(_TOO_BIG)

    def estimate(index: int) -> Estimate:
        state = sample(study, index, None, _FIT_SECONDS, spend)
        if isinstance(state, list):
            raise LimitError(_TOO_BIG)
        return state

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(estimate, range(len(study.runs))))
