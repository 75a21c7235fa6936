"""From the table of estimates to each domain's arrays, refusing what cannot be analysed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.analysis import Request
from doxa.errors import InputError, LimitError, listing, suggestion
from doxa.estimation.aggregation import Answers, aggregate, average_repeats, swayed_items
from doxa.estimation.items import Items, in_use, read_items
from doxa.estimation.vectors import (
    Found,
    OwnVectors,
    describe_missing,
    look_up,
    read_vectors,
    space_name,
)
from doxa.tables.checks import refuse_rows

LEAST_ITEMS = 10
LEAST_COVERAGE = 1 / 2
MOST_DOMAINS = 500
MOST_ITEMS = 100_000

# Whether true values are used: never, if all or most items have one, or always.
Need = Literal["no", "if all", "if most", "yes"]


@dataclass(frozen=True)
class Domain:
    """The n items that are analysed, with their aggregate estimates in `observed`.

    `truth` is (n,) and `vectors` (n, dimensions), or empty where there are none. `given` holds the
    columns of the result table `items`, which also has the items that were left out.
    """

    name: str
    items: list[str]
    texts: list[str]
    participants: list[str]
    answers: Answers
    observed: NDArray
    truth: NDArray
    vectors: NDArray
    spaces: list[dict[str, Any]]
    given: dict[str, list[Any]]


@dataclass(frozen=True)
class Estimates:
    """`notes` pairs each warning with its domain, or with None if it is about all."""

    domains: list[Domain]
    own: OwnVectors | None
    notes: list[tuple[str | None, str]]

    @property
    def spaces(self) -> list[dict[str, Any]]:
        return self.domains[0].spaces


class _TooFewError(InputError):
    """One domain is too small, which need not stop the others."""


def read_estimates(request: Request, *, vectors: float, truth: Need) -> Estimates:
    """Every model gets the same items: those that have all that any of the models needs.

    `vectors` is the least share of a domain's items that must have one. With 0, none is looked up.
    """
    own = _own_vectors(request) if vectors else None
    table = _usable_rows(request.tables["estimates"], request.params, truth)
    domains, small = [], []
    notes: list[tuple[str | None, str]] = []
    for name, rows in _by_domain(table, request.params.get("domain")):
        said: list[str] = []
        try:
            domains.append(_read_domain(name, rows, request, own, vectors, truth, said))
        except _TooFewError as error:
            small.append(error)
            said = [f"This domain was left out. {error.detail}"]
        notes += [(name, note) for note in said]
    if not domains:
        raise InputError(small[0].detail, table="estimates", column="item")
    return Estimates(domains, own, notes)


def phrase_notes(notes: list[tuple[str | None, str]], domains: int) -> list[str]:
    """Each warning once, headed by its domains unless it holds for all of them."""
    places: dict[str, list[str | None]] = {}
    for domain, note in notes:
        places.setdefault(note, []).append(domain)
    named = {domain for domain, _ in notes if domain is not None}
    return [
        note
        if None in where or len(set(where)) == len(named) == domains
        else f"In {listing(dict.fromkeys(where))}: {note}"
        for note, where in places.items()
    ]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
            "Table 'estimates' has no true values, which the scaling models need. Add a 'truth' "
            "column, or use the belief model.",
            table="estimates",
            column="truth",
        )
    if truth == "no" and "truth" in table:
        table = table.drop(columns="truth")
    if (person := params.get("participant")) is not None:
        if person not in (people := table["participant"].array.categories):
            hint = suggestion(person, people)
            raise InputError(f"There is no participant {person!r}. {hint}", parameter="participant")
        table = table[table["participant"] == person]
    for column in [name for name in ("estimate", "truth") if name in table]:
        values = table[column].to_numpy()
        refuse_rows("estimates", table, column, np.abs(values) > 1e50, "is too large. Check it.")
        if params["scale"] == "log" or (params["aggregate"], column) == ("geometric", "estimate"):
            why = "has no logarithm. Use scale=raw with the mean or the median, or remove the row."
            refuse_rows("estimates", table, column, values <= 0, why)
    return table


def _by_domain(table: pd.DataFrame, only: str | None) -> Iterator[tuple[str, pd.DataFrame]]:
    codes, names = in_use(table["domain"]) if "domain" in table else (None, ["all"])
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
    name: str,
    rows: pd.DataFrame,
    request: Request,
    own: OwnVectors | None,
    vectors: float,
    need: Need,
    notes: list[str],
) -> Domain:
    params, values = request.params, rows["estimate"].to_numpy()
    items = read_items(rows, set(own.items) if own else ())
    notes += items.notes
    if len(items.names) > MOST_ITEMS:
        raise LimitError(
            f"The domain {name!r} has {len(items.names):,} items, and may have {MOST_ITEMS:,}. "
            "Analyse a sample of them.",
            table="estimates",
        )
    answered = ~np.isnan(values)
    if not answered.all():
        notes.append(f"Left out {counted(int((~answered).sum()), 'row')} with no estimate.")
    rated = np.bincount(items.codes[answered], minlength=len(items.names)) > 0
    reasons = np.where(rated, "", "no estimate").astype(object)
    if not rated.all():
        notes.append(f"Left out items that nobody estimated: {_those(items, ~rated)}.")
    has_truth = _require_truth(items, reasons, need, notes)
    _require_enough(name, reasons)
    found = (
        _require_vectors(name, items, reasons, request, own, vectors, notes) if vectors else None
    )
    _require_enough(name, reasons)

    used = reasons == ""
    kept, selected = np.flatnonzero(used), np.flatnonzero(answered & used[items.codes])
    people, participants = in_use(rows["participant"], selected)
    if absent := set(in_use(rows["participant"])[1]).difference(participants):
        notes.append(f"Left out people with no usable estimate: {listing(sorted(absent))}.")
    logged = params["scale"] == "log"
    values = np.log(values[selected]) if logged else values[selected]
    answers = average_repeats(people, (used.cumsum() - 1)[items.codes[selected]], values)
    if repeats := len(selected) - len(answers.values):
        notes.append(f"Averaged {counted(repeats, 'repeated estimate')} with the person's first.")
    observed = aggregate(answers, aggregate_rule(params))[:, 0]
    names = [items.names[i] for i in kept]
    if params["aggregate"] == "mean" and not logged:
        notes += _heavy_tails(answers, observed, names)
    truth = items.truth[kept] if has_truth else np.empty(0)
    return Domain(
        name,
        names,
        [items.texts[i] for i in kept],
        participants,
        answers,
        observed,
        np.log(truth) if logged else truth,
        found.vectors[kept] if found else np.empty((len(kept), 0)),
        found.spaces if found else [],
        {
            "item": items.names,
            "matched": found.matched if found else [None] * len(used),
            "method": found.method if found else [None] * len(used),
            "left_out": [reason or None for reason in reasons],
        },
    )


def aggregate_rule(params: Mapping[str, Any]) -> str:
    """On the log scale, the geometric mean is the mean."""
    same = (params["scale"], params["aggregate"]) == ("log", "geometric")
    return "mean" if same else params["aggregate"]


def _those(items: Items, chosen: NDArray) -> str:
    return listing(items.names[i] for i in np.flatnonzero(chosen))


def _require_enough(name: str, reasons: NDArray) -> None:
    if (count := int((reasons == "").sum())) < LEAST_ITEMS:
        where = "Table 'estimates'" if name == "all" else f"The domain {name!r}"
        lacks = " or ".join(sorted(set(reasons) - {""}))
        others = f" ({len(reasons) - count:,} more have {lacks})" if lacks else ""
        raise _TooFewError(
            f"{where} has too few items: {count}{others}. At least {LEAST_ITEMS} are needed."
        )


def _require_truth(items: Items, reasons: NDArray, need: Need, notes: list[str]) -> bool:
    lacking = np.isnan(items.truth) & (reasons == "")
    spared = (reasons == "").sum() / 2 if need == "if most" else 0
    if need != "yes" and lacking.sum() > spared:
        if not np.isnan(items.truth).all():
            notes.append(f"True values were not used, as {lacking.sum():,} of the items have none.")
        return False
    if lacking.any():
        reasons[lacking] = "no truth"
        notes.append(
            f"Left {counted(int(lacking.sum()), 'item')} with no true value out of every model: "
            f"{_those(items, lacking)}."
        )
    return True


def _require_vectors(
    name: str,
    items: Items,
    reasons: NDArray,
    request: Request,
    own: OwnVectors | None,
    least: float,
    notes: list[str],
) -> Found:
    if own:
        found, source = own.find(items.texts), "the table 'vectors'"
    else:
        names = list(dict.fromkeys(request.params["space"] or [None]))
        found = look_up(request.spaces, names, items.texts, [request.params["case"]] * len(names))
        source = f"the space {space_name(found.spaces)!r}"
    missing = ~found.present
    if found.present.mean() < least:
        place = "" if name == "all" else f" of {name!r}"
        remedy = (
            "Name them alike in both tables."
            if own
            else (
                "Give words for them in a 'lookup' column, use another space, or bring a table "
                "of 'vectors'."
            )
        )
        raise InputError(
            f"Most items{place} ({missing.sum():,} of {len(missing):,}) have no vector in "
            f"{source}: {describe_missing(items.texts, found)}. {remedy}",
            table="estimates",
            column="item",
        )
    if missing.any():
        reasons[missing & (reasons == "")] = "no vector"
        notes.append(
            f"Left {counted(int(missing.sum()), 'item')} with no vector in {source} out of every "
            f"model: {describe_missing(items.texts, found)}."
        )
    notes += _doubtful_vectors(items, found, reasons == "")
    return found


def _doubtful_vectors(items: Items, found: Found, used: NDArray) -> Iterator[str]:
    if (partial := used & (np.array(found.method) == "partial")).any():
        yield f"Only some words of these items have vectors: {_those(items, partial)}."
    if found.ambiguous:
        yield (
            f"These items mean different things in different cases: {listing(found.ambiguous)}. "
            f"The {found.spaces[0]['case']}-case form was tried first; see the table 'items'."
        )
    twins: dict[bytes, list[str]] = {}
    for index in np.flatnonzero(used) if found.spaces else []:
        twins.setdefault(found.vectors[index].tobytes(), []).append(items.names[index])
    if shared := [" / ".join(names) for names in twins.values() if len(names) > 1]:
        yield (
            "These items have the same vector, so one stands in for the other when it is left "
            f"out: {listing(shared)}. A 'lookup' column can tell them apart."
        )


def _heavy_tails(answers: Answers, means: NDArray, names: list[str]) -> Iterator[str]:
    if (swayed := swayed_items(answers, means)).size:
        yield (
            f"A single extreme estimate moves the mean of {listing(names[i] for i in swayed)}. "
            "Consider aggregate=median, aggregate=geometric or scale=log."
        )
