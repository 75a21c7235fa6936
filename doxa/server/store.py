"""The store: versioned documents in a folder or on S3, each whole or absent."""

import contextlib
import errno
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from doxa.codec import pack, unpack
from doxa.errors import InputError, StorageFullError, UnavailableError

# Redis stops when it cannot write its log, so the last of a shared disk is left to it.
RESERVE_BYTES = 32 * 2**20


def new_id() -> str:
    """An id that cannot be guessed, and sorts by when it was made."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(8)}"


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
        self.save_all({key: document})

    def save_all(self, documents: Mapping[str, dict[str, Any]]) -> None:
        """Several at once wait for the disk, or for S3, together."""
        files = {f"{self._root}/{key}": pack(document) for key, document in documents.items()}
        self.check_room(sum(map(len, files.values())))
        with _explained():
            if self._is_local:
                _write_durably(files)
            else:
                self._fs.pipe(files)

    def load(self, key: str) -> dict[str, Any]:
        return unpack(self.read(key))

    def read(self, key: str) -> bytes:
        with _explained():
            return self._fs.cat_file(f"{self._root}/{key}")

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
        """Remove a document or a whole folder, if it is there."""
        with contextlib.suppress(FileNotFoundError), _explained():
            self._fs.rm(f"{self._root}/{key}", recursive=True)

    def check_room(self, size: int = 0) -> None:
        if self._is_local and shutil.disk_usage(self._root).free < size + RESERVE_BYTES:
            raise StorageFullError


def _write_durably(files: Mapping[str, bytes]) -> None:
    drafts = {path: Path(path).with_name(f".{secrets.token_hex(8)}") for path in files}
    try:
        for path, draft in drafts.items():
            draft.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft.write_bytes(files[path])
        for path, draft in drafts.items():
            with draft.open("rb", buffering=0) as file:
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError:
        for draft in drafts.values():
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
