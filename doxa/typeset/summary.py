"""A result's summary as labelled lines."""

from collections.abc import Iterator, Mapping
from typing import Any

from doxa.typeset.cells import cells, heading

_MOST_FACTS = 60
_MOST_MEMBERS = 12
# Certainty's R² of the means is high for anything that rises, and would be read as a winner's.
_NOT_SHOWN = {"best_r2"}


def facts(summary: Mapping[str, Any]) -> tuple[dict[str, list[tuple[str, str]]], int]:
    """Nested values as groups of labelled lines, and how many more there are than a page holds."""
    groups: dict[str, list[tuple[str, str]]] = {"": []}
    for path, name, text in _flattened((), "", summary):
        # Deeper keys may be users' own names for domains or concepts.
        group = " › ".join([*map(heading, path[:1]), *path[1:]])
        groups.setdefault(group, []).append((heading(name), text))
    shown, room = {}, _MOST_FACTS
    for group, lines in groups.items():
        if lines and room > 0:
            shown[group] = lines[:_MOST_FACTS]
            room -= len(lines)
    return shown, sum(map(len, groups.values())) - sum(map(len, shown.values()))


def _flattened(
    path: tuple[str, ...], name: str, value: Any
) -> Iterator[tuple[tuple[str, ...], str, str]]:
    members = value if isinstance(value, list) else [value]
    if isinstance(value, Mapping):
        for key, member in value.items():
            yield from _flattened((*path, name) if name else path, key, member)
    elif any(isinstance(member, Mapping | list) for member in members):
        for number, member in enumerate(members, 1):
            yield from _flattened(path, f"{name} {number}", member)
    elif value is not None and name not in _NOT_SHOWN:
        more = len(members) - _MOST_MEMBERS
        text = ", ".join(cells(name, members[:_MOST_MEMBERS])) or "none"
        yield path, name, f"{text} and {more:,} more" if more > 0 else text
