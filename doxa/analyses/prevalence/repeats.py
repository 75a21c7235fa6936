"""Averaging a person's repeated ratings of a statement, if they agree as repeats would."""

from dataclasses import dataclass

import numpy as np

from doxa.analyses.prevalence.beliefs import Beliefs
from doxa.analyses.prevalence.scale import rounded
from doxa.errors import InputError
from doxa.numerics.contrasts import ratio, two_sided_p

RELIABLE_WITHIN = 20
# Later ratings that differ by this many points on average, beyond any doubt, are another wave.
_LEAST_SHIFT, _LEAST_STATEMENT_SHIFT, _SHIFT_P = 1.5, 4, 1e-6


@dataclass(frozen=True)
class Averaged:
    """Each array has an entry for each distinct pair of a person and a statement, in order.

    `change` is the last rating less the first. It is 0, and `reliable` false, unless `repeated`.
    """

    pair: np.ndarray
    rating: np.ndarray
    prediction: np.ndarray | None
    repeated: np.ndarray
    reliable: np.ndarray
    change: np.ndarray


@dataclass(frozen=True)
class Reliability:
    """The share of repeats that are reliable, or NaN where there are none."""

    repeats: int
    overall: float
    by_statement: np.ndarray
    by_person: np.ndarray


def average_repeats(
    pair: np.ndarray, rating: np.ndarray, prediction: np.ndarray | None
) -> Averaged:
    """Each is (rows,). `pair` numbers each person and statement. Only a prediction may be NaN."""
    order = np.argsort(pair, kind="stable")
    pair, rating = pair[order], rating[order]
    prediction = None if prediction is None else prediction[order]
    is_first = np.r_[True, pair[1:] != pair[:-1]]
    if is_first.all():
        return Averaged(
            pair, rounded(rating), prediction, ~is_first, ~is_first, np.zeros(len(pair))
        )
    first, entry = np.flatnonzero(is_first), is_first.cumsum() - 1
    times = np.diff(first, append=len(pair))
    low, high, change = rating[first], rating[first], rating[first + times - 1] - rating[first]
    np.minimum.at(low, entry, rating)
    np.maximum.at(high, entry, rating)
    if prediction is not None:
        given = np.bincount(entry, ~np.isnan(prediction))
        prediction = ratio(np.bincount(entry, np.fmax(prediction, 0)), given)
    mean, near = rounded(np.bincount(entry, rating) / times), rounded(high - low) < RELIABLE_WITHIN
    return Averaged(pair[first], mean, prediction, times > 1, near & (times > 1), change)


def reliability_of(beliefs: Beliefs, found: Averaged) -> Reliability | None:
    if not (repeats := int(np.count_nonzero(found.repeated))):
        return None
    reliable, repeated = beliefs.sparse(found.reliable), beliefs.sparse(found.repeated)
    return Reliability(
        repeats,
        np.count_nonzero(found.reliable) / repeats,
        ratio(reliable.sum(axis=0), repeated.sum(axis=0)),
        ratio(reliable.sum(axis=1), repeated.sum(axis=1)),
    )


def refuse_waves(beliefs: Beliefs, found: Averaged, names: list[str]) -> None:
    """Averaging ratings from before and after a treatment would hide what the study is about."""
    if cause := _shift(beliefs, found, names) or _disagreement(beliefs, found):
        raise InputError(
            f"Table 'ratings' has people rating a statement more than once, but {cause}. If these "
            "are separate occasions or conditions, such as before and after a treatment, say which "
            "each row is in a column 'wave'. If different people share an id, tell them apart. If "
            "they are only repeats, set 'repeats' to 'average'.",
            table="ratings",
            column="wave",
            parameter="repeats",
        )


def _shift(beliefs: Beliefs, found: Averaged, names: list[str]) -> str | None:
    """A t test over people, for the false statements, the true ones, their gap, and each one."""
    changes = beliefs.sparse(found.change)
    means = ratio(beliefs.by_truth(found.change), beliefs.by_truth(found.repeated))
    means = np.column_stack([means, means[:, 1] - means[:, 0]])
    n = np.r_[np.isfinite(means).sum(axis=0), beliefs.sparse(found.repeated).sum(axis=0)]
    means = np.nan_to_num(means)
    mean = ratio(np.r_[means.sum(axis=0), changes.sum(axis=0)], n)
    square = ratio(np.r_[(means**2).sum(axis=0), changes.power(2).sum(axis=0)], n)
    se = np.sqrt(ratio(np.maximum(square - mean**2, 1e-9), n - 1))
    p = two_sided_p(mean / se, n - 1)
    least = np.repeat([_LEAST_SHIFT, _LEAST_STATEMENT_SHIFT], [3, len(names)])
    shifted = np.flatnonzero((n >= 10) & (np.abs(mean) >= least) & (p < _SHIFT_P))
    if not len(shifted):
        return None
    index = shifted[0]
    kinds = ["false statements", "true statements", "true statements, against false ones,"]
    what = [*kinds, *map(repr, names)][index]
    return (
        f"the later ratings of {what} are {abs(mean[index]):.1f} points of 100 "
        f"{'higher' if mean[index] > 0 else 'lower'} on average"
    )


def _disagreement(beliefs: Beliefs, found: Averaged) -> str | None:
    """Coarse scales make repeats unreliable and narrow ones uncorrelated, so it takes both."""
    repeats = np.count_nonzero(found.repeated)
    if repeats < 20 or (reliable := np.count_nonzero(found.reliable) / repeats) >= 0.7:
        return None
    centres = beliefs.means(np.ones(beliefs.shape[0]), found.rating, found.repeated)
    between = np.var((found.rating - centres[beliefs.statement])[found.repeated])
    within = np.mean(found.change[found.repeated] ** 2) / 4
    # The intraclass correlation, which must be under 0.5 by three standard errors.
    if between - within >= (0.5 - 3 / np.sqrt(repeats)) * (between + within):
        return None
    return f"the ratings hardly agree: only {reliable:.0%} are under {RELIABLE_WITHIN} points apart"
