"""Reading a table of estimates in each format, against pandas' own readers.

Both sides end with the same typed DataFrame. Ours also finds the format, checks every cell and
hashes the file.
"""

import functools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from benchmarks.harness import Row, best_time
from doxa.tables.columns import Column, Table
from doxa.tables.read import read_tables

_TABLE = Table(
    "estimates",
    "",
    [
        Column("participant", "text", ""),
        Column("item", "text", ""),
        Column("estimate", "number", ""),
        Column("truth", "number", ""),
    ],
)
_TYPES = {"participant": "category", "item": "category", "estimate": float, "truth": float}
_Reader = Callable[[Path], pd.DataFrame]


def _csv_readers(**dialect: str) -> dict[str, _Reader]:
    return {
        f"read_csv ({engine})": functools.partial(
            pd.read_csv, engine=engine, dtype=_TYPES, **dialect
        )
        for engine in ("c", "pyarrow")
    }


_EUROPEAN = {"sep": ";", "decimal": ","}
_WRITE_CSV = functools.partial(pd.DataFrame.to_csv, index=False)
# The file's name, its rows, how to write it, and the peers.
_FORMATS: list[tuple[str, int, Callable[..., Any], dict[str, _Reader]]] = [
    ("small.csv", 200, _WRITE_CSV, _csv_readers()),
    ("large.csv", 1_000_000, _WRITE_CSV, _csv_readers()),
    (
        "semicolons.csv",
        1_000_000,
        functools.partial(_WRITE_CSV, **_EUROPEAN),
        _csv_readers(**_EUROPEAN),
    ),
    ("gzipped.csv.gz", 200_000, _WRITE_CSV, _csv_readers()),
    ("large.parquet", 1_000_000, pd.DataFrame.to_parquet, {"read_parquet": pd.read_parquet}),
    (
        "rows.json",
        100_000,
        functools.partial(pd.DataFrame.to_json, orient="records"),
        {"read_json": functools.partial(pd.read_json, precise_float=True)},
    ),
    (
        "sheet.xlsx",
        20_000,
        functools.partial(pd.DataFrame.to_excel, index=False),
        {
            f"read_excel ({engine})": functools.partial(pd.read_excel, engine=engine)
            for engine in ("openpyxl", "calamine")
        },
    ),
    ("spss.sav", 100_000, pyreadstat.write_sav, {"read_spss": pd.read_spss}),
    (
        "stata.dta",
        100_000,
        functools.partial(pd.DataFrame.to_stata, write_index=False),
        {"read_stata": pd.read_stata},
    ),
]


def _estimates(count: int) -> pd.DataFrame:
    rng, place = np.random.default_rng(0), np.arange(count)
    return pd.DataFrame(
        {
            "participant": [f"sim{number:04}" for number in place // 200],
            "item": [f"item {number}" for number in place % 200],
            "estimate": rng.lognormal(5, 1, count).round(2),
            "truth": rng.lognormal(5, 1, 200).round(1)[place % 200],
        }
    )


def _ours(source: Any) -> pd.DataFrame:
    return read_tables([_TABLE], {"estimates": source}, {})[0]["estimates"]


def _typed(reader: _Reader, path: Path) -> pd.DataFrame:
    return reader(path).astype(_TYPES)


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas compares categories cell by cell, which takes far longer than reading them."""
    return frame.astype({"participant": object, "item": object}).reset_index(drop=True)


def _row(name: str, count: int, path: Path, peers: dict[str, _Reader]) -> Row:
    _ours(path)  # Neither side's imports are timed.
    seconds, ours = best_time(functools.partial(_ours, path), budget=1)
    times = {}
    for peer, reader in peers.items():
        reader(path)
        times[peer], theirs = best_time(functools.partial(_typed, reader, path), budget=1)
        pd.testing.assert_frame_equal(_plain(ours), _plain(theirs))
    fastest = min(times, key=times.__getitem__)
    others = ", ".join(f"{peer} {times[peer]:.3g} s" for peer in times if peer != fastest)
    work = f"Reading {name}, {count:,} rows"
    return Row(work, seconds, peer=fastest, peer_seconds=times[fastest], goal=2, note=others)


def rows() -> Iterator[Row]:
    simulate = functools.cache(_estimates)
    with tempfile.TemporaryDirectory() as folder:
        for name, count, write, peers in _FORMATS:
            path = Path(folder) / name
            write(simulate(count), path)
            yield _row(name, count, path, peers)
