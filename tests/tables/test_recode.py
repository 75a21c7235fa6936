"""recode, bands, categories and the conditions of where."""

import pandas as pd
import pyreadstat
import pytest

from doxa import codec
from doxa.tables.columns import Column, Table
from doxa.tables.write import to_upload

LABELS = "participant,item,estimate\na,x,No\na,y,maybe\nb,x,Yes\nb,y,No\n"
AGES = pd.DataFrame({"age": [70, 18, 34.5, None, 35], "site": ["a", "b", "b", "pilot", "a"]})


def people(*categories, kind="text"):
    return Table(
        "t",
        "",
        [Column("age", kind, "", blank=True, categories=categories), Column("site", "text", "")],
    )


@pytest.mark.parametrize(
    ("recode", "expected"),
    [
        ({"estimate": ["No", "Maybe", "Yes"]}, [1, 2, 3, 1]),
        ("estimate=No,Maybe,Yes", [1, 2, 3, 1]),
        ({"estimates": '{"estimate": ["No", "Maybe", "Yes"]}'}, [1, 2, 3, 1]),
        ("estimate=no:0,maybe:0.5,yes:1", [0, 0.5, 1, 0]),
        ({"estimate": {"No": 0, "Maybe": None, "Yes": 1.125}}, [0, None, 1.125, 0]),
        ("estimate=No,Maybe,Yes,y=reverse", [1, 2, 3, 3]),
        ({"*": "reverse 1-7", "estimate": ["No", "Maybe", "Yes"]}, [7, 6, 5, 7]),
        ({"estimate": ["No", "Maybe", "Yes"], "x": ["Yes", "Maybe", "No"]}, [3, 2, 1, 1]),
    ],
)
def test_labels_become_numbers(read, recode, expected):
    assert [row[2] for row in read.rows(LABELS, recode=recode)] == expected


def test_a_pattern_recodes_a_wide_tables_answers_and_not_its_ids(read):
    text = "participant,q1,q2\n1,1,2\n2,2,2\n"
    rows = read.rows(text, layout="participant_rows", recode={"*": {"1": 2, "2": 1}})
    assert rows == [("1", "q1", 2), ("1", "q2", 1), ("2", "q1", 1), ("2", "q2", 1)]


@pytest.mark.parametrize(
    ("recode", "said"),
    [
        (None, "set recode to 'estimate=No,maybe,Yes'"),
        ("estimate=No,Yes", "'maybe' is not in the order"),
        ("estimate=No:1,Maybe:2,Yes:3,y=reverse", "give the scale's ends"),
        ("estimate=No,Maybe,Yes,z=reverse", "names 'z', which the table"),
        ({"estimate": 5}, "takes an object"),
    ],
)
def test_a_recode_that_will_not_do(read, recode, said):
    assert said in read.error(LABELS, recode=recode).detail


@pytest.mark.parametrize(
    "cells",
    [
        ["1 - Definitely false", "3", "5 - Definitely true"],
        ["1 = never", "3", "5=always"],
        ["Not at all (1)", "3", "Very (5)"],
        ["Not at all\n1", "3", "Very\n5"],
        ["1 Not at all", "3", "5 Very well"],
    ],
)
def test_a_label_that_has_its_number(read, cells):
    assert read.cells("number", cells) == [1, 3, 5]


@pytest.mark.parametrize("cells", [["2 Million", "7"], ["2 - Million", "3 - Million"], ["1-2"]])
def test_units_and_ranges_are_not_labels(read, cells):
    with pytest.raises(Exception, match="not a number"):
        read.cells("number", cells)


@pytest.mark.parametrize("kind", ["text", "choice"])
def test_cut_points_give_groups_in_order_also_when_stored(read, kind):
    frame = read(AGES.round(), people(kind=kind), bands="age=18,35,65")
    assert [row[0] for row in read.rows(frame, people())] == [
        "65+",
        "18-34",
        "18-34",
        None,
        "35-64",
    ]
    for stored in (frame, codec.decode(codec.encode(frame)), to_upload("t", frame)):
        again = read(stored, people(kind=kind), as_read=True)
        assert again["age"].cat.categories.tolist() == ["18-34", "35-64", "65+"]
    assert "not a number" in read.error(frame, people(), bands="age=18,50").detail


def test_numbers_fall_into_the_categories_bands(read):
    table = people("under 35", "35-54", "55+", "Not said")
    expected = ["55+", "under 35", "under 35", None, "35-54"]
    assert [row[0] for row in read.rows(AGES, table)] == expected
    assert read.rows("age,site\n40,a\nNot said,a\n55+,a\n", table)[1:] == [
        ("Not said", "a"),
        ("55+", "a"),
    ]
    assert "gap at 35" in read.error(AGES, people("18-34", "40+")).detail
    coded = pd.DataFrame({"age": [*range(20, 60), -99], "site": "a"})
    assert "looks like a code" in read.error(coded, table).detail
    assert "Excel makes dates" in read.error("age,site\n02-Jan,a\n", people("1-2", "3+")).detail
    assert "'age' is empty" in read.error("age,site\n,a\n", table).detail


@pytest.mark.parametrize("categories", [("1", "2"), ("young", "old")])
def test_labelled_codes_match_by_code_or_by_label(read, tmp_path, categories):
    frame, labels = pd.DataFrame({"age": [1, 2], "site": "a"}), {"age": {1: "young", 2: "old"}}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    assert tuple(read(tmp_path / "a.sav", people(*categories))["age"]) == categories


def test_an_outcome_is_of_numbers_or_of_words(read):
    assert read.cells("outcome", ["1", "2.5", "NA"]) == [1, 2.5, None]
    assert read.cells("outcome", ["Yes", "no", "yes", "3"]) == ["Yes", "no", "Yes", "3"]
    with pytest.raises(Exception, match="not a number"):
        read.cells("outcome", ["1", "2", "lots"])


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("site!=pilot,b", [2, 6]),
        ({"site": {"not": "pilot"}}, [2, 3, 4, 6]),
        ("age>=35", [2, 6]),
        ("age>18,age<70,site=b", [4]),
        ({"t": {"age": {"min": 18, "max": 35}}}, [3, 4, 6]),
        ({"t": "age<35"}, [3, 4]),
        ("age=18..34,70", [2, 3]),
        ("age!=..35", [2, 5]),
        ({"age": {"not": [None]}}, [2, 3, 4, 6]),
        ("row_number>4", [5, 6]),
    ],
)
def test_where_excludes_and_takes_ranges(read, where, rows):
    for source in (AGES, AGES.to_csv(index=False)):
        assert read(source, people(), where=where).index.tolist() == rows


def test_a_range_needs_numbers(read):
    assert "not a number" in read.error(AGES, people(), where="site>3").detail
    assert "Give one number" in read.error(AGES, people(), where="age>old").detail
