"""A space on disk: one file of arrays, which every process maps into memory.

The file holds a signature, the arrays, a JSON description of them, and that description's length.
Being one file, it is installed or replaced by one rename, and those who have it open are unharmed.
"""

import json
import mmap
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from doxa.errors import InputError
from doxa.spaces.interface import SpaceInfo

FORMAT = 1
_SIGNATURE = b"doxa space\n"
_ALIGNMENT = 64


@dataclass(frozen=True)
class Stored:
    info: SpaceInfo
    arrays: Mapping[str, NDArray]

    @property
    def needs_migration(self) -> bool:
        return "model" in self.arrays and "weights" not in self.arrays


class Writer:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._arrays: dict[str, dict[str, Any]] = {}
        file.write(_SIGNATURE)

    def append(self, name: str, rows: NDArray) -> None:
        """Start an array, or add rows to the one that was written last."""
        if name not in self._arrays:
            self._file.write(bytes(-self._file.tell() % _ALIGNMENT))
            offset, shape = self._file.tell(), [0, *rows.shape[1:]]
            self._arrays[name] = {"offset": offset, "dtype": rows.dtype.str, "shape": shape}
        self._arrays[name]["shape"][0] += len(rows)
        self._file.write(rows.reshape(-1).view(np.uint8).data)

    def finish(self, info: SpaceInfo) -> None:
        text = json.dumps({"format": FORMAT, "info": asdict(info), "arrays": self._arrays}).encode()
        self._file.write(text + len(text).to_bytes(8, "little"))
        self._file.flush()
        os.fsync(self._file)


@contextmanager
def writing(path: Path, draft: Path) -> Iterator[Writer]:
    """Write to `draft`, which becomes `path` only if the block succeeds. It ends with `finish`."""
    try:
        with draft.open("wb") as file:
            yield Writer(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_stored(path: Path) -> Stored:
    """The file's name is the space's, so that a space can be copied or renamed as a file."""
    remedy = f"Install it again with `doxa spaces add {path.stem}`."
    try:
        with path.open("rb") as file:
            memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        length = int.from_bytes(memory[-8:], "little")
        if memory[: len(_SIGNATURE)] != _SIGNATURE or length > 2**16:
            raise ValueError
        described = json.loads(memory[-8 - length : -8])
        if described["format"] != FORMAT:
            raise InputError(
                f"The space {path.stem!r} is stored in format {described['format']}, "
                f"and this version of doxa reads format {FORMAT}. {remedy}"
            )
        arrays = {name: np.ndarray(buffer=memory, **at) for name, at in described["arrays"].items()}
        return Stored(SpaceInfo(**{**described["info"], "name": path.stem}), arrays)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"The space {path.stem!r} is damaged. {remedy}") from None
