"""`doxa fit` and `doxa predict`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import doxa
from doxa.cli.options import Choices, DeclaredCommand, connect, server_option
from doxa.errors import ConflictError

if TYPE_CHECKING:
    from doxa.framework.declarations import Family


def _fit_command(family: "Family") -> click.Command:
    @click.command(family.name, cls=DeclaredCommand, inputs=[family.fit], help=family.description)
    @click.option("--out", type=click.Path(path_type=Path), help="A new file for the model.")
    @server_option
    def command(given: dict[str, Any], out: Path | None, server: str | None) -> None:
        source = click.get_current_context().get_parameter_source("server")
        if out and source == click.core.ParameterSource.ENVIRONMENT:
            server = None
        if bool(out) == bool(server):
            raise click.UsageError("Give either --out to fit here, or --server to fit there.")
        if out and out.exists():
            raise ConflictError(f"{out} exists, and will not be overwritten. Give another --out.")
        model = (connect(server) if server else doxa).fit(family.name, **given)
        if out:
            doxa.save_model(model, out)
        click.echo(json.dumps({"id": model.id, "summary": model.summary}, indent=2))

    return command


@click.group(cls=Choices, declared="families", make=_fit_command, subcommand_metavar="FAMILY ...")
def fit() -> None:
    """Fit a model, into a file or on a server."""


@click.command(cls=DeclaredCommand, options_metavar="--rows FILE [OPTIONS]")
@click.argument("model")
@server_option
def predict(model: str, given: dict[str, Any], server: str | None) -> None:
    """Print a fitted model's predictions as CSV.

    MODEL is a file from `doxa fit` or `doxa run` or, with --server, a model's id.
    """
    from doxa.tables.write import to_csv

    if server and not Path(model).is_file():
        predictions = connect(server).predict(model, **given)
    else:
        predictions = doxa.predict(doxa.load_model(model), **given)
    click.echo(to_csv(predictions), nl=False)
