"""From the estimates of Martí's posteriors to their rows of the result's tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from doxa.analyses.clustering.parts import Columns, Part
from doxa.analyses.clustering.responses import Concept
from doxa.analyses.clustering.sampler.chains import HISTORY_AT
from doxa.analyses.clustering.sampler.inference import Estimate
from doxa.analyses.clustering.sampler.partitions import chao
from doxa.analyses.clustering.sampler.posterior import answer_counts, log_evidence
from doxa.analyses.clustering.study import Run, Study
from doxa.numerics.contrasts import ratio

# Those of `concepts`, with the types that they have where some concept leaves them empty.
COLUMNS = {
    **dict.fromkeys(["alpha", "clusters_map", "clusters_mean", "clusters_mean_se"], "float64"),
    **dict.fromkeys(["clusters_low", "clusters_high", "log10_p_single"], "float64"),
    "p_single_is_bound": "boolean",
    **dict.fromkeys(["p_same", "chao1", "ichao1", "log_posterior_map", "map_found_by"], "float64"),
    **{"rhat": "float64", "ess": "float64", "converged": "boolean"},
    **dict.fromkeys(["burn_in", "iterations"], "float64"),
}


def cluster_part(concept: Concept, estimate: Estimate | None, alpha: float) -> Part:
    """The best partition is stored as its clusters' counts of each answer."""
    if not estimate:
        return Part(dict.fromkeys(COLUMNS), {"cluster": np.nan, "confidence": np.nan})
    counts, sizes = answer_counts(concept.answers, estimate.labels), np.bincount(estimate.labels)
    visited = np.flatnonzero(estimate.cluster_counts)
    tables = {
        "cluster_counts": {"clusters": visited, "probability": estimate.cluster_counts[visited]},
        "profiles": _profiles(concept, counts, sizes, alpha),
        "traces": _traces(estimate.history),
    }
    return Part(
        _row(estimate, alpha),
        {"cluster": estimate.labels + 1, "confidence": estimate.confidence},
        {name: pd.DataFrame(columns) for name, columns in tables.items()},
        {"sizes": sizes, "converged": estimate.converged, "counts": counts.astype(np.int32)},
    )


def further_tables(study: Study, estimates: Mapping[Run, Estimate]) -> dict[str, pd.DataFrame]:
    """Of the runs at other sample sizes and values of α."""

    def row(run: Run, **keys: object) -> Columns:
        name = study.concepts[run.concept].name
        return {"concept": name, **keys, **_row(estimates[run], run.priors.alpha)}

    tables = {}
    if study.curve:
        tables["sample_curve"] = pd.DataFrame(
            row(
                run, sample_size=run.people, subsample=run.subsample + 1, prior=run.priors.partition
            )
            for run in study.curve
        )
    if study.sensitivity:
        table = pd.DataFrame(row(run, n=run.people) for run in study.sensitivity)
        table.insert(3, "implied_reliability", (table["alpha"] + 1) / (2 * table["alpha"] + 1))
        tables["sensitivity"] = table
    return tables


def _row(estimate: Estimate, alpha: float) -> Columns:
    sizes = np.bincount(estimate.labels)
    chao1, ichao1 = chao(sizes)
    low, high = estimate.cluster_counts.cumsum().searchsorted([0.025, 0.975]).tolist()
    return {
        "alpha": alpha,
        "clusters_map": len(sizes),
        "clusters_mean": estimate.clusters_mean,
        "clusters_mean_se": estimate.clusters_se,
        "clusters_low": low,
        "clusters_high": high,
        "log10_p_single": estimate.log10_p_single,
        "p_single_is_bound": estimate.p_single_is_bound,
        "p_same": estimate.p_same,
        "chao1": chao1,
        "ichao1": ichao1,
        "log_posterior_map": estimate.log_posterior,
        "map_found_by": estimate.found_by,
        "rhat": estimate.rhat if np.isfinite(estimate.rhat) else np.nan,
        "ess": estimate.ess,
        "converged": estimate.converged,
        "burn_in": estimate.burn_in,
        "iterations": estimate.iterations,
    }


def _profiles(concept: Concept, counts: np.ndarray, sizes: np.ndarray, alpha: float) -> Columns:
    """Distinctiveness is the log Bayes factor that a cluster answers unlike the rest."""
    everyone = counts.sum(axis=0)
    others = everyone - counts
    apart = (
        log_evidence(counts, alpha) + log_evidence(others, alpha) - log_evidence(everyone, alpha)
    )
    question = np.argsort(-apart.round(9), axis=1, kind="stable").ravel()
    cluster, rank = np.divmod(np.arange(apart.size), apart.shape[1])
    own, rest = counts[cluster, question], others[cluster, question]
    return {
        "cluster": cluster + 1,
        "size": sizes[cluster],
        "rank": rank + 1,
        "question": [concept.questions[q] for q in question],
        "answer": [concept.options[q][0] for q in question],
        "n": own.sum(axis=1),
        "share": ratio(own[:, 0], own.sum(axis=1)),
        "probability": (own[:, 0] + alpha) / (own.sum(axis=1) + 2 * alpha),
        "share_others": ratio(rest[:, 0], rest.sum(axis=1)),
        "distinctiveness": apart[cluster, question],
    }


def _traces(history: list[np.ndarray]) -> Columns:
    lengths = [len(weights) for weights in history]
    return {
        "chain": np.arange(1, len(lengths) + 1).repeat(lengths),
        "iteration": np.concatenate([HISTORY_AT[:length] for length in lengths]),
        "log_posterior": np.concatenate(history),
    }
