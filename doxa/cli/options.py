"""Options that several commands share, and commands that derive from declarations."""

import json
import os
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doxa.errors import InputError, check_known

if TYPE_CHECKING:
    from doxa.client import Client
    from doxa.framework.declarations import Inputs

_THIS_MACHINE = "local"


def _set_home(context: click.Context, option: click.Parameter, folder: Path | None) -> None:
    if folder:
        os.environ["DOXA_HOME"] = str(folder.absolute())


home_option = click.option(
    "--home",
    type=click.Path(file_okay=False, path_type=Path),
    callback=_set_home,
    expose_value=False,
    help="The folder of spaces, secrets and stored jobs. [default: DOXA_HOME]",
)
server_option = click.option(
    "--server",
    metavar="[URL]",
    envvar="DOXA_SERVER",
    is_flag=False,
    flag_value=_THIS_MACHINE,
    help="The server to use; with no URL, this machine's. [default: DOXA_SERVER]",
)
out_option = click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to.",
)
report_option = click.option(
    "--report/--no-report", default=True, help="Draw report.html, which takes a moment."
)


def connect(server: str | None) -> "Client":
    from doxa.client import Client

    return Client(None if server == _THIS_MACHINE else server)


class Choices(click.Group):
    """A group with a command for each of the `declared` analyses or families, made on demand."""

    def __init__(
        self, *args: Any, declared: str, make: Callable[[Any], click.Command], **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self._registry, self._make = f"doxa.framework.declarations:{declared}", make

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(pkgutil.resolve_name(self._registry)())

    def get_command(self, ctx: click.Context, name: str) -> click.Command:
        declared = pkgutil.resolve_name(self._registry)()
        check_known(name, declared, "Unknown kind")
        return self._make(declared[name])


class DeclaredCommand(click.Command):
    """A command with an option for each table and parameter, passed to it together as `given`.

    Values stay text, and unknown names are passed on, so that errors read as they do over HTTP.
    """

    def __init__(self, *args: Any, inputs: Iterable["Inputs"] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._inputs = list(inputs)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = {name for param in self.get_params(ctx) for name in param.opts + param.secondary_opts}
        kept: list[str] = []
        given: dict[str, list[str]] = {}
        values = kept
        for word in args:
            option, equals, value = word.partition("=")
            if option in own:
                (values := kept).append(word)
            elif option.startswith("--"):
                values = given.setdefault(option[2:].replace("-", "_"), [])
                values += [value] if equals else []
            else:
                values.append(word)
        rest = super().parse_args(ctx, kept)
        ctx.params["given"] = {name: self._value(name, words) for name, words in given.items()}
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        """Arguments come first, since an option takes all the words that follow it."""
        return super().collect_usage_pieces(ctx)[::-1]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from doxa.framework.describe import describe_inputs

        super().format_options(ctx, formatter)
        sections: dict[str, dict[str, str]] = {"Tables": {}, "Parameters": {}, "Reading files": {}}
        for described in map(describe_inputs, self._inputs):
            for table in described["tables"]:
                sections["Tables"][f"{_option(table)} FILE..."] = _table_help(table)
            for parameter in described["parameters"]:
                section = "Reading files" if parameter["group"] == "reading" else "Parameters"
                sections[section][_usage(parameter)] = _parameter_help(parameter)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(list(rows.items()))

    def _value(self, name: str, words: list[str]) -> Any:
        if words:
            return words[0] if len(words) == 1 else words
        fields = [i.schema.fields[name] for i in self._inputs if name in i.schema.fields]
        if fields and type(fields[0]).__name__ == "Boolean":
            return True
        raise InputError(f"The option --{name} needs a value. --help lists the options.")


def _option(described: Mapping[str, Any]) -> str:
    return "--" + described["name"].replace("_", "-")


def _usage(parameter: Mapping[str, Any]) -> str:
    kind = {"any": "VALUE", "list": "A,B", "object": "JSON"}.get(parameter["type"])
    return f"{_option(parameter)} {kind or parameter['type'].upper()}"


def _table_help(table: Mapping[str, Any]) -> str:
    required = " [required]" if table["required"] else ""
    return f"{table['description']} Columns: {table['header']}.{required}"


def _parameter_help(parameter: Mapping[str, Any]) -> str:
    choices = ", ".join(map(str, parameter["choices"]))
    notes = [f"one of: {choices}"] if choices else []
    if parameter["default"] is not None:
        notes.append(f"default: {json.dumps(parameter['default']).strip(chr(34))}")
    return parameter["description"] + (f" [{'; '.join(notes)}]" if notes else "")
