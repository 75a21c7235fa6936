"""The posterior over only the best formulas of each state, as the paper kept it."""

import numpy as np

from doxa.analyses.certainty.learner.enumeration import Formulas
from doxa.analyses.certainty.learner.posterior import TIE, Beliefs, bits, blocks
from doxa.framework.tasks import Progress


def truncated_beliefs(
    formulas: Formulas, most: int, evidence: np.ndarray, progress: Progress
) -> Beliefs:
    """Formulas that tie for the last places share them, so the order of features cannot matter."""
    (objects, states), half = evidence.shape, len(evidence) // 2
    priors = np.exp(formulas.log_prior)
    beliefs = Beliefs.empty(objects, states)
    for block in blocks(states, len(priors)):
        progress(block.start / states)
        high, low = evidence[half:, block].T @ bits(half), evidence[:half, block].T @ bits(half)
        count = len(high)
        scores = (high[:, :, None] + low[:, None, :]).reshape(count, -1)[:, formulas.table]
        scores += formulas.log_prior
        state, entry, kept = _best(scores, formulas.count, most)
        largest = scores.max(axis=1)
        weight = kept * np.exp(scores[state, entry] - largest[state])
        total = np.bincount(state, weight)
        weight /= total[state]
        table = formulas.table[entry]
        firsts = np.flatnonzero(np.diff(state << objects | table, prepend=-1))
        table_mass = np.add.reduceat(kept * priors[entry], firsts)
        by_table = np.add.reduceat(weight, firsts)
        for o in range(objects):
            beliefs.membership[o, block] = np.bincount(state, weight * (table >> o & 1))
        beliefs.log_total[block] = largest + np.log(total)
        beliefs.log_map[block] = -np.log(total)
        beliefs.surprise[block] = -np.bincount(state, weight * formulas.log_prior[entry])
        beliefs.table_surprise[block] = -np.bincount(state[firsts], by_table * np.log(table_mass))
    return beliefs


def _best(
    scores: np.ndarray, counts: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The state and entry of all that is kept, in order, and how many of the entry's formulas."""
    # An entry holds at least one formula, so the cut lies among the best `most` entries.
    leading = min(most, scores.shape[1])
    entries = np.argpartition(scores, -leading, axis=1)[:, -leading:]
    states = np.arange(len(scores))
    order = np.argsort(-np.take_along_axis(scores, entries, axis=1), axis=1)
    entries = np.take_along_axis(entries, order, axis=1)
    last = (np.cumsum(counts[entries], axis=1) >= most).argmax(axis=1)
    cut = scores[states, entries[states, last]]
    state, entry = np.nonzero(scores >= cut[:, None] - TIE)
    kept, tied = counts[entry], scores[state, entry] <= cut[state] + TIE
    share = (most - np.bincount(state, kept * ~tied)) / np.bincount(state, kept * tied)
    return state, entry, np.where(tied, kept * share[state], kept)
