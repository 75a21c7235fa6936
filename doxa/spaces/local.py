"""The spaces of a home folder, in this process. Nothing slow is imported until one is used."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from doxa import settings
from doxa.errors import InputError
from doxa.spaces.catalogue import DEFAULT, KNOWN, Catalogue
from doxa.spaces.interface import Case, Lookup, Neighbours

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from doxa.spaces.space import Space


@functools.cache
def local_spaces() -> LocalSpaces:
    """The spaces of this machine. A known space is fetched when it is first needed."""
    return LocalSpaces(_fetch_now)


class LocalSpaces:
    """`fetch` installs a known space that is missing, or raises."""

    def __init__(self, fetch: Callable[[Catalogue, str], None]) -> None:
        self._fetch = fetch
        self._opened: dict[Path, tuple[object, Space]] = {}
        self._lock = threading.Lock()

    @property
    def _catalogue(self) -> Catalogue:
        """Found on use, since an analysis without words needs no home folder."""
        return Catalogue(settings.home())

    def lookup(self, space: str | None, texts: Sequence[str], case: Case = "auto") -> Lookup:
        return self.open(space).lookup(list(texts), case)

    def nearest(self, space: str | None, vectors: NDArray, count: int) -> Neighbours:
        return self.open(space).nearest(vectors, count)

    def open(self, space: str | None) -> Space:
        name = self._catalogue.default() if space is None or space == DEFAULT else space
        while (opened := self._installed(name)) is None:
            if name not in KNOWN:
                raise self._catalogue.unknown(name)
            self._fetch(self._catalogue, name)
        return opened

    def describe(self) -> list[dict[str, Any]]:
        """Each installed or known space. It fetches none, and one that is damaged says so."""
        default, rows = self._catalogue.default(), []
        for name in self._catalogue.names():
            row = {"name": name, "default": name == default, "installed": False}
            try:
                if space := self._installed(name):
                    rows.append({**row, **vars(space.info), "installed": True})
                elif name in KNOWN:
                    rows.append({**row, "note": f"{KNOWN[name]}, fetched when first needed."})
            except InputError as error:
                rows.append({**row, "note": error.detail})
        return rows

    def _installed(self, name: str) -> Space | None:
        path = self._catalogue.path(name)
        with self._lock:
            # All are checked, since a removed space takes up the disk for as long as it is mapped.
            self._opened = {at: of for at, of in self._opened.items() if of[0] == _version(at)}
            if path not in self._opened:
                try:
                    self._opened[path] = _version(path), _open(self._catalogue, name)
                except FileNotFoundError:
                    return None
            if sys.platform == "win32":  # It cannot replace or remove a file that is kept open.
                return self._opened.pop(path)[1]
            return self._opened[path][1]


def _open(catalogue: Catalogue, name: str) -> Space:
    from doxa.spaces.space import Space
    from doxa.spaces.stored import read_stored

    if read_stored(catalogue.path(name)).needs_migration:
        from doxa.spaces.install import migrate_encoder

        migrate_encoder(catalogue, name)
    return Space(read_stored(catalogue.path(name)))


def _fetch_now(catalogue: Catalogue, name: str) -> None:
    from doxa.spaces.install import fetch_missing

    fetch_missing(catalogue, name)


def _version(path: Path) -> object:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
