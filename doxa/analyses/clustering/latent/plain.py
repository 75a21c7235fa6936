"""The plain latent class model, by maximum likelihood, as poLCA and StepMix fit it.

Answers are nominal and independent within a class, and a missing answer is left out of the
likelihood. Many starts run as one array, in single precision, and the best are finished in double.
EM is accelerated by SQUAREM (Varadhan & Roland, 2008).

A start's parameters are one array (classes, options + 1): each option's chance, and then the share.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from doxa.analyses.clustering.latent.indicators import MISSING, Indicators, e_step

STARTS, USUAL_MOST_CLASSES = 100, 10
_LEAST_CHANCE, _MOST_CYCLES, _FINISHED, _CELLS_AT_ONCE = 1e-12, 2000, 3, 4_000_000
_MERGES, _BEAM = 4, 30
_OFF_ZERO = 1e-3  # EM never leaves a chance of 0.
# A start is dropped once this many cycles at its present pace would not catch the best one.
_PATIENCE = 20


@dataclass(frozen=True)
class PlainFit:
    """Classes are in order of share. `statistics` is the fit's row of the table `class_fits`."""

    theta: np.ndarray  # (classes, options)
    shares: np.ndarray  # (classes,)
    statistics: dict[str, float]

    def membership(self, data: Indicators) -> np.ndarray:
        """(people, classes)."""
        return posterior_of(data, self.theta, self.shares)[0].T


def posterior_of(
    data: Indicators, theta: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One fit's posteriors (classes, people) and log-likelihoods (people,)."""
    posterior, each = e_step(data.in_double_precision(), np.log(theta), np.log(shares)[None])
    return posterior[0], each[0]


class PlainModel:
    """Fits of one concept's answers. `weights`: (people,), with a mean of 1."""

    def __init__(
        self,
        data: Indicators,
        weights: np.ndarray,
        rng: np.random.Generator,
        report: Callable[[], None],
    ) -> None:
        self.data, self.weights, self.rng, self.report = data, weights, rng, report
        self.exact = data.in_double_precision()
        # Goodness of fit is judged on the patterns of those who answered everything, as in poLCA.
        self.complete = np.flatnonzero((data.chosen != MISSING).all(axis=1) & (weights > 0))
        self.pattern = data.patterns()[self.complete]

    def random_starts(self, classes: int, count: int) -> np.ndarray:
        shape = count if classes > 1 else 1, classes, self.data.matrix.shape[1] + 1
        starts = self.rng.random(shape)
        starts[..., -1] = 1
        return starts

    def fit(self, starts: np.ndarray) -> PlainFit:
        """The best from these starts: (starts, classes, options + 1)."""
        (people, options), classes = self.data.matrix.shape, starts.shape[1]
        begun = starts.astype(np.float32)
        batches = -(-len(begun) * classes * max(people, options) // _CELLS_AT_ONCE)
        rough = max(0.005, 1e-6 * self.data.chosen.size)
        ended = [
            self._maximise(self.data, self._normalised(batch), rough)
            for batch in np.array_split(begun, min(batches, len(begun)))
        ]
        found, log_likelihoods = (np.concatenate(parts) for parts in zip(*ended, strict=True))
        # Starts that ended on one peak need only one of them finished.
        order = np.argsort(-log_likelihoods, kind="stable")
        order = order[np.diff(log_likelihoods[order], prepend=np.inf) < -rough]
        best = order[log_likelihoods[order] > log_likelihoods.max() - 2 - 5 * rough][:_FINISHED]
        found, log_likelihoods = self._maximise(
            self.exact, self._normalised(found[best].astype(float)), rough / 500
        )
        top = found[log_likelihoods.argmax()]
        top = top[np.argsort(-top[:, -1], kind="stable")]
        theta, shares = top[:, :-1], top[:, -1]
        return PlainFit(theta, shares, self._statistics(theta, shares))

    def splits(self, smaller: PlainFit) -> np.ndarray:
        """Starts with one more class: each class in turn, tilted two ways at random."""
        whole = np.column_stack([smaller.theta, smaller.shares])
        count = len(whole)
        starts = np.tile(np.vstack([whole, whole[:1]]), (count, 1, 1))
        tilts = np.exp(self.rng.normal(0, 0.3, smaller.theta.shape))
        for k, start in enumerate(starts):
            start[k, :-1], start[-1, :-1] = whole[k, :-1] * tilts[k], whole[k, :-1] / tilts[k]
            start[[k, -1], -1] = whole[k, -1] / 2
        return starts + _OFF_ZERO

    def merges(self, larger: PlainFit) -> Iterator[np.ndarray]:
        """Starts with one class fewer, then two, and so on: the mergers that add least entropy.

        A beam search, since the best merger into K classes need not extend the best into K + 1.
        """
        weighted = np.column_stack([larger.theta * larger.shares[:, None], larger.shares])

        def merged(group: frozenset[int]) -> np.ndarray:
            total = weighted[sorted(group)].sum(axis=0)
            return np.append(total[:-1] / total[-1], total[-1])

        @functools.cache
        def entropy(group: frozenset[int]) -> float:
            """Of the group's answers, times its share, and of the share itself."""
            each = entr(weighted[sorted(group)].sum(axis=0))
            return each.sum() - len(self.data.widths) * each[-1]

        beam = [frozenset(frozenset([k]) for k in range(len(weighted)))]
        while len(beam[0]) > 1:
            costs = {}
            for groups in beam:
                before = sum(map(entropy, groups))
                for a, b in itertools.combinations(groups, 2):
                    costs[groups - {a, b} | {a | b}] = (
                        before + entropy(a | b) - entropy(a) - entropy(b)
                    )
            beam = sorted(costs, key=costs.__getitem__)[:_BEAM]
            yield np.array([[*map(merged, groups)] for groups in beam[:_MERGES]]) + _OFF_ZERO

    def _normalised(self, parameters: np.ndarray) -> np.ndarray:
        parameters = np.maximum(parameters, _LEAST_CHANCE)
        parameters[..., :-1] = self.data.normalised(parameters[..., :-1])
        parameters[..., -1] /= parameters[..., -1].sum(axis=1, keepdims=True)
        return parameters

    def _step(self, data: Indicators, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One step of EM, and the log-likelihoods before it."""
        logs = np.log(parameters)
        posterior, each = e_step(data, logs[..., :-1], logs[..., -1])
        posterior *= self.weights.astype(posterior.dtype)
        counts = [data.expected_counts(posterior), posterior.sum(axis=2, keepdims=True)]
        return self._normalised(np.concatenate(counts, axis=2)), each @ self.weights

    def _maximise(
        self, data: Indicators, parameters: np.ndarray, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each start's parameters and log-likelihood, once a cycle gains under `tolerance`."""
        log_likelihoods, going = np.full(len(parameters), -np.inf), np.arange(len(parameters))
        for _ in range(_MOST_CYCLES):
            self.report()
            start = parameters[going]
            first, _ = self._step(data, start)
            second, after_em = self._step(data, first)
            change, curvature = first - start, second - 2 * first + start
            squares = [
                np.square(part).sum(axis=(1, 2), keepdims=True) for part in (change, curvature)
            ]
            length = np.sqrt(squares[0] / (squares[1] + 1e-30)).clip(1, 100)
            leap = np.maximum(start + 2 * length * change + length**2 * curvature, second / 10)
            third, after_leap = self._step(data, self._normalised(leap))
            parameters[going] = np.where((after_leap >= after_em)[:, None, None], third, second)
            reached = np.maximum(after_leap, after_em)
            gain = reached - log_likelihoods[going]
            log_likelihoods[going] = reached
            going = going[
                (gain > tolerance) & (reached + _PATIENCE * gain >= log_likelihoods.max())
            ]
            if not len(going):
                break
        return parameters, log_likelihoods

    def _statistics(self, theta: np.ndarray, shares: np.ndarray) -> dict[str, float]:
        posterior, each = posterior_of(self.exact, theta, shares)
        classes, people, log_likelihood = len(shares), len(each), float(each @ self.weights)
        free = int(self.data.matrix.any(axis=0).sum()) - len(self.data.widths)
        parameters = classes - 1 + classes * free
        doubt = entr(posterior).sum(axis=0) @ self.weights / people
        weights = self.weights[self.complete]
        observed = np.bincount(self.pattern, weights)[self.pattern]
        log_ratios = np.log(observed / (weights.sum() or 1)) - each[self.complete]
        return {
            "classes": classes,
            "log_likelihood": log_likelihood,
            "parameters": parameters,
            "aic": 2 * parameters - 2 * log_likelihood,
            "bic": parameters * np.log(people) - 2 * log_likelihood,
            "g_squared": 2 * weights @ log_ratios if len(weights) else np.nan,
            "entropy": 1 - doubt / np.log(classes) if classes > 1 else np.nan,
            "smallest_share": shares.min(),
        }


def each_count(model: PlainModel, starts: int, most: int | None) -> list[PlainFit]:
    """Fits of 1 to `most` classes or, without that, until two have not lowered the BIC."""
    fits = [model.fit(model.random_starts(1, 1))]
    while len(fits) < min(most or USUAL_MOST_CLASSES, len(model.weights)):
        if not most and len(fits) - np.argmin([fit.statistics["bic"] for fit in fits]) > 2:
            break
        begun = [model.splits(fits[-1]), model.random_starts(len(fits) + 1, starts)]
        fits.append(model.fit(np.concatenate(begun)))
    from_largest = model.merges(fits[-1])
    for index in range(len(fits) - 2, 0, -1):
        begun = [next(from_largest), next(model.merges(fits[index + 1]))]
        merged = model.fit(np.concatenate(begun))
        fits[index] = max(fits[index], merged, key=lambda fit: fit.statistics["log_likelihood"])
    return fits


def standard_errors(
    data: Indicators, weights: np.ndarray, fit: PlainFit
) -> tuple[np.ndarray, np.ndarray]:
    """Of `theta` and `shares`, from the outer product of people's scores, as in poLCA.

    Scores are by log-odds, and weights make it a sandwich.
    """
    posterior, (classes, options) = fit.membership(data), fit.theta.shape
    answered = data.spread(data.chosen != MISSING)
    by_class = [posterior[:, [k]] * (data.matrix - answered * fit.theta[k]) for k in range(classes)]
    scores = np.hstack([*by_class, posterior - fit.shares])
    information = (scores.T * weights) @ scores
    influence = (scores * weights[:, None]) @ np.linalg.pinv(information, 1e-10, hermitian=True)
    # From log-odds to chances: dθ = θ (dη − Σ θ dη), within a question.
    of_theta = influence[:, :-classes].reshape(-1, classes, options) * fit.theta
    of_theta -= data.spread(data.totals(of_theta)) * fit.theta
    of_shares = influence[:, -classes:] * fit.shares
    of_shares -= of_shares.sum(axis=1, keepdims=True) * fit.shares
    return np.linalg.norm(of_theta, axis=0), np.linalg.norm(of_shares, axis=0)
