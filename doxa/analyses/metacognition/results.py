"""The studies' outcomes as one result."""

import itertools
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.metacognition.finding import finding
from doxa.analyses.metacognition.methods import methods
from doxa.analyses.metacognition.model.bias import allowing_for_bias, beyond_padding
from doxa.analyses.metacognition.model.pooling import pool
from doxa.analyses.metacognition.outcome import Outcome, Row
from doxa.analyses.metacognition.study import Studies
from doxa.analyses.metacognition.tables import OF_A_GROUP, OF_CALIBRATION, OF_POOLED, OF_ROC
from doxa.analyses.metacognition.warnings import is_reversed, remarks, warnings_and_notes
from doxa.numerics.contrasts import contrast_table
from doxa.result import Result

# Those that mean the same on every scale and in every coding.
_POOLED = ("m_ratio", "auroc2", "gamma", "d_prime", "accuracy", "overconfidence", "brier")
_RANGES = {"auroc2": (0, 1), "gamma": (-1, 1), "accuracy": (0, 1), "brier": (0, 1)}


def result_of(job: Studies, outcomes: list[Outcome]) -> Result:
    forest, pooled = _pooled(outcomes)
    tables = {"pooled": _table(list(pooled.values()), OF_POOLED)} if pooled else {}
    keys = ["study", *job.by]
    tables["groups"] = _table([row for o in outcomes for row in o.groups], [*keys, *OF_A_GROUP])
    if job.by:
        tables["contrasts"] = _contrasts([row for o in outcomes for row in o.contrasts])
    if forest:
        tables["forest"] = _table(forest, ["study", *OF_A_GROUP, "weight"])
    curves = [row for outcome in outcomes for row in outcome.curves]
    tables |= {
        "studies": _studies(job, outcomes),
        "calibration": _table(curves, [*keys, *OF_CALIBRATION]),
        "roc": _table(curves, [*keys, *OF_ROC]),
        "participants": _participants(outcomes),
    }
    warnings, notes = warnings_and_notes(job, outcomes)
    return Result(
        finding=finding(job, outcomes, pooled),
        methods=methods(job, outcomes, bool(pooled)),
        summary=_summary(job, outcomes[0].overall if len(outcomes) == 1 else pooled),
        warnings=warnings,
        notes=notes,
        tables=tables,
    )


def _table(rows: list[Row], columns: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame({name: [row.get(name, np.nan) for row in rows] for name in columns})


def _participants(outcomes: list[Outcome]) -> pd.DataFrame:
    columns = {}
    for name, first in outcomes[0].participants.items():
        parts = [outcome.participants[name] for outcome in outcomes]
        is_text = isinstance(first, list)
        columns[name] = pd.array([*itertools.chain(*parts)], "str") if is_text else np.hstack(parts)
    return pd.DataFrame(columns)


def _contrasts(rows: list[Row]) -> pd.DataFrame:
    """Where an interval is widened for padding, the test is of what padding cannot explain."""
    kept = ["study", "variable", "category", "against", "measure", "se", "df", "n", "paired"]
    tested = _table(rows, kept).assign(difference=[beyond_padding(row) for row in rows])
    table = contrast_table(tested, ["study"], ["study", "variable", "measure"])
    shown = _table(rows, ["estimate", "low", "high"]).astype(float)
    table["difference"], table[["low", "high"]] = shown.pop("estimate"), shown[table["p"].notna()]
    return table


def _pooled(outcomes: list[Outcome]) -> tuple[list[Row], dict[str, Row]]:
    """The rows of `forest`, and those of `pooled` by measure."""
    forest, pooled = [], {}
    trusted = [outcome.overall for outcome in outcomes if not is_reversed(outcome)]
    for measure in _POOLED:
        rows = [own[measure] for own in trusted if measure in own and own[measure]["se"] > 0]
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
            biases = weights @ [[row["padding_bias"], row["variance_bias"]] for row in rows]
            pooled[measure] = allowing_for_bias(pooled[measure], *biases)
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
    rows += [blank | {"study": name, "reason": why} for name, why in job.left_out.items()]
    return pd.DataFrame(rows)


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
        "skipped": job.left_out,
        **estimates,
    }
