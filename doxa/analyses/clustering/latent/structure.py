"""From a fit's classes to one version, several, or a continuum.

These rules are doxa's own, and their thresholds were tuned on simulated studies.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from doxa.analyses.clustering.latent.gaps import gap
from doxa.analyses.clustering.latent.indicators import MISSING, Indicators
from doxa.analyses.clustering.latent.lapse import LAPSES, Fit

GAP, GAPS = 0.05, (0.03, 0.05, 0.08)
FIRM, _LEANING = 2.0, 1.5  # times the chance of the next answer
_LEAST_PEOPLE, _WIDER_IN_CONTINUUM = 2.5, 3


@dataclass(frozen=True)
class Structure:
    """`versions` lists each one's classes. `counts` has their number at each of `GAPS`."""

    name: str
    versions: list[list[int]]
    yes_sayers: list[int]
    counts: list[int]


def least_opposed(questions: int) -> int:
    """On how many questions two versions must differ."""
    return max(2, math.ceil(questions / 10))


def firm_answers(data: Indicators, theta: np.ndarray, ratio: float = FIRM) -> np.ndarray:
    """(classes, questions): the option that is `ratio` times as likely as the next, or MISSING."""
    top = np.maximum.reduceat(theta, data.starts, axis=1).repeat(data.widths, axis=1)
    rivals = theta * ratio > top
    options = data.totals(rivals * np.arange(theta.shape[1]))
    return np.where(data.totals(rivals.astype(int)) == 1, options, MISSING)


def structure_of(data: Indicators, fit: Fit, labels: np.ndarray) -> Structure:
    """`labels`: (options,), equal where options of different questions are the same answer."""
    posterior, _ = fit.classes.posterior(data)
    sizes = posterior[:, LAPSES < 1].sum(axis=(1, 2))
    kept = np.flatnonzero(sizes >= _LEAST_PEOPLE)
    gaps = np.full((len(sizes), len(sizes)), np.inf)
    for a, b in itertools.combinations(kept.tolist(), 2):
        gaps[a, b] = gaps[b, a] = gap(data, fit, posterior, [a, b])
    firm = firm_answers(data, fit.classes.theta)
    small = sizes < len(data.matrix) / 4
    yes_sayers = [k for k in kept.tolist() if small[k] and has_one_answer(firm[k], labels)]
    rest, opposed = np.setdiff1d(kept, yes_sayers), _opposed(firm)
    # Opposed classes without a gap show a continuum, and any continuum thins somewhere by chance.
    if (opposed & (gaps < GAP))[np.ix_(rest, rest)].any():
        gaps /= _WIDER_IN_CONTINUUM
    found = {least: _versions(rest, gaps < least, opposed, sizes) for least in GAPS}
    counts = [max(len(versions), 1) for versions in found.values()]
    if len(found[GAP]) > 1:
        return Structure("versions", found[GAP], yes_sayers, counts)
    # Yes-sayers who shade into the others are one end of a continuum.
    apart = [k for k in yes_sayers if not (gaps[k] < GAP).any()]
    joined = np.setdiff1d(kept, apart).tolist() or list(range(len(sizes)))
    leaning = firm_answers(data, fit.classes.theta[joined], _LEANING)
    name = "continuum" if len(kept) and _opposed(leaning).any() else "one"
    return Structure(name, [joined], [k for k in apart if k not in joined], counts)


def has_one_answer(firm: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a class's `firm` answers, (questions,), are many and nearly all the same."""
    given = labels[firm[firm != MISSING]]
    return bool(np.bincount(given, minlength=1).max() >= max(len(firm) / 4, 0.9 * len(given)))


def _opposed(firm: np.ndarray) -> np.ndarray:
    """(classes, classes): whether their firm answers differ on enough questions."""
    differing = (firm[:, None] != firm) & (firm[:, None] != MISSING) & (firm != MISSING)
    return differing.sum(axis=2) >= least_opposed(firm.shape[1])


def _versions(
    classes: np.ndarray, linked: np.ndarray, opposed: np.ndarray, sizes: np.ndarray
) -> list[list[int]]:
    """Largest first, a linked group is a new version if it opposes every earlier one's founders."""
    count, group = connected_components(linked[np.ix_(classes, classes)], directed=False)
    groups = [classes[group == number].tolist() for number in range(count)]
    founders: list[list[int]] = []
    versions: list[list[int]] = []
    for members in sorted(groups, key=lambda members: -sizes[members].sum()):
        for version, first in zip(versions, founders, strict=True):
            if not opposed[np.ix_(members, first)].all():
                version += members
                break
        else:
            founders.append(members)
            versions.append(list(members))
    return versions
