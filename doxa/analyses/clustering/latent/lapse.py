"""Latent classes in which each person also has a lapse rate, so that carelessness makes no class.

Someone of class k with the lapse λ gives an answer with the chance (1 − λ)θₖ + λ/C, where C is the
question's number of options. Class and lapse are independent. EM finds θ ∝ N + a, where N counts
the class's answers that were no lapse, and the prior a is worth two answers like everyone's.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from doxa.analyses.clustering.latent.indicators import Indicators, e_step

LAPSES = np.array([0, 0.15, 0.3, 0.5, 0.75, 1], np.float32)
MOST_CLASSES, CLOSE_SCORE, CARELESS_LAPSE = 30, 3, 0.75
_PRIOR_ANSWERS = 2
_WORST_FITTED, _RANDOM_PROPOSERS, _TRIED, _TRIAL_STEPS, _MOST_STEPS = 100, 200, 6, 10, 200


@dataclass(frozen=True)
class Classes:
    """The parameters. In EM each has a leading axis, for several fits at once."""

    theta: np.ndarray  # (classes, options)
    shares: np.ndarray  # (classes,)
    lapse_shares: np.ndarray  # (lapses,)

    def chances(self, guessing: np.ndarray) -> np.ndarray:
        """(classes, lapses, options)."""
        return (1 - LAPSES[:, None]) * self.theta[..., None, :] + LAPSES[:, None] * guessing

    def posterior(self, data: Indicators) -> tuple[np.ndarray, np.ndarray]:
        """People's posteriors (classes, lapses, people) and log-likelihoods (people,)."""
        prior = self.shares[..., None] * self.lapse_shares[..., None, :]
        log_prior = np.log(prior).reshape(-1, prior.shape[-2] * len(LAPSES))
        posterior, log_likelihoods = e_step(data, np.log(self.chances(data.guessing)), log_prior)
        return posterior.reshape(*prior.shape, -1), log_likelihoods.reshape(*prior.shape[:-2], -1)

    def unlapsed_counts(self, data: Indicators, posterior: np.ndarray) -> np.ndarray:
        """N: (classes, options), the expected answers that were no lapse."""
        counts = data.expected_counts(posterior)
        return self.theta * ((1 - LAPSES) @ (counts / self.chances(data.guessing)))

    def __getitem__(self, fit: int | None) -> "Classes":
        """One of several fits or, with None, this one as the only one of several."""
        return Classes(self.theta[fit], self.shares[fit], self.lapse_shares[fit])


@dataclass(frozen=True)
class Fit:
    """`counts` (classes, options) is N + a, and `score` is about the log marginal likelihood."""

    classes: Classes
    counts: np.ndarray
    score: float


def search(
    data: Indicators, rng: np.random.Generator, progress: Callable[[float], None]
) -> list[Fit]:
    """Fits of 1, 2, … classes, until two in a row have not beaten the best."""
    pooled = data.normalised(data.matrix.sum(axis=0) + 0.5)
    even = np.full(len(LAPSES), 1 / len(LAPSES))
    fits = [_em(data, Classes(pooled[None], np.ones(1), even)[None], _MOST_STEPS, lambda: None)]

    def report() -> None:
        progress(1 - 0.85 ** len(fits))

    while len(fits) < min(MOST_CLASSES, len(data.matrix) // 2):
        if len(fits) - np.argmax([fit.score for fit in fits]) > 2:
            break
        best = _em(data, _proposals(data, fits[-1].classes, rng), _TRIAL_STEPS, report).classes
        fits.append(_em(data, best[None], _MOST_STEPS, report))
    return fits


def _proposals(data: Indicators, classes: Classes, rng: np.random.Generator) -> Classes:
    """The fits with one more class that are worth trying.

    A person proposes a class halfway between their answers and their fitted chances. Proposals are
    ranked by how much they would add to the other people's likelihood.
    """
    posterior, log_likelihoods = classes.posterior(data)
    people, count = len(data.matrix), len(classes.shares)
    proposers = np.arange(people)
    if people > _WORST_FITTED + _RANDOM_PROPOSERS:
        worst = np.argsort(log_likelihoods / data.matrix.sum(axis=1), kind="stable")[:_WORST_FITTED]
        proposers = np.union1d(worst, rng.choice(people, _RANDOM_PROPOSERS, replace=False))
    chances = classes.chances(data.guessing)
    fitted = np.tensordot(posterior[..., proposers], chances, ((0, 1), (0, 1)))
    proposed = data.normalised(fitted + data.matrix[proposers])
    log_ratios = data.sums_by_person(np.log(proposed))
    log_ratios -= (log_likelihoods + np.log(people)).astype(np.float32)
    log_ratios[np.arange(len(proposers)), proposers] = -np.inf
    # ln(1 + eˣ), several times as fast as np.logaddexp.
    gains = np.maximum(log_ratios, 0) + np.log(1 + np.exp(-np.minimum(np.abs(log_ratios), 30)))
    best = proposed[np.argsort(-gains.sum(axis=1), kind="stable")[:_TRIED]]
    return Classes(
        np.concatenate([np.tile(classes.theta, (len(best), 1, 1)), best[:, None]], axis=1),
        np.tile(np.append(classes.shares * count, 1) / (count + 1), (len(best), 1)),
        np.tile(classes.lapse_shares, (len(best), 1)),
    )


def _em(data: Indicators, starts: Classes, steps: int, report: Callable[[], None]) -> Fit:
    """The best of several fits, after `steps` or once none of them improves."""
    (fits, count, _), people = starts.theta.shape, len(data.matrix)
    classes, previous, tolerance = starts, np.full(fits, -np.inf), max(0.01, 1e-5 * people)
    for step in range(steps):
        report()
        posterior, log_likelihoods = classes.posterior(data)
        counts = classes.unlapsed_counts(data, posterior)
        pseudo = _PRIOR_ANSWERS * data.normalised(counts.sum(axis=1, keepdims=True) + 0.5)
        sizes = posterior.sum(axis=3, dtype=float)
        log_likelihood = log_likelihoods.sum(axis=1)
        if step == steps - 1 or np.abs(log_likelihood - previous).max() < tolerance:
            break
        previous = log_likelihood
        classes = Classes(
            data.normalised(counts + pseudo),
            (sizes.sum(axis=2) + 1) / (people + count),
            (sizes.sum(axis=1) + 1) / (people + len(LAPSES)),
        )
    scores = log_likelihood + _occam(data, classes, counts, pseudo, sizes.sum(axis=2))
    best = scores.argmax()
    return Fit(classes[best], (counts + pseudo)[best], float(scores[best]))


def _occam(
    data: Indicators, classes: Classes, counts: np.ndarray, pseudo: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """What Cheeseman and Stutz (1996) add to each fit's log-likelihood.

    It is ln B(N + a)/B(a) − Σ N ln θ, for each class's answers to each question and for the shares.
    """
    counts, pseudo, count = counts.astype(float), pseudo.astype(float), sizes.shape[1]
    each = gammaln(counts + pseudo) - gammaln(pseudo) - counts * np.log(classes.theta)
    totals = gammaln(_PRIOR_ANSWERS) - gammaln(data.totals(counts) + _PRIOR_ANSWERS)
    shares = (gammaln(sizes + 1) - sizes * np.log(classes.shares)).sum(axis=1)
    shares += gammaln(count) - gammaln(len(data.matrix) + count)
    return each.sum(axis=(1, 2)) + totals.sum(axis=(1, 2)) + shares
