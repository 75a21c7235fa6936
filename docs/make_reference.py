"""Prints docs/reference.md, from the declarations."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from doxa.framework.declarations import analyses, families
from doxa.framework.describe import describe_analysis, describe_family

INTRODUCTION = """# Reference

Every table and parameter, as `make reference` writes them from the declarations. The names are the
same in Python, over HTTP and, with `--` before them, on the command line. Brackets mark what is
optional. [Files](files.md) says how each kind of column is read."""


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [list(header), ["---" for _ in header], *rows]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in lines)


def parameters(inputs: Mapping[str, Any], *groups: str) -> Iterator[str]:
    rows = [
        (
            f"`{p['name']}`",
            ", ".join(f"`{choice}`" for choice in p["choices"]) or p["type"],
            "" if p["default"] is None else f"`{json.dumps(p['default'])}`",
            p["description"],
        )
        for p in inputs["parameters"]
        if p["group"] in groups
    ]
    if rows:
        yield table(("Parameter", "Values", "Default", "Meaning"), rows)


def name(entry: Mapping[str, Any]) -> str:
    return f"`{entry['name']}`" if entry["required"] else f"[`{entry['name']}`]"


def inputs_of(inputs: Mapping[str, Any], seen: list[Any]) -> Iterator[str]:
    for entry in inputs["tables"]:
        if entry["columns"] in seen:
            yield f"**Table {name(entry)}**, as above."
            continue
        seen.append(entry["columns"])
        yield f"**Table {name(entry)}.** {entry['description']}"
        rows = [
            (name(column), column["kind"], column["description"]) for column in entry["columns"]
        ]
        yield table(("Column", "Kind", "Meaning"), rows)
    yield from parameters(inputs, "own")


def sections() -> Iterator[str]:
    described, seen = [describe_analysis(analysis) for analysis in analyses().values()], []
    yield INTRODUCTION
    yield "## Parameters of every analysis"
    yield "Fitting and predicting take these too, but for `sweep`."
    yield from parameters(described[0], "common", "reading")
    for analysis in described:
        yield f"## [`{analysis['kind']}`]({analysis['kind']}.md)"
        yield analysis["description"]
        yield from inputs_of(analysis, seen)
        yield table(("Result", "Holds"), [(f"`{n}`", r) for n, r in analysis["results"].items()])
    for family in map(describe_family, families().values()):
        yield f"## The `{family['family']}` model"
        yield family["description"]
        for call in ("fit", "predict"):
            yield f"### `{call}`"
            yield from inputs_of(family[call], seen)


if __name__ == "__main__":
    print("\n\n".join(sections()))
