"""`doxa serve` and `doxa worker`."""

import os
import sys
from typing import Any

import click

from doxa import settings
from doxa.cli.options import home_option
from doxa.errors import DoxaError


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The gateway's address.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="The gateway's port; 0 is any free one.",
)
@home_option
@click.option(
    "--workers",
    type=click.IntRange(0),
    default=settings.cores,
    help="How many shards run at once. [default: one for each core that it may use]",
)
@click.option(
    "--inner-host",
    default="127.0.0.1",
    show_default=True,
    help="Where Redis and the embedding service listen, for workers on other machines.",
)
@click.option(
    "--inner-port",
    type=click.IntRange(0, 65534),
    default=0,
    help="Redis's port; the embedding service takes the next. [default: any free ones]",
)
def serve(**options: Any) -> None:
    """Run the whole stack on this machine, until Ctrl-C."""
    _refuse_windows()
    from doxa.server.stack import supervisor

    def announce(url: str, token: str) -> None:
        click.echo(f"doxa is ready at {url}")
        if token == os.environ.get("DOXA_TOKEN", "").strip():
            click.echo("Sign in with the token in DOXA_TOKEN.")
        else:
            click.echo(f"Sign in from a browser: {url}/#token={token}")
        click.echo(f"Its home is {settings.home()}, with the log in serve.log. Ctrl-C stops it.")

    supervisor.serve(supervisor.Options(**options), announce)


@click.command()
@home_option
@click.option("--processes", type=click.IntRange(1), default=1, help="How many shards run at once.")
def worker(processes: int) -> None:
    """Join a stack as one more worker. SIGTERM lets its shards finish first.

    On another machine, set DOXA_REDIS_URL, DOXA_STORE_URL, DOXA_EMBEDDING_URL and DOXA_SECRET.
    """
    _refuse_windows()
    environment = {**os.environ, "DOXA_WORKERS": str(processes)}
    os.execve(sys.executable, [sys.executable, "-P", "-m", "doxa_worker"], environment)


def _refuse_windows() -> None:
    if sys.platform == "win32":
        raise DoxaError(
            "The server does not run on Windows itself. Run it in WSL or with Docker Compose. "
            "`doxa run` and the Python library need no server."
        )
