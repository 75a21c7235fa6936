"""Names that were typed in more than one way."""

import pandas as pd
import pytest

import doxa
from doxa.errors import InputError
from doxa.framework.reruns import params_for_stored
from doxa.tables.checks import reading_notes
from doxa.tables.columns import Column, Table
from tests import samples

PEOPLE = Table("people", "", [Column("participant", "id", "")])


def crossed(items=("ice cream", "Ann's pie", "jam"), people=("p001", "p002", "p003")):
    rows = [(person, item, 1.0) for person in people for item in items]
    return pd.DataFrame(rows, columns=["participant", "item", "estimate"])


@pytest.mark.parametrize("repeats", [1, 2])
@pytest.mark.parametrize(
    ("column", "row", "typed"),
    [
        ("participant", 0, "P001"),
        ("item", 0, "Ice Cream"),
        ("item", 3, "ice  cream"),
        ("item", 3, "ice cream."),
        ("item", 1, "Ann’s pie"),
        ("item", 2, "ｊａｍ"),
    ],
)
def test_a_slip_gets_the_commonest_spelling(read, column, row, typed, repeats):
    clean = pd.concat([crossed()] * repeats, ignore_index=True)
    slipped = clean.copy()
    slipped.loc[row, column] = typed
    frame = read(slipped)
    pd.testing.assert_frame_equal(frame, read(clean))
    assert f"{typed!r} was read as {clean[column][row]!r}" in reading_notes({"t": frame})[0]
    assert typed in set(read(slipped, spellings="keep")[column])


def test_names_that_everyone_has_side_by_side_are_two(read):
    both = crossed(["Apple", "apple", "pear"])
    frame = read(both)
    assert list(frame["item"].cat.categories) == ["Apple", "apple", "pear"]
    assert "'Apple' and 'apple' are different names" in reading_notes({"t": frame})[0]
    assert list(read(both, spellings="merge")["item"].cat.categories) == ["Apple", "pear"]
    assert read(crossed(people=["R_abc", "R_aBc"]))["participant"].nunique() == 2


@pytest.mark.parametrize(
    "rows",
    [
        pd.concat([crossed(), crossed(["Jam"], ["p002"])]),
        pd.concat([crossed(["Jam", "jam"]), crossed(["JAM"], ["p004"])]),
        pd.concat([crossed(["Ab", "x"]), crossed(["aB"], ["p004"])]),
    ],
)
def test_names_that_may_be_one_or_two_are_refused(read, rows):
    with pytest.raises(InputError, match=r"nearly the same as .* set spellings to 'merge'"):
        read(rows)
    assert read(rows, spellings="keep")["item"].nunique() == rows["item"].nunique()


def test_tables_agree_on_a_spelling_unless_one_lists_both(read):
    def tables(estimates, people):
        sources = {"estimates": estimates, "people": {"participant": people}}
        return read.several([read.table, PEOPLE], sources)

    joined = tables(crossed(people=["p1", "7"]), ["P1", "7.0"])
    assert list(joined["people"]["participant"]) == ["p1", "7"]
    apart = tables(pd.concat([crossed(["x"], ["p1"]), crossed(["y"], ["P1"])]), ["P1", "p1"])
    assert list(apart["estimates"]["participant"]) == ["p1", "P1"]


def test_where_keeps_a_row_whatever_its_spelling(read):
    text = "participant,item,estimate,set\na,x,1,Set one\na,y,2,set  one.\na,z,3,two\n"
    assert list(read(text, where={"set": "set one"})["item"]) == ["x", "y"]


def test_slips_leave_a_result_as_it_was():
    given = samples.estimates()
    expected = doxa.run("loocv", **given)
    given["estimates"].loc[0, ["participant", "item"]] = ["SIM0", "Item  0."]
    given["vectors"].loc[3, "item"] = "ITEM 3"
    samples.assert_same_tables(doxa.run("loocv", **given), expected)


def test_names_that_were_kept_apart_stay_so_in_a_rerun():
    assert params_for_stored("loocv", {"spellings": "keep"}, {})["spellings"] == "keep"


def test_an_answer_gets_its_commonest_spelling(read):
    cells = read.cells("choice", ["Yes.", "no", "yes", "", "yes"])
    assert cells == ["yes", "no", "yes", None, "yes"]


def test_later_tables_are_read_by_the_settled_spelling():
    targets = {"variable": ["AGE", "age", "age"], "category": list("xyz"), "proportion": 1 / 3}
    respondents = {"participant": list("abc"), "age": list("xyz")}
    result = doxa.run("raking", targets=targets, respondents=respondents)
    assert set(result.tables["margins"]["variable"]) == {"age"}


def test_text_that_may_be_empty_is_respelled_only_if_it_is_a_name(read):
    columns = [Column("group", "text", "", blank=True, is_name=True)]
    table = Table("t", "", [*PEOPLE.columns, *columns, Column("note", "text", "", blank=True)])
    text = "participant,group,note\na,Health.,Apple\nb,,\nc,health,apple\nd,health,apple\n"
    assert read.rows(text, table)[:2] == [("a", "health", "Apple"), ("b", None, None)]
