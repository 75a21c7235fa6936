"""Zip files that are written piece by piece."""

import itertools
import zipfile
from collections.abc import Iterable
from typing import IO

# A file's bytes, whole or piece by piece.
Content = bytes | Iterable[bytes]


def write_zip(file: IO[bytes], files: Iterable[tuple[str, Content]], compresslevel: int) -> None:
    # Entries that are opened by name are dated 1980, so one job is always the same bytes.
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=compresslevel) as archive:
        for name, content in files:
            pieces = iter([content] if isinstance(content, bytes) else content)
            first = list(itertools.islice(pieces, 16))
            # An entry must say beforehand that it may pass 2 GB, which old programs cannot read.
            with archive.open(name, "w", force_zip64=len(first) == 16) as entry:
                entry.writelines(itertools.chain(first, pieces))
            archive.getinfo(name).external_attr = 0o100644 << 16


def whole(content: Content) -> bytes:
    return content if isinstance(content, bytes) else b"".join(content)
