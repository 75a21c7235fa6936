"""Opens a binary file in a process of its own with capped memory.

A workbook of a few kilobytes can name a cell millions of places from the first, and the native
library would then take gigabytes. This file is run as a script, and imports nothing of doxa.
It takes a line with a cap and a size, and then a file. It answers with a line with a size, and then
the sheets that binary.py describes, in MessagePack. It ends with its input, or at a failure.
"""

import contextlib
import gc
import io
import re
import sys
import zipfile
from typing import Any

import msgpack

UNREADABLE, TOO_BIG = 3, 4
UNSAVED_FORMULA = "#FORMULA!"
# Signs, in a workbook's XML, of what only the slower of two libraries reports.
_HIDDEN_OR_PERCENT = re.compile(
    rb'<row [^>]*hidden="[1t]|<xf [^>]*numFmtId="(9|10)"|formatCode="[^"]*%'
)
_LISTS = ("list", "large_list", "map")  # Columns of these types are never read.
_UNSAVED = re.compile(rb"</f>(<v ?/>)?</c>|fullCalcOnLoad")


def _pack(value: Any) -> bytes:
    return msgpack.packb(value, default=lambda cell: str(getattr(cell, "value", cell)))


def _workbook(file: io.BytesIO) -> list[dict[str, Any]]:
    from python_calamine import CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

    book, sheets = CalamineWorkbook.from_filelike(file), []
    styled, unsaved = _styled_workbook(file)
    for index, about in enumerate(book.sheets_metadata):
        try:
            sheet = book.get_sheet_by_index(index, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except MergedCellsNotSupported:  # OpenDocument
            sheet, merged = book.get_sheet_by_index(index, load_merged_cells=False), []
        rows: Any = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        hidden = _restyle(rows, styled[about.name], unsaved) if styled and rows else []
        # A cell that is merged downward stands for each of its rows.
        for (top, left), (bottom, _) in merged:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        sheets.append(
            {
                "name": about.name,
                "visible": about.visible == SheetVisibleEnum.Visible,
                "head": rows[:50],
                "columns": [_pack(column) for column in zip(*rows, strict=True)],
                "hidden": hidden,
            }
        )
    return sheets


def _styled_workbook(file: io.BytesIO) -> tuple[Any, bool]:
    """The workbook with its styles, if they matter, and whether formulas may lack their values."""
    if not zipfile.is_zipfile(file):
        return None, False
    archive = zipfile.ZipFile(file)
    names = [n for n in archive.namelist() if re.fullmatch(r"xl/(work.*|styles)\.xml", n)]
    xml = b"".join(map(archive.read, names))
    unsaved = b"</f>" in xml and _UNSAVED.search(xml) is not None
    if not unsaved and not _HIDDEN_OR_PERCENT.search(xml):
        return None, False
    import openpyxl

    return openpyxl.load_workbook(file, keep_links=False), unsaved


def _restyle(rows: list[list[Any]], sheet: Any, unsaved: bool) -> list[int]:
    """Marks percentages and unsaved formulas among the `rows`, and gives the hidden rows."""
    formulas = []
    for cells in sheet.iter_rows(max_row=len(rows)):
        for cell in cells:
            if unsaved and cell.data_type == "f":
                formulas.append((cell.row - 1, cell.column - 1))
            # A sign in quotes or after a backslash is only text.
            elif cell.value is not None and re.search(r'(?<!["\\])%(?!")', cell.number_format):
                row, index = rows[cell.row - 1], cell.column - 1
                if index < len(row) and type(row[index]) in (int, float):
                    shown = _pack([row[index], f"{row[index] * 100:.10g}%"])
                    row[index] = msgpack.ExtType(0, shown)
    width = max((index + 1 for _, index in formulas), default=0)
    for row in rows:
        row += [None] * (width - len(row))
    # Programs that cannot calculate store nothing for every formula, or 0.
    lacking = (None,) if any(rows[row][index] for row, index in formulas) else (None, "", 0)
    for row_index, index in formulas:
        if rows[row_index][index] in lacking:
            rows[row_index][index] = UNSAVED_FORMULA
    return [number for number, row in sheet.row_dimensions.items() if row.hidden]


def _readstat(file: io.BytesIO) -> list[dict[str, Any]]:
    import pyreadstat

    read = pyreadstat.read_sav if file.getvalue().startswith(b"$FL") else pyreadstat.read_dta
    columns, about = read(file, output_format="dict")
    variables = [
        {"labels": list(about.variable_value_labels.get(name, {}).items()), "wording": wording}
        for name, wording in zip(columns, about.column_labels, strict=True)
    ]
    packed = [_pack(column) for column in columns.values()]
    return [{"head": [list(columns)], "columns": packed, "variables": variables}]


def _parquet(file: io.BytesIO) -> list[dict[str, Any]]:
    import pyarrow as pa
    from pyarrow import parquet

    about = parquet.ParquetFile(file)
    # Text that the file stores once for many rows stays so.
    group = about.metadata.row_group(0) if about.num_row_groups else None
    chunks = map(group.column, range(group.num_columns)) if group else ()
    coded = [chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page]
    flat = [f.name for f in about.schema_arrow if not str(f.type).startswith(_LISTS)]
    texts = [f.name for f in about.schema_arrow if f.type in (pa.string(), pa.large_string())]
    table = parquet.ParquetFile(file, read_dictionary=set(coded) & set(texts)).read(
        flat, use_threads=False
    )
    table.validate(full=True)
    variables = []
    for field in table.schema:
        metadata = field.metadata or {}
        is_r = metadata.get(b"ARROW:extension:name") == b"arrow.r.vctrs"
        variables.append(
            _r_variable(_r_object(metadata[b"ARROW:extension:metadata"])) if is_r else {}
        )
    with pa.ipc.new_stream(sink := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return [{"head": [table.column_names], "arrow": sink.getbuffer(), "variables": variables}]


def _r_object(data: bytes) -> Any:
    """An R object, in which each that has a class is a pair of its values and its attributes."""
    import rdata

    classes = ("data.frame", "factor", "haven_labelled", "labelled")
    pairs: Any = dict.fromkeys(classes, lambda values, attributes: (values, attributes))
    parsed = rdata.parser.parse_data(data)
    return rdata.conversion.convert(
        parsed, pairs, default_encoding=parsed.extra.encoding or "utf-8"
    )


def _r_variable(vector: Any) -> dict[str, Any]:
    """What a factor's or haven's attributes say."""
    attributes: Any = vector[1] if isinstance(vector, tuple) else {}
    names = {"levels": "levels", "missing": "na_values", "missing_range": "na_range"}
    variable = {ours: attributes[r].tolist() for ours, r in names.items() if r in attributes}
    variable["ordered"] = "ordered" in attributes.get("class", ())
    variable["wording"] = "".join(attributes.get("label", ()))
    if hasattr(labels := attributes.get("labels", ()), "dims"):
        pairs = zip(labels.values.tolist(), labels[labels.dims[0]].values.tolist(), strict=True)
        variable["labels"] = list(pairs)
    return variable


def _r_file(file: io.BytesIO) -> list[dict[str, Any]]:
    import numpy as np

    content, sheets = _r_object(file.getvalue()), []
    for name, member in content.items() if isinstance(content, dict) else [("", content)]:
        if not isinstance(member, tuple) or "data.frame" not in member[1]["class"]:
            continue
        columns, row_names = member[0], member[1]["row.names"]
        if row_names.dtype.kind == "U":
            columns = {"": row_names, **columns}
        vectors = [v[0] if isinstance(v, tuple) else v for v in columns.values()]
        lists = [v if isinstance(v, list) else np.asanyarray(v).tolist() for v in vectors]
        sheets.append(
            {
                "name": str(name),
                "head": [list(map(str, columns))],
                "columns": list(map(_pack, lists)),
                "variables": list(map(_r_variable, columns.values())),
            }
        )
    return sheets


_OPENERS = {"workbook": _workbook, "readstat": _readstat, "parquet": _parquet, "r": _r_file}


def _open(kind: str, memory: int, data: bytes) -> bytes:
    with contextlib.suppress(ImportError, ValueError):  # Windows and macOS have no such cap.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (memory, ceiling))
    try:
        return _pack(_OPENERS[kind](io.BytesIO(data)))
    except MemoryError:
        sys.exit(TOO_BIG)
    except ImportError:
        raise
    except BaseException as error:  # A panic in Rust is not an Exception.
        sys.exit(TOO_BIG if "limit exceeded" in str(error) else UNREADABLE)


if __name__ == "__main__":
    gc.disable()  # Collecting among a sheet's rows takes as long as making them.
    while sizes := sys.stdin.buffer.readline():
        cap, size = map(int, sizes.split())
        answer = _open(sys.argv[1], cap, sys.stdin.buffer.read(size))
        sys.stdout.buffer.writelines([b"%d\n" % len(answer), answer])
        sys.stdout.flush()
        gc.collect(0)
