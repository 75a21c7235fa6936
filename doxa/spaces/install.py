"""Adding spaces to a home folder, and removing them."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm import tqdm

from doxa import settings
from doxa.errors import InputError, StorageFullError, listing
from doxa.spaces.catalogue import DEFAULT, KNOWN, Catalogue
from doxa.spaces.convert import Bar, convert_file, convert_keyed
from doxa.spaces.download import DownloadError
from doxa.spaces.encoder import prepare_model
from doxa.spaces.interface import SpaceInfo
from doxa.spaces.keyed import KeyedVectors
from doxa.spaces.known import fetch_minilm, fetch_word2vec
from doxa.spaces.stored import read_stored, writing

_DOWNLOAD = "download.gz"


@dataclass(frozen=True)
class Added:
    """`notes` has a sentence for each thing in the file that was left out or mended."""

    space: SpaceInfo
    notes: list[str]


def add_space(
    name: str, source: str | os.PathLike[str] | KeyedVectors | None = None, *, default: bool = False
) -> Added:
    """Install a vector file or gensim's `KeyedVectors`, in place of any space of that name.

    Without a source, `name` is a space that is already installed, or a known one to fetch.
    """
    catalogue = Catalogue(settings.home())
    path = catalogue.path(name)
    vectors = None if source is None else _checked(source)
    if vectors is None and name not in catalogue.names():
        raise InputError(
            f"Give a vector file for {name!r}: `doxa spaces add {name} FILE`. "
            f"Only {listing(KNOWN)} can be fetched without one."
        )
    with _locked(catalogue, name):
        if vectors is not None or (name in KNOWN and not _is_sound(path)):
            added = install(catalogue, name, vectors, tqdm)
        else:
            added = Added(read_stored(path).info, [])
        if default:
            catalogue.set_default(name)
    return added


def remove_space(name: str) -> None:
    """Delete a space, and anything that an interrupted installation of it left."""
    catalogue = Catalogue(settings.home())
    files = [catalogue.path(name, suffix) for suffix in ("space", "draft", _DOWNLOAD)]
    if not any(file.exists() for file in files):
        raise InputError(f"The space {name!r} is not installed. See `doxa spaces list`.")
    with _locked(catalogue, name):
        for file in files:
            file.unlink(missing_ok=True)
        if catalogue.default() == name:
            (catalogue.folder / DEFAULT).unlink(missing_ok=True)


def fetch_missing(catalogue: Catalogue, name: str) -> None:
    """Install a known space, unless another thread or process does so first."""
    with _locked(catalogue, name):
        if not catalogue.path(name).exists():
            install(catalogue, name, None, tqdm)


def migrate_encoder(catalogue: Catalogue, name: str) -> None:
    """Rewrite a space that holds its model as it was published, as doxa 0.1.0 stored minilm."""
    path = catalogue.path(name)
    with _locked(catalogue, name), _explained(name):
        old = read_stored(path)
        if not old.needs_migration:
            return
        with writing(path, catalogue.path(name, "draft")) as writer:
            prepared = prepare_model(old.arrays["model"].tobytes())
            for part in {**old.arrays, **prepared}:
                writer.append(part, prepared[part] if part in prepared else old.arrays[part])
            writer.finish(old.info)
            del old  # Windows cannot replace a file that is mapped into memory.


def installation_lock(catalogue: Catalogue, name: str) -> FileLock:
    """The system releases it if its process dies."""
    settings.private_home()
    with _explained(name):
        catalogue.folder.mkdir(exist_ok=True)
    return FileLock(catalogue.path(name, "lock"))


def install(catalogue: Catalogue, name: str, source: Path | KeyedVectors | None, bar: Bar) -> Added:
    """The caller holds the installation lock."""
    catalogue.path(name, "draft").unlink(missing_ok=True)
    _clear_abandoned(catalogue)
    partial = catalogue.path(name, _DOWNLOAD)
    with _explained(name), writing(catalogue.path(name), catalogue.path(name, "draft")) as writer:
        if isinstance(source, Path):
            info, notes = convert_file(name, source, writer, bar)
        elif source is not None:
            info, notes = convert_keyed(name, source, writer, bar)
        elif name == "word2vec":
            info, notes = fetch_word2vec(partial, writer, bar)
        else:
            info, notes = fetch_minilm(writer, bar)
        writer.finish(info)
    partial.unlink(missing_ok=True)
    catalogue.path(name, "failure").unlink(missing_ok=True)
    return Added(info, notes)


def _checked(source: object) -> Path | KeyedVectors:
    if isinstance(source, KeyedVectors):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"A space cannot be made of a {type(source).__name__}. Give the path of a vector "
            "file, or gensim's KeyedVectors, such as a model's `wv`."
        )
    if not (file := Path(source).expanduser().absolute()).is_file():
        raise InputError(f"There is no file {source}. Give the path of a vector file.")
    return file


@contextmanager
def _locked(catalogue: Catalogue, name: str) -> Iterator[None]:
    lock = installation_lock(catalogue, name)
    with _explained(name):
        try:
            lock.acquire(timeout=1)
        except Timeout:
            print(f"Waiting for another installation of {name} to end.", file=sys.stderr)
            lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _clear_abandoned(catalogue: Catalogue) -> None:
    """A killed installation leaves its draft, which can be gigabytes."""
    for draft in catalogue.folder.glob("*.draft"):
        with suppress(Timeout), FileLock(draft.with_suffix(".lock"), blocking=False):
            draft.unlink(missing_ok=True)


def _is_sound(path: Path) -> bool:
    try:
        read_stored(path)
    except (FileNotFoundError, InputError):
        return False
    return True


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except DownloadError as error:
        other = "" if name == "minilm" else ", or name the smaller space=minilm"
        raise InputError(
            f"The space {name!r} could not be downloaded: {error}. Try again, or install a vector "
            f"file of your own with `doxa spaces add NAME FILE --default`{other}.",
            parameter="space",
            value=name,
        ) from None
    except OSError as error:
        problem = f"The space {name!r} could not be installed:"
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise StorageFullError(
                f"{problem} {error.strerror}. Make room, or move DOXA_HOME."
            ) from None
        raise InputError(
            f"{problem} {error}. Check that you can read its file and write to DOXA_HOME."
        ) from None
