"""The command line. A command imports what it needs when it runs, so that help is quick."""

import atexit
import gc
import io
import logging
import pkgutil
import sys
from typing import Any

import click

import doxa
from doxa.failure import reported

_COMMANDS = {
    "run": "analyses:run",
    "inspect": "inspect:inspect",
    "rerun": "analyses:rerun",
    "example": "analyses:example",
    "fit": "models:fit",
    "predict": "models:predict",
    "serve": "servers:serve",
    "worker": "servers:worker",
    "jobs": "jobs:jobs",
    "spaces": "spaces:spaces",
    "tokens": "tokens:tokens",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return pkgutil.resolve_name(f"doxa.cli.{_COMMANDS[name]}") if name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        with reported():
            return super().invoke(ctx)


class _CompilingNotice(logging.Handler):
    """Says, at the first kernel alone, why the command is slow."""

    def emit(self, record: logging.LogRecord) -> None:
        logging.getLogger(record.name).removeHandler(self)
        click.echo("Compiling this analysis, which takes some seconds the first time.", err=True)


_NOTICE = _CompilingNotice()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(doxa.__version__, prog_name="doxa")
def main() -> None:
    """Analyses of what people believe and how sure they are."""
    # On Windows a pipe or a file may have an encoding that lacks a finding's Greek letters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    compilations = logging.getLogger("doxa.numerics.kernel")
    compilations.setLevel(logging.DEBUG)
    compilations.addHandler(_NOTICE)
    compilations.propagate = False
    # Searching the libraries for garbage, as they load and again at exit, takes a fifth of a run.
    gc.set_threshold(200_000, 50, 100)
    atexit.register(gc.freeze)
