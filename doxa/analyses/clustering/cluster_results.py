"""From the estimates of Martí's posteriors to their rows of the result's tables."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.clustering.responses import Concept
from doxa.analyses.clustering.sampler.chains import HISTORY_AT
from doxa.analyses.clustering.sampler.inference import Estimate
from doxa.analyses.clustering.sampler.partitions import chao
from doxa.analyses.clustering.sampler.posterior import answer_counts, log_evidence
from doxa.analyses.clustering.study import Run, Study

Columns = dict[str, Any]
# Those of `concepts`, with the types that they have where some concept leaves them empty.
COLUMNS = {
    **dict.fromkeys(["alpha", "clusters_map", "clusters_mean", "clusters_mean_se"], "float64"),
    **dict.fromkeys(["clusters_low", "clusters_high", "log10_p_single"], "float64"),
    "p_single_is_bound": "boolean",
    **dict.fromkeys(["p_same", "chao1", "ichao1", "log_posterior_map", "map_found_by"], "float64"),
    **{"rhat": "float64", "ess": "float64", "converged": "boolean"},
    **dict.fromkeys(["burn_in", "iterations"], "float64"),
}


def cluster_tables(study: Study, estimates: Sequence[Estimate]) -> dict[str, pd.DataFrame]:
    """`estimates` follows `study.runs`."""
    if not study.sampled:
        return {}
    main = [(study.concepts[study.runs[n].concept], estimates[n]) for n in range(study.sampled)]
    tables = {
        "cluster_counts": stacked(_cluster_counts(*pair) for pair in main),
        "profiles": stacked(_profiles(*pair, study.priors.alpha) for pair in main),
        "traces": stacked(_traces(*pair) for pair in main),
    }
    rows = [run_row(study, *pair) for pair in zip(study.runs, estimates, strict=True)]
    if study.curve:
        tables["sample_curve"] = pd.DataFrame(
            {
                "concept": rows[at]["concept"],
                "sample_size": study.runs[at].people,
                "subsample": study.runs[at].subsample + 1,
                "prior": study.runs[at].priors.partition,
                **{name: value for name, value in rows[at].items() if name != "n"},
            }
            for at in study.curve
        )
    if study.sensitivity:
        table = pd.DataFrame(rows[at] for at in study.sensitivity)
        table.insert(3, "implied_reliability", (table["alpha"] + 1) / (2 * table["alpha"] + 1))
        tables["sensitivity"] = table
    return tables


def run_row(study: Study, run: Run, estimate: Estimate) -> dict[str, Any]:
    sizes = np.bincount(estimate.labels)
    chao1, ichao1 = chao(sizes)
    low, high = estimate.cluster_counts.cumsum().searchsorted([0.025, 0.975]).tolist()
    return {
        "concept": study.concepts[run.concept].name,
        "n": run.people,
        "alpha": run.priors.alpha,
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


def _cluster_counts(concept: Concept, estimate: Estimate) -> Columns:
    clusters = np.flatnonzero(estimate.cluster_counts)
    probability = estimate.cluster_counts[clusters]
    return {"concept": concept.name, "clusters": clusters, "probability": probability}


def _profiles(concept: Concept, estimate: Estimate, alpha: float) -> Columns:
    """Distinctiveness is the log Bayes factor that a cluster answers unlike the rest."""
    counts = answer_counts(concept.answers, estimate.labels)
    everyone = counts.sum(axis=0)
    others = everyone - counts
    apart = (
        log_evidence(counts, alpha) + log_evidence(others, alpha) - log_evidence(everyone, alpha)
    )
    question = np.argsort(-apart.round(9), axis=1, kind="stable").ravel()
    cluster, rank = np.divmod(np.arange(apart.size), apart.shape[1])
    own, rest = counts[cluster, question], others[cluster, question]
    return {
        "concept": concept.name,
        "cluster": cluster + 1,
        "size": np.bincount(estimate.labels)[cluster],
        "rank": rank + 1,
        "question": [concept.questions[q] for q in question],
        "answer": [concept.options[q][0] for q in question],
        "n": own.sum(axis=1),
        "share": share_of(own[:, 0], own.sum(axis=1)),
        "probability": (own[:, 0] + alpha) / (own.sum(axis=1) + 2 * alpha),
        "share_others": share_of(rest[:, 0], rest.sum(axis=1)),
        "distinctiveness": apart[cluster, question],
    }


def _traces(concept: Concept, estimate: Estimate) -> Columns:
    lengths = [len(weights) for weights in estimate.history]
    return {
        "concept": concept.name,
        "chain": np.arange(1, len(lengths) + 1).repeat(lengths),
        "iteration": np.concatenate([HISTORY_AT[:length] for length in lengths]),
        "log_posterior": np.concatenate(estimate.history),
    }


def stacked(blocks: Iterable[Columns]) -> pd.DataFrame:
    return pd.concat(map(pd.DataFrame, blocks), ignore_index=True)


def share_of(part: Any, whole: Any) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)
