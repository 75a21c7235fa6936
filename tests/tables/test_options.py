"""columns, where, layouts and keep_columns."""

import pandas as pd
import pytest

from doxa.errors import InputError
from doxa.tables.checks import reading_notes
from doxa.tables.columns import Column, Table

RAW = "ID,kind,food,guess,ip\na,Kcal,x,1,secret\na,CO2,x,lots,secret\nb,kcal,y,3,secret\n"
COLUMNS = {"participant": "id", "item": "Food", "estimate": "guess"}
ROWS = [("a", "x", 1.0), ("b", "y", 3.0)]
PEOPLE = Table(
    "people",
    "",
    [Column("participant", "id", "", role="person")],
    required=False,
    more=lambda reading: [Column("age", "text", "")],
)


@pytest.mark.parametrize(
    ("columns", "where"),
    [
        (COLUMNS, {"kind": ["Kcal"]}),
        ({"estimates": COLUMNS}, {"estimates": {"KIND": "Kcal"}}),
        ('{"participant": ["ID"], "item": "food", "estimate": "guess"}', '{"estimate": [1, 3.0]}'),
        ("participant=ID,item=food,estimate=guess", "guess=1,3"),
    ],
)
def test_columns_and_where(read, columns, where):
    frame = read(RAW, columns=columns, where=where)
    assert read.rows(frame) == ROWS
    assert list(frame) == ["participant", "item", "estimate"]
    assert frame.index.tolist() == [2, 4]


def test_options_apply_wherever_they_fit(read):
    sources = {"estimates": RAW, "people": "ID,Q3\na,young\nb,old\n"}
    options = {"columns": {**COLUMNS, "age": "Q3"}, "where": {"kind": "kcal"}, "keep_columns": "IP"}
    tables = read.several([read.table, PEOPLE], sources, **options)
    assert list(tables["estimates"]) == ["participant", "item", "estimate", "ip"]
    assert tables["people"].to_dict("list") == {"participant": ["a", "b"], "age": ["young", "old"]}


def test_a_mapped_column_replaces_one_of_that_name(read):
    text = "participant,item,estimate,truth\na,x,1,2\n"
    assert read.rows(text, columns={"estimate": "truth"}) == [("a", "x", 2)]
    assert read.rows(text, columns={"estimate": "truth", "truth": "estimate"}) == [("a", "x", 2, 1)]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"columns": {"estimate": "gues"}}, "'estimates' lacks"),
        ({"columns": {"estimat": "other"}}, "Did you mean 'estimate'"),
        ({"columns": {"other": "estimate"}}, "reversed"),
        ({"columns": {"estimats": {"estimate": "other"}}}, "not a table"),
        ({"columns": ["other"]}, "takes an object"),
        ({"columns": {"estimate": ["other", "estimate"]}}, "differ"),
        ({"where": {"othr": 1}}, "Did you mean 'other'"),
        ({"where": {"other": 3}}, "the column holds '2'"),
        ({"where": "other"}, "takes an object"),
        ({"keep_columns": ["nothing"]}, "'estimates' lacks"),
        ({"keep_columns": {"estimates": ["nothing"]}}, "'estimates' lacks"),
        ({"layout": "wide"}, "participant_rows"),
        ({"layout": "participant_rows"}, "fits no table"),
        ({"value_columns": "other"}, "Set layout"),
        ({"decimal": ";"}, "one of"),
    ],
)
def test_an_option_that_fits_nothing_is_refused(read, options, said):
    error = read.error("participant,item,estimate,other\na,x,1,2\n", **options)
    assert isinstance(error, InputError)
    assert said in error.detail
    assert error.facts["parameter"] in options


def test_a_value_that_no_row_has_is_pointed_out(read):
    frame = read(RAW, columns=COLUMNS, where={"kind": ["Kcal", "Kj"]})
    assert "'Kj'" in reading_notes({"t": frame})[0]


LONG = [("a", "x", 1.0, 10.0), ("a", "y", 2.5, 20.0), ("b", "x", 3.0, 10.0), ("b", "y", None, 20.0)]


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("participant,x,y\na,1,2.5\n,,\nb,3,\ntruth,10,20\n", {}),
        (",x,y,\ntruth,10,20,\na,1,2.5,\nb,3,,\n", {}),
        (
            "id;age;x;y\na;9;1;2,5\nb;9;3;\nTruth;;10;20\n",
            {"value_columns": "x:y", "columns": "participant=id"},
        ),
        (pd.DataFrame({"x": [1, 3, 10], "y": [2.5, None, 20]}, index=["a", "b", "truth"]), {}),
        (
            "item,truth,a,b\nx,10,1,3\ny,20,2.5,NA\n",
            {"layout": {"estimates": "participant_columns"}},
        ),
    ],
)
def test_wide_layouts(read, source, options):
    frame = read(source, **{"layout": "participant_rows", **options})
    assert sorted(read.rows(frame), key=lambda row: row[:2]) == LONG
    assert frame.participant.cat.categories.tolist() == ["a", "b"]


def test_wide_rows_that_repeat_a_person(read):
    frame = read("participant,x\na,1\na,2\n", layout="participant_rows")
    assert frame.participant.cat.categories.tolist() == ["a"]


def test_value_columns_and_where_in_a_wide_layout(read):
    text, wide = "participant,Q1_1,Q1_2,Q11\na,1,2,3\n", {"layout": "participant_rows"}
    assert [row[1] for row in read.rows(text, value_columns="q1_*", **wide)] == ["Q1_1", "Q1_2"]
    assert read.rows(text, where={"item": "Q11"}, **wide) == [("a", "Q11", 3.0)]
    assert "'Q2'" in read.error(text, value_columns=["Q11", "Q2"], **wide).detail


def test_lists_of_one(read):
    text = 'participant,"bread, white",x\na,1,2\n'
    options = {"layout": {"estimates": ["participant_rows"]}, "value_columns": ["bread, white"]}
    assert read.rows(text, **options) == [("a", "bread, white", 1.0)]
