"""Who counts in a prevalence study, with what weights, and who was left out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from doxa.analyses.frames import columns_of, frame_of
from doxa.analyses.prevalence.ids import (
    Excluded,
    excluded,
    places_among,
    refuse_strangers,
    strings,
    texts_of,
)
from doxa.analyses.prevalence.screening import failures
from doxa.analyses.prevalence.subgroups import Subgroups, read_subgroups
from doxa.analyses.survey.sample import SKIPPED, Sample, base_weights, read_sample
from doxa.errors import InputError
from doxa.prose import counted
from doxa.tables.checks import refuse_rows

_WEIGHTLESS = "has no weight above 0"


@dataclass(frozen=True)
class People:
    """`participants` are those who get a weight, by raking `weights` if it is a `Sample`."""

    participants: pd.api.extensions.ExtensionArray
    weights: Sample | np.ndarray
    subgroups: list[Subgroups]
    exclusions: pd.DataFrame
    failed_checks: int | None

    @property
    def sample(self) -> Sample | None:
        return self.weights if isinstance(self.weights, Sample) else None


def read_people(
    tables: Mapping[str, pd.DataFrame], params: Mapping[str, Any], warnings: list[str]
) -> tuple[People, np.ndarray]:
    """The people, and the place among them (or -1) of each participant of the table `ratings`."""
    raters, source = _ids(tables["ratings"]), _source_of_weights(tables, params, warnings)
    left_out = [excluded(raters[:0], "")]
    if "checks" in tables:
        left_out = [failures(tables["checks"], raters, params["min_passed"], warnings)]
    failed = left_out[0][0]
    roster, places = frame_of({"participant": strings(raters)}), np.arange(len(raters))
    if source:
        roster, places = tables[source], places_among(raters, _ids(tables[source]))
        refuse_strangers(source, raters, places)
        unknown = raters.filter(places < 0)
        left_out.append(
            excluded(unknown.filter(places_among(unknown, failed) < 0), f"not in {source}")
        )
    listed = _ids(roster)
    rows = np.flatnonzero(places_among(listed, failed) < 0)
    if not len(rows):
        raise InputError(
            "Everyone failed the checks. See that 'passed' is true for a pass, or lower "
            "'min_passed'.",
            table="checks",
        )
    roster = roster.take(rows) if len(rows) < len(roster) else roster

    weights: Sample | np.ndarray
    if "targets" in tables or "population" in tables:
        weights = read_sample(roster, tables, params, warnings)
        kept, reason, margins = weights.kept, SKIPPED, weights.margins
    else:
        (weights, kept), reason, margins = _given_weights(roster, source), _WEIGHTLESS, []
    if kept is not None:
        left_out.append(excluded(listed.take(rows[~kept]), reason))
        rows = rows[kept]
    ids, person = listed.take(rows), np.full(len(listed) + 1, -1, np.int32)
    person[rows] = np.arange(len(rows))

    subgroups = []
    if by := params["by"]:
        if source != "respondents":
            rows = places_among(ids, _ids(tables["respondents"]))
            refuse_strangers("respondents", ids, rows)
        subgroups = list(read_subgroups(tables["respondents"], rows, by, margins, warnings))
    count = len(failed) if "checks" in tables else None
    people = People(strings(ids), weights, subgroups, _exclusions(left_out, warnings), count)
    return people, person[places]


def _ids(table: pd.DataFrame) -> pa.Array:
    """Each participant once."""
    return texts_of(columns_of(table)["participant"])


def _exclusions(left_out: list[Excluded], warnings: list[str]) -> pd.DataFrame:
    ids, reasons = (pa.concat_arrays(parts) for parts in zip(*left_out, strict=True))
    if len(ids):
        tally = sorted(reasons.value_counts().to_pylist(), key=lambda row: -row["counts"])
        counts = "; ".join(f"{row['values']} ({row['counts']:,})" for row in tally[:8])
        warnings.append(
            f"The analysis leaves out {counted(len(ids), 'person')}, as the table 'exclusions' "
            f"lists: {counts}."
        )
    return frame_of({"participant": strings(ids), "reason": strings(reasons)})


def _source_of_weights(
    tables: Mapping[str, pd.DataFrame], params: Mapping[str, Any], warnings: list[str]
) -> str | None:
    """The table that lists who has a weight. None means every rater, equally."""
    raked, respondents = "targets" in tables or "population" in tables, tables.get("respondents")
    based = respondents is not None and "base_weight" in respondents
    if "weights" in tables and (raked or based):
        raise InputError(
            "There are two sources of weights. Give the table 'weights' alone, or put them in the "
            "column 'base_weight' of 'respondents' to rake from there.",
            table="weights",
        )
    if respondents is None and (raked or params["by"]):
        raise InputError(
            f"{'Raking' if raked else 'Prevalence by group'} needs the table 'respondents', with "
            "a row for each participant and a column for each variable.",
            table="respondents",
        )
    for name in ("bounds", "merge", "variables"):
        if params[name] and not raked:
            message = f"The parameter {name!r} is for raking. Give 'targets' or 'population' too."
            raise InputError(message, parameter=name)
    if raked or based:
        return "respondents"
    if "weights" in tables:
        return "weights"
    warnings.append(
        "No targets or weights were given, so the results describe this sample and are not "
        "corrected towards any population."
    )
    return None


def _given_weights(
    roster: pd.DataFrame, source: str | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Weights with a mean of 1, and which rows have one."""
    if source != "weights":
        weights = base_weights(roster) if "base_weight" in roster else np.ones(len(roster))
        return weights / weights.mean(), None
    weights = roster["weight"].to_numpy()
    refuse_rows("weights", roster, "weight", weights < 0, "is negative. Give 0 or more.")
    kept = weights > 0
    if not kept.any():
        raise InputError("Nobody has a weight above 0. Fill them in.", table="weights")
    weights = weights[kept] / weights[kept].max()
    return weights / weights.mean(), kept
