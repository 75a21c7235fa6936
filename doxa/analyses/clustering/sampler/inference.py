"""When a set of chains is done, and what it then says about the posterior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doxa.analyses.clustering.declaration import ESS, RHAT
from doxa.analyses.clustering.sampler import diagnostics
from doxa.analyses.clustering.sampler.chains import Chain, restage, sweep_work
from doxa.analyses.clustering.sampler.partitions import (
    CLUSTERS,
    LOG_WEIGHT,
    by_size,
    in_counterpart,
    log_weights_found,
)
from doxa.analyses.clustering.sampler.posterior import Priors, answer_counts, log_evidence

# Judged on a few hundred kept partitions, whose R-hat is noisier than a whole trace's.
MEMBERSHIP_RHAT = 1.05
# Each chain's default budgets, in the units of `sweep_work`. The versions do not need the chains,
# so further stages get about a second. The first stage is cut only if it would take about a minute.
_CAP_WORK, _FIRST_STAGE_WORK = 1.2e10, 4e11
# Above this R-hat chains are in different modes, which a longer search may mend at once.
_STUCK_RHAT = 1.2
_BURN_IN, _SHORTEST_STAGE, _CAP_ITERATIONS = 500, 24, 1_000_000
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
        cap = self.max_iterations or _CAP_ITERATIONS
        burn_in = min(_BURN_IN, cap // 3)
        return burn_in, min(max(1000, min(5_000_000 // cells, 5000)), cap - burn_in)


@dataclass(frozen=True)
class Estimate:
    """One concept's posterior.

    `labels` is the best partition, `found_by` the number of chains that reached it, and
    `confidence` each person's chance of being in their cluster's counterpart.
    `cluster_counts[k]` is the probability of k clusters. `history` has each chain's log posterior
    at `HISTORY_AT`. `rhat` and `ess` are NaN if nothing varied; `rhat` is infinite if only the
    chains differed.
    """

    labels: np.ndarray
    found_by: int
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
    """After a stage: the estimate if the chains are done, or else the chains with more to do."""
    estimate = summarise(answers, priors, chains)
    if estimate.converged or stopping.iterations:
        return estimate
    length, last = chains[0].length, chains[0].iterations
    people, questions = answers.shape
    affordable = int(_CAP_WORK / sweep_work(people, questions, estimate.clusters_mean))
    cap = stopping.max_iterations or min(_CAP_ITERATIONS, affordable)
    wanted = int(last * np.clip(1.5 * ESS / np.fmin(estimate.ess, ESS), 3, 8))
    # A stage that would leave too little for a longer one after it takes all that is left.
    iterations = wanted if cap - length > 3 * wanted else cap - length
    if iterations <= last or not (stopping.max_iterations or _may_converge(estimate, cap - length)):
        return estimate
    return [restage(chain, iterations) for chain in chains]


def _may_converge(estimate: Estimate, iterations: int) -> bool:
    """Whether so many more iterations stand a chance, allowing for a short run's noisy ESS."""
    growth = iterations / estimate.iterations
    too_slow = estimate.rhat < _STUCK_RHAT and growth * estimate.ess < ESS / 3
    return growth > 2 and not too_slow


def within_cap(questions: int, stopping: Stopping, chains: Sequence[Chain]) -> list[Chain]:
    """A first stage is planned before the clusters are known. Cut it if it overruns its budget."""
    clusters = max(chain.clusters for chain in chains)
    cap = int(_FIRST_STAGE_WORK / sweep_work(len(chains[0].labels), questions, clusters))
    is_first = not any(chain.earlier for chain in chains) and all(chain.made for chain in chains)
    if stopping.iterations or stopping.max_iterations or not is_first:
        return list(chains)
    if max(chain.remaining for chain in chains) <= cap:
        return list(chains)
    # The search adds up to as many sweeps again.
    return [restage(chain, max(cap // 2, _SHORTEST_STAGE)) for chain in chains]


def summarise(answers: np.ndarray, priors: Priors, chains: Sequence[Chain]) -> Estimate:
    people, samples = len(answers), [chain.sample for chain in chains]
    trace = np.stack([sample.trace for sample in samples])
    winner = max(chains, key=lambda chain: chain.best_weight)
    labels = by_size(winner.best)
    matched = np.stack([in_counterpart(sample.partitions.labels, labels) for sample in samples])

    weights, clusters = trace[..., LOG_WEIGHT], trace[..., CLUSTERS]
    weight_ess, count_ess = diagnostics.ess(weights), diagnostics.ess(clusters)
    rhat = float(np.fmax(diagnostics.rhat(weights), diagnostics.rhat(clusters)))
    ess = float(np.fmin(weight_ess, count_ess))
    # Modes of equal weight and size look alike in both traces, but not in who sits with whom.
    same_mode = not diagnostics.rhat(matched.sum(axis=2)) >= MEMBERSHIP_RHAT
    # Chains can agree and still all miss a partition that the search shows to be probable.
    visited, total = log_weights_found(trace)
    unvisited = winner.best_weight > trace[..., LOG_WEIGHT].max()
    missed = unvisited and total is not None and winner.best_weight - total > np.log(_PROBABLE)
    converged = bool(same_mode and not missed and not rhat >= RHAT and not ess <= ESS)

    draws = len(chains) * chains[0].iterations
    counts = np.trim_zeros(np.sum([s.cluster_counts for s in samples], axis=0), "b") / draws
    numbers = np.arange(len(counts))
    mean = float(counts @ numbers)
    # Chains that never changed their number of clusters may still have missed a rare one.
    effective = next(n for n in (count_ess, weight_ess, trace[..., 0].size) if not np.isnan(n))
    error = max(np.sqrt(counts @ (numbers - mean) ** 2 / effective), 1 / effective)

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
        found_by=sum(chain.best_weight > winner.best_weight - 1e-6 for chain in chains),
        confidence=matched.mean(axis=(0, 1)),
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
