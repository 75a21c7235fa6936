"""`doxa spaces`."""

from pathlib import Path

import click


@click.group()
def spaces() -> None:
    """Install, list and remove this machine's vector spaces.

    A running server sees the changes at once.
    """


@spaces.command()
@click.argument("name")
@click.argument("source", required=False, type=click.Path(path_type=Path))
@click.option("--default", is_flag=True, help="Use this space wherever none is named.")
def add(name: str, source: Path | None, default: bool) -> None:
    """Install the vector file SOURCE as NAME, in place of any space of that name.

    SOURCE is word2vec binary or text, GloVe, or fastText .vec or .bin, gzipped or not. Without it,
    NAME is word2vec or minilm, which are downloaded, or an installed space to make the --default.
    """
    from doxa.spaces.install import add_space

    added = add_space(name, source, default=default)
    for note in added.notes:
        click.echo(note, err=True)
    role = " as the default space" if default else ""
    click.echo(f"{name} is installed{role}: {_size(added.space.words, added.space.dimensions)}.")


@spaces.command("list")
def list_spaces() -> None:
    """List the installed spaces, and those that can be downloaded."""
    from doxa.spaces.local import local_spaces

    rows = local_spaces().describe()
    names = [row["name"] + " (default)" * row["default"] for row in rows]
    for name, row in zip(names, rows, strict=True):
        if row["installed"]:
            about = f"{_size(row['words'], row['dimensions'])}, SHA-256 {row['sha256'][:12]}"
        else:
            about = f"Not installed. {row['note']}"
        click.echo(f"{name:{max(map(len, names))}}  {about}")


@spaces.command()
@click.argument("name")
def remove(name: str) -> None:
    """Delete the space NAME. The file that it was made from is left alone."""
    from doxa import settings
    from doxa.spaces.catalogue import Catalogue
    from doxa.spaces.install import remove_space

    remove_space(name)
    click.echo(f"{name} is removed. The default space is {Catalogue(settings.home()).default()}.")


def _size(words: int | None, dimensions: int) -> str:
    return f"{'any phrase' if words is None else f'{words:,} words'} in {dimensions} dimensions"
