"""The slippery slope that allows for answering style.

Two habits make independent beliefs go together. Someone who tends to agree errs more on false
statements and less on true ones, so a statement's score adds the errors on those of the opposite
truth value to the errors on its own kind: agreeing raises one term and lowers the other. Someone
who guesses errs more on all, so the people who do worst are set aside. That misses some guessers,
and those who lapse now and then, so the slopes must also show among the people who do best. That
check also allows for a habit that moves one kind of statement more than the other.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from doxa.analyses.prevalence.beliefs import MISINFORMED, NEITHER, Beliefs
from doxa.analyses.prevalence.slope import Contrast, compare_sides
from doxa.analyses.survey.design import Design, Matrix
from doxa.analyses.survey.means import ALPHA
from doxa.numerics.contrasts import ratio

FEWEST_OF_EACH = 3
# Both were tuned by simulation. Equal weights leave some of an uneven habit of agreeing.
OPPOSITE_WEIGHT, SET_ASIDE_PER_CHANCE = 1.5, 3
# The check for guessing takes this share of those who seem not to guess, and at least this of all.
_SHARE_CHECKED, _LEAST_CHECKED = 0.55, 0.15
# Ratings cancel agreeing more exactly than codes do, and so need less of the opposite term.
_CHECK_WEIGHT = 1.1
# What multiplies the p of all slopes, since a few guessers are left even among the best, and that
# of the slopes found, which keeps a single topic's but is of slopes picked for being large.
_PENALTIES = np.array([2, 2000])


@dataclass(frozen=True)
class Style:
    """What a wave's answers, coded 0 (right), ½ (neither) or 1 (misinformed), say of its people.

    `counts`: (people, 2) are each one's numbers of false and of true statements. `kept`: (people,)
    is how much of their weight is not set aside. `means`: (statements,) are the mean codes of those
    kept, `excess`: (people, 2) is how far each person's are above those on average, and `chance`:
    (2,) is the mean of `means`. `rating_means` and `rating_excess` are the same for `wrongness`.
    `unevenness`: (2,) is how many times more agreeing moves each kind than the other, or else 1.
    """

    counts: np.ndarray
    kept: np.ndarray
    means: np.ndarray
    excess: np.ndarray
    chance: np.ndarray
    rating_means: np.ndarray
    rating_excess: np.ndarray
    unevenness: np.ndarray
    at_chance: float
    set_aside: float
    correlation: float
    may_guess: bool


def answering_style(beliefs: Beliefs, weights: np.ndarray, careless: float) -> Style | None:
    """None unless people rated enough of both true and false statements to show their style."""
    codes, counts, factual = beliefs.answer / MISINFORMED, beliefs.rated_by_truth, beliefs.factual
    both = counts.min(axis=1) > 0
    if np.bincount(factual, minlength=2).min() < FEWEST_OF_EACH or not both.any():
        return None
    rates = beliefs.by_truth(codes)[both] / counts[both]
    shares = weights[both] / weights[both].sum()
    rate, kept = rates.mean(axis=1).round(9), np.zeros(len(both))
    at_chance = shares[rate >= 0.5].sum()
    set_aside = min(careless, SET_ASIDE_PER_CHANCE * at_chance)
    # Worst first. People with the same rate share the cut.
    rank = np.unique(-rate, return_inverse=True)[1]
    mass = np.bincount(rank, shares)
    kept[both] = ((mass.cumsum() - set_aside) / mass).clip(0, 1).round(9)[rank]
    remaining = kept * weights
    means, excess = _centred(beliefs, remaining, codes)
    rating_means, rating_excess = _centred(beliefs, remaining, beliefs.wrongness)
    # Ratings hide the habit where people use more or less of the scale, and codes do not. Codes
    # are everyone's, since a cut on their mean would itself make their covariances negative.
    unevenness = np.maximum(
        _unevenness(beliefs, remaining, beliefs.wrongness), _unevenness(beliefs, weights, codes)
    )
    return Style(
        counts=counts,
        kept=kept,
        means=means,
        excess=excess,
        chance=np.array([means[~factual].mean(), means[factual].mean()]),
        rating_means=rating_means,
        rating_excess=rating_excess,
        unevenness=unevenness,
        at_chance=at_chance,
        set_aside=set_aside,
        correlation=_correlation(rates, shares),
        may_guess=careless > 0,
    )


def adjusted_slopes(
    design: Design, style: Style | None, beliefs: Beliefs, chosen: np.ndarray
) -> tuple[dict[str, np.ndarray], float]:
    """The `adjusted_` columns, and the p of the test that guessing alone explains the slopes.

    `beliefs` are about the `chosen` of the style's statements. That p is NaN if there are no slopes
    to explain. If it is too high to claim them, it is the least `adjusted_p_holm`.
    """
    if style is None:
        blank = np.full((chosen.sum(), 2), np.nan)
        columns, guessing = Contrast(blank, blank, *blank.T).columns(), np.nan
    else:
        scores = _scores(style, beliefs, style.means[chosen])
        usable = ~np.isnan(scores) & (beliefs.answer != NEITHER)
        kept = usable * beliefs.of_person(style.kept)
        contrast = _compare(design, style, beliefs, scores, kept)[0]
        columns, guessing = contrast.columns(one_sided=True), np.nan
        if style.may_guess and (found := columns["p_holm"] < ALPHA).any():
            guessing = _guessing_p(
                design, style, beliefs, style.rating_means[chosen], usable, found
            )
        if guessing >= ALPHA:
            columns["p_holm"] = np.maximum(columns["p_holm"], guessing)
    return {f"adjusted_{name}": values for name, values in columns.items()}, guessing


def _centred(
    beliefs: Beliefs, weights: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The statements' mean `values`, and (people, 2): people's mean excess over those."""
    # A statement whose raters were all set aside has no mean.
    means = np.nan_to_num(beliefs.means(weights, values), nan=0.5)
    sums = beliefs.by_truth(values - means[beliefs.statement])
    return means, ratio(sums, beliefs.rated_by_truth)


def _unevenness(beliefs: Beliefs, weights: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """(2,): for false and for true statements, from the `errors`: (entries,).

    Let a habit of variance 1 raise the errors on false statements by f, and lower those on true
    ones by t. Errors on one of each then have the covariance −ft, and on two true ones t², so that
    their ratio gives f/t. Susceptibility raises both covariances, and so only lowers the ratio.
    """
    excess, counts = (
        errors - beliefs.means(weights, errors)[beliefs.statement],
        beliefs.rated_by_truth,
    )
    enough = (counts.min(axis=1) > 1) & (weights > 0)
    w, counts = weights[enough] / weights[enough].sum(), counts[enough]
    sums, squares = beliefs.by_truth(excess)[enough], beliefs.by_truth(excess**2)[enough]
    between = w @ (sums / counts).prod(axis=1)
    within = w @ ((sums**2 - squares) / (counts * (counts - 1)))
    # With no habit both are noise, and two standard errors keep their ratio small.
    se = w @ (sums / counts) ** 2 * np.sqrt(2 * w @ w)
    return np.fmax(ratio(-between, np.maximum(within, 0) + 2 * se)[::-1], 1)


def _scores(style: Style, beliefs: Beliefs, means: np.ndarray) -> np.ndarray:
    """(entries,): the person's errors on the others of its kind and on the opposite, or NaN.

    Dividing by the normal density puts mean codes on the scale on which a habit shifts them alike.
    """
    kind = beliefs.factual.astype(np.intp)
    others = ratio(np.bincount(kind, means)[kind] - means, np.bincount(kind)[kind] - 1)
    own = _mean_of_others(beliefs, beliefs.answer / MISINFORMED - means[beliefs.statement])
    opposite = (style.excess / _density(style.chance))[:, ::-1].take(beliefs.person_and_truth)
    return own / _density(others)[beliefs.statement] + OPPOSITE_WEIGHT * opposite


def _mean_of_others(beliefs: Beliefs, values: np.ndarray) -> np.ndarray:
    """(entries,): the person's mean of `values` over the other statements of the same truth."""
    index = beliefs.person_and_truth
    others = beliefs.by_truth(values).take(index) - values
    return others * ratio(1, beliefs.rated_by_truth - 1).take(index)


def _compare(
    design: Design, style: Style, beliefs: Beliefs, scores: np.ndarray, kept: np.ndarray
) -> tuple[Contrast, Matrix]:
    """Scores lose their regression on the number rated: those who skip when unsure err less."""
    scores = np.where(kept > 0, scores, 0)
    rated, totals = style.counts.sum(axis=1), design.weights * beliefs.by_person(kept)
    if totals.any() and np.ptp(rated[totals > 0]):
        centred = rated - np.average(rated, weights=totals)
        slope = (
            centred @ (design.weights * beliefs.by_person(kept * scores)) / (totals @ centred**2)
        )
        scores = scores - beliefs.of_person(slope * centred)
    return compare_sides(design, beliefs, scores, kept)


def _guessing_p(
    design: Design,
    style: Style,
    beliefs: Beliefs,
    means: np.ndarray,
    usable: np.ndarray,
    found: np.ndarray,
) -> float:
    """A test of the mean slope among the people who do best: of all, or of those that were `found`.

    They are few, so their scores are made of the ratings, which say more than right or wrong. For
    each statement they are chosen on the other statements. Choosing on all of them would make
    independent beliefs seem to exclude each other, and hide a real slope.
    """
    index, excess = beliefs.person_and_truth, beliefs.wrongness - means[beliefs.statement]
    overall, opposite = style.rating_excess.sum(axis=1), style.rating_excess[:, ::-1].take(index)
    both = ~np.isnan(overall)
    share = max(_SHARE_CHECKED * (1 - 2 * style.at_chance), _LEAST_CHECKED)
    cut = np.quantile(overall[both], share, weights=design.weights[both], method="inverted_cdf")
    # In a group of statements, people are still chosen on all the others.
    own = (style.rating_excess * style.counts).take(index) - excess
    best = own * ratio(1, style.counts - 1).take(index) + opposite <= cut + 1e-9
    weight = _CHECK_WEIGHT * style.unevenness.take(beliefs.factual)[beliefs.statement]
    scores = _mean_of_others(beliefs, excess) + weight * opposite
    contrast, influence = _compare(design, style, beliefs, scores, usable & best)
    precisions = np.nan_to_num(1 / contrast.se**2)[:, None] * np.c_[np.ones(len(found)), found]
    se = np.sqrt(design.variances(influence @ precisions))
    t = ratio(np.nan_to_num(contrast.difference) @ precisions, se)
    p = special.stdtr(min(design.df, np.nansum(contrast.df)), -t)
    return float(np.fmin.reduce(p * _PENALTIES, initial=1))


def _density(share: np.ndarray) -> np.ndarray:
    """φ(Φ⁻¹(share))."""
    return np.exp(-(special.ndtri(share.clip(0.01, 0.99)) ** 2) / 2) / np.sqrt(2 * np.pi)


def _correlation(rates: np.ndarray, weights: np.ndarray) -> float:
    (first, both), (_, second) = np.cov(rates.T, aweights=weights, bias=True)
    return both / np.sqrt(first * second) if min(first, second) > 1e-20 else np.nan
