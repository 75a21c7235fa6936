"""Which rows stand for a table that is too long to show."""

import re

import numpy as np
import pandas as pd

from doxa.typeset.cells import P_VALUE, heading

# A very short name would be found in a finding by chance, and a long one may be cut short there.
_SHORTEST_NAME, _MATCHED_CHARACTERS = 2, 24


def chosen_rows(table: pd.DataFrame, finding: str, count: int) -> tuple[list[int], str]:
    """Their positions, in the table's order, and a phrase that says which they are.

    The rows that the finding names come first. Then come those with the least p, or both ends of a
    table that is sorted by a measure, or else the first.
    """
    order, phrase = _ranked(table)
    names = table.select_dtypes(["str", "category"])
    quoted = pd.DataFrame(
        {c: names[c].where(names[c].isin(_named(names[c], finding))) for c in names}
    )
    named: list[int] = []
    if not quoted.empty:
        quoted = quoted.reset_index(drop=True).iloc[order].dropna(how="all")
        # Each combination of names has a row before any has a second, and more names count more.
        priority = pd.DataFrame({"again": quoted.duplicated(), "fewer": -quoted.count(axis=1)})
        named = priority.sort_values(["again", "fewer"], kind="stable").index[:count].tolist()
    usual = order[:count].tolist()
    rows = sorted(list(dict.fromkeys([*named, *usual]))[:count])
    return rows, phrase if rows == sorted(usual) else f"those that the finding names, then {phrase}"


def _ranked(table: pd.DataFrame) -> tuple[np.ndarray, str]:
    rows = np.arange(len(table))
    measures = [name for name in table if table[name].dtype.kind == "f"]
    if tests := [
        name for name in measures if P_VALUE.fullmatch(name) and table[name].notna().any()
    ]:
        test = next((name for name in tests if name.startswith("adjusted")), tests[0])
        order = table[test].to_numpy().argsort(kind="stable")
        return order, f"those with the least {heading(test)}"
    for name in measures:
        values = table[name]
        is_sorted = values.is_monotonic_increasing or values.is_monotonic_decreasing
        if is_sorted and values.iloc[0] != values.iloc[-1]:
            return np.minimum(rows, rows[::-1]).argsort(kind="stable"), "the first and the last"
    return rows, "the first"


def _named(values: pd.Series, finding: str) -> list[str]:
    def is_named(name: str) -> bool:
        if name.isdigit() and len(name) < 4:  # Participant 19 is not named by "19 people".
            return f"{values.name} {name} " in finding
        start = name[:_MATCHED_CHARACTERS]
        end = r"(?!\w)" if start == name else ""
        return start in finding and bool(re.search(rf"(?<!\w){re.escape(start)}{end}", finding))

    names = values.dropna().unique().tolist()
    if len(names) < 2:
        return []
    named = [
        name
        for name in names
        if isinstance(name, str) and len(name) >= _SHORTEST_NAME and is_named(name)
    ]
    # Where the finding quotes its names, others such as "and" are only words of its sentences.
    return [name for name in named if " " in name or repr(name) in finding] or named
