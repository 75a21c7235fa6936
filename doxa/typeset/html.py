"""Templates, and the tables that go into them."""

import base64
import functools
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup, escape

from doxa.typeset.tables import Column, heading, set_table


@dataclass(frozen=True)
class SetTable:
    name: str
    caption: str
    blocks: list[list[Column]]
    note: str


def set_tables(
    tables: Mapping[str, tuple[pd.DataFrame, int]],
    captions: Mapping[str, str],
    first: int,
    whole: int,
    head: int,
    source: str,
) -> list[SetTable]:
    """A table is cut to `head` rows if it has more than `whole`, or the main one than `first`.

    Each is given as its first rows, or all, and its number of rows. `source` says where the whole
    is, with {} for the table's name.
    """
    found: list[SetTable] = []
    for name in dict.fromkeys([*captions, *tables]):
        if name not in tables or not tables[name][1]:
            continue
        table, rows = tables[name]
        is_whole = rows <= (whole if found else first)
        blocks, note = set_table(table, len(table) if is_whole else head, len(table) == rows)
        if not is_whole:
            columns = ", and the first columns" if len(blocks) > 1 else ""
            note += f" The first {head} of {rows:,} rows{columns}."
            note += f" The whole is in {source.format(name)}."
        shown = blocks if is_whole else blocks[:1]
        found.append(SetTable(name, captions.get(name, ""), shown, note.strip()))
    return found


@functools.cache
def template(name: str, package: str = "doxa.typeset") -> jinja2.Template:
    """One of a package's templates, which may use this package's too."""
    loaders = [jinja2.PackageLoader(package), jinja2.PackageLoader("doxa.typeset")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Callable[..., Any]] = {
        "base64": lambda data: base64.b64encode(data).decode(),
        "heading": heading,
        "prose": _prose,
        "setting": lambda v: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False),
    }
    environment.filters.update(filters)
    return environment.get_template(name)


def _prose(text: str) -> Markup:
    """Text with its `parameter_names` set as code."""
    return Markup(re.sub(r"`(\w+)`", r"<code>\1</code>", str(escape(text))))
