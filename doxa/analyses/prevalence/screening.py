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
    reasons = {
        index: f"passed {passes[index]} of {counted(others[index], 'check')}"
        for index in np.flatnonzero(passes < min_passed * others - 1e-9).tolist()
    }
    fatal = required & ~passed
    for index, name in zip(person[fatal].tolist(), checks["check"][fatal], strict=True):
        reasons[index] = f"failed the required check {name!r}"
    failed = sorted(reasons)
    return excluded(ids.take(failed), [reasons[index] for index in failed])
