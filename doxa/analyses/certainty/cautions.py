"""The warnings: what was left out, and the reason for every empty value."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from doxa.analyses.certainty.findings import Findings
from doxa.analyses.certainty.learner.fitting import ALPHA_RANGE, BETA_RANGE
from doxa.analyses.certainty.learner.learner import Learner
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.names import BASELINE
from doxa.analyses.certainty.ranking import LEAST_RATINGS
from doxa.analyses.certainty.study import Study
from doxa.errors import listing
from doxa.prose import counted

_FEW_LEVELS = 5
_HIGH_VIF = 10
_FLAGS = {
    "singular": "the variance of a random intercept is estimated as zero, which is a valid fit",
    "constant": "the predictor never varies, so nothing is estimated",
    "too_few_rows": "there are too few rows, so nothing is estimated",
    "separation": "a threshold on the predictor separates the two answers, so the slope is "
    "infinite and is left empty, and the AIC is its limit",
    "group_separation": "nearly every participant or condition gives one answer throughout, or "
    "switches at one threshold, so the Laplace approximation is unreliable",
    "perfect_fit": "no variance is left over, so the AIC and the standard errors mean little",
    "not_converged": "the search found no maximum of the likelihood, so nothing is reported",
    "failed": "the likelihood could not be computed, so nothing is reported",
}


def cautions(study: Study, found: Findings, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    others = {"the joint regression": found.joint, "the test of accuracy": found.accuracy}
    fits = {**found.fits, **{name: fit for name, fit in others.items() if fit}}
    return [
        *fit_warnings(study, found, fits),
        *_about_tables(study, found, tables),
    ]


def fit_warnings(study: Study, found: Findings, fits: Mapping[str, Fit]) -> Iterator[str]:
    if found.learner:
        yield from _about_learner(study, found.learner, found.converged)
    else:
        only = " Only the behavioural predictors are used." if study.rated.size else ""
        yield f"There is no ideal learner: {study.no_learner}.{only}"
    for flag, meaning in _FLAGS.items():
        if names := [name for name, fit in fits.items() if fit.flag == flag]:
            yield f"Flagged {flag} ({listing(names, 4)}): {meaning}."
    yield from _about_trials(study)
    if study.rated.size:
        yield from _about_ratings(study)


def _about_trials(study: Study) -> Iterator[str]:
    trials, sequences = study.trials, study.trials.sequences
    if unanswered := int((~trials.answered).sum()):
        yield f"Trials with no response count as not correct: {unanswered:,} of {len(sequences):,}."
    if trials.disputed:
        yield (
            f"The column 'correct' disagrees with 'label' and 'response' in "
            f"{counted(trials.disputed, 'trial')}. It was used; remove it to score by those two."
        )
    if not study.simultaneous:
        shortest, longest = sequences.lengths.min(), sequences.lengths.max()
        if shortest < longest:
            yield (
                f"Sequences have unequal lengths, from {shortest:,} to {longest:,} trials. All "
                "their trials are used, so the later points of the curves rest on fewer people."
            )
        if gaps := int((np.diff(trials.numbers)[sequences.position[1:] > 0] > 1).sum()):
            yield (
                f"Trial numbers skip in {counted(gaps, 'place')}. The trials on either side are "
                "taken as consecutive, and 'trial' in the results is the position in the sequence."
            )
    if not study.rated.size:
        yield "There is no 'certainty' column, so no predictor of certainty is tested."


def _about_ratings(study: Study) -> Iterator[str]:
    sequences = study.trials.sequences
    low, high = np.quantile(study.certainty, [0.1, 0.9], method="nearest")
    strays = study.certainty[np.abs(study.certainty - (low + high) / 2) > 10 * (high - low)]
    if high > low and strays.size:
        yield (
            f"Ratings far from the rest, such as {strays[0]:g}, can decide the ranking: "
            f"{strays.size:,} of {len(study.rated):,}. If they are codes for no answer, name them "
            "in 'missing_values'."
        )
    sequence = sequences.spread(np.arange(len(sequences.lengths)))[study.rated]
    within = np.diff(sequence) == 0
    if within.any() and not np.diff(study.certainty)[within].any():
        yield (
            "Certainty never changes within a sequence. If people gave one rating after seeing all "
            "the examples, set 'feedback' to 'simultaneous'; here each repeat counts as new."
        )
    unit, count = (
        ("Sequences", len(sequences.lengths)) if study.simultaneous else ("Trials", len(sequences))
    )
    if unrated := count - len(study.rated):
        yield (
            f"{unit} with no certainty are left out of its regressions, though their feedback "
            f"still counts: {unrated:,} of {count:,}."
        )
    for name, reason in study.groups.dropped.items():
        yield f"The factor {name} {reason}, so its random intercept is dropped, with its SD."
    for name, levels in study.groups.levels.items():
        if len(levels) < _FEW_LEVELS:
            yield f"With only {len(levels)} levels of {name}, their SD is a rough estimate."


def _about_learner(study: Study, learner: Learner, converged: bool) -> Iterator[str]:
    if not converged:
        yield "The fit of alpha and beta did not converge. Give both to be sure of the learner."
    for name, limits in (("alpha", ALPHA_RANGE), ("beta", BETA_RANGE)):
        value = getattr(learner, name)
        # No decay is an ordinary answer, and the paper's.
        if getattr(study, name) is None and value in limits and value != 0:
            yield f"The fitted {name} is at its bound of {value:g}: the best may lie beyond it."
    if (accuracy := study.trials.sequences.correct[study.trials.answered].mean()) < 0.5:
        yield (
            f"People were right on only {accuracy:.0%} of their responses. Check that label and "
            "response are coded alike."
        )
    longest = study.trials.sequences.lengths.max() + study.simultaneous
    for name, needed in (("alpha", 2), ("beta", 3)):
        if getattr(study, name) is None and longest < needed:
            yield f"The sequences are too short to tell {name}, so its value is arbitrary. Give it."
    objects = study.trials.sequences.objects
    for bit, name in enumerate(study.trials.features):
        if not (objects >> bit & 1).any():
            yield f"The feature {name!r} has one value. The learner still allows for a second."


def _about_tables(
    study: Study, found: Findings, tables: Mapping[str, pd.DataFrame]
) -> Iterator[str]:
    if found.hypotheses and found.hypotheses.mixed:
        yield (
            f"In some conditions ({listing(found.hypotheses.mixed, 4)}) an object's label varies, "
            "as with counterbalanced rules or noisy feedback. 'hypotheses' averages over their "
            "sequences, and 'sequences' gives each one's own rule."
        )
    if found.joint and (collinear := tables["joint"]["vif"] > _HIGH_VIF).any():
        yield (
            f"The joint regression can hardly tell some predictors apart (VIF over {_HIGH_VIF}), "
            f"so read their signs with care: {listing(tables['joint']['predictor'][collinear])}."
        )
    if study.comparison and study.comparison.unmatched:
        points = counted(study.comparison.unmatched, "trial × condition mean")
        yield f"The comparison leaves out {points} that only one of the two experiments has."
    if found.learner and not found.accuracy:
        yield "Accuracy never varies, so it is not tested against the learner's."
    if found.accuracy and (not study.rated.size or study.simultaneous):
        for name, reason in study.all_groups.dropped.items():
            yield f"The factor {name} {reason}, so the test of accuracy has no SD for it."
    if found.fits and not study.simultaneous:
        everyone = len(study.trials.names["participant"])
        if left_out := everyone - len(found.person_aics[BASELINE]):
            yield (
                "The ranking by individuals leaves out those whose certainty never varies or who "
                f"gave under {LEAST_RATINGS} ratings: {left_out:,} of {everyone:,} participants."
            )
    # The intercept alone has no r2.
    missing = sum(
        tables[name]["r2"].isna().sum() for name in ("ranking", "accuracy") if name in tables
    )
    if missing > bool(found.fits):
        yield "r2 is empty where the trial × condition means are under three, or never vary."
    if tables["curves"].isna().any(axis=None):
        yield "In the curves, a mean of no values and the standard error of one value are empty."
