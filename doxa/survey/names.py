"""Which columns are raking variables, and when two spellings are one category."""

from collections.abc import Callable, Iterable, Iterator

from doxa.errors import InputError, suggestion
from doxa.tables.columns import Column, Reading, header_key, name_key

_RESERVED = ("participant", "baseweight", "weight")
_COUNT_HEADERS = ("n", "count", "freq", "frequency", "proportion", "wt", "pwgtp", "perwt")


def key(name: str) -> str:
    """As `name_key`, and the code 01 is 1: a file may lose its zeros where another keeps them."""
    folded = name_key(name)
    return (folded.lstrip("0") or "0") if folded.isdigit() else folded


def distinct(names: Iterable[str], by: Callable[[str], str] = key) -> dict[str, str]:
    """The first spelling of each name, by its key."""
    found: dict[str, str] = {}
    for name in names:
        found.setdefault(by(name), name)
    return found


def population_columns(reading: Reading) -> Iterator[Column]:
    header = distinct(reading.header, header_key)
    counts = [header[name] for name in _COUNT_HEADERS if name in header]
    if counts and "weight" not in header:
        raise InputError(
            f"Table 'population' has no column 'weight', so each row would count once, but its "
            f"column {counts[0]!r} looks like one. Rename it to 'weight', or else remove it.",
            table="population",
            column=counts[0],
        )
    theirs = reading.headers.get("respondents", ())
    return _categorical(population_variables(reading.header, theirs, reading.params["variables"]))


def population_variables(
    population: Iterable[str], respondents: Iterable[str], chosen: list[str] | None
) -> list[str]:
    """The chosen variables, or else every column that both tables have."""
    if chosen:
        return list(distinct(chosen, header_key).values())
    theirs = distinct(respondents, header_key).keys() - _RESERVED
    return [name for k, name in distinct(population, header_key).items() if k in theirs]


def respondent_columns(reading: Reading) -> Iterator[Column]:
    """The raking variables, and the columns that prevalence is wanted by."""
    names: list[str] = []
    chosen = reading.params["variables"]
    if "targets" in reading.tables:
        from doxa.common.frames import columns_of, labels_of  # A declaration loads no pandas.

        typed = labels_of(columns_of(reading.tables["targets"])["variable"])
        names = list(chosen_variables(typed, chosen).values())
    elif "population" in reading.tables:
        names = population_variables(reading.tables["population"], reading.header, chosen)
    return _categorical([*names, *(reading.params.get("by") or ())])


def chosen_variables(in_targets: Iterable[str], chosen: Iterable[str] | None) -> dict[str, str]:
    variables = distinct(in_targets, header_key)
    if not chosen:
        return variables
    wanted = distinct(chosen, header_key)
    for k, name in wanted.items():
        if k not in variables:
            hint = suggestion(name, variables.values())
            message = f"The parameter 'variables' names {name!r}, which has no targets. {hint}"
            raise InputError(message, parameter="variables")
    return {k: name for k, name in variables.items() if k in wanted}


def _categorical(names: Iterable[str]) -> Iterator[Column]:
    for k, name in distinct(names, header_key).items():
        if k in _RESERVED:
            raise InputError(
                f"{name!r} cannot be a variable, since that column has its own meaning. Rename it.",
                column=name,
            )
        yield Column(name, "text", "A demographic variable.", blank=True)
