"""From what the tasks found to the result's tables, summary and model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.clustering import cluster_results, warnings
from doxa.analyses.clustering.agreement import agreement_results
from doxa.analyses.clustering.class_results import Plain
from doxa.analyses.clustering.cluster_results import Columns, run_row, share_of, stacked
from doxa.analyses.clustering.declaration import ANALYSES
from doxa.analyses.clustering.finding import finding
from doxa.analyses.clustering.latent.indicators import MISSING
from doxa.analyses.clustering.methods import methods
from doxa.analyses.clustering.responses import Concept
from doxa.analyses.clustering.sampler.inference import Estimate
from doxa.analyses.clustering.sampler.posterior import answer_counts
from doxa.analyses.clustering.study import Study
from doxa.analyses.clustering.version_results import Described
from doxa.numerics.contrasts import contrast_table
from doxa.result import Model, Result

_IN_MODEL = (
    *("concept", "n", "structure", "versions"),
    *("clusters_map", "clusters_mean", "p_same", "ichao1", "converged"),
)
_GROUP_COLUMNS = {
    **{"concept": "str", "version": "int64"},
    **dict.fromkeys(["variable", "category", "measure"], "str"),
    **{"n": "int64", **dict.fromkeys(["estimate", "se", "low", "high"], "float64")},
}


def result_of(
    study: Study,
    described: Sequence[Described],
    plains: Sequence[Plain | None],
    maps: Sequence[np.ndarray],
    estimates: Sequence[Estimate],
) -> Result:
    """`estimates` follows `study.runs`, and the rest the concepts."""
    rows, main = _concept_rows(study, described, plains, estimates), _main(study, estimates)
    summary, tables = _summary(study, rows), cluster_results.cluster_tables(study, estimates)
    parts: list[Described | Plain] = [*described, *(plain for plain in plains if plain)]
    for name in dict.fromkeys(name for part in parts for name in part.tables):
        own = [part.tables[name] for part in parts if name in part.tables]
        tables[name] = pd.concat(own, ignore_index=True)
    tables["assignments"] = stacked(
        map(_assignments, study.concepts, described, plains, main, maps)
    )
    tables["questions"] = stacked(map(_questions, study.concepts))
    fitted = [(c.name, plain) for c, plain in zip(study.concepts, plains, strict=True) if plain]
    if fitted:
        tables["class_fits"] = pd.DataFrame(
            {"concept": name, **fit} for name, plain in fitted for fit in plain.fits
        )
    if study.concepts[0].groupings:
        groups = [row for part in parts for row in part.groups]
        tables["groups"] = pd.DataFrame(groups, columns=list(_GROUP_COLUMNS)).astype(_GROUP_COLUMNS)
        tables["contrasts"] = _contrasts([row for part in parts for row in part.contrasts])
    if study.concepts[0].predicted is not None:
        tables["agreement"], each, pooled = agreement_results(study.concepts)
        summary["agreement"] = {**pooled, "left_out": summary["answers"] - pooled["n"]}
        rows = [{**row, "spearman_rho": rho} for row, rho in zip(rows, each, strict=True)]
    tables["concepts"] = pd.DataFrame(rows)
    if study.sampled < len(rows):
        tables["concepts"] = tables["concepts"].astype(cluster_results.COLUMNS)
    return Result(
        finding=finding(study, rows, tables, summary),
        methods=methods(study, rows, summary, fitted[0][1].starts if fitted else 0),
        summary=summary,
        warnings=warnings.warnings(study, rows, described, estimates),
        notes=warnings.notes(study, rows, tables, summary),
        tables={name: tables[name] for name in ANALYSES[0].results if name in tables},
        models={"clustering": model_of(study, described, plains, estimates)},
    )


def model_of(
    study: Study,
    described: Sequence[Described],
    plains: Sequence[Plain | None],
    estimates: Sequence[Estimate],
) -> Model:
    rows = _concept_rows(study, described, plains, estimates)
    said = warnings.warnings(study, rows, described, estimates[: study.sampled])
    summary = {
        **_summary(study, rows),
        "concepts": [{name: row[name] for name in _IN_MODEL} for row in rows],
        "warnings": [*said, *warnings.how_answers_were_taken(study)],
    }
    states = map(_state, study.concepts, described, plains, _main(study, estimates))
    concepts = {concept.name: state for concept, state in zip(study.concepts, states, strict=True)}
    state = {"priors": vars(study.priors).copy(), "order": study.order, "concepts": concepts}
    return Model("clustering", summary, state)


def _state(
    concept: Concept, described: Described, plain: Plain | None, estimate: Estimate | None
) -> dict[str, Any]:
    """Martí's best partition is held as its clusters' counts of each answer."""
    state: dict[str, Any] = {
        "questions": concept.questions,
        "options": concept.options,
        "versions": vars(described.model).copy(),
        "codes": concept.folding.codes,
        "midpoints": concept.folding.midpoints,
        "option_counts": np.concatenate(concept.counts()),
    }
    if plain and plain.fit:
        state["classes"] = {"theta": plain.fit.theta, "shares": plain.fit.shares}
    if estimate:
        state["sizes"], state["converged"] = np.bincount(estimate.labels), estimate.converged
        state["counts"] = answer_counts(concept.answers, estimate.labels).astype(np.int32)
    return state


def _main(study: Study, estimates: Sequence[Estimate]) -> list[Estimate | None]:
    """Each concept's own estimate, if its questions are two-choice."""
    sampled = iter(estimates)
    return [next(sampled) if concept.is_two_choice else None for concept in study.concepts]


def _concept_rows(
    study: Study,
    described: Sequence[Described],
    plains: Sequence[Plain | None],
    estimates: Sequence[Estimate],
) -> list[Columns]:
    main = zip(study.runs[: study.sampled], estimates, strict=False)
    clusters = {run.concept: run_row(study, run, estimate) for run, estimate in main}
    return [
        {
            "concept": concept.name,
            "n": len(concept.participants),
            **described[index].row,
            **(plain.row if (plain := plains[index]) else {}),
            "questions": len(concept.questions),
            "repeats": int(concept.repeats.sum()),
            "reliability": float(share_of(concept.consistent.sum(), concept.repeats.sum())),
            **clusters.get(index, dict.fromkeys(cluster_results.COLUMNS)),
        }
        for index, concept in enumerate(study.concepts)
    ]


def _summary(study: Study, rows: Sequence[Columns]) -> dict[str, Any]:
    sampled = [row for row in rows if row["converged"] is not None]
    structures = [row["structure"] for row in rows]
    clusters = {
        "alpha": study.priors.alpha,
        "alpha_source": study.alpha_source,
        "prior": study.priors.partition,
        "clusters_mean": pd.Series([row["clusters_mean"] for row in sampled]).mean(),
        "p_same": pd.Series([row["p_same"] for row in sampled]).mean(),
        "converged": all(row["converged"] for row in sampled),
    }
    return {
        "concepts": len(study.concepts),
        "structures": {name: structures.count(name) for name in ("one", "versions", "continuum")},
        "participants": len({name for concept in study.concepts for name in concept.participants}),
        "answers": sum(int((concept.answers != MISSING).sum()) for concept in study.concepts),
        "weighted": study.is_weighted,
        "repeats": study.repeats,
        "blank_responses": study.blank,
        "reliability": study.reliability,
        **(clusters if sampled else dict.fromkeys(clusters)),
    }


def _assignments(
    concept: Concept,
    described: Described,
    plain: Plain | None,
    estimate: Estimate | None,
    positions: np.ndarray,
) -> Columns:
    return {
        "concept": concept.name,
        "participant": concept.participants,
        **described.people,
        **(plain.people if plain else {}),
        "cluster": estimate.labels + 1 if estimate else np.nan,
        "confidence": estimate.confidence if estimate else np.nan,
        "x": positions[:, 0],
        "y": positions[:, 1],
        "answered": (concept.answers != MISSING).sum(axis=1),
        "repeats": concept.repeats,
        "reliability": share_of(concept.consistent, concept.repeats),
    }


def _questions(concept: Concept) -> Columns:
    """Past two answers, `answer` and `other_answer` are the commonest two."""
    rows, is_two_choice = [], concept.is_two_choice
    for options, counts in zip(concept.options, concept.counts(), strict=True):
        order = range(len(counts)) if is_two_choice else np.argsort(-counts, kind="stable")
        other = options[order[1]] if len(options) > 1 else None
        rows.append((options[order[0]], other, counts.sum(), counts[order[0]], counts.max()))
    answer, other_answer, n, chosen, most = zip(*rows, strict=True)
    return {
        "concept": concept.name,
        "question": concept.questions,
        "answer": answer,
        "other_answer": pd.array(other_answer, "str"),
        "n": n,
        "share": np.divide(chosen, n),
        "agreement": np.divide(most, n),
    }


def _contrasts(rows: list[Columns]) -> pd.DataFrame:
    """A family of tests is a concept's, for one variable and measure.

    The tests of two versions are one test, so Holm's correction counts them once.
    """
    keys, family = ["concept", "version"], ["concept", "variable", "measure"]
    table = contrast_table(rows, keys, family).astype({"concept": "str", "version": "int64"})
    of_two = table.groupby(family)["version"].transform("max") == 2
    apart = contrast_table(rows, keys, [*family, "version"])
    return table.assign(p_holm=table["p_holm"].mask(of_two, apart["p_holm"]))
