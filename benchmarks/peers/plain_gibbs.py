"""A plain collapsed Gibbs sampler under the CRP, as a careful person would compile it.

It looks its logarithms up, keeps the log posterior as it goes, and assumes that no answer is
missing, which saves it a count for every cluster and question.
"""

import numpy as np
from numba import njit


@njit(cache=True, fastmath=True)
def plain_gibbs(
    answers: np.ndarray, start: np.ndarray, alpha: float, sweeps: int, rng: np.random.Generator
) -> np.ndarray:
    """Each sweep's log posterior, less the start's, and its number of clusters."""
    people, questions = answers.shape
    labels, clusters = start.copy(), start.max() + 1
    options = (2 * np.arange(questions) + answers).astype(np.uint32)
    counts, sizes = np.zeros((people + 1, 2 * questions), np.uint32), np.zeros(people + 1, np.int64)
    for i in range(people):
        sizes[labels[i]] += 1
        for q in range(questions):
            counts[labels[i], options[i, q]] += 1
    n = np.arange(people + 1)
    log_count = np.log(n + alpha)
    log_size = np.log(np.maximum(n, 1)) - questions * np.log(n + 2 * alpha)
    scores, weights, trace = np.empty(people + 1), np.empty(people + 1), np.empty((sweeps, 2))
    log_posterior = 0.0
    for sweep in range(sweeps):
        for i in range(people):
            old = labels[i]
            sizes[old] -= 1
            for q in range(questions):
                counts[old, options[i, q]] -= 1
            if sizes[old] == 0:
                clusters -= 1
                _swap(labels, sizes, counts, old, clusters)
                old = clusters
            top, total = -1e300, 0.0
            for k in range(clusters + 1):
                score = log_size[sizes[k]]
                for q in range(questions):
                    score += log_count[counts[k, options[i, q]]]
                scores[k], top = score, max(top, score)
            for k in range(clusters + 1):
                total += np.exp(scores[k] - top)
                weights[k] = total
            new, draw = 0, rng.random() * total
            while weights[new] < draw:
                new += 1
            log_posterior += scores[new] - scores[old]
            labels[i], clusters = new, max(clusters, new + 1)
            sizes[new] += 1
            for q in range(questions):
                counts[new, options[i, q]] += 1
        trace[sweep, 0], trace[sweep, 1] = log_posterior, clusters
    return trace


@njit(cache=True)
def _swap(labels: np.ndarray, sizes: np.ndarray, counts: np.ndarray, empty: int, last: int) -> None:
    for i in range(len(labels)):
        if labels[i] == last:
            labels[i] = empty
    sizes[empty], sizes[last] = sizes[last], sizes[empty]
    for option in range(counts.shape[1]):
        counts[empty, option], counts[last, option] = counts[last, option], counts[empty, option]
