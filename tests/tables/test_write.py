"""What is written reads back the same."""

import csv
import datetime
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa import codec
from doxa.tables.columns import Column, Table
from doxa.tables.read import read_tables
from doxa.tables.write import parquet_pieces, to_csv, to_json, to_upload

NAMES = ["=1+1", "<script>alert(1)</script>", "$x^$", "../x", "@x", "-x", "'=x", "'", "-5", 'a,"b"']
KINDS = ["id", "text", "choice", "number", "boolean", "rating"]
EVERY_KIND = Table("t", "", [Column(kind, kind, "", blank=kind != "id") for kind in KINDS])


def test_formulas_stay_text_in_a_spreadsheet(read):
    frame = pd.DataFrame({"participant": "a", "item": NAMES, "estimate": -0.1 - 0.2, "=x": 1})
    header, *rows = csv.reader(io.StringIO(to_csv(frame).decode()))
    assert header[-1] == "'=x"
    assert [row[1] for row in rows if row[1][0] in "=+-@"] == ["-5"]
    assert rows[0][1:3] == ["'=1+1", "-0.30000000000000004"]
    assert [row[1] for row in read.rows(to_csv(frame))] == NAMES
    assert [row["item"] for row in json.loads(to_json(frame))] == NAMES
    pd.testing.assert_frame_equal(
        pd.read_parquet(io.BytesIO(b"".join(parquet_pieces([frame])))), frame
    )


def test_json_is_strict():
    frame = pd.DataFrame({"x": [np.nan, np.inf, 1 / 3], "ok": [True, None, False]})
    rows = [{"x": None, "ok": True}, {"x": None, "ok": None}, {"x": 1 / 3, "ok": False}]
    assert json.loads(to_json(frame)) == rows


TEXT = st.text("='\"-+,;\t\r\n a1.é", max_size=5) | st.sampled_from(["NA", "007", "1.234", "text"])
NUMBER = st.none() | st.floats(allow_infinity=False)


@given(st.lists(st.tuples(TEXT, TEXT, NUMBER, st.sampled_from(["L", "R", ""]), TEXT), min_size=1))
def test_a_rerun_reads_the_same_frames(read, rows):
    source = pd.DataFrame(rows, columns=[*KINDS[1:5], "-kept"])
    source = source.assign(id=range(len(rows)), rating=source["boolean"])
    frame = read(source, EVERY_KIND, true_values="L", keep_columns="-kept")
    for again in (codec.decode(codec.encode(frame)), to_csv(frame), to_upload("t", frame)):
        pd.testing.assert_frame_equal(read(again, EVERY_KIND, keep_columns="-kept"), frame)


@pytest.mark.parametrize(
    "cells",
    [
        [7.0, "x", None],
        [True, 2**70, np.float32(0.1)],
        [datetime.date(2020, 1, 2), [1, 2], {"a": 1}],
        np.array([0.1, 7, np.nan], np.float32),
        pd.to_datetime(["2020-01-02", None, "2021-03-04"]),
        pd.Categorical([3, "a", None]),
        pd.cut([1, 5, 9], 3),
        pd.array([1, None, 3], "UInt8"),
        pd.arrays.SparseArray([0, 0, 1]),
        [None] * 3,
    ],
)
def test_an_upload_reads_as_its_frame_does(read, cells):
    frame = pd.DataFrame({0: cells, 1.0: ["1,5", 1.234, None], "a": 1, "b": 2, "participant": "p"})
    frame = frame.set_axis([0, 1.0, "a", "a", "participant"], axis=1).set_index("participant")
    kinds = {"participant": "text", "0": "text", "1": "number"}
    table = Table("t", "", [Column(name, kind, "", blank=True) for name, kind in kinds.items()])
    here = read(frame, table)
    pd.testing.assert_frame_equal(read(to_upload("t", frame), table), here)
    assert here["1"].tolist()[:2] == [1.5, 1.234]


def test_a_frames_hash_is_of_what_is_used(read):
    def sha256(source):
        return read_tables([read.table], {"estimates": source}, {})[1]["estimates"]

    frame = pd.DataFrame({"participant": ["a", "bc"], "item": ["x", "y"], "estimate": [1, 2]})
    same = [frame, frame.astype("category"), frame.assign(ip=1), frame.to_dict("records")]
    assert len(set(map(sha256, same))) == 1
    others = [frame, frame.assign(estimate=[1, 3]), frame.assign(participant=["ab", "c"])]
    assert len(set(map(sha256, others))) == 3


@pytest.mark.parametrize("rows", [0, 4, 9])
def test_a_csv_file_written_in_blocks_is_the_one_written_whole(rows, monkeypatch):
    frame = pd.DataFrame({"item": [f"={n}" for n in range(rows)], "value": np.arange(rows) / 3})
    whole = to_csv(frame)
    monkeypatch.setattr("doxa.tables.write._BLOCK_CELLS", 6)
    assert to_csv(frame) == whole
    assert whole.count(b"\n") == rows + 1
