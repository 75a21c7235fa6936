"""The warnings: what bears on trusting the finding."""

from collections.abc import Iterator, Mapping

import numpy as np

from doxa.analyses.certainty.fitted import Fitted
from doxa.analyses.certainty.learner.fitting import ALPHA_RANGE, BETA_RANGE
from doxa.analyses.certainty.learner.learner import Learner
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.study import Study
from doxa.errors import listing
from doxa.prose import counted

_FLAGS = {
    "too_few_rows": "there are too few rows, so nothing is estimated",
    "separation": "a threshold on the predictor separates the two answers, so the slope is "
    "infinite and is left empty, and the AIC is its limit",
    "group_separation": "nearly every participant, condition or sequence has one answer "
    "throughout, or switches at one threshold, so the Laplace approximation is unreliable",
    "perfect_fit": "no variance is left over, so the AIC and the standard errors mean little",
    "not_converged": "the search found no maximum of the likelihood, so nothing is reported",
    "failed": "the likelihood could not be computed, so nothing is reported",
}


def fit_warnings(study: Study, found: Fitted, fits: Mapping[str, Fit]) -> Iterator[str]:
    trials = study.trials
    if found.learner:
        yield from _about_learner(study, found.learner, found.converged)
    yield from flagged(fits, _FLAGS)
    if trials.disputed:
        yield (
            f"The column 'correct' disagrees with 'label' and 'response' in "
            f"{counted(trials.disputed, 'trial')}. It was used; remove it to score by those two."
        )
    if not study.simultaneous and any(len(fit.losses) == 1 for fit in fits.values()):
        yield "One participant gives no standard errors over people, so nothing is tested."
    if study.ratings:
        yield from _about_ratings(study)


def flagged(fits: Mapping[str, Fit], meanings: Mapping[str, str]) -> Iterator[str]:
    for flag, meaning in meanings.items():
        if names := [name for name, fit in fits.items() if fit.flag == flag]:
            yield f"Flagged {flag} ({listing(names, 4)}): {meaning}."


def _about_ratings(study: Study) -> Iterator[str]:
    ratings, certainty = study.ratings, study.ratings.certainty
    low, high = np.quantile(certainty, [0.1, 0.9], method="nearest")
    strays = certainty[np.abs(certainty - (low + high) / 2) > 10 * (high - low)]
    if high > low and strays.size:
        yield (
            f"Ratings far from the rest, such as {strays[0]:g}, can decide the ranking: "
            f"{strays.size:,} of {len(ratings):,}. If they are codes for no answer, name them "
            "in 'missing_values'."
        )
    sequence = ratings.of(study.trials.code("sequence"))
    within = np.diff(sequence) == 0
    if within.any() and not np.diff(certainty)[within].any():
        yield (
            "Certainty never changes within a sequence. If people gave one rating after seeing all "
            "the examples, set 'feedback' to 'simultaneous'; here each repeat counts as new."
        )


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
