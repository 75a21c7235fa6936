"""People's own levels and slopes, which pass for items' effects if people judged different ones."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from doxa.analyses.estimation.aggregation import Answers, group_means

_LARGEST_DENSE = 2_500
_MOST_SKETCHED = 300
# A ridge penalty, worth this many items, since a few answers hardly show a person's slope.
_SLOPE_PENALTY = 2


def without_levels(answers: Answers) -> Answers:
    """Less each person's level in the least-squares fit of answer = item + level.

    The levels sum to 0 within each set of people that items connect.
    """
    return _without_own(answers, [np.ones(len(answers.values))], [0])


def without_slopes(answers: Answers, truth: NDArray) -> Answers:
    """Less each person's level, and how far their slope on `truth`, (items,), is from the usual."""
    x = (truth / (truth.std() or 1))[answers.items]
    columns = [np.ones(len(x)), x - group_means(answers.people, x)]
    return _without_own(answers, columns, [0, _SLOPE_PENALTY])


def _without_own(answers: Answers, columns: list[NDArray], penalties: list[float]) -> Answers:
    """Less each person's effects of the `columns`, (cells,), which are orthogonal within people.

    The effects solve the normal equations with the items eliminated. Conjugate gradients from zero
    find the shortest solution.
    """
    people, by_item = answers.people, np.bincount(answers.items)
    centred = answers.values - group_means(answers.items, answers.values)
    design = sparse.vstack([sparse.csr_array((x, answers.items, answers.starts)) for x in columns])
    totals = np.concatenate([np.bincount(people, x * centred) for x in columns])
    diagonal = design.power(2).sum(axis=1) + np.repeat(penalties, len(answers.starts) - 1)
    normal = LinearOperator(
        (len(totals),) * 2, lambda a: diagonal * a - design @ (a @ design / by_item), float
    )
    # The totals may be nothing but rounding, which has no solution.
    rounding = 1e-12 * np.abs(answers.values).max() * np.linalg.norm(diagonal)
    effects = cg(normal, totals, rtol=1e-10, atol=rounding)[0].reshape(len(columns), -1)
    own = sum(x * effect[people] for x, effect in zip(columns, effects, strict=True))
    return replace(answers, values=answers.values - own)


def list_terms(answers: Answers) -> NDArray:
    """(items, terms): contrasts between items that lie mostly between people, such as their lists.

    They are right singular vectors of the incidence matrix, scaled as in correspondence analysis.
    Errors in people's levels multiply the noise along one by 1/(1 − s²). Those with s² > ½ are
    taken, or from ¼ if s² is twice the largest that random gaps give (Marchenko and Pastur's edge).
    Their span holds the constant, unless there are none.
    """
    incidence = _incidence(answers)
    by_person, by_item = incidence.sum(axis=1), incidence.sum(axis=0)
    incidence.data = (by_person[answers.people] * by_item[answers.items]) ** -0.5
    least = np.clip(2 * (by_person.mean() ** -0.5 + by_item.mean() ** -0.5) ** 2, 0.25, 0.5)
    # The squares sum to those of the singular values, of which the constant's is 1.
    if incidence.data @ incidence.data <= 1 + least:
        return np.empty((len(by_item), 0))
    if min(incidence.shape) > _LARGEST_DENSE:
        from sklearn.utils.extmath import randomized_svd

        _, singular, right = randomized_svd(incidence, _MOST_SKETCHED, random_state=0)
        terms = right[singular**2 > least].T
    else:
        wide = len(by_person) < len(by_item)
        gram = incidence @ incidence.T if wide else incidence.T @ incidence
        squares, vectors = np.linalg.eigh(gram.toarray())
        terms = vectors[:, squares > least]
        terms = incidence.T @ terms if wide else terms
    return terms / np.sqrt(by_item)[:, None] if terms.shape[1] > 1 else terms[:, :0]


def _incidence(answers: Answers) -> sparse.csr_array:
    """(people, items), with 1 where there is an answer."""
    return sparse.csr_array((np.ones(len(answers.items)), answers.items, answers.starts))
