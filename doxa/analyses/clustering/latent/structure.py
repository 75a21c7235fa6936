"""From a fit's classes to one version, several, or a continuum.

These rules are doxa's own, and their thresholds were tuned on simulated studies.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from doxa.analyses.clustering.latent.gaps import gap
from doxa.analyses.clustering.latent.habits import firm_answers, has_one_answer, straight_liners
from doxa.analyses.clustering.latent.indicators import MISSING, Indicators
from doxa.analyses.clustering.latent.lapse import LAPSES, Fit
from doxa.analyses.clustering.latent.trait import evidence_for_two

GAP, GAPS = 0.05, (0.03, 0.05, 0.08)
_LEANING = 1.5  # times the chance of the next answer
_LEAST_PEOPLE, _WIDER_IN_CONTINUUM = 2.5, 3
# Few people leave gaps in a continuum by chance. So within these people, classes and gap, two
# versions must also beat one trait by this log-likelihood ratio, or by less as people grow many.
_FEW_PEOPLE, _FEW_CLASSES, _WIDE_GAP, _EVIDENCE = 150, 3, 0.3, 3


@dataclass(frozen=True)
class Structure:
    """`versions` lists each one's classes. `counts` has their number by each close reading."""

    name: str
    versions: list[list[int]]
    counts: list[int]
    yes_sayers: list[int]
    straight_liners: list[int]


def least_opposed(questions: int) -> int:
    """On how many questions two versions must differ."""
    return max(2, math.ceil(questions / 10))


def structure_of(data: Indicators, fit: Fit, labels: np.ndarray, sequence: np.ndarray) -> Structure:
    """`labels`: (options,), equal where options of different questions are the same answer.

    `sequence`: (questions,), in the order of asking.
    """
    posterior, theta = fit.classes.posterior(data)[0], fit.classes.theta
    sizes = posterior[:, LAPSES < 1].sum(axis=(1, 2))
    kept = np.flatnonzero(sizes >= _LEAST_PEOPLE)
    if not len(kept):
        return Structure("one", [list(range(len(sizes)))], [1], [], [])
    gaps = np.full((len(sizes), len(sizes)), np.inf)
    for a, b in itertools.combinations(kept.tolist(), 2):
        gaps[a, b] = gaps[b, a] = gap(data, fit, posterior, [a, b])
    firm, small = firm_answers(data, theta), sizes < len(data.matrix) / 4
    yes_sayers = [k for k in kept.tolist() if small[k] and has_one_answer(firm[k], labels)]
    opposed, leaning = _opposed(firm), _opposed(firm_answers(data, theta, _LEANING))

    def reading(tired: list[int]) -> Structure:
        rest = np.setdiff1d(kept, [*yes_sayers, *tired])
        # Opposed classes without a gap show a continuum, and any continuum thins by chance.
        is_graded = (opposed & (gaps < GAP))[np.ix_(rest, rest)].any()
        shown = gaps / _WIDER_IN_CONTINUUM if is_graded else gaps
        found = {least: _versions(rest, shown < least, opposed, sizes) for least in GAPS}
        counts = [max(len(versions), 1) for versions in found.values()]
        if len(found[GAP]) > 1:
            return Structure("versions", found[GAP], counts, yes_sayers, tired)
        # Yes-sayers who shade into the others are one end of a continuum.
        apart = [k for k in yes_sayers if tired or not (shown[k] < GAP).any()]
        joined = np.setdiff1d(kept, [*apart, *tired]).tolist() or list(range(len(sizes)))
        name = "continuum" if leaning[np.ix_(joined, joined)].any() else "one"
        return Structure(name, [joined], counts, [k for k in apart if k not in joined], tired)

    found = reading([])
    tired = kept[straight_liners(data, theta[kept], labels, sequence)]
    if len(tired):
        # In a continuum, a last block of questions on one topic makes such classes too.
        without = reading(np.setdiff1d(tired, yes_sayers).tolist())
        return found if without.name == found.name == "continuum" else without
    if len(found.versions) == 2 and len(data.matrix) <= _FEW_PEOPLE and len(kept) <= _FEW_CLASSES:
        return _against_one_trait(data, found, posterior, gaps)
    return found


def _against_one_trait(
    data: Indicators, two: Structure, posterior: np.ndarray, gaps: np.ndarray
) -> Structure:
    first, second = two.versions
    if gaps[np.ix_(first, second)].min() > _WIDE_GAP:
        return two
    membership = np.array([posterior[own].sum(axis=(0, 1)) for own in two.versions])
    evidence = evidence_for_two(data, membership)
    if evidence > min(_EVIDENCE, _FEW_PEOPLE / len(data.matrix)):
        return two
    counts = [1, 2] if evidence > -_EVIDENCE else [1]
    return Structure("continuum", [first + second], counts, two.yes_sayers, [])


def _opposed(firm: np.ndarray) -> np.ndarray:
    """(classes, classes): whether their firm answers differ on enough questions."""
    differing = (firm[:, None] != firm) & (firm[:, None] != MISSING) & (firm != MISSING)
    return differing.sum(axis=2) >= least_opposed(firm.shape[1])


def _versions(
    classes: np.ndarray, linked: np.ndarray, opposed: np.ndarray, sizes: np.ndarray
) -> list[list[int]]:
    """Largest first, a linked group is a new version if it opposes every earlier one's founders."""
    neighbours = linked[np.ix_(classes, classes)] | np.eye(len(classes), dtype=bool)
    connected = np.linalg.matrix_power(neighbours, len(classes))
    groups = list(dict.fromkeys(tuple(classes[row].tolist()) for row in connected))
    founders: list[tuple[int, ...]] = []
    versions: list[list[int]] = []
    for members in sorted(groups, key=lambda members: -sizes.take(members).sum()):
        for version, first in zip(versions, founders, strict=True):
            if not opposed[np.ix_(members, first)].all():
                version += members
                break
        else:
            founders.append(members)
            versions.append(list(members))
    return versions
