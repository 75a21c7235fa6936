"""When a set of chains is done, and what it then says about the posterior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doxa.analyses.clustering.chains import Chain, restage
from doxa.analyses.clustering.declaration import CAP_ITERATIONS, ESS, RHAT
from doxa.analyses.clustering.diagnostics import rhat_and_ess
from doxa.analyses.clustering.partitions import (
    CLUSTERS,
    LOG_WEIGHT,
    by_size,
    in_place,
    log_weights_found,
)
from doxa.analyses.clustering.posterior import Priors, answer_counts, log_evidence

# Judged on a few hundred kept partitions, whose R-hat is noisier than a whole trace's.
PLACEMENT_RHAT = 1.05
_CAP_SECONDS = 60.0
_BURN_IN, _SHORTEST_STAGE = 500, 24
_PROBABLE = 0.05


@dataclass(frozen=True)
class Stopping:
    """`iterations` and `burn_in` fix the length. Otherwise the diagnostics do, up to the cap."""

    chains: int = 4
    burn_in: int | None = None
    iterations: int | None = None
    max_iterations: int | None = None

    def first_stage(self, cells: int) -> tuple[int, int]:
        """A study of few `cells` runs for longer than the rule needs, since precision is cheap."""
        if self.iterations:
            burn_in = self.iterations // 2 if self.burn_in is None else self.burn_in
            return burn_in, self.iterations
        cap = self.max_iterations or CAP_ITERATIONS
        burn_in = min(_BURN_IN, cap // 3)
        return burn_in, min(max(1000, min(5_000_000 // cells, 5000)), cap - burn_in)


@dataclass(frozen=True)
class Estimate:
    """One concept's posterior.

    `labels` is the best partition, and `confidence` each person's chance of being in its place.
    `cluster_counts[k]` is the probability of k clusters. `history` has each chain's log posterior
    at `HISTORY_AT`. `rhat` and `ess` are NaN if nothing varied; `rhat` is infinite if only the
    chains differed.
    """

    labels: np.ndarray
    confidence: np.ndarray
    log_posterior: float
    cluster_counts: np.ndarray
    clusters_mean: float
    clusters_se: float
    p_same: float
    log10_p_single: float
    p_single_is_bound: bool
    rhat: float
    ess: float
    converged: bool
    burn_in: int
    iterations: int
    history: list[np.ndarray]


def review(
    answers: np.ndarray, priors: Priors, stopping: Stopping, chains: Sequence[Chain]
) -> Estimate | list[Chain]:
    """The estimate if the chains are done, or else the chains with more to do."""
    if any(chain.remaining for chain in chains):
        return list(chains) if stopping.iterations or stopping.max_iterations else _in_time(chains)
    estimate = summarise(answers, priors, chains)
    if estimate.converged or stopping.iterations:
        return estimate
    length, last = chains[0].length, chains[0].iterations
    cap = stopping.max_iterations or min(
        CAP_ITERATIONS, int(length * _CAP_SECONDS / max(chain.seconds for chain in chains))
    )
    wanted = int(last * np.clip(1.5 * ESS / np.fmin(estimate.ess, ESS), 3, 8))
    # A stage that would leave too little for a longer one after it takes all that is left.
    iterations = wanted if cap - length > 3 * wanted else cap - length
    # Unless the user set the cap, a last stage must be long enough to stand a better chance.
    if iterations <= (last if stopping.max_iterations else 2 * last):
        return estimate
    return [restage(chain, iterations) for chain in chains]


def _in_time(chains: Sequence[Chain]) -> list[Chain]:
    """A first stage is planned blind. If it would overrun the cap, cut to a shorter one."""
    slowest = max(chains, key=lambda chain: chain.remaining * chain.step_seconds)
    left = _CAP_SECONDS - slowest.seconds
    if (
        slowest.earlier
        or left > 0.75 * _CAP_SECONDS
        or slowest.remaining * slowest.step_seconds < left
    ):
        return list(chains)
    # The search adds up to as many steps again.
    length = max(int(left / slowest.step_seconds / 2), _SHORTEST_STAGE)
    return [restage(chain, length) for chain in chains]


def summarise(answers: np.ndarray, priors: Priors, chains: Sequence[Chain]) -> Estimate:
    people, samples = len(answers), [chain.sample for chain in chains]
    trace = np.stack([sample.trace for sample in samples])
    winner = max(chains, key=lambda chain: chain.best_weight)
    labels = by_size(winner.best)
    placed = np.stack([in_place(sample.partitions.labels, labels) for sample in samples])

    weight_rhat, weight_ess = rhat_and_ess(trace[..., LOG_WEIGHT])
    count_rhat, count_ess = rhat_and_ess(trace[..., CLUSTERS])
    rhat, ess = float(np.fmax(weight_rhat, count_rhat)), float(np.fmin(weight_ess, count_ess))
    # Modes of equal weight and size look alike in both traces, but not in who sits with whom.
    same_mode = not rhat_and_ess(placed.sum(axis=2))[0] >= PLACEMENT_RHAT
    # Chains can agree and still all miss a partition that the search shows to be probable.
    visited, total = log_weights_found(trace)
    unvisited = winner.best_weight > trace[..., LOG_WEIGHT].max()
    missed = unvisited and total is not None and winner.best_weight - total > np.log(_PROBABLE)
    converged = bool(same_mode and not missed and not rhat >= RHAT and not ess <= ESS)

    draws = len(chains) * chains[0].iterations
    counts = np.trim_zeros(np.sum([s.cluster_counts for s in samples], axis=0), "b") / draws
    clusters = np.arange(len(counts))
    mean = float(counts @ clusters)
    # Chains that never changed their number of clusters may still have missed a rare one.
    effective = next(n for n in (count_ess, weight_ess, trace[..., 0].size) if not np.isnan(n))
    error = max(np.sqrt(counts @ (clusters - mean) ** 2 / effective), 1 / effective)

    single = _log_weight_of_one_cluster(answers, priors)
    known = max(visited, winner.best_weight, single)
    log_single = single - known  # an upper bound, whatever the chains did
    if converged and total is not None:
        log_single = single - max(total, known)
    elif converged:
        log_single = min(log_single, np.log(counts[1] + 3 / effective))  # the rule of three
    normaliser = priors.log_normaliser(people)
    return Estimate(
        labels=labels,
        confidence=placed.mean(axis=(0, 1)),
        log_posterior=winner.best_weight - normaliser,
        cluster_counts=counts,
        clusters_mean=mean,
        clusters_se=float(error),
        p_same=sum(sample.p_same_sum for sample in samples) / draws,
        log10_p_single=float(log_single / np.log(10)),
        p_single_is_bound=not converged or total is None,
        rhat=rhat,
        ess=ess,
        converged=converged,
        burn_in=min(chain.length for chain in chains) - chains[0].iterations,
        iterations=chains[0].iterations,
        history=[chain.history - normaliser for chain in chains],
    )


def _log_weight_of_one_cluster(answers: np.ndarray, priors: Priors) -> float:
    together = answer_counts(answers, np.zeros(len(answers), np.int64))
    prior = np.log(priors.seats(np.arange(len(answers)))).sum()
    return float(prior + log_evidence(together, priors.alpha).sum())
