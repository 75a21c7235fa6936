"""A job in one zip file: its inputs, parameters and results, enough to run it again."""

import os
import textwrap
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import pandas as pd

from doxa import limits
from doxa.analysis import find_analysis
from doxa.errors import InputError, LimitError
from doxa.params import parse_json
from doxa.report.folder import json_file, result_files, zipped
from doxa.result import Result
from doxa.submission import params_for_stored
from doxa.tables.sources import Upload
from doxa.tables.write import to_csv, to_upload

FORMAT = 1
_PARAMETERS = "parameters.json"
_REMEDY = "Give a job's bundle.zip as it was downloaded."
_README = """\
{title}

{finding}

To run this analysis again, with doxa {version}:

    doxa rerun bundle.zip --out DIR

results/          report.html, summary.json, the tables, and the figures as SVG and PDF
inputs/           the tables as they were analysed. A rerun reads the Parquet files, and the
                  CSV files hold the same for a spreadsheet
parameters.json   every parameter, with the seed
"""


def make_bundle(result: Result, tables: Mapping[str, pd.DataFrame]) -> bytes:
    """The bundle of a result, and of its input tables as they were read."""
    job = {"format": FORMAT, "kind": result.kind, "params": _rerun_params(result, tables)}
    files = {"README.txt": _readme(result).encode(), _PARAMETERS: json_file(job)}
    for name, table in tables.items():
        files[f"inputs/{name}.parquet"] = to_upload(name, table).data
        files[f"inputs/{name}.csv"] = to_csv(table)
    files |= {f"results/{name}": data for name, data in _results(result).items()}
    return zipped(files, compresslevel=3)


def open_bundle(path: str | os.PathLike[str]) -> tuple[str, dict[str, Any]]:
    """The kind of analysis, and its tables and parameters by name."""
    try:
        with zipfile.ZipFile(path) as archive:
            kind, params = _job(_member(archive, _PARAMETERS, limits.FIELD_BYTES))
            room, tables = limits.UNPACKED_BYTES, {}
            for name in find_analysis(kind).inputs.table_names:
                if (member := f"inputs/{name}.parquet") in archive.namelist():
                    tables[name] = Upload(f"{name}.parquet", _member(archive, member, room))
                    room -= len(tables[name].data)
            return kind, params | tables
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)!r}: {error.strerror}. {_REMEDY}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise InputError(f"{os.fspath(path)!r} is not a sound zip ({error}). {_REMEDY}") from None


def _rerun_params(result: Result, tables: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    params = params_for_stored(result.kind, result.provenance["params"], tables)
    # Another machine may have another default space, and must not use it unnoticed.
    if params.get("space", "") is None and (space := result.provenance.get("space")):
        params["space"] = space["name"].split(" + ")
    return params


def _readme(result: Result) -> str:
    text = _README.format(
        title=find_analysis(result.kind).title,
        finding=textwrap.fill(result.finding, 96),
        version=result.provenance["version"],
    )
    if space := result.provenance.get("space"):
        text += f"\nThe vector space was {space['name']}, with SHA-256 {space['sha256']}.\n"
    if model := result.provenance["params"].get("model"):
        text += f"\nThe fitted model {model} is not here. Add --server URL, where it is kept.\n"
    return text


def _results(result: Result) -> dict[str, bytes]:
    from doxa.report.page import draw, draw_all, report_html

    drawings = draw_all(result, "svg")
    files = result_files(result, report=False)
    files["report.html"] = report_html(result, drawings).encode()
    for svg in drawings:
        if not svg.fault:
            pdf, name = draw(svg.plot, "pdf"), f"figures/{svg.plot.name}"
            files[f"{name}.svg"] = svg.data
            if pdf.fault:
                files[f"{name}.txt"] = f"The PDF could not be drawn ({pdf.fault}).\n".encode()
            else:
                files[f"{name}.pdf"] = pdf.data
    return files


def _member(archive: zipfile.ZipFile, name: str, most: int) -> bytes:
    if name not in archive.namelist():
        raise InputError(f"The zip file has no {name}, so it is not a bundle. {_REMEDY}")
    entry = archive.getinfo(name)
    if entry.file_size > most:
        raise LimitError(f"The bundle's {name} unpacks to more than {most >> 20:,} MB. {_REMEDY}")
    # zipfile can stop only these two methods at the size that the entry declares.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"The bundle's {name} is compressed in an unusual way. {_REMEDY}")
    with archive.open(entry) as file:
        return file.read(entry.file_size)


def _job(data: bytes) -> tuple[str, dict[str, Any]]:
    match parse_json(f"The bundle's {_PARAMETERS}", data):
        case {"format": int(found)} if found > FORMAT:
            raise InputError("A newer release of doxa made this bundle. Upgrade to rerun it.")
        case {"format": int(), "kind": str(kind), "params": dict(given)}:
            tables, params = find_analysis(kind).inputs.split(given)
            # A table among the parameters would be opened as a path.
            if not tables:
                return kind, params
    raise InputError(f"The bundle's {_PARAMETERS} is not as doxa writes it. {_REMEDY}")
