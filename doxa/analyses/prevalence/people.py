"""Who counts in a prevalence study, with what weights, and who was left out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.prevalence.ids import excluded, ids_of, indices_among, refuse_strangers
from doxa.analyses.prevalence.screening import failures
from doxa.analyses.survey.messages import Messages
from doxa.analyses.survey.names import distinct
from doxa.analyses.survey.sample import (
    SKIPPED,
    Sample,
    read_sample,
    ready_made,
    relative_weights,
    unraked,
)
from doxa.analyses.survey.sampling import COLUMNS, Sampling, read_sampling
from doxa.analyses.survey.subgroups import Subgroups, named_columns, read_subgroups
from doxa.errors import InputError, listing
from doxa.prose import counted
from doxa.tables.checks import refuse_rows
from doxa.tables.columns import header_key


@dataclass(frozen=True)
class People:
    """`participants` are those who get a weight."""

    participants: pd.api.extensions.ExtensionArray
    sample: Sample
    sampling: Sampling
    subgroups: list[Subgroups]
    exclusions: pd.DataFrame
    failed_checks: int | None


def read_people(
    tables: Mapping[str, pd.DataFrame], params: Mapping[str, Any], messages: Messages
) -> tuple[People, np.ndarray]:
    """The people, and for each row of `ratings` its person's index among them, or -1."""
    raters, source = ids_of(tables["ratings"]), _source_of_weights(tables)
    failed = excluded(raters.head(0), "")
    if "checks" in tables:
        failed = failures(tables["checks"], raters, params["min_passed"], messages.notes)
    roster, left_out = pd.DataFrame({"participant": raters}), [failed]
    if source:
        roster = tables[source]
        indices = indices_among(raters, ids_of(roster))
        refuse_strangers(source, raters, indices)
        unknown = raters[indices < 0]
        unknown = unknown[indices_among(unknown, failed["participant"]) < 0]
        left_out.append(excluded(unknown, f"not in {source}"))
    roster = roster[indices_among(roster["participant"], failed["participant"]) < 0]
    if roster.empty:
        raise InputError(
            "Everyone failed the checks. See that 'passed' is true for a pass, or lower "
            "'min_passed'.",
            table="checks",
            parameter="min_passed",
        )

    if "targets" in tables or "population" in tables:
        sample = read_sample(roster, tables, params, messages)
    elif source == "weights":
        sample = _given_weights(roster, params)
    else:
        sample = unraked(roster, params, messages)
    if sample.kept is not None:
        reason = SKIPPED if sample.margins else "has no weight above 0"
        left_out.append(excluded(roster["participant"][~sample.kept], reason))
        roster = roster[sample.kept]

    ids, by = ids_of(roster), params["by"] or []
    person = indices_among(raters, ids).astype(np.int32)[tables["ratings"]["participant"].cat.codes]
    if source != "respondents":
        roster = _respondents_of(ids, tables.get("respondents"), by)
    if "wave" not in distinct(roster.columns, header_key):
        by = _without_waves(by, tables["ratings"])
    described = _with_conditions(roster, tables["ratings"], person, by)
    people = People(
        ids.array,
        sample,
        read_sampling(described),
        list(read_subgroups(described, by, sample.margins, messages)),
        _exclusions(left_out, messages.notes),
        len(failed) if "checks" in tables else None,
    )
    return people, person


def _respondents_of(ids: pd.Series, table: pd.DataFrame | None, by: list[str]) -> pd.DataFrame:
    """Each person's row of `respondents`, where the weights come from elsewhere."""
    designed = table is not None and any(name in table for name in COLUMNS)
    if table is None or not (by or designed):
        return pd.DataFrame(index=ids.index)
    rows = indices_among(ids, ids_of(table))
    refuse_strangers("respondents", ids, rows)
    if rows.min() >= 0:
        return table.take(rows)
    if designed:
        raise InputError(
            f"The table 'respondents' gives strata or clusters, but has no row for "
            f"{listing(ids[rows < 0])}. Add them, or leave them out with 'where'.",
            table="respondents",
            parameter="where",
        )
    return table.reset_index(drop=True).reindex(rows)


def _without_waves(by: list[str], ratings: pd.DataFrame) -> list[str]:
    """Waves are compared whether or not `by` names them."""
    others = [name for name in by if header_key(name) != "wave"]
    if others != by and "wave" not in ratings:
        raise InputError(
            "The parameter 'by' names 'wave', but no table has that column. Name another.",
            parameter="by",
        )
    return others


def _with_conditions(
    roster: pd.DataFrame, ratings: pd.DataFrame, person: np.ndarray, by: list[str]
) -> pd.DataFrame:
    """The roster with people's values of the `by` and design columns that only `ratings` has."""
    listed, conditions = distinct(roster.columns, header_key), {}
    design = [name for name in COLUMNS if name in ratings]
    for name in named_columns(ratings, [n for n in by + design if header_key(n) not in listed]):
        cells = ratings[name].array
        given, codes = (person >= 0) & (cells.codes >= 0), np.full(len(roster), -1)
        codes[person[given]] = cells.codes[given]
        differs = given & (codes[person] != cells.codes)
        # A 'cluster' that varies within people is one of statements, and no part of the design.
        if differs.any() and header_key(name) not in distinct(by, header_key):
            continue
        why = (
            "differs from another row of the same person, and 'by' compares separate people. If "
            "it says when they answered, or in which of their conditions, give it as the column "
            "'wave'. If it describes statements, give it as the 'group' of 'statements'."
        )
        refuse_rows("ratings", ratings, name, differs, why)
        if name in design and given.any():
            lacking = (person >= 0) & (codes[person] < 0)
            refuse_rows("ratings", ratings, name, lacking, f"is not a {name}. Fill it in.")
        conditions[name] = pd.Categorical.from_codes(codes, dtype=cells.dtype)
    return roster.assign(**conditions)


def _exclusions(left_out: list[pd.DataFrame], notes: list[str]) -> pd.DataFrame:
    table = pd.concat(left_out, ignore_index=True)
    if len(table):
        tally = table["reason"].value_counts().head(8)
        counts = "; ".join(f"{reason} ({count:,})" for reason, count in tally.items())
        notes.append(
            f"The analysis leaves out {counted(len(table), 'person')}, as the table 'exclusions' "
            f"lists: {counts}."
        )
    return table


def _source_of_weights(tables: Mapping[str, pd.DataFrame]) -> str | None:
    """The table that lists who has a weight. None means every rater, equally."""
    raked, respondents = "targets" in tables or "population" in tables, tables.get("respondents")
    based = respondents is not None and "base_weight" in respondents
    if "weights" in tables and (raked or based):
        raise InputError(
            "There are two sources of weights. Give the table 'weights' alone, or put them in the "
            "column 'base_weight' of 'respondents' to rake from there.",
            table="weights",
        )
    if raked and respondents is None:
        raise InputError(
            "Raking needs the table 'respondents', with a row for each participant and a column "
            "for each variable. If the file of ratings has those columns, give it as both tables.",
            table="respondents",
        )
    if raked or based:
        return "respondents"
    return "weights" if "weights" in tables else None


def _given_weights(roster: pd.DataFrame, params: Mapping[str, Any]) -> Sample:
    refuse_rows("weights", roster, "weight", roster["weight"] < 0, "is negative. Give 0 or more.")
    kept = roster["weight"].to_numpy() > 0
    if not kept.any():
        raise InputError("Nobody has a weight above 0. Fill them in.", table="weights")
    return ready_made(relative_weights("weights", roster[kept], "weight"), params, kept)
