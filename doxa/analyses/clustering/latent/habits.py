"""Classes that stand for a habit of answering, and no belief: yes-sayers and straight-liners."""

import itertools

import numpy as np

from doxa.analyses.clustering.latent.indicators import MISSING, Indicators

_FIRM = 2.0  # times the chance of the next answer
_SHORTEST_RUN, _LEAST_SWITCHES = 4, 2
# Of the other class's other answers, the share that a straight-liner gives as the repeated one.
_MOST_AT_FIRST, _LEAST_AT_LAST = 0.2, 0.6


def firm_answers(data: Indicators, theta: np.ndarray, ratio: float = _FIRM) -> np.ndarray:
    """(classes, questions): the option that is `ratio` times as likely as the next, or MISSING."""
    rivals = (theta * ratio > data.spread(data.maxima(theta))).astype(int)
    options = data.totals(rivals * np.arange(theta.shape[1]))
    return np.where(data.totals(rivals) == 1, options, MISSING)


def has_one_answer(firm: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a class's `firm` answers, (questions,), are many and nearly all the same."""
    given = labels[firm[firm != MISSING]]
    return bool(np.bincount(given, minlength=1).max() >= max(len(firm) / 4, 0.9 * len(given)))


def straight_liners(
    data: Indicators, theta: np.ndarray, labels: np.ndarray, sequence: np.ndarray
) -> np.ndarray:
    """(classes,): whether each answers like another at first, and then gives one answer to the end.

    `sequence`: (questions,), in the order of asking.
    """
    likeliest, firm = (firm_answers(data, theta, ratio)[:, sequence] for ratio in (1.001, _FIRM))
    likeliest, firm = (np.where(own == MISSING, MISSING, labels[own]) for own in (likeliest, firm))
    starts = [len(np.trim_zeros(own != own[-1], "b")) for own in likeliest]
    alike, plain = np.zeros((2, len(theta)), bool)
    for k, other in itertools.permutations(range(len(theta)), 2):
        repeated, start = likeliest[k, -1], starts[k]
        differing = (firm[k] != firm[other]) & (firm[[k, other]] != MISSING).all(axis=0)
        if start >= starts[other] or differing[start:].sum() < max(2, 5 * differing[:start].sum()):
            continue
        # The far end of a continuum leans to one answer throughout, and not only at the end.
        chances = data.totals(theta[[k, other]] * (labels == repeated))[:, sequence]
        at_first = _share_turned(*chances[:, : (start + 1) // 2])
        at_last = _share_turned(*chances[:, (start + len(sequence)) // 2 :])
        if at_first < _MOST_AT_FIRST and at_last > _LEAST_AT_LAST:
            alike[k] = True
            plain[k] |= _is_plain(firm[k, :start], firm[other, start:], repeated)
    # People tire at different points, so one plain case vouches for those that are less so.
    return alike & plain.any()


def _is_plain(beginning: np.ndarray, ending: np.ndarray, repeated: int) -> bool:
    """Whether a class's firm answers varied before its run, and the other class's vary during it.

    If the other's do not, the last questions may simply be on one topic.
    """
    return bool(
        len(ending) >= _SHORTEST_RUN
        and np.count_nonzero(np.diff(ending[ending != MISSING])) >= _LEAST_SWITCHES
        and np.count_nonzero(beginning[beginning != MISSING] != repeated) >= 2
    )


def _share_turned(own: np.ndarray, other: np.ndarray) -> float:
    """Of two classes' chances of the repeated answer, each (questions,)."""
    return (own - other).sum() / max((1 - other).sum(), 1e-9)
