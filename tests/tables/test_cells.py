"""What cells are read as."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.errors import InputError
from doxa.tables.checks import reading_notes
from doxa.tables.columns import Column, Table, header_key


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["0.125", "1.234"], ",", [0.125, 1.234]),
        (["1.234", "7", "NA", "-"], ",", [1.234, 7, None, None]),
        (["0.125", "1.234"], "\t", [0.125, 1.234]),
        (["0,125", "1,234"], ";", [0.125, 1.234]),
        (["1,234", "2.5"], ",", [1234, 2.5]),
        (["1,234", "1,234,567"], ",", [1234, 1234567]),
        (["1.234", "1.234,5"], ";", [1234, 1234.5]),
        (["1 234,5", "1\u202f000", "1'000"], ";", [1234.5, 1000, 1000]),
        (["−3", "+4", " 5 ", "1e3", "1,5E-1", "１２", ".5"], ";", [-3, 4, 5, 1000, 0.15, 12, 0.5]),
        (["45%", "5 %", ""], ",", [45, 5, None]),
        (["$5", "-$6", "7"], ",", [5, -6, 7]),
        (["", "NA", "n/a", "null", "None", "NaN", ".", "#N/A"], ",", [None] * 8),
    ],
)
def test_numbers(read, cells, separator, expected):
    assert read.cells("number", cells, separator) == expected


@pytest.mark.parametrize(
    ("cells", "separator"),
    [
        (["7", "1,234"], ","),
        (["7", "1,234"], ";"),
        (["7", "1.234"], ";"),
        (["2,5", "1.234"], ","),
        (["2,5", "1.234", "2.5"], ";"),
    ],
)
def test_a_number_with_two_readings_needs_decimal(read, cells, separator):
    with pytest.raises(InputError, match="set decimal to") as caught:
        read.cells("number", cells, separator)
    assert (caught.value.facts["row"], caught.value.facts["value"]) == (3, cells[1])
    for mark in ".,":
        number = read.cells("number", cells, separator, decimal=mark)[1]
        assert number == (1.234 if mark in cells[1] else 1234)


def test_another_column_settles_the_decimal_mark(read):
    assert read.rows("participant;item;estimate;truth\na;x;1.234;2,5\n") == [("a", "x", 1234, 2.5)]


@pytest.mark.parametrize(
    "cell",
    ["lots", "inf", "1e999", "1,2,3", "1 2", "10²", "0x10", "1_0", "5 kg", "(5)", "5%", "yes"],
)
def test_what_is_not_a_number_is_refused(read, cell):
    with pytest.raises(InputError) as caught:
        read.cells("number", ["1", cell])
    assert (caught.value.facts["row"], caught.value.facts["value"]) == (3, cell)


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=8), st.integers(0, 4), st.booleans())
def test_numbers_are_read_right_or_refused(read, numbers, places, grouped):
    expected = [float(f"{number:.{places}f}") for number in numbers]
    for mark, marks in ((".", ",."), (",", ".,")):
        typed = [f"{number:{',' * grouped}.{places}f}" for number in numbers]
        typed = [text.translate(str.maketrans(",.", marks)) for text in typed]
        assert read.cells("number", typed, ";", decimal=mark) == expected
        try:
            assert read.cells("number", typed, ";") == expected
        except InputError as error:
            assert "set decimal to" in error.detail


@pytest.mark.parametrize(
    ("cells", "true_values", "expected"),
    [
        (["1", "0", "1.0", "TRUE", "No", "NA"], None, [True, False, True, True, False, None]),
        (["Y", "n"], None, [True, False]),
        (["f", "j"], "J", [False, True]),
        (["1", "2"], [1], [True, False]),
        (["1", "2"], 2, [False, True]),
        (["1", "0"], ["left"], [True, False]),
    ],
)
@pytest.mark.parametrize("kind", ["boolean", "rating"])
def test_truth(read, kind, cells, true_values, expected):
    assert read.cells(kind, cells, true_values=true_values) == expected


@pytest.mark.parametrize("cells", [["1", "2"], ["f", "j"], ["f", "n"], ["right", "wrong"]])
@pytest.mark.parametrize("kind", ["boolean", "rating"])
def test_another_pair_needs_true_values(read, kind, cells):
    with pytest.raises(InputError, match="true_values"):
        read.cells(kind, cells)


def test_a_third_value_is_not_taken_for_false(read):
    with pytest.raises(InputError) as caught:
        read.cells("boolean", ["a", "b", "b", "timeout"], true_values="a")
    assert caught.value.facts["value"] == "timeout"


def test_ratings_of_other_than_two_values_are_numbers(read):
    assert read.cells("rating", ["1", "2", "3.5"]) == [1, 2, 3.5]
    assert read.cells("rating", ["50", "50"]) == [50, 50]


def test_names_and_choices(read):
    cells = ["Yes", " yes", "NA", "", "No"]
    assert read.cells("text", cells) == ["Yes", "yes", "NA", None, "No"]
    assert read.cells("choice", cells) == ["Yes", "Yes", None, None, "No"]
    assert read.cells("choice", ["yes", "Yes"]) == ["yes", "yes"]
    assert read.cells("choice", ["A", "a"]) == ["A", "a"]
    assert read.cells("text", ["caf\u00e9 x", "cafe\u0301\u00a0x"]) == ["caf\u00e9 x"] * 2


def test_rows_that_repeat_an_id_have_to_agree(read):
    assert read.cells("id", ["b", " 007", "a"]) == ["b", "007", "a"]
    table = Table("t", "", [Column("id", "id", ""), Column("x", "number", "", blank=True)])
    assert read.rows("id,x\nb,\na,2\nb ,1\nb,1.0\n", table) == [("b", 1), ("a", 2)]
    assert "row 4: 'b' is in an earlier row" in read.error("id,x\nb,1\na,2\nb,3\n", table).detail


def test_missing_values(read):
    assert read.cells("number", ["-99", "-99.0", "skip", "1"], missing_values="-99,skip") == [
        *[None] * 3,
        1,
    ]


@pytest.mark.parametrize("size", [50, 5000])
def test_categories_are_those_in_use_in_order_of_appearance(read, size):
    rng = np.random.default_rng(0)
    columns = {
        "few": pd.Categorical(rng.choice(["c", "a", None], size), categories=["a", "b", "c"]),
        "each": pd.Categorical(rng.permutation(size).astype(str)),
        "coded": np.append(rng.choice([9, 0, 4], size - 1), 2),
        "late": pd.Categorical(["z"] * (size - 1) + ["a"]),
    }
    table = Table("t", "", [Column(name, "text", "", blank=True) for name in columns])
    frame = read(pd.DataFrame(columns), table)
    for name, cells in columns.items():
        codes, values = pd.factorize(cells.astype(object))
        assert frame[name].cat.codes.tolist() == codes.tolist()
        assert frame[name].cat.categories.tolist() == list(map(str, values))


def test_header_keys():
    assert header_key(" Predicted Agreement") == header_key("predicted_agreement")
    assert header_key("Q1_1") == header_key("q1.1") != header_key("Q11")


def test_a_long_table_reads_as_a_short_one(read):
    count = 100_000
    answers = np.random.default_rng(0).choice(["no", "a rather long answer ", ""], count)
    source = pd.DataFrame({"id": np.arange(count)[::-1].astype(str), "answer": answers})
    table = Table("t", "", [Column("id", "id", ""), Column("answer", "text", "", blank=True)])
    frame = read(source, table)
    pd.testing.assert_frame_equal(frame[:100], read(source[:100], table))
    assert frame.answer.isna().sum() == (answers == "").sum()


def test_columns_that_are_wanted_only_if_numeric(read):
    def more(reading):
        return [Column(name, "number", "", if_numeric=True) for name in reading.header[1:]]

    table = Table("t", "", [Column("item", "text", "")], more=more)
    frame = read("item,kind,x,notes\na,fruit,1,\nb,nut,2,\n", table)
    assert list(frame) == ["item", "x"]
    assert "'kind', 'notes'" in reading_notes({"t": frame})[0]
    assert read.error("item,x\na,lots\nb,2\n", table).facts["value"] == "lots"
