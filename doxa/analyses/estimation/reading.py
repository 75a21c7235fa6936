"""From the table of estimates to each domain's arrays, refusing what cannot be analysed."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.analyses.estimation import scales
from doxa.analyses.estimation.domains import Domain, Estimates, Rows
from doxa.analyses.estimation.exclusions import (
    MeaninglessError,
    Need,
    TooFewError,
    UncoveredError,
    require_enough,
    require_truth,
    require_vectors,
)
from doxa.analyses.estimation.items import Items, in_use, read_items
from doxa.analyses.estimation.leaks import without_leaks
from doxa.analyses.estimation.scales import Scale
from doxa.analyses.estimation.text import Messages
from doxa.analyses.estimation.vectors import Found, OwnVectors, read_vectors
from doxa.errors import InputError, LimitError, listing, suggestion
from doxa.framework.declarations import Request
from doxa.numerics.contrasts import in_order
from doxa.prose import counted
from doxa.tables.checks import refuse_rows

MOST_DOMAINS = 500
MOST_ITEMS = 100_000
MOST_LEVELS = 20
# With more cells empty than this, an item's mean depends much on who judged it.
SPARSE = 0.4
# A column of trials with fewer numbers counts repeats or blocks, and does not order the items.
_LEAST_TRIALS = 10
_SETTINGS = ("scale", "aggregate", "space", "case", "participant", "domain", "by")


def read_estimates(
    request: Request, *, vectors: float, truth: Need, lenient: bool = False
) -> Estimates:
    """Every model gets the same items: those that have all that any of the models needs.

    `vectors` is the least share of a domain's items that must have one. With 0, none is looked up.
    A domain that falls short of it is refused or, if `lenient`, left out.
    """
    key = "estimates", vectors, truth, lenient, repr([request.params.get(s) for s in _SETTINGS])
    if key not in request.kept:
        request.kept[key] = _read_estimates(request, vectors, truth, lenient)
    return request.kept[key]


def _read_estimates(request: Request, vectors: float, truth: Need, lenient: bool) -> Estimates:
    own = _own_vectors(request) if vectors else None
    table = _usable_rows(request.tables["estimates"], request.params, truth)
    parts = dict(_each_domain(table, request.params.get("domain")))
    each_items = [read_items(name, rows) for name, rows in parts.items()]
    domains, refusals, warnings, notes = [], [], Messages(), Messages()
    shared: dict[tuple[Any, ...], NDArray] = {}  # Domains of the same items share vectors.
    if own:
        own, leaks = without_leaks(own, each_items)
        warnings += [(None, warning) for warning in leaks]
    for items in each_items:
        try:
            domain = _read_domain(parts[items.domain], items, request, own, vectors, truth)
        except (TooFewError, UncoveredError) as error:
            if isinstance(error, UncoveredError) and not lenient:
                raise
            refusals.append(error.detail)
            warnings.append((items.domain, f"This domain was left out. {error.detail}"))
            continue
        key = repr(domain.spaces), domain.vectors.size, *domain.texts
        domains.append(replace(domain, vectors=shared.setdefault(key, domain.vectors)))
        warnings += [(items.domain, warning) for warning in items.warnings]
        notes += [(items.domain, note) for note in items.notes]
    if not domains:
        raise InputError(refusals[0], table="estimates", column="item")
    return Estimates(domains, own, warnings, notes)


def _own_vectors(request: Request) -> OwnVectors | None:
    if "vectors" not in request.tables:
        return None
    if request.params["space"]:
        raise InputError(
            "The table 'vectors' stands in place of a space. Give it or 'space', not both.",
            parameter="space",
        )
    return read_vectors(request.tables["vectors"])


def _usable_rows(table: pd.DataFrame, params: Mapping[str, Any], truth: Need) -> pd.DataFrame:
    if truth == "yes" and ("truth" not in table or table["truth"].isna().all()):
        raise InputError(
            "Table 'estimates' has no true values, which the scaling models and target=errors "
            "need. Add a 'truth' column, or use the belief model of the estimates.",
            table="estimates",
            column="truth",
        )
    if (person := params.get("participant")) is not None:
        if person not in (people := table["participant"].array.categories):
            hint = suggestion(person, people)
            raise InputError(f"There is no participant {person!r}. {hint}", parameter="participant")
        table = table[table["participant"] == person]
    for column in ["estimate", "truth"] if truth != "no" and "truth" in table else ["estimate"]:
        values = table[column].to_numpy()
        refuse_rows("estimates", table, column, np.abs(values) > 1e50, "is too large. Check it.")
        if params["scale"] == "logit":
            why = "is no share from 0 to 1 or percentage. Use another scale, or remove the row."
            refuse_rows("estimates", table, column, (values < 0) | (values > 100), why)
        elif params["scale"] == "log" or (params["aggregate"], column) == ("geometric", "estimate"):
            why = "has no logarithm. Use scale=raw with the mean or the median, or remove the row."
            known = values[~np.isnan(values)]
            refuse_rows("estimates", table, column, values < 0, why)
            if not scales.allows_logs(known):
                why = f"{why} Zeros are replaced only if at most {scales.MOST_ZEROS:.0%} are zero."
                refuse_rows("estimates", table, column, values == 0, why)
    return table


def _each_domain(table: pd.DataFrame, only: str | None) -> Iterator[tuple[str, pd.DataFrame]]:
    codes, names = in_use(table["domain"].array) if "domain" in table else (None, ["all"])
    if only is not None and only not in names:
        hint = suggestion(only, names)
        raise InputError(f"There is no domain {only!r}. {hint}", parameter="domain")
    if only is None and len(names) > MOST_DOMAINS:
        raise LimitError(
            f"There are {len(names):,} domains, and one job takes {MOST_DOMAINS}. Split the table.",
            table="estimates",
            column="domain",
        )
    for code, name in enumerate(names):
        if only in (None, name):
            yield name, table if len(names) == 1 else table[codes == code]


def _read_domain(
    table: pd.DataFrame,
    items: Items,
    request: Request,
    own: OwnVectors | None,
    vectors: float,
    need: Need,
) -> Domain:
    if len(items.names) > MOST_ITEMS:
        raise LimitError(
            f"The domain {items.domain!r} has {len(items.names):,} items, and may have "
            f"{MOST_ITEMS:,}. Analyse a sample of them.",
            table="estimates",
        )
    params, found = request.params, None
    rows = _answered_rows(table, items, params.get("by") or [])
    truths = items.truth[items.kept & ~np.isnan(items.truth)]
    has_truth = require_truth(items, need)
    require_enough(items)
    try:
        if vectors:
            found = require_vectors(items, request, own, vectors)
    except MeaninglessError as error:
        if not (has_truth and need == "if most"):
            raise
        items.warnings.append(f"Only the scaling models were fitted. {error.detail}")
    require_enough(items)

    kept, scale = items.kept, scales.choose_scale(params["scale"], rows.values, truths)
    logs = scale.name == "log" or (scales.allows_logs(rows.values) and scales.allows_logs(truths))
    rule, may_lose_levels = _aggregation(params, scale)
    answers, present = rows.modelled(kept, scale)
    if rule == "geometric":
        answers = replace(answers, values=scales.off_zero(answers.values, answers.items))
    participants = [rows.names[person] for person in present]
    if absent := set(in_use(table["participant"].array)[1]).difference(participants):
        items.notes.append(f"Left out people with no usable estimate: {listing(sorted(absent))}.")
    if repeats := int(kept[rows.items].sum()) - len(answers.values):
        models = "For the models, averaged" if rows.groups else "Averaged"
        items.notes.append(
            f"{models} {counted(repeats, 'repeated estimate')} with the person's first."
        )
    if scale.name != "raw" or rule == "geometric" or (logs and has_truth and need != "yes"):
        on = scale if scale.name == "logit" else scales.LOG
        items.notes.extend(_moved_ends(on, rows.values, truths if has_truth else truths[:0]))
    is_sparse = len(answers.values) < (1 - SPARSE) * len(participants) * kept.sum()
    return Domain(
        name=items.domain,
        listed=_listed(items, found),
        kept=kept,
        rows=rows,
        participants=participants,
        answers=answers,
        truth=scale.finite(items.truth[kept]) if has_truth else np.empty(0),
        vectors=found.vectors_of(kept) if found else np.empty((kept.sum(), 0)),
        spaces=found.spaces if found else [],
        scale=scale,
        allows_logs=logs,
        loses_levels=may_lose_levels and is_sparse,
        rule=rule,
    )


def _answered_rows(table: pd.DataFrame, items: Items, by: list[str]) -> Rows:
    """Items that have no such row are left out."""
    values, notes = table["estimate"].to_numpy(), items.notes
    answered = ~np.isnan(values)
    if not answered.all():
        notes.append(f"Left out {counted(int((~answered).sum()), 'row')} with no estimate.")
    people, names = in_use(table["participant"].array[answered])
    groups = {column: _levels(column, table[column].array[answered]) for column in by}
    for column, (levels, codes) in groups.items():
        if len(levels) < 2:
            items.warnings.append(
                f"There is nothing to compare by {column!r}, which does not vary."
            )
        elif empty := int((codes < 0).sum()):
            notes.append(f"Contrasts leave out {counted(empty, 'row')} with no {column!r}.")
    trials = _trials(table["trial"].array[answered], notes) if "trial" in table else np.empty(0)
    codes = items.codes[answered].astype(np.int32)
    if (unrated := np.bincount(codes, minlength=len(items.names)) == 0).any():
        items.left_out[unrated] = "no estimate"
        notes.append(f"Left out items that nobody estimated: {items.named(unrated)}.")
    people = people.astype(np.int32)
    return Rows(people, codes, values[answered], items.truth, names, groups, trials)


def _trials(cells: pd.Categorical, notes: list[str]) -> NDArray:
    numbers = pd.to_numeric(cells.categories, errors="coerce").to_numpy(float)
    trials = np.append(numbers, np.nan)[cells.codes]
    if np.isnan(trials).any():
        notes.append("The trials' order was not used, because some trials have no number.")
        return np.empty(0)
    return trials if len(numbers) >= _LEAST_TRIALS else np.empty(0)


def _levels(column: str, cells: pd.Categorical) -> tuple[list[str], NDArray]:
    cells = cells.remove_unused_categories()
    if len(cells.categories) > MOST_LEVELS:
        raise InputError(
            f"The column {column!r} has {len(cells.categories):,} different values, and 'by' "
            f"compares {MOST_LEVELS}. Group them with 'bands' or 'recode'.",
            parameter="by",
        )
    levels = cells.categories.tolist() if cells.ordered else in_order(cells.categories)
    return levels, np.array(cells.reorder_categories(levels).codes)


def _aggregation(params: Mapping[str, Any], scale: Scale) -> tuple[str, bool]:
    """The rule, and whether people's levels may be removed. A named recipe is followed as it is."""
    rule, asked = params["aggregate"], params["scale"]
    loses_levels = asked != "raw" and "auto" in (asked, rule)
    if (rule, asked) == ("auto", "raw") or (rule == "geometric" and scale.name != "raw"):
        rule = "mean"  # The mean of logarithms is the geometric mean.
    return rule, loses_levels


def _moved_ends(scale: Scale, estimates: NDArray, truths: NDArray) -> Iterator[str]:
    for values, noun, whose in (estimates, "estimate", "item"), (truths, "true value", "domain"):
        if not (count := scale.ends(values)):
            continue
        if scale.name == "log":
            yield (
                f"For logarithms, {counted(count, noun)} of zero became half the {whose}'s "
                f"smallest positive {noun}."
            )
        else:
            yield (
                f"For log-odds, {counted(count, noun)} of 0 or {scale.top:g} moved halfway to the "
                f"{whose}'s nearest other {noun}."
            )


def _listed(items: Items, found: Found | None) -> dict[str, list[Any]]:
    return {
        "item": items.names,
        "text": items.texts,
        "matched": found.matched if found else [None] * len(items.names),
        "method": found.method if found else [None] * len(items.names),
        "left_out": [reason or None for reason in items.left_out],
    }
