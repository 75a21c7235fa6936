"""Tables whose rows, sheets or files are not one observation each."""

import json
import shlex

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import rdata
from click.testing import CliRunner
from pyarrow import parquet

from doxa.cli import main
from doxa.framework.reruns import params_for_stored
from doxa.tables.checks import Origin, unread_files
from doxa.tables.columns import Column, Table
from doxa.tables.read import read_tables
from tests.tables.test_doubts import ANSWERS, FOODS, LIKERT, SIZES, WIDE, files, items, wide
from tests.tables.test_formats import FRAME, HEADER, ROWS, workbook

TRIALS = Table(
    "t",
    "",
    [
        Column("participant", "text", "", role="person", aliases=("Subj_idx",)),
        Column("condition", "text", "", default="all"),
        Column("trial", "number", "", role="order"),
        Column("correct", "boolean", "", blank=True, role="answer"),
        Column("certainty", "number", "", blank=True, role="answer"),
    ],
)
STUDIES = Table(
    "t", "", [Column("study", "text", "", required=False, role="study"), *TRIALS.columns]
)


@pytest.mark.parametrize(
    ("headers", "names"),
    [
        (["How many? [apple]", "How many? [ice cream]"], ["apple", "ice cream"]),
        (["How many, per 100 g? - apple", "How many, per 100 g? - pear"], ["apple", "pear"]),
        (["How big is an apple?", "How big is a pear?"], ["apple", "pear"]),
        (["Q1_apple", "Q1_pear"], ["apple", "pear"]),
        (["apple juice", "pear juice"], None),
        (["item 1", "item 2"], None),
        (["Fat [apple]", "Sugar [apple]"], None),
    ],
)
def test_items_are_what_differs_between_headers(read, headers, names):
    table = pd.DataFrame([[1, 2]], columns=headers)
    found = Origin.of(read(table, **WIDE)).headers
    assert found == dict(zip(names or headers, headers, strict=True))
    assert items(read(table, item_names="headers", **WIDE)) == headers


@pytest.mark.parametrize(
    "top",
    [
        "id,Q1_1,Q1_2\nYour id,How many? - apple,How many? - pear\n",
        "id,Q1,Q2\n,apple,pear\n",
        "id,apple,pear\nWho,Calories in an apple?,Calories in a pear?\n",
        "V1,V2,V10,Q1,Q2\nResponseID,ResponseSet,Finished,Guess:-apple,Guess:-pear\n",
        "Respondent ID,Collector ID,How many?,\n,,apple,pear\n",
    ],
)
def test_a_second_header_is_not_data(read, top):
    own = "x," * (top.split("\n")[0].count(",") - 2)
    text = top + "".join(f"{n}7,{own}{n},{n + 1}\n" for n in (1, 5, 2))
    frame = read(text, **WIDE)
    assert (items(frame), frame["estimate"].tolist()) == (["apple", "pear"], [1, 2, 5, 6, 2, 3])


def test_a_first_row_of_words_may_be_a_person(read):
    assert "'lots'" in read.error("id,x,y\na,lots,lots\nb,1,2\nc,3,4\n", **WIDE).detail


def test_previews_and_the_tools_own_columns(read):
    text = (
        "Status,Finished,ResponseId,Q1,Q1_DO_1,T_Page Submit,SC0\n"
        "1,1,R_1,9,1,2.5,3\n0,1,R_2,4,2,3.5,3\n"
    )
    assert read.rows(text, **WIDE) == [("R_2", "Q1", 4)]
    assert len(read(text, where="Status=0,1", **WIDE)) == 2
    redcap = "record_id,redcap_event_name,a,b,form_complete\n7,one,1,2,2\n"
    assert read.rows(redcap, **WIDE) == [("7", "a", 1), ("7", "b", 2)]


def test_sheets_as_one_table(read):
    book = workbook(notes=[["About"]], one=[HEADER, ROWS[0]], two=[HEADER, *ROWS[1:]])
    for sheet in ("all", "one,two", [2, 3], "one:two"):
        assert read.rows(book, sheet=sheet) == ROWS
    book = workbook(ann=[HEADER[1:], ["x", 1]], bo=[HEADER[1:], ["x", "lots"]])
    assert read.error(book, sheet="all").facts["file"] == "data.csv: bo"
    assert read.rows(book, sheet="all", where="sheet_name=ann") == [("ann", "x", 1)]


def test_a_cell_of_several_answers(read):
    screens = [None, {"x": "1", "y": "2"}, "space", {"z": 3}]
    rows = [{"subject": "a", "trial_type": "t", "trial_index": 1, "response": s} for s in screens]
    assert read.rows(json.dumps(rows)) == [("a", "x", 1), ("a", "y", 2), ("a", "z", 3)]
    rows = [{"participant": "a", "item": "x", "response": {"guess": 5, "sure": 1}}]
    assert read.rows(json.dumps(rows), columns="estimate=guess") == [("a", "x", 5)]


@pytest.mark.parametrize(
    "text",
    [
        "participant,correct,certainty\na,1,3\na,0,4\nb,1,5\n",
        "participant,correct,certainty\na,1,\na,,3\na,0,\na,,4\nb,1,\nb,,5\n",
        "participant,trial,certainty,correct\na,1,3,\na,1,,1\na,2,4,\na,2,,0\nb,1,5,\nb,1,,1\n",
        "participant,trial_type,trial_index,correct,certainty\n"
        "a,intro,0,,0\na,key,1,true,f\na,slider,2,,3\na,key,3,false,j\na,slider,4,,4\n"
        "b,key,0,true,f\nb,slider,1,,5\n",
    ],
)
def test_trials_without_numbers_or_over_two_rows(read, text):
    expected = [("a", "all", 1, True, 3), ("a", "all", 2, False, 4), ("b", "all", 1, True, 5)]
    assert read.rows(text, TRIALS) == expected


def test_a_column_that_may_be_the_trial_or_the_condition(read):
    text = "participant,trial_no,correct,certainty\na,2,1,3\na,1,0,4\n"
    assert [read(text, TRIALS, **r)["trial"].tolist() for r in read.remedies(text, TRIALS)] == [
        [2, 1],
        [1, 2],
    ]
    text = "participant,cond,correct,certainty\na,x,1,3\na,y,0,4\n"
    assert [
        read(text, TRIALS, **r)["condition"].nunique() for r in read.remedies(text, TRIALS)
    ] == [2, 1]


def test_files_as_separate_studies(read):
    source = files(
        one="Subj_idx,correct,certainty\n1,1,0.5\n2,0,0.75\n",
        two="participant;Study;correct;certainty\n1;1;yes;2,5\n2;2;no;4\n",
        bad="participant,correct,certainty\n1,1,lots\n2,1,3\n",
    )
    frame = read(source, STUDIES)
    assert frame["study"].tolist() == ["one", "one", "two: 1", "two: 2"]
    assert frame["certainty"].tolist() == [0.5, 0.75, 2.5, 4]
    assert "'lots'" in unread_files(frame)["bad"]
    people = files(ann="correct,certainty\n1,2\n", bo="correct,certainty\n1,3\n")
    assert read(people, STUDIES)["participant"].tolist() == ["ann", "bo"]


def test_r_files(read, tmp_path):
    frame = FRAME.astype({"participant": object, "item": "category"})
    rdata.write_rds(tmp_path / "a.rds", frame)
    rdata.write_rda(
        tmp_path / "a.RData", {"other": pd.DataFrame({"z": [1.0]}), "mine": frame}, compression="xz"
    )
    assert read.rows(tmp_path / "a.rds") == read.rows(tmp_path / "a.RData") == ROWS
    rdata.write_rds(tmp_path / "b.rds", [1.0])
    assert "no data frame" in read.error(tmp_path / "b.rds").detail


def test_havens_missing_codes_in_parquet(read, tmp_path):
    def attribute(name, value):
        return f"1026 1 262153 {len(name)} {name} {value}"

    # How R writes an empty labelled_spss vector with na_values = -9 and na_range = c(90, 99).
    parts = [
        "A 3 263427 197888 5 UTF-8 782 0",
        attribute("na_values", "14 1 -9"),
        attribute("na_range", "14 2 90 99"),
        attribute("class", "16 1 262153 14 haven_labelled"),
        "254 ",
    ]
    metadata = {
        "ARROW:extension:name": "arrow.r.vctrs",
        "ARROW:extension:metadata": " ".join(parts).replace(" ", "\n"),
    }
    table = pa.table(FRAME.assign(estimate=[-9.0, 3, 98]).to_dict("list"))
    schema = table.schema.set(2, table.field(2).with_metadata(metadata))
    parquet.write_table(table.cast(schema), tmp_path / "a.parquet")
    assert [row[2] for row in read.rows(tmp_path / "a.parquet")] == [None, 3, None]


def test_stored_tables_are_not_recoded_or_questioned_again(read):
    table = wide(LIKERT)
    table.loc[0, "rice"] = 99
    params = {"recode": "apple=reverse 1-5", "valid_values": "99", **WIDE}
    stored = read(table, **params)
    again = read(stored, **params_for_stored("loocv", params, {"estimates": stored}))
    assert read.rows(again, as_read=True) == read.rows(stored, as_read=True)
    assert again["estimate"].iloc[0] == 6 - LIKERT[0]


def test_inspect_prints_a_command_that_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = wide(LIKERT, Age=range(20, 60, 2))
    table.loc[0, "apple"] = 99
    table.to_csv("a.csv", index=False)
    statements = pd.DataFrame({"statement": table.columns[:6], "factual": [True, False] * 3})
    statements.to_csv("b.csv", index=False)
    words = ["inspect", "prevalence", "--ratings", "a.csv", "--statements", "b.csv"]
    shown = CliRunner().invoke(main, words, catch_exceptions=False).output
    assert all(text in shown for text in ("20 people, 6 items", "'Age'", "looks like a code"))
    command = shlex.split(shown.splitlines()[-1])
    assert CliRunner().invoke(main, [*command[1:], "--no-report"]).exit_code == 0


def test_many_columns_of_numbers_are_read_as_each_would_be(read):
    cues = [Column(name, "number", "", if_numeric=True) for name in "abc"]
    table = Table("t", "", [Column("item", "text", "")], more=lambda _: cues)
    text = "item;a;b;c\nx;1,5;2;red\ny;3;1,250;blue\n"
    assert read.rows(text, table) == [("x", 1.5, 2), ("y", 3, 1.25)]
    assert read.rows(text, table, missing_values="-99") == read.rows(text, table)
    assert read.error(text + "z;4;;red\n", table).facts["column"] == "b"


def test_a_frame_of_vectors_keeps_its_order_and_its_hash_sees_every_cell():
    cues = [Column(str(number), "number", "", if_numeric=True) for number in range(40)]
    table = Table("t", "", [Column("item", "text", "")], more=lambda _: cues)
    vectors = pd.DataFrame(np.arange(80, dtype=np.float32).reshape(2, 40), ["x", "y"])
    vectors = vectors.rename_axis("item").astype({7: int})
    tables, hashes = read_tables([table], {"t": vectors}, {})
    assert tables["t"].iloc[1].tolist() == ["y", *range(40, 80)]
    vectors.iloc[1, 39] = 0
    assert read_tables([table], {"t": vectors}, {})[1] != hashes


def test_inspect_asks_once_about_an_id_and_names_the_optional_columns(tmp_path):
    rows = [(f"sim{p}", f"food {i}", 3 * i + p, i) for p in range(4) for i in range(1, 13)]
    pd.DataFrame(rows, columns=["ID", "item", "estimate", "kcal"]).to_csv(tmp_path / "a.csv")
    shown = CliRunner().invoke(main, ["inspect", "loocv", "--estimates", str(tmp_path / "a.csv")])
    assert shown.output.count("no column 'participant'") == 1
    assert "Absent   truth, domain" in shown.output


@pytest.mark.parametrize(
    "unused",
    [
        pd.array([True, None, True], "bool[pyarrow]"),
        pd.array([pd.Timestamp(2020, 1, 1), None, None], "date32[pyarrow]"),
        pd.arrays.SparseArray([1.0, 0, 2]),
    ],
)
def test_columns_of_rarer_types(read, unused):
    frame = pd.DataFrame({"x": unused, "participant": "p", "item": [*"abc"], "estimate": [*"123"]})
    assert read(frame, keep_columns="x")["x"].count() == pd.Series(unused).count()


def test_questions_with_different_orders_have_none_together(read):
    def answers(*orders):
        frame = pd.DataFrame({n: pd.Categorical(["y"], o, True) for n, o in enumerate(orders)})
        return read(frame, ANSWERS, **WIDE)["response"].cat.ordered

    assert answers(["x", "y"], ["x", "y", "z"])
    assert not answers(["x", "y"], ["z", "y", "x"])


def test_studies_may_spell_a_kept_column_differently(read):
    text = "participant,correct,certainty,{}\n1,1,2,30\n2,0,3,40\n"
    source = files(one=text.format("Age"), two=text.format("age"))
    assert read(source, STUDIES, keep_columns="age")["Age"].count() == 4


def test_inspects_command_keeps_exclusions_and_aims_a_layout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people = ["{{ID}}", *(f"sim{number}" for number in range(19))]
    wide(SIZES.clip(0, 200) / 2, participant=people).to_csv("a.csv", index=False)
    pd.DataFrame({"statement": FOODS, "factual": [1, 0] * 3}).to_csv("b.csv", index=False)
    words = ["prevalence", "--ratings", "a.csv", "--statements", "b.csv"]
    shown = CliRunner().invoke(main, ["inspect", *words, "--where", "participant!=sim1"]).output
    again = CliRunner().invoke(main, ["inspect", *shlex.split(shown.splitlines()[-1])[2:-2]]).output
    assert "18 people" in again
    assert "Doubt" not in again


def test_a_long_table_under_other_names_is_not_guessed_to_be_wide(read):
    faults = read.error("ID,stimulus,judgment,rt\na,x,1,2\na,y,3,4\n").faults
    guesses = [fault["remedies"][0]["params"]["columns"] for fault in faults]
    assert guesses == [{"participant": "ID"}, {"item": "stimulus"}, {"estimate": "judgment"}]
