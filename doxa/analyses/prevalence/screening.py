"""Who fails the attention checks."""

import numpy as np
import pandas as pd
import pyarrow as pa

from doxa.analyses.frames import columns_of, labels_of
from doxa.analyses.prevalence.ids import Excluded, places_among, refuse_strangers, texts_of
from doxa.prose import counted


def failures(
    checks: pd.DataFrame, raters: pa.Array, min_passed: float, warnings: list[str]
) -> Excluded:
    columns = columns_of(checks)
    ids, person = texts_of(columns["participant"]), columns["participant"].codes
    passed = columns["passed"].to_numpy(bool, na_value=False)
    required = np.zeros(len(checks), bool)
    if "required" in columns:
        required = columns["required"].to_numpy(bool, na_value=False)

    places, taken = places_among(raters, ids), np.bincount(person)
    refuse_strangers("checks", raters, places)
    if blank := int(columns["passed"].isna().sum()):
        warnings.append(
            f"An empty 'passed' counts as a failure: {counted(blank, 'check')} had one."
        )
    if short := int(((places < 0) | (taken[places] < taken.max())).sum()):
        warnings.append(
            f"The table 'checks' has fewer rows for {counted(short, 'person')} than for others, or "
            "none. They were judged on the checks that it has."
        )

    others = np.bincount(person[~required], minlength=len(ids))
    passes = np.bincount(person[~required & passed], minlength=len(ids))
    too_few, width = passes < min_passed * others - 1e-9, others.max() + 1
    records, which = np.unique((passes * width + others)[too_few], return_inverse=True)
    reasons = [f"passed {r // width} of {counted(r % width, 'check')}" for r in records]
    reason, fatal = np.full(len(ids), -1), required & ~passed
    reason[too_few] = which
    reason[person[fatal]] = columns["check"].codes[fatal] + np.intp(len(reasons))
    reasons += [f"failed the required check {name!r}" for name in labels_of(columns["check"])]
    failed = np.flatnonzero(reason >= 0)
    return ids.take(failed), pa.array(reasons, pa.large_string()).take(reason[failed])
