"""Warnings about a prevalence result: what is rough, empty or left out, and why."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.prevalence.estimates import Estimates
from doxa.analyses.prevalence.slope import FEWEST
from doxa.analyses.prevalence.study import Study
from doxa.errors import listing
from doxa.prose import counted

_FEW = 30


def cautions(
    study: Study, found: Estimates, summary: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]
) -> Iterator[str]:
    yield from _about_predictions(found, summary)
    yield from _about_statements(study, found)
    yield from _about_scores(study, summary)
    for name, where in (("slippery_slope", ""), ("group_slippery_slope", " within groups")):
        if name in tables and (count := int(np.isnan(tables[name]["p"].to_numpy()).sum())):
            yield (
                f"There is no slippery-slope test{where} for {counted(count, 'statement')}. It "
                f"takes {FEWEST} people who hold the belief and {FEWEST} who do not, with other "
                "scores that vary."
            )
    if found.halves and (count := int(np.isnan(found.halves.r).sum())):
        yield (
            f"There is no split-half correlation for {counted(count, 'split')}, where one half's "
            "scores do not vary or nobody rated both halves."
        )


def _about_predictions(found: Estimates, summary: Mapping[str, Any]) -> Iterator[str]:
    if found.strength.predicted is None:
        yield "No predictions were given, so 'predicted' is empty."
        return
    if np.isnan(found.strength.predicted).any():
        yield (
            "Cells of 'calibration' are empty where a statement has no believers, no others or "
            "no predictions."
        )
    if summary["prediction_r"] is None:
        yield (
            "Predictions have no correlation with the facts to report: that takes three "
            "statements, over which both vary."
        )


def _about_statements(study: Study, found: Estimates) -> Iterator[str]:
    if (reliability := study.ratings.reliability) and np.isnan(reliability.by_statement).any():
        yield "Statements that were never repeated have no 'reliability'."
    names = study.statements.of_rated(study.statements.names)
    if rare := [names[i] for i in np.flatnonzero(found.shares.n < _FEW)]:
        yield (
            f"Fewer than {_FEW} people rated {listing(rare)}, so the intervals are rough. With one "
            "rater there is none."
        )
    if few := sum(int((shares.n < _FEW).sum()) for shares in found.subgroups):
        yield (
            f"In 'prevalence_by', fewer than {_FEW} people are behind {counted(few, 'row')}, whose "
            "intervals are rough. With one person there is no interval, and with none no estimate."
        )


def _about_scores(study: Study, summary: Mapping[str, Any]) -> Iterator[str]:
    if silent := summary["n"] - summary["raters"]:
        yield (
            f"There is no rating from {counted(silent, 'person')} with a weight. They count in the "
            "weighting and in no prevalence."
        )
    if summary["score_basis"] == "share":
        yield (
            "Fewer than half of the people rated every statement, so scores are compared as "
            "shares of the statements that each person rated."
        )
    elif partial := summary["raters"] - summary["people_scored"]:
        yield (
            "The scores' distribution, the slippery slope and the split halves leave out "
            f"{counted(partial, 'person')} who did not rate every statement."
        )
    if (reliability := study.ratings.reliability) and np.isnan(reliability.by_rater).any():
        yield "People who rated nothing twice have no 'reliability'."
    if np.isnan(summary["variance_over_independence"]):
        yield "Everyone agrees, so there is no variance to compare with independence."
    if summary["statements"] < 2:
        yield "The slippery slope and split halves take at least two statements."
