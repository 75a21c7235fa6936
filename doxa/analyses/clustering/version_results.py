"""One concept's rows of the tables about its versions or its continuum."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from doxa.analyses.clustering.groups import Measure, Rows, compare, estimate
from doxa.analyses.clustering.latent.indicators import MISSING, Indicators
from doxa.analyses.clustering.latent.structure import firm_answers, has_one_answer
from doxa.analyses.clustering.latent.versions import VersionModel, Versions
from doxa.analyses.clustering.responses import Concept

Columns = dict[str, Any]
_STEPS, _FEW_STEPS, _FEW_PEOPLE = 5, 3, 50
LAST_QUESTIONS = 8


@dataclass(frozen=True)
class Described:
    """`row` goes in `concepts`, and `people` in `assignments`. `tables` are by their names."""

    model: VersionModel
    row: Columns
    people: Columns
    tables: dict[str, pd.DataFrame]
    groups: Rows
    contrasts: Rows
    has_one_answer_version: bool
    has_straight_lining_version: bool


def describe(concept: Concept, data: Indicators, versions: Versions) -> Described:
    people, count = versions.people, versions.count
    version, careful = people.membership.argmax(axis=1), ~people.careless
    measure = Measure("share", people.membership / versions.model.version_shares, careful)
    overall = estimate(measure, concept.weights)
    sizes = {
        "concept": concept.name,
        "version": np.arange(1, count + 1),
        "size": np.bincount(version[careful], minlength=count),
        "share": overall.estimate,
        **{name: getattr(overall, name) if count > 1 else np.nan for name in ("se", "low", "high")},
    }
    members = np.eye(count)[version].T * careful
    tables = {
        "versions": pd.DataFrame(sizes),
        "version_profiles": _profiles(concept, data, members, "version"),
    }
    if versions.structure == "continuum":
        measure = Measure(
            "position", people.position[:, None], careful & ~np.isnan(people.position)
        )
        tables["continuum"] = _profiles(concept, data, _steps(measure), "step")
    firm = firm_answers(data, data.normalised(members @ data.matrix + 0.5))
    dividing = ((firm != MISSING) & (firm != firm.max(axis=0))).any(axis=0)
    row = {
        "structure": versions.structure,
        "versions": count,
        "versions_low": versions.low,
        "versions_high": versions.high,
        "careless": int(people.careless.sum()),
        "yes_sayers": versions.yes_sayers,
        "fitted_classes": versions.fitted_classes,
        "firm_questions": versions.firm_questions,
        "dividing_questions": int(dividing.sum()),
    }
    assigned = {
        "version": version + 1,
        "version_confidence": people.membership.max(axis=1),
        "careless": people.careless,
        "position": people.position,
    }
    compared = compare(concept, measure) if versions.structure != "one" else ([], [])
    one_answer = count > 1 and any(has_one_answer(own, concept.folding.labels) for own in firm)
    straight = not one_answer and _straight_lines(firm, dividing, concept.folding.labels)
    return Described(versions.model, row, assigned, tables, *compared, one_answer, straight)


def _straight_lines(firm: np.ndarray, dividing: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a smaller version gives one answer to all the last questions, as tired people do.

    `firm`: (versions, questions), the largest first. `dividing`: (questions,).
    """
    if len(dividing) < LAST_QUESTIONS or not dividing[-LAST_QUESTIONS:].any():
        return False
    endings = firm[1:, -LAST_QUESTIONS:]
    return any((own != MISSING).all() and not np.ptp(labels[own]) for own in endings)


def _steps(positions: Measure) -> np.ndarray:
    """(steps, people): fifths of the people along a continuum, or thirds of a few, ties unsplit."""
    included, values = positions.included, positions.values[:, 0].round(6)
    count = _STEPS if included.sum() >= _FEW_PEOPLE else _FEW_STEPS
    ranks = pd.Series(values).where(included).rank()
    step = ((ranks - 0.5) * count // included.sum()).to_numpy()
    return (step == np.unique(step[included])[:, None]).astype(float)


def _profiles(concept: Concept, data: Indicators, members: np.ndarray, name: str) -> pd.DataFrame:
    """Each group's share of each answer. `members`: (groups, people).

    Questions are ranked by the information that they give about the group, or with one group by
    its agreement. A question's first answer is the one whose share differs most, or rises most
    along a continuum.
    """
    counts = (members * concept.weights) @ data.matrix
    totals, question = data.totals(counts), np.arange(len(data.widths)).repeat(data.widths)
    with np.errstate(invalid="ignore"):
        share = counts / totals[:, question]
        pooled = np.nan_to_num(counts.sum(axis=0) / totals.sum(axis=0)[question])
    filled = np.where(np.isnan(share), pooled, share)
    if len(members) < 2:
        telling, leading = np.maximum.reduceat(pooled, data.starts), pooled
    else:
        telling = (totals * data.totals(entr(pooled) - entr(filled))).sum(axis=0)
        leading = filled[-1] - filled[0] if name == "step" else np.ptp(filled, axis=0)
    rank = np.argsort(-telling.round(9), kind="stable").argsort()
    option = np.lexsort((-leading.round(9), rank[question])).repeat(len(members))
    group = np.tile(np.arange(len(members)), len(question))
    return pd.DataFrame(
        {
            "concept": concept.name,
            "rank": rank[question[option]] + 1,
            "question": np.array(concept.questions, object)[question[option]],
            "answer": np.array([a for own in concept.folding.options for a in own], object)[option],
            name: group + 1,
            "n": data.totals(members @ data.matrix).astype(int)[group, question[option]],
            "share": share[group, option],
        }
    )
