"""The studies' outcomes as one result."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.metacognition.finding import finding
from doxa.analyses.metacognition.methods import methods
from doxa.analyses.metacognition.model.pooling import pool
from doxa.analyses.metacognition.outcome import Outcome, Row
from doxa.analyses.metacognition.study import Studies
from doxa.analyses.metacognition.tables import OF_A_GROUP, OF_CALIBRATION, OF_ROC
from doxa.analyses.metacognition.warnings import is_reversed, remarks, warnings_and_notes
from doxa.numerics.contrasts import contrast_table
from doxa.result import Result

# Those that mean the same on every scale and in every coding.
_POOLED = ("m_ratio", "auroc2", "gamma", "d_prime", "accuracy", "overconfidence", "brier")
_RANGES = {"auroc2": (0, 1), "gamma": (-1, 1), "accuracy": (0, 1), "brier": (0, 1)}


def result_of(job: Studies, outcomes: list[Outcome]) -> Result:
    forest, pooled = _pooled(outcomes)
    tables = {"pooled": pd.DataFrame(pooled.values())} if pooled else {}
    groups = [row for outcome in outcomes for row in outcome.groups]
    tables["groups"] = _table(groups, job.by, OF_A_GROUP)
    if job.by:
        rows = [row for outcome in outcomes for row in outcome.contrasts]
        tables["contrasts"] = contrast_table(rows, ["study"], ["study", "variable", "measure"])
    if forest:
        tables["forest"] = pd.DataFrame(forest)
    curves = [row for outcome in outcomes for row in outcome.curves]
    tables |= {
        "studies": _studies(job, outcomes),
        "calibration": _table(curves, job.by, OF_CALIBRATION),
        "roc": _table(curves, job.by, OF_ROC),
        "participants": pd.concat([o.participants for o in outcomes], ignore_index=True),
    }
    warnings, notes = warnings_and_notes(job, outcomes)
    return Result(
        finding=finding(job, outcomes, pooled, tables.get("contrasts")),
        methods=methods(job, outcomes, bool(pooled)),
        summary=_summary(job, outcomes[0].overall if len(outcomes) == 1 else pooled),
        warnings=warnings,
        notes=notes,
        tables=tables,
    )


def _table(rows: list[Row], by: list[str], columns: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["study", *by, *columns])


def _pooled(outcomes: list[Outcome]) -> tuple[list[Row], dict[str, Row]]:
    """The rows of `forest`, and those of `pooled` by measure."""
    forest, pooled = [], {}
    trusted = [outcome.overall for outcome in outcomes if not is_reversed(outcome)]
    for measure in _POOLED:
        studies = [own for own in trusted if measure in own and own[measure]["se"] > 0]
        rows = [own[measure] for own in studies]
        if len(rows) < 2:
            continue
        columns = (np.array([row[key] for row in rows]) for key in ("estimate", "se", "n"))
        mean, weights = pool(*columns)
        forest += [row | {"weight": weight} for row, weight in zip(rows, weights, strict=True)]
        people = sum(row["n"] for row in rows)
        pooled[measure] = {"measure": measure, "studies": len(rows), "n": people, **asdict(mean)}
        if measure in _RANGES:
            for end in ("prediction_low", "prediction_high"):
                pooled[measure][end] = np.clip(pooled[measure][end], *_RANGES[measure])
        if measure == "m_ratio":
            biases = [own["padding_bias"]["estimate"] for own in studies]
            pooled[measure]["padding_bias"] = weights @ biases
    return forest, pooled


def _studies(job: Studies, outcomes: list[Outcome]) -> pd.DataFrame:
    rows = [
        {
            "study": study.name,
            "people": len(study.people),
            "trials": len(study.cell),
            "omitted": study.omitted,
            "scored_by": study.scored_by,
            "scale": study.scale,
            "ratings": outcome.ratings,
            "notes": " ".join(remarks(study, outcome).values()),
            "reason": "",
        }
        for study, outcome in zip(job.studies, outcomes, strict=True)
    ]
    blank = {name: type(value)() for name, value in rows[0].items()}
    left_out = job.skipped | job.unread
    return pd.DataFrame(rows + [blank | {"study": n, "reason": why} for n, why in left_out.items()])


def _summary(job: Studies, overall: dict[str, Row]) -> dict[str, Any]:
    estimates = {
        measure: {key: overall[measure][key] for key in ("estimate", "low", "high")}
        for measure in _POOLED
        if measure in overall
    }
    return {
        "studies": len(job.studies),
        "people": sum(len(study.people) for study in job.studies),
        "trials": sum(len(study.cell) for study in job.studies),
        "omitted": sum(study.omitted for study in job.studies),
        "skipped": job.skipped | job.unread,
        **estimates,
    }
