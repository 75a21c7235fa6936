"""From any source to a grid for each of its files: unpacking them, and telling their formats."""

import hashlib
import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from doxa import limits
from doxa.errors import InputError, LimitError, listing
from doxa.tables.columns import label
from doxa.tables.faults import check_size, damaged
from doxa.tables.formats.binary import binary_grids
from doxa.tables.formats.delimited import as_utf8, delimited_grid
from doxa.tables.formats.headers import Hints
from doxa.tables.formats.objects import frame_grid, json_grid, parse_json_file
from doxa.tables.grid import Grid, Part
from doxa.tables.sources import DATA_SUFFIX, JsonTable, Upload, is_clutter, is_data_file

_BINARY_STARTS = {
    "parquet": re.compile(rb"PAR1"),
    "readstat": re.compile(rb"\$FL[23]|<stata_dta>|[\x68-\x73][\x01\x02]\x01"),
    "workbook": re.compile(rb"\xd0\xcf\x11\xe0|PK\x03\x04"),
    "r": re.compile(rb"RD[XA][23]\n|X\n\0\0\0[\2\3]|A\n[23]\n\d{6}\n|BZh\d1AY|\xfd7zXZ"),
}
_JSON = re.compile(rb'\s*(\[\s*[\[{"\]]|\{\s*["}])')
# Around a table that was copied from a chat or a README.
_FENCE = re.compile(rb"\s*(```+|~~~+)\w*[ \t]*(\r\n?|\n)")
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_SMALL = 2**26
_BROKEN = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Opened:
    """A source's grids. One that could not be opened is empty, and has the fault.

    `several` says that it is a list, a folder, a zip or sheets, if only of one. `sha256` is of the
    files, if it is all from files.
    """

    grids: Sequence[Grid]
    several: bool = False
    sha256: str | None = None
    notes: tuple[str, ...] = ()


def open_source(source: Any, hints: Hints) -> Opened:
    # os.path, unlike pathlib, raises for no text, however long or odd.
    is_path, opener = isinstance(source, str | os.PathLike), _Opener(hints)
    kinds = str | os.PathLike | Upload | pd.DataFrame
    if is_path and os.path.isdir(os.path.expanduser(source)):  # noqa: PTH111, PTH112
        folder = Path(source).expanduser()
        names = opener.tables_among([path.name for path in folder.iterdir() if path.is_file()])
        return opener.open([folder / name for name in names], several=True)
    if is_path or isinstance(source, Upload):
        return opener.open([source], several=False)
    if isinstance(source, list | tuple) and source and all(isinstance(s, kinds) for s in source):
        return opener.open(source, several=True)
    if isinstance(source, pd.DataFrame | pd.Series):
        grid = frame_grid(pd.DataFrame(source))
    else:
        grid = json_grid(source.value if isinstance(source, JsonTable) else source, hints)
    return Opened([replace(grid, table=hints.table)])


@dataclass
class _Opener:
    """Opens one table's files, which share a limit on their size unpacked."""

    hints: Hints
    left: int = limits.UNPACKED_BYTES
    archived: bool = False
    skipped: list[str] = field(default_factory=list)

    def open(self, sources: Sequence[Any], several: bool) -> Opened:
        _check_count(len(sources))
        grids, hashes, rows, cells = [], [], 0, 0
        for number, source in enumerate(sources, 1):
            if isinstance(source, pd.DataFrame):
                found = iter([self._named(frame_grid(source), str(number))])
            else:
                file = source if isinstance(source, Upload) else _read(source)
                hashes.append(hashlib.sha256(file.data).hexdigest())
                found = self._grids(file, nested=False)
            for grid in found:
                grids.append(grid)
                rows, cells = rows + grid.height, cells + grid.height * len(grid.cells)
                check_size(rows, cells // max(rows, 1))
        listed = json.dumps([hashes, [grid.parts[0].name for grid in grids]]).encode()
        sha256 = hashes[0] if len(hashes) == 1 else hashlib.sha256(listed).hexdigest()
        note = f"Not read as data files: {listing(self.skipped, most=5)}."
        return Opened(
            grids,
            several or self.archived or len(grids) > 1,
            sha256 if len(hashes) == len(sources) else None,
            (note,) if self.skipped else (),
        )

    def tables_among(self, names: Sequence[str]) -> list[str]:
        """The names of data files. What an operating system adds is passed over unremarked."""
        tables = set(filter(is_data_file, names))
        self.skipped += sorted(n for n in names if n not in tables and not is_clutter(n))
        if not tables:
            raise InputError("It holds no data file, such as a CSV file.")
        _check_count(len(tables))
        return sorted(tables)

    def _grids(self, file: Upload, nested: bool) -> Iterator[Grid]:
        try:
            data = self._gunzip(file.data) if file.data.startswith(b"\x1f\x8b") else file.data
            archive = self._archive(data)
            if archive and nested:
                raise InputError("It is a zip within a zip. Put all the files in one.")
            if archive:
                self.archived = True
                for name in self.tables_among(archive.namelist()):
                    member = Upload(name, _member(archive, name))
                    yield from self._grids(member, nested=True)
            else:
                yield from (self._named(g, file.name) for g in self._by_format(data))
        except InputError as error:
            grid = self._named(Grid(), file.name)
            yield grid.with_fault(error.detail, file=grid.parts[0].name, **error.facts)
        except LimitError as error:
            raise LimitError(error.detail, **{"file": file.name, **error.facts}) from None

    def _named(self, grid: Grid, file: str) -> Grid:
        file, (part,) = label(file).replace("\\", "/"), grid.parts
        if part.label:
            part = replace(part, name=f"{file}: {part.label}")
        else:
            part = Part(file, PurePosixPath(DATA_SUFFIX.sub("", file)).name, part.point)
        return replace(grid, table=self.hints.table, parts=[part])

    def _by_format(self, data: bytes) -> list[Grid]:
        for kind, start in _BINARY_STARTS.items():
            if start.match(data):
                grids = binary_grids(kind, data, self.hints)
                # Numbers are limited by their count.
                texts = (own.values for grid in grids for own in grid.cells.values() if own.is_text)
                self._spend(sum(values.nbytes for values in texts), len(data))
                return grids
        text, notes = as_utf8(data, self.hints.choices.encoding) if data else (data, ())
        if fenced := _FENCE.match(text):
            text = b"\n" + text[fenced.end() :].rstrip().removesuffix(fenced[1])
        if not text or text.isspace():
            return [Grid()]
        if _JSON.match(text):
            return [json_grid(parse_json_file(text), self.hints).noting(*notes)]
        return [delimited_grid(text, self.hints).noting(*notes)]

    def _archive(self, data: bytes) -> zipfile.ZipFile | None:
        """None unless it is a zip of files, which a workbook is not."""
        if not data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return None
        try:
            archive = zipfile.ZipFile(io.BytesIO(data))
        except _BROKEN:
            raise damaged() from None
        self._spend(sum(member.file_size for member in archive.infolist()), len(data))
        return archive if _WORKBOOK_MEMBERS.isdisjoint(archive.namelist()) else None

    def _gunzip(self, data: bytes) -> bytes:
        from isal import igzip, isal_zlib

        try:
            with igzip.GzipFile(fileobj=io.BytesIO(data)) as file:
                unpacked = file.read(self._allowed(len(data)) + 1)
        except (OSError, EOFError, ValueError, isal_zlib.error):  # type: ignore[misc]
            raise damaged() from None
        self._spend(len(unpacked), len(data))
        return unpacked

    def _allowed(self, packed: int) -> int:
        return min(self.left, max(_SMALL, limits.UNPACKED_RATIO * packed))

    def _spend(self, size: int, packed: int) -> None:
        if size > (most := self._allowed(packed)):
            raise LimitError(
                f"It unpacks to more than {most // 2**20:,} MB, the limit for a file of its size. "
                "Send it unpacked, or leave out what the analysis does not use.",
                limit=most,
            )
        self.left -= size


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    try:
        # Only these two methods stop at the size that the zip declares.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except _BROKEN:
        raise InputError(
            f"Its file {name!r:.200} is damaged, has a password or is compressed in an "
            "unusual way. Make the zip again."
        ) from None


def _check_count(files: int) -> None:
    if files > limits.TABLE_FILES:
        raise LimitError(
            f"It has {files:,} files, and the limit is {limits.TABLE_FILES:,}. Join some."
        )


def _read(source: str | os.PathLike[str]) -> Upload:
    try:
        path = Path(source).expanduser()
        if path.stat().st_size > limits.UNPACKED_BYTES:
            raise LimitError(f"A file may have {limits.UNPACKED_BYTES // 2**20:,} MB. Split it.")
        return Upload(path.name, path.read_bytes())
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or "that is not a path"
        raise InputError(
            f"Cannot open {os.fspath(source)!r:.200}: {reason}. Give the path of a data file."
        ) from None
