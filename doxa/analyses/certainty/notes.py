"""The notes: what was left out, how the data were taken, and the reason for every empty value."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from doxa.analyses.certainty.fitted import Fitted
from doxa.analyses.certainty.mixed.groups import Groups
from doxa.analyses.certainty.mixed.individuals import LEAST_RATINGS
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.study import Study
from doxa.analyses.certainty.warnings import flagged
from doxa.errors import listing
from doxa.prose import counted

_FEW_LEVELS = 5
_HIGH_VIF = 10
_FLAGS = {
    "singular": "the variance of a random intercept is estimated as zero, which is a valid fit",
    "constant": "the predictor never varies, so nothing is estimated",
    "collinear": "the covariates determine the predictor, so nothing is estimated",
}


def fit_notes(study: Study, fits: Mapping[str, Fit], groups: Groups | None) -> Iterator[str]:
    """`groups` are those of the regressions of certainty, if there are any."""
    if study.no_learner and study.feedback != "none":
        only = " Only the other predictors are used." if study.ratings else ""
        yield f"There is no ideal learner: {study.no_learner}.{only}"
    yield from flagged(fits, _FLAGS)
    yield from _about_trials(study)
    if groups:
        yield from _about_ratings(study)
        yield from _about_terms(study, groups)


def table_notes(study: Study, found: Fitted, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    if found.hypotheses and found.hypotheses.mixed:
        yield (
            f"In some conditions ({listing(found.hypotheses.mixed, 4)}) an object's label varies, "
            "as with counterbalanced rules or noisy feedback. 'hypotheses' averages over their "
            "sequences, and 'sequences' gives each one's own rule."
        )
    if study.comparison and study.comparison.unmatched:
        points = counted(study.comparison.unmatched, "trial × condition mean")
        yield f"The comparison leaves out {points} that only one of the two experiments has."
    if found.learner and not found.accuracy:
        yield "Accuracy never varies, so it is not tested against the learner's."
    if found.ranking and not study.simultaneous:
        everyone = len(study.trials.names["participant"])
        if left_out := everyone - found.ranking.individuals:
            yield (
                "The ranking by individuals leaves out those whose certainty never varies or who "
                f"gave under {LEAST_RATINGS} ratings: {left_out:,} of {everyone:,} participants."
            )
    if found.joint and len(alike := tables["joint"].query(f"vif > {_HIGH_VIF}")["predictor"]):
        yield (
            f"The joint regression can hardly tell {listing(alike)} from its other terms (VIF over "
            f"{_HIGH_VIF}), which widens the intervals there. The ranking is not affected."
        )
    # The intercept alone has no r2.
    missing = sum(
        tables[name]["r2"].isna().sum() for name in ("ranking", "accuracy") if name in tables
    )
    if missing > bool(found.fits):
        yield "r2 is empty where the trial × condition means are under three, or never vary."
    if tables["curves"].isna().any(axis=None):
        yield "In the curves, a mean of no values and the standard error of one person are empty."


def _about_trials(study: Study) -> Iterator[str]:
    trials, sequences = study.trials, study.trials.sequences
    if unanswered := int((~trials.answered).sum()):
        yield f"Trials with no response count as not correct: {unanswered:,} of {len(sequences):,}."
    if not study.simultaneous:
        shortest, longest = sequences.lengths.min(), sequences.lengths.max()
        if shortest < longest:
            yield (
                f"Sequences have unequal lengths, from {shortest:,} to {longest:,} trials. All "
                "their trials are used, so the later points of the curves rest on fewer people."
            )
        if gaps := int((np.diff(trials.numbers)[sequences.position[1:] > 0] > 1).sum()):
            yield (
                f"Trial numbers have {counted(gaps, 'gap')}. The trials on either side are "
                "taken as consecutive, and 'trial' in the results is the position in the sequence."
            )
    if not study.ratings:
        yield (
            "There is no 'certainty' column, so no predictor of certainty is tested. If yours has "
            "another name, give it in 'columns'."
        )


def _about_ratings(study: Study) -> Iterator[str]:
    sequences, ratings = study.trials.sequences, study.ratings
    unit, count = (
        ("Sequences", len(sequences.lengths)) if study.simultaneous else ("Trials", len(sequences))
    )
    if unrated := count - len(ratings) - ratings.incomplete:
        yield (
            f"{unit} with no certainty are left out of its regressions, though their responses "
            f"still count: {unrated:,} of {count:,}."
        )
    if ratings.incomplete:
        yield (
            "Ratings with an empty covariate are left out of the regressions and the curves: "
            f"{ratings.incomplete:,} of {len(ratings) + ratings.incomplete:,}."
        )


def _about_terms(study: Study, groups: Groups) -> Iterator[str]:
    used = {term.covariate for term in study.regressions.terms}
    if idle := [own.name for own in study.ratings.covariates if own.name not in used]:
        yield f"Covariates that are constant or follow from others are dropped: {listing(idle)}."
    for name, reason in groups.dropped.items():
        yield f"The factor {name} {reason}, so its random intercept is dropped, with its SD."
    for name, levels in groups.levels.items():
        if len(levels) < _FEW_LEVELS:
            yield f"With only {len(levels)} levels of {name}, their SD is a rough estimate."
