"""`doxa jobs`."""

import itertools
import json
from pathlib import Path
from typing import Any

import click

from doxa.cli.analyses import write_result
from doxa.cli.folder import OutputFolder
from doxa.cli.options import DeclaredCommand, connect, report_option, server_option
from doxa.job_names import file_stem

_COMPARED_ROWS = 20

job_argument = click.argument("job_id", metavar="ID")


@click.group()
def jobs() -> None:
    """Search, show, compare, download, rename, rerun, cancel and delete a server's jobs."""


@jobs.command("list")
@click.option("--search", help="Words that must all be in its name, files, kind, finding or id.")
@click.option("--kind", help="Only jobs of this kind.")
@click.option("--state", help="Only jobs that are queued, running, succeeded, failed or canceled.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@server_option
def list_jobs(limit: int, server: str | None, **chosen: str | None) -> None:
    """List your jobs, newest first."""
    for job in itertools.islice(connect(server).jobs(**chosen), limit):
        created = job.record["created"][:19].replace("T", " ")
        facts = f"{job.id}  {created} UTC  {job.kind:13}  {job.state:9}  {job.progress:4.0%}"
        click.echo(f"{facts}  {job.name}{' [simulated]' if job.record['simulated'] else ''}")


@jobs.command()
@job_argument
@server_option
def show(job_id: str, server: str | None) -> None:
    """Print a job as JSON."""
    click.echo(json.dumps(connect(server).job(job_id).record, indent=2))


@jobs.command()
@job_argument
@click.argument("name")
@server_option
def rename(job_id: str, name: str, server: str | None) -> None:
    """Give a job another name."""
    click.echo(f"{job_id} is now {connect(server).job(job_id).rename(name).name}.")


@jobs.command()
@job_argument
@click.argument("other_id", metavar="OTHER")
@click.option("--table", help="The table to print. [default: the first that both have]")
@server_option
def compare(job_id: str, other_id: str, table: str | None, server: str | None) -> None:
    """Print the settings in which two jobs differ, their findings, and a table of each."""
    import pandas as pd

    client = connect(server)
    found = client.job(job_id).compare(client.job(other_id), table)
    for difference in found["differences"]:
        first, second = (json.dumps(value, ensure_ascii=False) for value in difference["values"])
        click.echo(f"{difference['name']}: {first} -> {second}")
    if not found["differences"]:
        click.echo("The inputs and settings are the same.")
    for job, head in zip(found["jobs"], found["tables"], strict=True):
        click.echo(f"\n{job['name']} ({job['id']})\n{job['finding'] or job['state']}")
        if head:
            rows = pd.DataFrame(head["rows"][:_COMPARED_ROWS], columns=head["columns"])
            click.echo(f"\n{head['name']}, {len(rows)} of {head['row_count']:,} rows:")
            click.echo(rows.to_string(index=False, float_format="{:.4g}".format, na_rep=""))


@jobs.command()
@job_argument
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to. [default: one named after the job]",
)
@report_option
@click.option("--bundle", is_flag=True, help="Also get bundle.zip, which has the inputs.")
@server_option
def download(job_id: str, out: Path | None, report: bool, bundle: bool, server: str | None) -> None:
    """Wait for a job, and write its result as `doxa run` does."""
    job = connect(server).job(job_id)
    files = job.files(report=report) | ({"bundle.zip": job.bundle()} if bundle else {})
    write_result(OutputFolder(out or _new_folder(job.name), "run"), job.kind, files)


def _new_folder(name: str) -> Path:
    """Jobs may share a name, and one's download must not replace another's."""
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    folders = (Path(file_stem(name) + suffix) for suffix in suffixes)
    return next(folder for folder in folders if not folder.exists())


@jobs.command(cls=DeclaredCommand)
@job_argument
@server_option
def rerun(job_id: str, given: dict[str, Any], server: str | None) -> None:
    """Submit a job's stored tables again, and print the new job's id.

    Any --PARAMETER VALUE changes that parameter, and --name names the new job.
    """
    click.echo(connect(server).job(job_id).rerun(**given).id)


@jobs.command()
@job_argument
@server_option
def cancel(job_id: str, server: str | None) -> None:
    """Cancel a job that has not ended."""
    click.echo(f"{connect(server).job(job_id).cancel().id} is canceled.")


@jobs.command()
@click.argument("job_ids", metavar="ID...", nargs=-1, required=True)
@server_option
def delete(job_ids: tuple[str, ...], server: str | None) -> None:
    """Delete jobs with their inputs, results and models."""
    # All are looked up first, so that a mistyped id deletes none.
    for job in list(map(connect(server).job, dict.fromkeys(job_ids))):
        job.delete()
        click.echo(f"{job.id} is deleted: {job.name}")
