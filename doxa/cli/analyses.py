"""`doxa run`, `doxa rerun` and `doxa example`."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import doxa
from doxa.cli.folder import OutputFolder
from doxa.cli.options import (
    Choices,
    DeclaredCommand,
    connect,
    out_option,
    report_option,
    server_option,
)

if TYPE_CHECKING:
    from doxa.framework.declarations import Analysis

name_option = click.option("--name", help="The job's name on a server. [default: from its files]")


def _run_command(analysis: "Analysis") -> click.Command:
    about = {"help": analysis.description, "short_help": analysis.title}

    @click.command(analysis.kind, cls=DeclaredCommand, inputs=[analysis.inputs], **about)
    @out_option
    @server_option
    @report_option
    @name_option
    def command(given: dict[str, Any], **options: Any) -> None:
        _run(analysis, given, **options)

    return command


@click.group(cls=Choices, declared="analyses", make=_run_command, subcommand_metavar="KIND ...")
def run() -> None:
    """Run an analysis, here or on a server."""


@click.command(cls=DeclaredCommand)
@click.argument("bundle", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@out_option
@server_option
@report_option
@name_option
def rerun(bundle: Path, given: dict[str, Any], **options: Any) -> None:
    """Run a job's bundle.zip again.

    Any --PARAMETER VALUE changes that parameter.
    """
    from doxa.framework.declarations import find_analysis
    from doxa.framework.reruns import changed
    from doxa.report.bundle import open_bundle
    from doxa.result import replaced_space

    job = open_bundle(bundle)
    summary = _run(find_analysis(job.kind), changed(job.kind, job.given, given), **options)
    _warn(replaced_space({"space": job.space}, summary["provenance"]))


@click.command()
@click.argument("kind")
@out_option
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option(
    "--scale",
    type=click.FloatRange(0.1, 1000),
    default=1.0,
    help="Simulate this many times the paper's people.",
)
def example(kind: str, out: Path, seed: int, scale: float) -> None:
    """Write simulated input files to start from."""
    from doxa.tables.write import to_csv

    simulated = doxa.example(kind, seed=seed, scale=scale)
    options = {name: str(out / f"{name}.csv") for name in simulated.tables} | simulated.params
    words = ["doxa", "run", kind]
    for name, value in {**options, "out": f"{kind}-results"}.items():
        words += [f"--{name}", value if isinstance(value, str) else json.dumps(value)]
    note = f"These data are simulated. Analyse them with:\n{shlex.join(words)}\n"
    files = {f"{name}.csv": to_csv(table) for name, table in simulated.tables.items()}
    OutputFolder(out, "example").write(kind, {**files, "README.txt": note.encode()})
    click.echo(note, nl=False)


def write_result(folder: OutputFolder, kind: str, files: Mapping[str, bytes]) -> dict[str, Any]:
    """Write the files, tell the user, and return what summary.json holds."""
    folder.write(kind, files)
    summary = json.loads(files["summary.json"])
    notes = summary["provenance"].get("notes", [])
    for note in notes:
        click.echo(f"Note: {note}", err=True)
    _warn([warning for warning in summary["warnings"] if warning not in notes])
    click.echo(f"{summary['finding']}\nWrote {', '.join(files)} in {folder.path}.")
    return summary


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)


def _run(
    analysis: "Analysis",
    given: dict[str, Any],
    out: Path,
    server: str | None,
    report: bool,
    name: str | None,
) -> dict[str, Any]:
    sources = analysis.inputs.split(given)[0].values()
    paths = [path for source in sources for path in (source if type(source) is list else [source])]
    folder = OutputFolder(out, "run", [Path(path) for path in paths if isinstance(path, str)])
    # Before the work, so that none of it is wasted.
    tables = [*analysis.results, *(["sweep"] if given.get("sweep") else [])]
    folder.check(
        ["summary.json", "report.html", "report.docx", *(f"{name}.csv" for name in tables)]
    )
    if server:
        files = connect(server).submit(analysis.kind, **given, name=name).files(report=report)
    else:
        files = _run_here(analysis, given, report)
    return write_result(folder, analysis.kind, files)


def _run_here(analysis: "Analysis", given: dict[str, Any], report: bool) -> dict[str, bytes]:
    from doxa.report.drawings import draw_in_processes

    if report:
        draw_in_processes([analysis])  # First, so that matplotlib loads while the job runs.
    from doxa.report.archive import whole
    from doxa.report.folder import result_files
    from doxa.report.page import report_html

    result = doxa.run(analysis.kind, **given)
    files = result_files(result, report_html(result) if report else None)
    return {name: whole(content) for name, content in files.items()}
