"""The reading options, in whichever form they were typed, as they apply to each table."""

import fnmatch
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from doxa.errors import InputError, listing
from doxa.jsonvalues import parse_json
from doxa.tables.columns import Table, header_key, label
from doxa.tables.options import FOR_ALL_TABLES, READING_OPTIONS, SEPARATORS

# The options that hold something for each of several columns, with an example.
BY_COLUMN = {
    "columns": '{"estimate": "judgment"}',
    "where": '{"condition": ["a", "b"]}',
    "recode": '{"rating": ["No", "Maybe", "Yes"]}',
    "bands": '{"age": [18, 30, 65]}',
    "missing_values": '{"certainty": [9]}',
    "valid_values": '{"rating": [99]}',
}
EVERY_COLUMN = "*"
NONE = "none"  # In `columns`, for no column of the user's.
_OPERATORS = {"=": "is", "!=": "not", ">=": "min", "<=": "max", ">": "above", "<": "below"}
_SYNONYMS = {"decimal": {"point": ".", "comma": ","}, "separator": SEPARATORS}
_REVERSE = re.compile(r"(?i)reversed?(?:[ :]+(-?[\d.]+) ?(?:-|:|\.\.|to) ?(-?[\d.]+))?")


@dataclass(frozen=True)
class Choices:
    """One table's options. `aimed` has each option and name that was given for it alone.

    A rule of `recode` has new values, labels in order or, to reverse, any ends of the scale.
    """

    params: Mapping[str, Any] = field(default_factory=dict)
    aimed: frozenset[tuple[str, str]] = frozenset()
    columns: Mapping[str, list[str]] = field(default_factory=dict)
    where: Mapping[str, Mapping[str, list[str]]] = field(default_factory=dict)
    recode: Mapping[str, dict[str, str] | list[str] | tuple[float, ...]] = field(
        default_factory=dict
    )
    bands: Mapping[str, list[float]] = field(default_factory=dict)
    missing_values: Mapping[str, list[str]] = field(default_factory=dict)
    valid_values: Mapping[str, list[str]] = field(default_factory=dict)
    value_columns: Sequence[str] = ()
    keep_columns: Sequence[str] = ()
    sheet: Sequence[str] = ()
    layout: str | None = None
    item_names: str | None = None
    decimal: str | None = None
    percentages: str | None = None
    hidden_rows: str | None = None
    copies: str | None = None
    separator: str | None = None
    encoding: str | None = None

    @property
    def as_read(self) -> bool:
        return bool(self.params.get("as_read"))


def choices_for(table: Table, declared: Sequence[Table], params: Mapping[str, Any]) -> Choices:
    values: dict[str, Any] = {}
    aimed: set[tuple[str, str]] = set()
    for option in READING_OPTIONS:
        if option in FOR_ALL_TABLES or params.get(option) is None:
            continue
        keyed = by_table(option, params[option], [table.name for table in declared])
        if option in BY_COLUMN:
            entries = {**keyed.get(None, {}), **keyed.get(table.name, {})}
            values[option] = {name: _entry(option, value) for name, value in entries.items()}
            aimed |= {(option, name) for name in keyed.get(table.name, ())}
        elif (given := keyed.get(table.name, keyed.get(None))) not in (None, []):
            is_list = option in ("value_columns", "keep_columns")
            names = _texts(
                option, given.split(",") if is_list and isinstance(given, str) else given
            )
            one = _SYNONYMS.get(option, {}).get(names[0], names[0])
            values[option] = names if is_list or option == "sheet" else one
            aimed |= {(option, name) for name in names if table.name in keyed}
    return Choices(params, frozenset(aimed), **values)


def by_table(option: str, given: Any, tables: Sequence[str]) -> dict[str | None, Any]:
    """An option's value for each table that it is aimed at, and under None for any table."""
    keyed: dict[str | None, Any] = {}
    if option not in BY_COLUMN:
        keyed = dict(given) if isinstance(given, Mapping) else {None: given}
    else:
        for name, value in _by_column(option, given).items():
            if _is_for_table(option, name, value, tables):
                keyed[name] = _by_column(option, value)
            else:
                keyed.setdefault(None, {})[name] = value
    for key in keyed:
        if key is not None and key not in tables:
            raise InputError(
                f"The parameter {option!r} is keyed by {key!r:.200}, which is not a table. "
                f"The tables are {listing(tables)}.",
                parameter=option,
            )
    return keyed


def _is_for_table(option: str, name: str, value: Any, tables: Sequence[str]) -> bool:
    """A column may have a table's name, so the value's shape decides."""
    if not isinstance(value, Mapping):
        is_typed = isinstance(value, str) and re.search("[=<>{]", value) is not None
        return name in tables and (is_typed or option.endswith("_values"))
    if option == "where":
        return not value or not value.keys() <= set(_OPERATORS.values())
    if option == "recode":
        rules = (isinstance(v, Mapping | list) or _REVERSE.match(str(v)) for v in value.values())
        return name in tables and all(rules)
    return True


def _by_column(option: str, given: Any) -> dict[str, Any]:
    """An object, from JSON or from `a=x,y,b=z`, which is easier to type in a shell."""
    if isinstance(given, str) and given.lstrip().startswith(("{", "[")):
        given = parse_json(f"The parameter {option!r}", given)
    if isinstance(given, Mapping):
        return {label(name): value for name, value in given.items()}
    words = _texts(option, given)
    if option.endswith("_values") and not (words and re.match(r"[^\W\d].*=", words[0])):
        return {EVERY_COLUMN: given.split(",") if isinstance(given, str) else words}
    operators = "!=|>=|<=|=|>|<" if option == "where" else "="
    entries: dict[str, dict[str, list[str]]] = {}
    values = None
    for part in ",".join(words).split(","):
        if found := re.fullmatch(f"(?s)(.+?)({operators})(.*)", part.strip()):
            values = entries.setdefault(found[1].strip(), {}).setdefault(_OPERATORS[found[2]], [])
        if values is None:
            raise _misshapen(option)
        values.append(found[3] if found else part)
    if option == "where":
        return entries
    lists = {name: entry["is"] for name, entry in entries.items()}
    if option != "recode":
        return lists
    return {name: _typed_rule(parts) for name, parts in lists.items()}


def _typed_rule(parts: list[str]) -> Any:
    if _REVERSE.fullmatch(parts[0]) or not all(":" in part for part in parts):
        return parts
    return dict(part.rsplit(":", 1) for part in parts)


def _entry(option: str, value: Any) -> Any:
    """What an option says of one column."""
    if option == "where":
        conditions = value if isinstance(value, Mapping) else {"is": value}
        if not conditions.keys() <= set(_OPERATORS.values()):
            raise _misshapen(option)
        return {operator: _texts(option, values) for operator, values in conditions.items()}
    if option == "recode" and isinstance(value, Mapping):
        return dict(zip(map(label, value), _texts(option, list(value.values())), strict=False))
    texts = _texts(option, value)
    try:
        if option == "bands":
            return [float(text) for text in texts]
        if option == "recode" and len(texts) == 1 and (found := _REVERSE.fullmatch(texts[0])):
            return tuple(map(float, filter(None, found.groups())))
    except ValueError:
        raise _misshapen(option) from None
    if len(texts) < {"recode": 2, "columns": 1}.get(option, 0):
        raise _misshapen(option)
    return [text or NONE for text in texts] if option == "columns" else texts


def _texts(option: str, value: Any) -> list[str]:
    if hasattr(value, "tolist"):
        value = value.tolist()
    values = value if isinstance(value, list | tuple | set | range) else [value]
    if any(isinstance(item, Mapping | list) for item in values):
        raise _misshapen(option)
    return [label(item) for item in values]


def _misshapen(option: str) -> InputError:
    form = f"an object such as {BY_COLUMN[option]}" if option in BY_COLUMN else "a value or a list"
    return InputError(
        f"The parameter {option!r} takes {form}, or one of those for each table.", parameter=option
    )


def as_option(option: str, value: Any) -> str:
    """A parameter's value as it is typed on a command line: `a,b` or `x=a,b`, or else JSON."""
    if isinstance(value, list) and not any(re.search(r"[,=]|^[\[{]", str(word)) for word in value):
        return ",".join(map(label, value))
    if option in BY_COLUMN and isinstance(value, Mapping) and len(value) == 1:
        text = "=".join(as_option("", part) for part in next(iter(value.items())))
        if re.fullmatch(r"[^\W\d][\w .]*=[^=:\[{]+", text):
            return text
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def with_remedy(
    params: Mapping[str, Any], remedy: Mapping[str, Any], table: str | None, tables: Sequence[str]
) -> dict[str, Any]:
    """The parameters with a remedy's, which are aimed at the `table` unless that is None."""
    changed = dict(params)
    for option, value in remedy.items():
        if option not in READING_OPTIONS or option in FOR_ALL_TABLES:
            changed[option] = value
            continue
        keyed = by_table(option, changed[option], tables) if changed.get(option) else {}
        if option not in BY_COLUMN:
            changed[option] = {**keyed, table: value} if table and None not in keyed else value
            continue
        earlier = {**keyed.get(None, {}), **keyed.get(table, {})}
        added = {name: _added(option, earlier.get(name), entry) for name, entry in value.items()}
        keyed[table] = {**keyed.get(table, {}), **added}
        changed[option] = {**keyed.pop(None, {}), **keyed}
    return changed


def _added(option: str, earlier: Any, entry: Any) -> Any:
    """Codes and exclusions join those that the user gave. Anything else takes their place."""
    if earlier is None or option not in ("where", "missing_values", "valid_values"):
        return entry
    earlier = _entry(option, earlier)
    if option == "where":
        return earlier | {"not": [*earlier.get("not", ()), *entry["not"]]}
    return [*earlier, *entry]


def named_by(name: str, names: Sequence[str]) -> list[str]:
    """Those of `names` that one name stands for: itself, a range such as a:z, or a pattern."""
    if name in names:
        return [name]
    keys = list(map(header_key, names))
    if header_key(name) in keys:
        return [own for own, key in zip(names, keys, strict=True) if key == header_key(name)]
    ends = [header_key(end) for end in name.split(":")]
    if len(ends) == 2 and all(end in keys for end in ends):
        first, last = sorted(map(keys.index, ends))
        return list(names[first : last + 1])
    pattern = name.casefold().replace("[", "[[]")
    return [own for own in names if fnmatch.fnmatchcase(own.casefold(), pattern)]
