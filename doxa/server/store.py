"""The store: versioned documents in a folder or on S3, each whole or absent."""

import contextlib
import errno
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from doxa.codec import packed_pieces, unpack
from doxa.errors import InputError, StorageFullError, UnavailableError

# Redis stops when it cannot write its log, so this much of a shared disk is left to it.
RESERVE_BYTES = 32 * 2**20
_BLOCK = 8 * 2**20


def new_id() -> str:
    """An id that cannot be guessed, and sorts by when it was made."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(8)}"


def time_of(made_id: str) -> float:
    return int(made_id[:13], 16) / 1e6


def is_id(text: str) -> bool:
    """Only such text may go into a key."""
    return re.fullmatch(r"[0-9a-f]{29}(-[0-9]{1,6})?", text) is not None


class Store:
    """Keys are relative paths made of doxa's own ids. A missing key raises FileNotFoundError."""

    def __init__(self, url: str) -> None:
        import fsspec

        try:
            self._fs, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(
                f"DOXA_STORE_URL cannot be opened ({error}). Give a folder, or install doxa's "
                "`s3` extra and give s3://bucket/prefix."
            ) from None
        self._is_local = "file" in self._fs.protocol
        if self._is_local:
            Path(self._root).mkdir(mode=0o700, parents=True, exist_ok=True)

    def save(self, key: str, document: dict[str, Any]) -> None:
        path, pieces = f"{self._root}/{key}", packed_pieces(document)
        self.check_room(sum(piece.nbytes for piece in pieces))
        with _explained():
            if self._is_local:
                _write_durably(Path(path), pieces)
            else:
                self._fs.pipe_file(path, b"".join(pieces))

    def load(self, key: str) -> dict[str, Any]:
        return unpack(self.read(key))

    def read(self, key: str, start: int | None = None, stop: int | None = None) -> bytes:
        with _explained():
            return self._fs.cat_file(f"{self._root}/{key}", start=start, end=stop)

    def stream(self, key: str) -> Iterator[bytes]:
        with _explained():
            size = self._fs.size(f"{self._root}/{key}")
        return (self.read(key, at, min(at + _BLOCK, size)) for at in range(0, size, _BLOCK))

    def exists(self, key: str) -> bool:
        with _explained():
            return self._fs.exists(f"{self._root}/{key}")

    def names(self, folder: str) -> list[str]:
        """The names in a folder, sorted."""
        with contextlib.suppress(FileNotFoundError), _explained():
            paths = self._fs.ls(f"{self._root}/{folder}", detail=False)
            names = (path.rpartition("/")[2] for path in paths)
            return sorted(name for name in names if not name.startswith("."))
        return []

    def remove(self, key: str) -> None:
        """Remove a document or a whole folder, if it is there, and see that it is gone.

        S3 answers a delete that it has refused as a success. A second try is for a file that a
        worker was just writing.
        """
        for _ in range(3):
            with _explained(), contextlib.suppress(OSError):
                self._fs.rm(f"{self._root}/{key}", recursive=True)
            if not self.exists(key):
                return
        raise UnavailableError(
            "The store refused to delete this, so it is still there. Allow deletes in "
            "DOXA_STORE_URL (on S3, s3:DeleteObject), and try again."
        )

    def check_room(self, size: int = 0) -> None:
        if self._is_local and shutil.disk_usage(self._root).free < size + RESERVE_BYTES:
            raise StorageFullError


def _write_durably(path: Path, pieces: list[memoryview]) -> None:
    draft = path.with_name(f".{secrets.token_hex(8)}")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except Exception as error:  # S3's client has errors of its own, which are not OSErrors.
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise StorageFullError from error
        raise UnavailableError(
            f"Cannot use the store ({type(error).__name__}). Check DOXA_STORE_URL and its access."
        ) from error
