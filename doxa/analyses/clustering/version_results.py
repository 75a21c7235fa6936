"""One concept's rows of the tables about its versions or its continuum."""

import numpy as np
import pandas as pd
from scipy.special import entr

from doxa.analyses.clustering.groups import Measure, compare, estimate
from doxa.analyses.clustering.latent.habits import firm_answers, has_one_answer
from doxa.analyses.clustering.latent.indicators import MISSING, Indicators
from doxa.analyses.clustering.latent.versions import Versions
from doxa.analyses.clustering.parts import Part
from doxa.analyses.clustering.responses import Concept

_STEPS, _FEW_STEPS, _FEW_PEOPLE = 5, 3, 50


def version_part(concept: Concept, data: Indicators, versions: Versions) -> Part:
    people, structure = versions.people, versions.statistics["structure"]
    count, careful = people.membership.shape[1], ~people.careless
    members = np.eye(count)[people.membership.argmax(axis=1)].T * careful
    measure = Measure("share", people.membership / versions.model.version_shares, careful)
    overall = estimate(measure, concept.weights)
    sizes = {
        "version": np.arange(1, count + 1),
        "size": members.sum(axis=1).astype(int),
        "share": overall.estimate,
        **{name: getattr(overall, name) if count > 1 else np.nan for name in ("se", "low", "high")},
    }
    members *= ~versions.straight_lined  # Their last answers would pass for the version's.
    tables = {
        "versions": pd.DataFrame(sizes),
        "version_profiles": _profiles(concept, data, members, "version"),
    }
    if structure == "continuum":
        has_position = careful & ~versions.straight_lined & ~np.isnan(people.position)
        measure = Measure("position", people.position[:, None], has_position)
        tables["continuum"] = _profiles(concept, data, _steps(measure), "step")
    if structure != "one":
        tables |= compare(concept, measure)
    firm, folding = (
        firm_answers(data, data.normalised(members @ data.matrix + 0.5)),
        concept.folding,
    )
    dividing = ((firm != MISSING) & (firm != firm.max(axis=0))).any(axis=0)
    row = {
        **versions.statistics,
        "dividing_questions": int(dividing.sum()),
        "one_answer_version": count > 1 and any(has_one_answer(v, folding.labels) for v in firm),
    }
    state = {
        "versions": vars(versions.model).copy(),
        "codes": folding.codes,
        "midpoints": folding.midpoints,
        "option_counts": np.concatenate(concept.counts()),
    }
    return Part(row, people.columns() | {"straight_liner": versions.straight_lined}, tables, state)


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
    totals, question = data.totals(counts), data.spread(np.arange(len(data.widths)))
    with np.errstate(invalid="ignore"):
        share = counts / totals[:, question]
        pooled = np.nan_to_num(counts.sum(axis=0) / totals.sum(axis=0)[question])
    filled = np.where(np.isnan(share), pooled, share)
    if len(members) < 2:
        telling, leading = data.maxima(pooled), pooled
    else:
        telling = (totals * data.totals(entr(pooled) - entr(filled))).sum(axis=0)
        leading = filled[-1] - filled[0] if name == "step" else np.ptp(filled, axis=0)
    rank = np.argsort(-telling.round(9), kind="stable").argsort()
    option = np.lexsort((-leading.round(9), rank[question])).repeat(len(members))
    group = np.tile(np.arange(len(members)), len(question))
    return pd.DataFrame(
        {
            "rank": rank[question[option]] + 1,
            "question": np.array(concept.questions, object)[question[option]],
            "answer": np.array([a for own in concept.folding.options for a in own], object)[option],
            name: group + 1,
            "n": data.totals(members @ data.matrix).astype(int)[group, question[option]],
            "share": share[group, option],
        }
    )
