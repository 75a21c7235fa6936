"""Files as lab tools wrote them."""

import hashlib

import pandas as pd
import pytest

from doxa.tables.checks import reading_notes
from doxa.tables.columns import Column, Table
from doxa.tables.preview import preview
from doxa.tables.read import read_tables
from doxa.tables.sources import Upload


def previewed(source, columns=()):
    return preview([Table("t", "", columns or [Column("x", "text", "")])], {"t": source}, {})["t"]


@pytest.mark.parametrize(
    ("name", "rows", "columns"),
    [
        ("qualtrics.csv", 156, 195),
        ("jspsych.csv", 13, 12),
        ("jspsych_triplets.csv", 469, 21),  # Three are keys in cells of JSON.
        ("psychopy.csv", 161, 96),
        ("spss.sav", 6, 7),  # One row is all missing.
        ("stata.dta", 5, 7),
        ("excel.xlsx", 202, 4),
    ],
)
def test_exports_have_their_rows_and_columns(data, name, rows, columns):
    seen = previewed(data / "exports" / name)
    assert (seen["row_count"], len(seen["header"])) == (rows, columns)


def test_the_raw_calories_are_the_tidy_ones(read, data):
    path = data / "estimates" / "calories.csv"
    tables, hashes = read_tables([read.table], {"estimates": path}, {})
    raw = read(
        data / "estimates" / "calories-and-co2-raw.csv",
        columns={"participant": "ID", "estimate": "judgment", "truth": "criterion"},
        where={"est_criterion": ["Kcal"]},
    )
    pd.testing.assert_frame_equal(raw.set_axis(tables["estimates"].index), tables["estimates"])
    assert hashes["estimates"] == hashlib.sha256(path.read_bytes()).hexdigest()


def test_psychopy_gives_its_test_trials(read, data):
    columns = {"item": "word", "estimate": "keyResp_test_run.rt"}
    frame = read(data / "exports" / "psychopy.csv", columns=columns)
    assert len(frame) == 120
    assert "41 rows of 161" in reading_notes({"t": frame})[0]


def test_qualtrics_gives_those_who_finished(read, data):
    table = Table("t", "", [Column("ResponseId", "id", "")])
    assert len(read(data / "exports" / "qualtrics.csv", table, where={"Finished": True})) == 134


def test_spss_has_labels_and_no_missing_codes(data):
    values = previewed(data / "exports" / "spss.sav")["values"]
    assert (values["mylabl"], values["myord"]) == (["Male", "Female"], ["low", "medium", "high"])


def test_a_preview(read):
    text = "Title\nItem;guess;\n" + "".join(f"{'ab'[n % 2]};{n},5;\n" for n in range(40))
    seen = previewed(Upload("a.csv", text.encode()), read.table.columns)
    assert (seen["header"], seen["rows"][1], seen["row_count"]) == (
        ["Item", "guess"],
        ["b", "1,5"],
        40,
    )
    assert (seen["values"], seen["matches"]) == ({"Item": ["a", "b"]}, {"item": "Item"})
