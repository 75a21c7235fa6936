"""The slippery slope that allows for answering style.

Two habits make independent beliefs go together. Someone who tends to agree errs more on false
statements and less on true ones, so a statement's score adds the errors on those of the opposite
truth value to the errors on its own kind: agreeing raises one term and lowers the other. Someone
who guesses errs more on all, so the people who do worst are set aside.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from doxa.analyses.prevalence.beliefs import MISINFORMED, NEITHER, Beliefs
from doxa.analyses.prevalence.slope import JUST_UNDER, Contrast, compare_sides
from doxa.analyses.survey.design import Design, Matrix
from doxa.analyses.survey.means import ratio

FEWEST_OF_EACH = 3
# Both were tuned by simulation. Equal weights leave some of an uneven habit of agreeing.
OPPOSITE_WEIGHT, SET_ASIDE_PER_CHANCE = 1.5, 3
# The check for guessing has fewer people, so it over-corrects less in order to keep its power.
_CHECK_WEIGHT, _LEAST_CHECKED = 1.2, 0.15


@dataclass(frozen=True)
class Style:
    """What a wave's answers, coded 0 (right), ½ (neither) or 1 (misinformed), say of its people.

    `errors`, `counts`: (people, 2) are the sum of each one's codes and their number, over false and
    over true statements. `kept`: (people,) is how much of their weight is not set aside.
    `means`: (statements,) are the mean codes of those kept, and `excess`: (people, 2) is how far
    each person's are above those, on average. `chance`: (2,) is the mean of `means`.
    """

    errors: np.ndarray
    counts: np.ndarray
    kept: np.ndarray
    means: np.ndarray
    excess: np.ndarray
    chance: np.ndarray
    at_chance: float
    set_aside: float
    correlation: float

    @property
    def leaves_guessers(self) -> bool:
        """Guessers score no better than chance half the time."""
        return 0 < self.set_aside < 2 * self.at_chance


def answering_style(beliefs: Beliefs, weights: np.ndarray, careless: float) -> Style | None:
    """None unless people rated enough of both true and false statements to show their style."""
    codes, counts, factual = beliefs.answer / MISINFORMED, beliefs.by_truth(), beliefs.factual
    both = counts.min(axis=1) > 0
    if np.bincount(factual, minlength=2).min() < FEWEST_OF_EACH or not both.any():
        return None
    errors, weights = beliefs.by_truth(codes), weights[both] / weights[both].sum()
    rates = errors[both] / counts[both]
    rate, kept = rates.mean(axis=1).round(9), np.zeros(len(both))
    at_chance = weights[rate >= 0.5].sum()
    set_aside = min(careless, SET_ASIDE_PER_CHANCE * at_chance)
    # Worst first. People with the same rate share the cut.
    rank = np.unique(-rate, return_inverse=True)[1]
    mass = np.bincount(rank, weights)
    kept[both] = ((mass.cumsum() - set_aside) / mass).clip(0, 1).round(9)[rank]
    remaining = kept.copy()
    remaining[both] *= weights
    # A statement whose raters were all set aside is in nobody's score.
    means = np.nan_to_num(beliefs.means(remaining, codes), nan=0.5)
    excess = ratio(beliefs.by_truth(codes - means[beliefs.statement]), counts)
    chance = np.array([means[~factual].mean(), means[factual].mean()])
    correlation = _correlation(rates, weights)
    return Style(errors, counts, kept, means, excess, chance, at_chance, set_aside, correlation)


def adjusted_slopes(
    design: Design, style: Style | None, beliefs: Beliefs, chosen: np.ndarray
) -> tuple[dict[str, np.ndarray], float]:
    """The `adjusted_` columns, and the p of the test that guessing alone explains the slopes.

    `beliefs` are about the `chosen` of the style's statements. That p is NaN unless more people
    may have guessed than were set aside, and no statement's `adjusted_p_holm` is below it.
    """
    if style is None:
        blank = np.full((chosen.sum(), 2), np.nan)
        columns, guessing = Contrast(blank, blank, *blank.T).columns(), np.nan
    else:
        own, opposite = _scores(style, beliefs, style.means[chosen])
        usable = ~np.isnan(own + opposite) & (beliefs.answer != NEITHER)
        own, opposite = np.where(usable, own, 0), np.where(usable, opposite, 0)
        kept = usable * beliefs.of_person(style.kept)
        contrast = _compare(design, style, beliefs, own + OPPOSITE_WEIGHT * opposite, kept)[0]
        columns, guessing = contrast.columns(one_sided=True), np.nan
        if style.leaves_guessers:
            scores = own + _CHECK_WEIGHT * opposite
            guessing = _guessing_p(design, style, beliefs, scores, usable)
            columns["p_holm"] = np.maximum(columns["p_holm"], guessing)
    return {f"adjusted_{name}": values for name, values in columns.items()}, guessing


def _scores(style: Style, beliefs: Beliefs, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(entries,): the person's errors on the others of its kind, and on the opposite, or NaN.

    Dividing by the normal density puts mean codes on the scale on which a habit shifts them alike.
    """
    kind = beliefs.factual.astype(np.intp)
    others = ratio(np.bincount(kind, means)[kind] - means, np.bincount(kind)[kind] - 1)
    index = _person_and_kind(beliefs)
    excess = beliefs.answer / MISINFORMED - means[beliefs.statement]
    own = (beliefs.by_truth(excess).take(index) - excess) / _density(others)[beliefs.statement]
    own *= ratio(1, beliefs.by_truth() - 1).take(index)
    return own, (style.excess / _density(style.chance))[:, ::-1].take(index)


def _compare(
    design: Design, style: Style, beliefs: Beliefs, scores: np.ndarray, kept: np.ndarray
) -> tuple[Contrast, Matrix]:
    """Scores lose their regression on the number rated: those who skip when unsure err less."""
    rated, totals = style.counts.sum(axis=1), design.weights * beliefs.by_person(kept)
    if totals.any() and np.ptp(rated[totals > 0]):
        centred = rated - np.average(rated, weights=totals)
        slope = (
            centred @ (design.weights * beliefs.by_person(kept * scores)) / (totals @ centred**2)
        )
        scores = scores - beliefs.of_person(slope * centred)
    return compare_sides(design, beliefs, scores, kept)


def _guessing_p(
    design: Design, style: Style, beliefs: Beliefs, scores: np.ndarray, usable: np.ndarray
) -> float:
    """One test of the mean slope, among the better half of those who seem not to guess.

    For each statement they are chosen on the other statements. Choosing on all of them would make
    independent beliefs seem to exclude each other, and hide a real slope.
    """
    rates, index = ratio(style.errors, style.counts), _person_and_kind(beliefs)
    rate = rates.sum(axis=1)
    both = ~np.isnan(rate)
    share = max((1 - 2 * style.at_chance) / 2, _LEAST_CHECKED)
    cut = np.quantile(rate[both], share, weights=design.weights[both], method="inverted_cdf")
    own = style.errors.take(index) - beliefs.answer / MISINFORMED
    rest = own * ratio(1, style.counts - 1).take(index) + rates[:, ::-1].take(index)
    contrast, influence = _compare(
        design, style, beliefs, scores, usable & (rest * JUST_UNDER <= cut)
    )
    precision = np.nan_to_num(1 / contrast.se**2)
    variance = design.variances((influence @ precision)[:, None])[0]
    if not variance > 0:
        return 1.0
    t = np.nansum(precision * contrast.difference) / np.sqrt(variance)
    # Doubled, since a few guessers are left even here.
    return min(2 * special.stdtr(min(design.df, np.nansum(contrast.df)), -t), 1.0)


def _person_and_kind(beliefs: Beliefs) -> np.ndarray:
    """Each entry's index into a flattened (people, 2)."""
    return beliefs.of_person(2 * np.arange(beliefs.shape[0])) + beliefs.factual[beliefs.statement]


def _density(share: np.ndarray) -> np.ndarray:
    """φ(Φ⁻¹(share))."""
    return np.exp(-(special.ndtri(share.clip(0.01, 0.99)) ** 2) / 2) / np.sqrt(2 * np.pi)


def _correlation(rates: np.ndarray, weights: np.ndarray) -> float:
    centred = rates - weights @ rates
    (first, both), (_, second) = (centred.T * weights) @ centred
    return both / np.sqrt(first * second) if min(first, second) > 1e-20 else np.nan
