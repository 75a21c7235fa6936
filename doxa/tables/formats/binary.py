"""Workbooks, and Parquet, SPSS, Stata and R files, from the sheets that isolated.py gives.

A sheet has a `name`, its first rows as `head`, and either `columns`, each packed apart, or `arrow`.
A workbook's also has `visible` and `hidden` rows. Any other's has `variables`, with each column's
`wording`, `labels`, `levels` and `missing` values where it has them.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from typing import Any

import msgpack
import pyarrow as pa
import pyarrow.compute as pc

from doxa import limits
from doxa.errors import InputError, LimitError, listing
from doxa.tables.cells import Cells, Labelled, cells_of, from_pandas, text_of
from doxa.tables.choices import named_by
from doxa.tables.columns import header_key, label
from doxa.tables.faults import check_size, damaged
from doxa.tables.formats import isolated
from doxa.tables.formats.headers import Hints, below_header, find_header, matches
from doxa.tables.grid import Grid, Part, grid_of

Sheet = dict[str, Any]

# A process that has opened one file is kept for the next, as starting it takes longer than most do.
_idle: dict[tuple[int, str], subprocess.Popen[bytes]] = {}
_KEPT_UP_TO = 2**23  # After a larger answer, it would hold on to too much memory.
# Thread pools and Arrow's own allocator reserve memory, which would count against the cap.
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "RUST_BACKTRACE": "0",
}


def binary_grids(kind: str, data: bytes, hints: Hints) -> list[Grid]:
    """A grid for each chosen sheet. Where there are several, each is labelled with its name."""
    sheets = _isolated(kind, data)
    if kind == "r" and not sheets:
        raise InputError("It holds no data frame. Save one with saveRDS().")
    for sheet in sheets:
        sheet["head"] = [list(map(text_of, row)) for row in sheet["head"]]
    names = [sheet["name"] for sheet in sheets if sheet["head"] and sheet.get("name")]
    if not any(sheet["head"] for sheet in sheets):
        return [Grid()]
    chosen, grids = _choose(sheets, hints) if names else sheets, []
    for sheet in chosen:
        grid = _cells_grid(sheet, hints) if kind == "workbook" else _variables_grid(sheet)
        # A number that a workbook holds as text may have either decimal mark.
        part = Part(label=sheet["name"] if len(chosen) > 1 else "", point=kind != "workbook")
        grids.append(replace(grid, parts=[part], sheets=names))
    return grids


def _choose(sheets: list[Sheet], hints: Hints) -> list[Sheet]:
    filled = {sheet["name"]: sheet for sheet in sheets if sheet["head"]}
    shown = [sheet for sheet in filled.values() if sheet.get("visible", True)] or [*filled.values()]
    found = [max(len(matches(row, hints) & hints.required) for row in s["head"]) for s in shown]
    best = [sheet for sheet, count in zip(shown, found, strict=True) if count == max(found)]
    chosen: list[str] = []
    for typed in hints.choices.sheet:
        for name in [typed] if named_by(typed, list(filled)) else map(str.strip, typed.split(",")):
            numbered = [s["name"] for number, s in enumerate(sheets, 1) if str(number) == name]
            every = [sheet["name"] for sheet in best] if name == "all" else []
            names = named_by(name, list(filled)) or numbered or every
            if not names or names[0] not in filled:
                raise InputError(
                    f"It has no sheet {name!r:.100} with data. Set sheet to {listing(filled)}.",
                    parameter="sheet",
                )
            chosen += names
    chosen = chosen or [name for name in filled if header_key(name) == header_key(hints.table)]
    if not chosen and len(best) > 1 and hints.table:
        raise InputError(
            "More than one of its sheets could hold the table. Set sheet to one of "
            f"{listing(sheet['name'] for sheet in best)}, to several, or to all.",
            parameter="sheet",
            sheets=list(filled),
        )
    return [filled[name] for name in dict.fromkeys(chosen)] or best[:1]


def _cells_grid(sheet: Sheet, hints: Hints) -> Grid:
    index = find_header(sheet["head"], hints)
    check_size(len(_unpack(sheet["columns"][0])) - 1, len(sheet["columns"]))
    columns = [cells_of(_unpack(column)[index + 1 :]) for column in sheet["columns"]]
    return replace(below_header(columns, sheet["head"], index), hidden=sheet["hidden"])


def _variables_grid(sheet: Sheet) -> Grid:
    if "arrow" in sheet:
        table = pa.ipc.open_stream(sheet["arrow"]).read_all()
        check_size(*table.shape)
        columns = list(map(_from_arrow, table.columns))
    else:
        columns = [cells_of(_unpack(column)) for column in sheet["columns"]]
    if len(set(map(len, columns))) > 1:
        raise damaged()
    variables = sheet["variables"]
    grid = grid_of(list(map(label, sheet["head"][0])), list(map(_labelled, columns, variables)))
    check_size(grid.height, len(columns))
    wording = zip(grid.header, (variable.get("wording") for variable in variables), strict=True)
    return replace(grid, wording={name: text for name, text in wording if text})


def _from_arrow(column: pa.ChunkedArray) -> Cells:
    if pa.types.is_struct(column.type) and column.type.names == ["number", "text"]:
        pairs = (pair or {} for pair in column.to_pylist())  # As write.to_upload has them.
        return cells_of([pair.get("text") or pair.get("number") for pair in pairs])
    if pa.types.is_nested(column.type):
        return cells_of(column.to_pylist())
    if pa.types.is_dictionary(column.type):
        lengths = (pc.binary_length(c.dictionary).take(c.indices) for c in column.chunks)
        with contextlib.suppress(pa.ArrowNotImplementedError):  # It is not of text.
            if sum(pc.sum(own).as_py() or 0 for own in lengths) > limits.UNPACKED_BYTES:
                raise LimitError(
                    f"One column holds more than {limits.UNPACKED_BYTES // 2**20:,} MB of text. "
                    "Use shorter names, or split the table."
                )
    return from_pandas(column.to_pandas(integer_object_nulls=True))


def _labelled(cells: Cells, variable: dict[str, Any]) -> Cells:
    """Declared missing values are empty, and codes have their labels."""
    if levels := variable.get("levels"):
        factor = cells.map(dict(enumerate(levels, 1)).get)
        return replace(factor, order=list(map(text_of, levels)) if variable["ordered"] else ())
    if "missing" in variable:
        cells = cells.blanked(cells.per_row(variable["missing"].__contains__))
    if "missing_range" in variable and cells.is_numeric:
        low, high = variable["missing_range"][:2]
        cells = cells.blanked((cells.array >= low) & (cells.array <= high))
    if labels := dict(variable.get("labels", ())):
        return cells.map(lambda code: Labelled(code, labels[code]) if code in labels else code)
    return cells


def _unpack(data: bytes) -> Any:
    return msgpack.unpackb(data, ext_hook=lambda _, pair: Labelled(*msgpack.unpackb(pair)))


def _isolated(kind: str, data: bytes) -> list[Sheet]:
    memory, owner = min(limits.OPENING_BYTES, 2**29 + 200 * len(data)), (os.getpid(), kind)
    with contextlib.ExitStack() as ending:
        child = _idle.pop(owner, None)
        if child is None or child.poll() is not None:
            child = _start(kind)
        assert child.stdin and child.stdout and child.stderr
        ending.callback(child.communicate)
        ending.callback(child.kill)
        timer = threading.Timer(limits.OPENING_SECONDS, child.kill)
        timer.start()
        ending.callback(timer.cancel)
        with contextlib.suppress(OSError):  # Its exit status says why it stopped listening.
            child.stdin.writelines([b"%d %d\n" % (memory, len(data)), data])
            child.stdin.flush()
        size = int(child.stdout.readline() or 0)
        if len(answer := child.stdout.read(size)) == size > 0:
            timer.cancel()
            if len(answer) <= _KEPT_UP_TO and _idle.setdefault(owner, child) is child:
                ending.pop_all()
            return _unpack(answer)
        # Arrow aborts at some damage, whereas Rust does when it runs out of memory.
        is_aborted = child.wait() == -signal.SIGABRT
        if child.returncode == isolated.UNREADABLE or (is_aborted and kind == "parquet"):
            raise damaged()
        if child.returncode == 1:
            raise RuntimeError(child.stderr.read().decode(errors="replace"))
    raise LimitError(
        f"Opening it takes more than {memory // 2**20:,} MB of memory or {limits.OPENING_SECONDS} "
        "seconds. Clear any stray cells far from the table, or save it as CSV."
    )


def _start(kind: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-Wignore", isolated.__file__, kind],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, **_ENVIRONMENT},
    )
