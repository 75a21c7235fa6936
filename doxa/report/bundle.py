"""A job in one zip file: its inputs, parameters and results, enough to run it again."""

import os
import textwrap
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import IO, Any

import pandas as pd

from doxa import limits
from doxa.errors import InputError, LimitError
from doxa.framework.declarations import find_analysis
from doxa.framework.documents import StoredResult, in_chunks
from doxa.framework.reruns import in_space, params_for_stored
from doxa.jsonvalues import parse_json
from doxa.report.archive import Content, write_zip
from doxa.report.drawings import draw_all
from doxa.report.folder import json_file, stored_files
from doxa.report.page import report_html
from doxa.result import Result
from doxa.tables.sources import Upload
from doxa.tables.write import csv_pieces, to_upload

FORMAT = 1
_PARAMETERS = "parameters.json"
_REMEDY = "Give a job's bundle.zip as it was downloaded."
_README = """\
{title}

{finding}

To run this analysis again, with doxa {version}:

    doxa rerun bundle.zip --out DIR

results/          report.html, report.docx, summary.json, the tables, and the figures
inputs/           the tables as they were analysed. A rerun reads the Parquet files, and the
                  CSV files hold the same for a spreadsheet
parameters.json   every parameter, with the seed
"""

Tables = Mapping[str, pd.DataFrame]


@dataclass(frozen=True)
class BundledJob:
    """`given` has the tables and parameters by name, and `space` the name and hash that it used."""

    kind: str
    given: dict[str, Any]
    space: dict[str, str] | None


def write_bundle(file: IO[bytes], stored: StoredResult, load_inputs: Callable[[], Tables]) -> None:
    """The bundle of a result, and of its input tables as they were read."""
    result = stored.open(lazily=True)

    def files() -> Iterator[tuple[str, Content]]:
        yield "README.txt", _readme(result).encode()
        # The inputs can be large, and are freed before the results are read.
        yield from _inputs(result, load_inputs())
        yield from ((f"results/{name}", data) for name, data in _results(stored, result).items())

    write_zip(file, files(), compresslevel=3)


def open_bundle(path: str | os.PathLike[str]) -> BundledJob:
    try:
        with zipfile.ZipFile(path) as archive:
            job = _job(_member(archive, _PARAMETERS, limits.FIELD_BYTES))
            room, tables = limits.UNPACKED_BYTES, {}
            for name in find_analysis(job.kind).inputs.table_names:
                if (member := f"inputs/{name}.parquet") in archive.namelist():
                    tables[name] = Upload(f"{name}.parquet", _member(archive, member, room))
                    room -= len(tables[name].data)
            return replace(job, given=job.given | tables)
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)!r}: {error.strerror}. {_REMEDY}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise InputError(f"{os.fspath(path)!r} is not a sound zip ({error}). {_REMEDY}") from None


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


def _inputs(result: Result, tables: Tables) -> Iterator[tuple[str, Content]]:
    space = result.provenance.get("space")
    # Another machine may have another default space, and must not use it unnoticed.
    params = in_space(params_for_stored(result.kind, result.provenance["params"], tables), space)
    job = {"format": FORMAT, "kind": result.kind, "params": params, "space": space}
    yield _PARAMETERS, json_file(job)
    for name, table in tables.items():
        yield f"inputs/{name}.parquet", to_upload(name, table).data
        yield f"inputs/{name}.csv", csv_pieces(in_chunks(table))


def _results(stored: StoredResult, result: Result) -> dict[str, Content]:
    drawings = draw_all(result, ("svg", "pdf"))
    svgs = [drawing for drawing in drawings if drawing.suffix == "svg"]
    files = stored_files(stored, {}, report_html(result, svgs, stored.first_rows()))
    for drawing in drawings:
        if not drawing.fault:
            files[f"figures/{drawing.name}.{drawing.suffix}"] = drawing.data
        elif drawing.suffix == "pdf":
            note = f"The PDF could not be drawn ({drawing.fault}).\n"
            files[f"figures/{drawing.name}.txt"] = note.encode()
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


def _job(data: bytes) -> BundledJob:
    match parse_json(f"The bundle's {_PARAMETERS}", data):
        case {"format": int(found)} if found > FORMAT:
            raise InputError("A newer release of doxa made this bundle. Upgrade to rerun it.")
        case {"format": int(), "kind": str(kind), "params": dict(given), **rest}:
            tables, params = find_analysis(kind).inputs.split(given)
            # A table among the parameters would be opened as a path.
            if not tables:
                return BundledJob(kind, params, _space(rest.get("space")))
    raise InputError(f"The bundle's {_PARAMETERS} is not as doxa writes it. {_REMEDY}")


def _space(value: Any) -> dict[str, str] | None:
    return value if isinstance(value, dict) and value.keys() == {"name", "sha256"} else None
