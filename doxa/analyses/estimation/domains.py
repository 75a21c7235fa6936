"""From the table of estimates to each domain's arrays, refusing what cannot be analysed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.analyses.estimation.aggregation import Answers, aggregate, average_repeats, swayed_items
from doxa.analyses.estimation.exclusions import (
    Need,
    TooFewError,
    UncoveredError,
    require_enough,
    require_truth,
    require_vectors,
)
from doxa.analyses.estimation.items import in_use, read_items
from doxa.analyses.estimation.vectors import OwnVectors, read_vectors
from doxa.analyses.frames import columns_of
from doxa.errors import InputError, LimitError, listing, suggestion
from doxa.framework.declarations import Request
from doxa.prose import counted
from doxa.tables.checks import refuse_rows

MOST_DOMAINS = 500
MOST_ITEMS = 100_000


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
    """`warnings` pairs each warning with its domain, or with None if it is about all."""

    domains: list[Domain]
    own: OwnVectors | None
    warnings: list[tuple[str | None, str]]

    @property
    def spaces(self) -> list[dict[str, Any]]:
        return self.domains[0].spaces


def read_estimates(
    request: Request, *, vectors: float, truth: Need, lenient: bool = False
) -> Estimates:
    """Every model gets the same items: those that have all that any of the models needs.

    `vectors` is the least share of a domain's items that must have one. With 0, none is looked up.
    A domain that falls short of it is refused or, if `lenient`, left out.
    """
    own = _own_vectors(request) if vectors else None
    table = _usable_rows(request.tables["estimates"], request.params, truth)
    domains, small = [], []
    warnings: list[tuple[str | None, str]] = []
    for name, rows in _each_domain(table, request.params.get("domain")):
        said: list[str] = []
        try:
            domains.append(_read_domain(name, rows, request, own, vectors, truth, said))
        except (TooFewError, UncoveredError) as error:
            if isinstance(error, UncoveredError) and not lenient:
                raise
            small.append(error)
            said = [f"This domain was left out. {error.detail}"]
        warnings += [(name, warning) for warning in said]
    if not domains:
        raise InputError(small[0].detail, table="estimates", column="item")
    return Estimates(domains, own, warnings)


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
    if (person := params.get("participant")) is not None:
        if person not in (people := table["participant"].array.categories):
            hint = suggestion(person, people)
            raise InputError(f"There is no participant {person!r}. {hint}", parameter="participant")
        table = table[table["participant"] == person]
    columns = columns_of(table)
    for column in ["estimate", "truth"] if truth != "no" and "truth" in table else ["estimate"]:
        values = columns[column]
        refuse_rows("estimates", table, column, np.abs(values) > 1e50, "is too large. Check it.")
        if params["scale"] == "log" or (params["aggregate"], column) == ("geometric", "estimate"):
            why = "has no logarithm. Use scale=raw with the mean or the median, or remove the row."
            refuse_rows("estimates", table, column, values <= 0, why)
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
    name: str,
    rows: pd.DataFrame,
    request: Request,
    own: OwnVectors | None,
    vectors: float,
    need: Need,
    warnings: list[str],
) -> Domain:
    params, columns = request.params, columns_of(rows)
    values = columns["estimate"]
    items = read_items(rows)
    if len(items.names) > MOST_ITEMS:
        raise LimitError(
            f"The domain {name!r} has {len(items.names):,} items, and may have {MOST_ITEMS:,}. "
            "Analyse a sample of them.",
            table="estimates",
        )
    answered = ~np.isnan(values)
    if not answered.all():
        warnings.append(f"Left out {counted(int((~answered).sum()), 'row')} with no estimate.")
    rated = np.bincount(items.codes[answered], minlength=len(items.names)) > 0
    reasons = np.where(rated, "", "no estimate").astype(object)
    if not rated.all():
        warnings.append(f"Left out items that nobody estimated: {items.those(~rated)}.")
    has_truth = require_truth(items, reasons, need, warnings)
    require_enough(name, reasons)
    found = (
        require_vectors(name, items, reasons, request, own, vectors, warnings) if vectors else None
    )
    require_enough(name, reasons)

    used = reasons == ""
    kept, selected = np.flatnonzero(used), np.flatnonzero(answered & used[items.codes])
    people, participants = in_use(columns["participant"], selected)
    everyone = participants if len(selected) == len(values) else in_use(columns["participant"])[1]
    if absent := set(everyone).difference(participants):
        warnings.append(f"Left out people with no usable estimate: {listing(sorted(absent))}.")
    logged = params["scale"] == "log"
    values = np.log(values[selected]) if logged else values[selected]
    answers = average_repeats(people, (used.cumsum() - 1)[items.codes[selected]], values)
    if repeats := len(selected) - len(answers.values):
        warnings.append(
            f"Averaged {counted(repeats, 'repeated estimate')} with the person's first."
        )
    observed = aggregate(answers, aggregate_rule(params))[:, 0]
    names = [items.names[i] for i in kept]
    if params["aggregate"] == "mean" and not logged:
        warnings += _heavy_tails(answers, observed, names)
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


def _heavy_tails(answers: Answers, means: NDArray, names: list[str]) -> Iterator[str]:
    if (swayed := swayed_items(answers, means)).size:
        yield (
            f"A single extreme estimate moves the mean of {listing(names[i] for i in swayed)}. "
            "Consider aggregate=median, aggregate=geometric or scale=log."
        )
