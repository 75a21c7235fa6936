"""Who fails the attention checks."""

import numpy as np
import pandas as pd

from doxa.analyses.prevalence.ids import excluded, ids_of, indices_among, refuse_strangers
from doxa.prose import counted


def failures(
    checks: pd.DataFrame, raters: pd.Series, min_passed: float, notes: list[str]
) -> pd.DataFrame:
    """Rows of the table `exclusions`."""
    ids, person = ids_of(checks), checks["participant"].array.codes
    passed = checks["passed"].to_numpy(bool, na_value=False)
    required = np.zeros(len(checks), bool)
    if "required" in checks:
        required = checks["required"].to_numpy(bool, na_value=False)

    indices, taken = indices_among(raters, ids), np.bincount(person)
    refuse_strangers("checks", raters, indices)
    if blank := int(checks["passed"].isna().sum()):
        notes.append(f"An empty 'passed' counts as a failure: {counted(blank, 'check')} had one.")
    if short := int(((indices < 0) | (taken[indices] < taken.max())).sum()):
        notes.append(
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
    reason[person[fatal]] = checks["check"].array.codes[fatal] + np.intp(len(reasons))
    reasons += [f"failed the required check {name!r}" for name in checks["check"].cat.categories]
    failed = np.flatnonzero(reason >= 0)
    return excluded(ids.take(failed), pd.array(reasons, "str").take(reason[failed]))
