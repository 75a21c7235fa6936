"""Which columns are raking variables, and when two spellings are one category."""

from collections.abc import Callable, Iterable

from doxa.errors import InputError, suggestion
from doxa.tables.choices import named_by
from doxa.tables.columns import header_key, name_key

RESERVED = ("participant", "baseweight", "weight")


def key(name: str) -> str:
    """As `name_key`, and the code 01 is 1: a file may lose its zeros where another keeps them."""
    folded = name if name.isascii() and name.isdigit() else name_key(name)
    return (folded.lstrip("0") or "0") if folded.isdigit() else folded


def distinct(names: Iterable[str], by: Callable[[str], str] = key) -> dict[str, str]:
    """The first spelling of each name, by its key."""
    found: dict[str, str] = {}
    for name in names:
        found.setdefault(by(name), name)
    return found


def chosen_outcomes(typed: Iterable[str] | None, header: Iterable[str]) -> list[str]:
    """With the columns that a pattern such as Q1_* matches in its place, if there are any."""
    free = [name for name in header if header_key(name) not in (*RESERVED, "stratum", "cluster")]
    names: list[str] = []
    for name in typed or ():
        is_pattern = "*" in name or "?" in name
        names += (named_by(name, free) if is_pattern else []) or [name]
    return names


def population_variables(
    population: Iterable[str], respondents: Iterable[str], chosen: list[str] | None
) -> list[str]:
    """The chosen variables, or else every column that both tables have."""
    if chosen:
        return list(distinct(chosen, header_key).values())
    theirs = distinct(respondents, header_key).keys() - RESERVED
    return [name for k, name in distinct(population, header_key).items() if k in theirs]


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
