"""From each posterior's estimate to the result's tables, summary and model."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from doxa.analyses.clustering import agreement, wording
from doxa.analyses.clustering.cautions import cautions, not_converged
from doxa.analyses.clustering.responses import Concept
from doxa.analyses.clustering.sampler.chains import HISTORY_AT
from doxa.analyses.clustering.sampler.inference import Estimate
from doxa.analyses.clustering.sampler.partitions import chao
from doxa.analyses.clustering.sampler.posterior import MISSING, answer_counts, log_evidence
from doxa.analyses.clustering.study import Run, Study
from doxa.result import Model, Result

Columns = dict[str, Any]
_HEADLINE = ("concept", "n", "clusters_map", "clusters_mean", "p_same", "ichao1", "converged")


def result_of(study: Study, estimates: Sequence[Estimate], maps: Sequence[np.ndarray]) -> Result:
    """`estimates` follows `study.runs`, and `maps` the concepts."""
    main = list(zip(study.concepts, estimates, strict=False))
    rows = [_run_row(study, *pair) for pair in zip(study.runs, estimates, strict=True)]
    concepts = [
        {**row, **_about(concept)} for row, concept in zip(rows, study.concepts, strict=False)
    ]
    tables = {
        "cluster_counts": _stacked(_cluster_counts(*pair) for pair in main),
        "assignments": _stacked(
            _assignments(*pair, xy) for pair, xy in zip(main, maps, strict=True)
        ),
        "profiles": _stacked(_profiles(*pair, study.priors.alpha) for pair in main),
        "questions": _stacked(_questions(concept) for concept in study.concepts),
    }
    summary = _summary(study, estimates)
    if study.concepts[0].predicted is not None:
        parts = [_agreement(concept) for concept in study.concepts]
        tables["agreement"] = pooled = pa.concat_tables(map(pa.table, parts)).to_pandas()
        for row, part in zip(concepts, parts, strict=True):
            row["spearman_rho"] = agreement.spearman(part["predicted"], part["actual"])
        summary["agreement"] = {
            **agreement.compare(pooled["predicted"].to_numpy(), pooled["actual"].to_numpy()),
            "left_out": summary["answers"] - len(pooled),
        }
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
    tables["traces"] = _stacked(_traces(*pair) for pair in main)
    leading = ["concept", "n", "alpha", "reliability"]
    ordered = [dict.fromkeys(leading) | row for row in concepts]
    return Result(
        finding=wording.finding(concepts, summary),
        methods=wording.methods(study, concepts, summary),
        summary=summary,
        warnings=cautions(study, estimates, concepts, summary),
        tables={"concepts": pd.DataFrame(ordered), **tables},
        models={"clustering": model_of(study, estimates)},
    )


def model_of(study: Study, estimates: Sequence[Estimate]) -> Model:
    """Each concept's best partition, as its clusters' counts of each answer."""
    main = list(zip(study.concepts, estimates, strict=False))
    rows = [_run_row(study, run, e) for run, (_, e) in zip(study.runs, main, strict=False)]
    summary = {
        **_summary(study, estimates),
        "concepts": [{name: row[name] for name in _HEADLINE} for row in rows],
        "warnings": [*not_converged(study, estimates[: len(main)]), *study.warnings],
    }
    concepts = {
        concept.name: {
            "questions": concept.questions,
            "options": concept.options,
            "sizes": np.bincount(estimate.labels),
            "counts": answer_counts(concept.answers, estimate.labels).astype(np.int32),
            "converged": estimate.converged,
        }
        for concept, estimate in main
    }
    return Model("clustering", summary, {"priors": vars(study.priors).copy(), "concepts": concepts})


def _summary(study: Study, estimates: Sequence[Estimate]) -> dict[str, Any]:
    main = estimates[: len(study.concepts)]
    return {
        "concepts": len(study.concepts),
        "participants": len({name for concept in study.concepts for name in concept.participants}),
        "answers": sum(int((concept.answers != MISSING).sum()) for concept in study.concepts),
        "repeats": study.repeats,
        "blank_responses": study.blank,
        "reliability": study.reliability,
        "alpha": study.priors.alpha,
        "alpha_source": study.alpha_source,
        "prior": study.priors.partition,
        "clusters_mean": float(np.mean([estimate.clusters_mean for estimate in main])),
        "p_same": float(np.mean([estimate.p_same for estimate in main])),
        "converged": all(estimate.converged for estimate in main),
    }


def _run_row(study: Study, run: Run, estimate: Estimate) -> dict[str, Any]:
    sizes = np.bincount(estimate.labels)
    chao1, ichao1 = chao(sizes)
    return {
        "concept": study.concepts[run.concept].name,
        "n": run.people,
        "alpha": run.priors.alpha,
        "clusters_map": len(sizes),
        "clusters_mean": estimate.clusters_mean,
        "clusters_mean_se": estimate.clusters_se,
        "log10_p_single": estimate.log10_p_single,
        "p_single_is_bound": estimate.p_single_is_bound,
        "p_same": estimate.p_same,
        "chao1": chao1,
        "ichao1": ichao1,
        "log_posterior_map": estimate.log_posterior,
        "rhat": estimate.rhat if np.isfinite(estimate.rhat) else np.nan,
        "ess": estimate.ess,
        "converged": estimate.converged,
        "burn_in": estimate.burn_in,
        "iterations": estimate.iterations,
    }


def _about(concept: Concept) -> dict[str, Any]:
    repeats = int(concept.repeats.sum())
    return {
        "reliability": float(_share(concept.consistent.sum(), repeats)),
        "repeats": repeats,
        "questions": len(concept.questions),
    }


def _cluster_counts(concept: Concept, estimate: Estimate) -> Columns:
    clusters = np.flatnonzero(estimate.cluster_counts)
    probability = estimate.cluster_counts[clusters]
    return {"concept": concept.name, "clusters": clusters, "probability": probability}


def _assignments(concept: Concept, estimate: Estimate, positions: np.ndarray) -> Columns:
    return {
        "concept": concept.name,
        "participant": concept.participants,
        "cluster": estimate.labels + 1,
        "confidence": estimate.confidence,
        "x": positions[:, 0],
        "y": positions[:, 1],
        "answered": (concept.answers != MISSING).sum(axis=1),
        "repeats": concept.repeats,
        "reliability": _share(concept.consistent, concept.repeats),
    }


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
        "share": _share(own[:, 0], own.sum(axis=1)),
        "probability": (own[:, 0] + alpha) / (own.sum(axis=1) + 2 * alpha),
        "share_others": _share(rest[:, 0], rest.sum(axis=1)),
        "distinctiveness": apart[cluster, question],
    }


def _questions(concept: Concept) -> Columns:
    first, second = ((concept.answers == option).sum(axis=0) for option in (0, 1))
    return {
        "concept": concept.name,
        "question": concept.questions,
        "answer": [answer for answer, _ in concept.options],
        "other_answer": [other for _, other in concept.options],
        "n": first + second,
        "share": first / (first + second),
        "agreement": np.maximum(first, second) / (first + second),
    }


def _agreement(concept: Concept) -> Columns:
    """A row for every answer, so the texts are Arrow's."""
    assert concept.predicted is not None
    actual = agreement.actual_agreement(concept.answers)
    person, question = np.nonzero(~np.isnan(actual + concept.predicted))
    return {
        "concept": pa.repeat(concept.name, len(person)),
        "participant": pa.array(concept.participants).take(person),
        "question": pa.array(concept.questions).take(question),
        "predicted": concept.predicted[person, question],
        "actual": actual[person, question],
    }


def _traces(concept: Concept, estimate: Estimate) -> Columns:
    lengths = [len(weights) for weights in estimate.history]
    return {
        "concept": concept.name,
        "chain": np.arange(1, len(lengths) + 1).repeat(lengths),
        "iteration": np.concatenate([HISTORY_AT[:length] for length in lengths]),
        "log_posterior": np.concatenate(estimate.history),
    }


def _stacked(blocks: Iterable[Columns]) -> pd.DataFrame:
    return pd.concat(map(pd.DataFrame, blocks), ignore_index=True)


def _share(part: Any, whole: Any) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)
