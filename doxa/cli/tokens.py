"""`doxa tokens`."""

from typing import TYPE_CHECKING

import click

from doxa.cli.options import home_option

if TYPE_CHECKING:
    from doxa.server.tokens import TokenStore


@click.group()
def tokens() -> None:
    """Add, list and revoke a server's tokens.

    Run these where the server's store is at hand. A running server sees the changes at once.
    """


@tokens.command()
@click.argument("name")
@home_option
def add(name: str) -> None:
    """Print a new token, which sees only the jobs and models made under NAME."""
    click.echo(_store().add(name))
    click.echo("Keep it now: only its hash is stored.", err=True)


@tokens.command("list")
@home_option
def list_tokens() -> None:
    """List the tokens' names, and when each was made."""
    for name, created in _store().created().items():
        click.echo(f"{name}  {created}")


@tokens.command()
@click.argument("name")
@home_option
def revoke(name: str) -> None:
    """Stop a token from working. Its jobs stay, for a new token of the same name."""
    _store().revoke(name)
    click.echo(f"{name} is revoked.")


def _store() -> "TokenStore":
    from doxa import settings
    from doxa.server.store import Store
    from doxa.server.tokens import TokenStore

    return TokenStore(Store(settings.store_url()))
