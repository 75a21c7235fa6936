"""`doxa inspect`."""

import shlex
import textwrap
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import click

from doxa.cli.options import Choices, DeclaredCommand
from doxa.errors import InputError, listing
from doxa.framework.declarations import Analysis
from doxa.prose import counted, in_prose

if TYPE_CHECKING:
    from doxa.tables.columns import Table

_ROUNDS = 4  # One answer can bring the next question, as a layout does that of its columns.


def _command(analysis: Analysis) -> click.Command:
    about = f"Show how files are read for {analysis.kind}. It takes the options of `doxa run`."

    @click.command(analysis.kind, cls=DeclaredCommand, inputs=[analysis.inputs], help=about)
    def command(given: dict[str, Any]) -> None:
        for line in _report(analysis, given):
            click.echo(line)

    return command


@click.group(cls=Choices, declared="analyses", make=_command, subcommand_metavar="KIND ...")
def inspect() -> None:
    """Show how files are read, and the command to run."""


def _report(analysis: Analysis, given: Mapping[str, Any]) -> Iterator[str]:
    from doxa.framework.params import load_params
    from doxa.tables.choices import as_option, with_remedy
    from doxa.tables.preview import preview

    inputs = analysis.inputs
    sources, values = inputs.split(given)
    if not sources:
        raise InputError(f"Give a table to look at: {listing(inputs.table_names)}.")
    doubts: dict[str, dict[str, Any]] = {}
    for _ in range(_ROUNDS):
        tables, before = preview(inputs.tables, sources, load_params(inputs.schema, values)), values
        for name, table in tables.items():
            for fault in table["faults"]:
                if fault["remedies"] and fault["remedies"][0] not in doubts.get(name, {}).values():
                    doubts.setdefault(name, {})[fault["detail"]] = remedy = fault["remedies"][0]
                    aim = name if len(tables) > 1 else None
                    values = with_remedy(values, remedy["params"], aim, inputs.table_names)
                    if "layout" in remedy["params"]:
                        break  # The other faults are of reading it as long.
        if values == before:
            break
    for name, table in tables.items():
        declared = next(own for own in inputs.tables if own.name == name)
        yield from _table_lines(declared, table, doubts.get(name, {}))
    words = ["doxa", "run", analysis.kind]
    for name, value in {**sources, **values, "out": f"{analysis.kind}-results"}.items():
        several = value if name in sources and isinstance(value, list) else [value]
        words.append("--" + name.replace("_", "-"))
        words += (as_option(name, own) for own in several)
    if lacking := [t.name for t in inputs.tables if t.required and t.name not in sources]:
        yield f"The analysis also needs {in_prose([f'--{name}' for name in lacking])}."
    if any(table["faults"] for table in tables.values()):
        yield "Mend the faults above, and then run:"
    else:
        yield "If those guesses are right, run:" if doubts else "Run:"
    yield f"  {shlex.join(words)}"


def _table_lines(
    declared: "Table", table: Mapping[str, Any], doubts: Mapping[str, Any]
) -> Iterator[str]:
    name = declared.name
    size = f"{counted(table['row_count'], 'row')} and {counted(len(table['header']), 'column')}"
    yield f"{name}: {size}"
    matches = [ours if ours == own else f"{ours} = {own}" for ours, own in table["matches"].items()]
    used = {*table["matches"].values(), *table["answers"]}
    unused = [own for own in table["header"] if own not in used]
    optional = [column for column in declared.columns if not column.required]
    absent = [column.name for column in optional if column.name not in table["matches"]]
    hint = f"{', '.join(absent)}. If an unused column is one of these, say so in columns."
    sections = {
        "Read as": [", ".join(counted(n, what) for what, n in table["counts"].items())],
        "Columns": [", ".join(matches[:30]) + (", ..." if len(matches) > 30 else "")],
        "Unused": [listing(unused)],
        "Absent": [hint if unused and absent else ""],
        "Items": [listing(table["items"]) + ", ..." * (table["counts"].get("item", 0) > 10)],
        "Note": table["notes"],
        "Doubt": [f"{why} Guess: {remedy['label']}." for why, remedy in doubts.items()],
        "Fault": [fault["detail"] for fault in table["faults"]],
    }
    for title, texts in sections.items():
        for text in filter(None, texts):
            text = text.replace(f"Table {name!r}", "", 1).lstrip(":, ")
            text = text[0].upper() + text[1:] if title in ("Doubt", "Fault") else text
            yield textwrap.fill(
                text, 100, initial_indent=f"  {title:9}", subsequent_indent=" " * 11
            )
    yield ""
