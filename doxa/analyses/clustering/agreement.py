"""The agreement that people expect, against the agreement that they have."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from doxa.analyses.clustering.latent.indicators import MISSING
from doxa.analyses.clustering.responses import Concept
from doxa.numerics.contrasts import t_interval, two_sided_p, two_way_variance
from doxa.numerics.statistics import correlation_p


def actual_agreement(concept: Concept) -> np.ndarray:
    """(people, questions): the percentage of the others asked who gave the same answer, or NaN."""
    given, widths = concept.answers != MISSING, concept.widths
    option = concept.answers + (widths.cumsum() - widths)
    weights = given * concept.weights[:, None]
    alike = np.bincount(option[given], weights[given], widths.sum())[option] - weights
    others = weights.sum(axis=0) - weights
    return 100 * alike / np.where(given & (others > 1e-9), others, np.nan)


def agreement_results(
    concepts: Sequence[Concept],
) -> tuple[pd.DataFrame, list[float], dict[str, Any]]:
    """The table `agreement`, each concept's Spearman's ρ, and the summary of them all."""
    everyone = pd.Index([name for concept in concepts for name in concept.participants]).unique()
    parts, people, questions, asked = [], [], [], 0
    for concept in concepts:
        assert concept.predicted is not None
        actual = actual_agreement(concept)
        person, question = np.nonzero(~np.isnan(actual + concept.predicted))
        columns = {
            "concept": pd.array([concept.name], "str").take(np.zeros_like(person)),
            "participant": pd.array(concept.participants, "str").take(person),
            "question": pd.array(concept.questions, "str").take(question),
            "predicted": concept.predicted[person, question],
            "actual": actual[person, question],
        }
        parts.append(pd.DataFrame(columns))
        people.append(everyone.get_indexer(concept.participants)[person])
        questions.append(asked + question)
        asked += len(concept.questions)
    table = pd.concat(parts, ignore_index=True)
    each = [_spearman(part)[0] for part in parts]
    return table, each, _compare(table, np.concatenate(people), np.concatenate(questions))


def _spearman(table: pd.DataFrame) -> tuple[float, np.ndarray]:
    """ρ, and each answer's influence on it. NaN for under three, or where either never varies."""
    pairs = table[["predicted", "actual"]].to_numpy()
    if len(pairs) < 3 or not np.ptp(pairs, axis=0).all():
        return np.nan, np.empty(0)
    x, y = stats.zscore(stats.rankdata(pairs, axis=0)).T
    rho = float(np.clip(x @ y / len(x), -1, 1))
    return rho, (x * y - rho * (x * x + y * y) / 2) / len(x)


def _compare(table: pd.DataFrame, people: np.ndarray, questions: np.ndarray) -> dict[str, Any]:
    """`expected_majority` is the share of minority answers whose giver expected most to agree.

    `p` and the interval take people and questions as the units. `p_answers` is the paper's test.
    """
    (rho, influence), n = _spearman(table), len(table)
    low = high = p = df = np.nan
    if abs(rho) < 1:
        variance, df = two_way_variance(influence, people, questions)
        if df > 0 and variance > 0:  # on Fisher's z
            z, se = np.arctanh(rho), np.sqrt(variance) / (1 - rho**2)
            (low, high), p = np.tanh(t_interval(z, se, df)), two_sided_p(z / se, df)
    return {
        "n": n,
        "spearman_rho": rho,
        "low": low,
        "high": high,
        "df": df,
        "p": p,
        "p_answers": float(correlation_p(rho, n)),
        "mean_predicted": table["predicted"].mean(),
        "mean_actual": table["actual"].mean(),
        "expected_majority": (table["predicted"][table["actual"] < 50] > 50).mean(),
    }
