"""From what the tasks found to the result's tables, summary and model."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.clustering import warnings
from doxa.analyses.clustering.agreement import agreement_results
from doxa.analyses.clustering.cluster_results import COLUMNS, cluster_part, further_tables
from doxa.analyses.clustering.declaration import ANALYSES
from doxa.analyses.clustering.finding import finding
from doxa.analyses.clustering.groups import GROUP_COLUMNS, tested
from doxa.analyses.clustering.latent.indicators import MISSING
from doxa.analyses.clustering.methods import methods
from doxa.analyses.clustering.parts import Columns, Part
from doxa.analyses.clustering.responses import Concept
from doxa.analyses.clustering.sampler.inference import Estimate
from doxa.analyses.clustering.study import Run, Study, reliability_of
from doxa.numerics.contrasts import ratio
from doxa.result import Model, Result

Estimates = Mapping[Run, Estimate]
_IN_MODEL = (
    *("concept", "n", "structure", "versions"),
    *("clusters_map", "clusters_mean", "p_same", "ichao1", "converged"),
)


def whole_concepts(
    study: Study, versions: Sequence[Part], classes: Sequence[Part], estimates: Estimates
) -> list[Part]:
    """Each concept's parts as one, with its columns in their order."""
    main = {run.concept: estimates[run] for run in study.main}
    wholes = []
    for index, concept in enumerate(study.concepts):
        repeats, reliability = reliability_of([concept])
        first = Part(
            {"concept": concept.name, "n": len(concept.participants)},
            {"participant": concept.participants},
            state={"questions": concept.questions, "options": concept.options},
        )
        counts = {
            "questions": len(concept.questions),
            "repeats": repeats,
            "reliability": reliability,
        }
        clusters = cluster_part(concept, main.get(index), study.priors.alpha)
        wholes.append(first | versions[index] | classes[index] | Part(counts) | clusters)
    return wholes


def result_of(
    study: Study, wholes: Sequence[Part], maps: Sequence[np.ndarray], estimates: Estimates
) -> Result:
    rows = [whole.row for whole in wholes]
    summary, tables = _summary(study, rows), _tables(study, wholes, maps)
    tables |= further_tables(study, estimates)
    if study.concepts[0].predicted is not None:
        tables["agreement"], each, pooled = agreement_results(study.concepts)
        summary["agreement"] = {**pooled, "left_out": summary["answers"] - pooled["n"]}
        rows = [{**row, "spearman_rho": rho} for row, rho in zip(rows, each, strict=True)]
    tables["concepts"] = pd.DataFrame(rows).drop(columns="one_answer_version")
    if len(study.main) < len(rows):
        tables["concepts"] = tables["concepts"].astype(COLUMNS)
    return Result(
        finding=finding(study, rows, tables, summary),
        methods=methods(study, rows, summary),
        summary=summary,
        warnings=warnings.warnings(study, rows, estimates),
        notes=warnings.notes(study, rows, tables, summary),
        tables={name: tables[name] for name in ANALYSES[0].results if name in tables},
        models={"clustering": model_of(study, wholes, estimates)},
    )


def model_of(study: Study, wholes: Sequence[Part], estimates: Estimates) -> Model:
    rows = [whole.row for whole in wholes]
    said = warnings.warnings(study, rows, {run: estimates[run] for run in study.main})
    summary = {
        **_summary(study, rows),
        "concepts": [{name: row[name] for name in _IN_MODEL} for row in rows],
        "warnings": [*said, *warnings.how_answers_were_taken(study)],
    }
    concepts = {whole.row["concept"]: whole.state for whole in wholes}
    state = {"priors": vars(study.priors).copy(), "order": study.order, "concepts": concepts}
    return Model("clustering", summary, state)


def _tables(
    study: Study, wholes: Sequence[Part], maps: Sequence[np.ndarray]
) -> dict[str, pd.DataFrame]:
    """Those that have rows for each concept in turn."""
    blocks: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
    for concept, whole, positions in zip(study.concepts, wholes, maps, strict=True):
        people = {
            **whole.people,
            "x": positions[:, 0],
            "y": positions[:, 1],
            "answered": (concept.answers != MISSING).sum(axis=1),
            "repeats": concept.repeats,
            "reliability": ratio(concept.consistent, concept.repeats),
        }
        own = {
            **whole.tables,
            "assignments": pd.DataFrame(people),
            "questions": _questions(concept),
        }
        for name, table in own.items():
            blocks[name][concept.name] = table
    tables = {
        name: pd.concat(block, names=["concept"]).reset_index("concept").reset_index(drop=True)
        for name, block in blocks.items()
    }
    if study.by:
        groups = pd.DataFrame(tables.get("groups"), columns=list(GROUP_COLUMNS))
        tables["groups"] = groups.astype(GROUP_COLUMNS)
        tables["contrasts"] = tested(tables.get("contrasts"))
    return tables


def _summary(study: Study, rows: Sequence[Columns]) -> dict[str, Any]:
    sampled = [row for row in rows if row["converged"] is not None]
    repeats, reliability = reliability_of(study.concepts)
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
        "repeats": repeats,
        "blank_responses": study.blank,
        "reliability": reliability,
        **(clusters if sampled else dict.fromkeys(clusters)),
    }


def _questions(concept: Concept) -> pd.DataFrame:
    """Past two answers, `answer` and `other_answer` are the commonest two."""
    rows, is_two_choice = [], concept.is_two_choice
    for question, options, counts in zip(
        concept.questions, concept.options, concept.counts(), strict=True
    ):
        order = range(len(counts)) if is_two_choice else np.argsort(-counts, kind="stable")
        other, n = options[order[1]] if len(options) > 1 else None, counts.sum()
        rows.append((question, options[order[0]], other, n, counts[order[0]] / n, counts.max() / n))
    columns = ["question", "answer", "other_answer", "n", "share", "agreement"]
    return pd.DataFrame(rows, columns=columns).astype({"other_answer": "str"})
