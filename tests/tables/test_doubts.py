"""What may change the answer and is not clear stops, and either remedy then settles it."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from doxa.tables.codes import likely_codes
from doxa.tables.columns import Column, Table
from doxa.tables.sources import Upload

WIDE = {"layout": "participant_rows"}
FOODS = ["apple", "bread", "butter", "cheese", "honey", "rice"]
RNG = np.random.default_rng(0)
LIKERT, SLIDER = RNG.integers(1, 6, 120), RNG.integers(0, 101, 300)
SIZES = RNG.lognormal(5, 0.6, 120).round()
ANSWERS = Table(
    "t",
    "",
    [
        Column("participant", "text", "", role="person"),
        Column("item", "text", "", role="item"),
        Column("response", "choice", "", blank=True, role="answer"),
    ],
    wide=("item", "response"),
)


def long(answers, name="estimate"):
    rows = np.arange(len(answers))
    return pd.DataFrame({"participant": rows // 6, "item": np.take(FOODS, rows % 6), name: answers})


def wide(answers, **others):
    return pd.DataFrame(np.reshape(answers, (-1, 6)), columns=FOODS).assign(**others)


def items(frame):
    return frame["item"].cat.categories.tolist()


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def book_of(rows):
    book = openpyxl.Workbook()
    for row in [["participant", "item", "estimate"], *rows]:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    ("answers", "codes"),
    [
        (LIKERT, [99]),
        (LIKERT, [9, 9]),
        (LIKERT, [8, 9, 9, 8]),
        (LIKERT, [-1, -1]),
        (LIKERT, [-9, -8, -9, 98, 99]),
        (LIKERT, [55]),
        (LIKERT - 3, [-9, -9]),
        (LIKERT - 3, [99]),
        (LIKERT, [99] * 80),
        (SLIDER, [999]),
        (SLIDER, [-1] * 6),
        (SLIDER, [-77, -77]),
        (SLIDER - 50, [-999]),
        (SIZES, [-99]),
        (SIZES, [-1, -1]),
        (SIZES, [9999, 9999]),
        (np.append(SIZES, 1500), [999] * 6),
        (SIZES, [123456] * 4),
        (SIZES, [-7, -8, -9]),
        (SIZES, [-98]),
        (SIZES, [-100] * 3),
        (SIZES, [-(2**31)]),
        (SIZES, [-1.7976931348623157e308] * 2),
        (LIKERT.clip(1, 4), [7] * 3),
        (np.append(SLIDER, [0, 100]), [-1]),
        (SLIDER / 100, [9, 9]),
    ],
)
def test_codes_among_answers(read, answers, codes):
    table = long(np.append(codes, answers))
    missing, valid = read.remedies(table)
    assert read(table, **missing)["estimate"].mean() == pytest.approx(np.mean(answers))
    assert read(table, **valid)["estimate"].count() == len(table)


@pytest.mark.parametrize(
    "scale",
    [
        range(-90, 91),
        range(-3, 4),
        [-2, -1, 1, 2],
        [10, 20, 30, 40, 50],
        range(1, 10),
        [50, 60, 70, 80, 90, 99],
    ],
)
def test_a_scale_has_no_codes(scale):
    for size in (30, 3000):
        answers = np.random.default_rng(size).choice(scale, size).astype(float)
        assert likely_codes(answers, np.zeros(size)) == []


def test_an_attention_checks_answer_is_no_code(read):
    assert len(read(wide(LIKERT, check=99), **WIDE)) == 140
    table = wide(LIKERT)
    table.loc[:1, "rice"] = 99
    assert read.error(table, **WIDE).facts["column"] == "rice"


def test_codes_among_coded_choices(read):
    table = long(np.append(LIKERT % 2 + 1, [-9] * 6), "response")
    assert read(table, ANSWERS, **read.remedies(table, ANSWERS)[0])["response"].nunique() == 2


def test_missing_values_spare_trials_and_falsehood(read):
    columns = [Column("trial", "number", "", role="order"), Column("ok", "boolean", "", blank=True)]
    table = Table("t", "", [*columns, Column("sure", "number", "", blank=True, role="answer")])
    rows = read.rows("trial,ok,sure\n0,0,0\n9,1,9\n1,False,2\n", table, missing_values="0,9")
    assert rows == [(0, False, None), (9, True, None), (1, False, 2)]
    text = "participant,item,estimate,truth\na,x,9,9\na,y,9,1\n"
    assert [row[2:] for row in read.rows(text, missing_values="estimate=9")] == [
        (None, 9),
        (None, 1),
    ]
    assert [row[2] for row in read.rows(text, missing_values={"y": [9]})] == [9, None]


def labelled(tmp_path, codes, labels):
    pyreadstat.write_sav(
        long(codes), path := tmp_path / "a.sav", variable_value_labels={"estimate": labels}
    )
    return path


def test_labels_that_call_a_code_no_answer(read, tmp_path):
    path = labelled(tmp_path, LIKERT, {1: "Low", 4: "High", 5: "Refused"})
    assert read(path)["estimate"].max() == 4
    assert "'Refused' counted as no answer" in read.notes(path)
    assert read(path, valid_values="5")["estimate"].max() == 5
    path = labelled(tmp_path, LIKERT, {1: "False", 3: "Don't know", 5: "True"})
    assert [read(path, **remedy)["estimate"].nunique() for remedy in read.remedies(path)] == [4, 5]


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        (
            ["Definitely true", "Probably true", "Not sure", "Probably false", "Definitely false"],
            [5, 4, 3, 2, 1],
        ),
        (["Strongly disagree", "Disagree", "Agree", "Strongly agree", "Neither"], [1, 2, 4, 5, 3]),
        (["1 low", "2", "5 high", "3", "4"], [1, 2, 5, 3, 4]),
    ],
)
def test_labels_in_another_order_than_their_codes(read, tmp_path, labels, order):
    path = labelled(tmp_path, LIKERT, dict(enumerate(labels, 1)))
    by_labels, by_codes = read.remedies(path)
    assert read(path, **by_labels)["estimate"].tolist() == [order[code - 1] for code in LIKERT]
    assert read(path, **by_codes)["estimate"].tolist() == LIKERT.tolist()


@pytest.mark.parametrize(
    "labels",
    [
        ["Not at all sure", "Not very sure", "Somewhat sure", "Very sure", "Certain"],
        ["Very unlikely", "Unlikely", "Neither likely nor unlikely", "Likely", "Very likely"],
        ["Not at all confident", "Slightly confident", "Moderately", "Confident", "Extremely"],
    ],
)
def test_labels_in_their_order_raise_no_question(read, tmp_path, labels):
    assert read.notes(labelled(tmp_path, LIKERT, dict(enumerate(labels, 1)))) == ""


def test_none_is_an_answer_or_a_gap(read):
    def answers(other, **params):
        return read(long([other] * 6 + ["None"] * 6, "response"), ANSWERS, **params)[
            "response"
        ].count()

    assert (answers("Some"), answers("yes")) == (12, 6)
    remedies = read.remedies(long(["left"] * 6 + ["None"] * 6, "response"), ANSWERS)
    assert [answers("left", **remedy) for remedy in remedies] == [6, 12]


@pytest.mark.parametrize(("odd", "stray"), [("1,200", "52,5"), ("1.200", "52.5"), ("1.200", "52")])
def test_a_thousand_among_whole_numbers_is_not_guessed_from_one_decimal(read, odd, stray):
    text = long([odd, stray, *map("{:.0f}".format, SIZES[:10])]).to_csv(index=False)
    assert [read(text, **remedy)["estimate"].iloc[0] for remedy in read.remedies(text)] == [
        1200,
        1.2,
    ]


def test_percentages_among_plain_numbers(read):
    book = book_of([["a", "x", 0.45], ["a", "y", 30], ["a", "z", 0]])
    book.active["C2"].number_format = "0%"
    for source in (saved(book), "participant,item,estimate\na,x,45%\na,y,30\na,z,0\n"):
        readings = [read(source, **remedy)["estimate"].tolist() for remedy in read.remedies(source)]
        assert readings == [[45, 30, 0], [0.45, 30, 0]]


def test_hidden_rows_and_formulas(read):
    book = book_of([["a", "x", 1], ["b", "x", 2]])
    book.active.row_dimensions[3].hidden = True
    assert [len(read(saved(book), **remedy)) for remedy in read.remedies(saved(book))] == [1, 2]
    assert len(read(saved(book), where="participant=a")) == 1
    error = read.error(saved(book_of([["a", "x", "=1+1"], ["b", "x", "=C2"]])))
    assert "formula with no stored value" in error.detail


@pytest.mark.parametrize(
    "others",
    [
        {"Age": np.arange(20) * 7 % 40 + 18},
        {"Q9": np.arange(20) * 7 % 40 + 18},
        {"Gender": np.arange(20) % 2 + 1},
        {"Duration (s)": np.arange(20) * 7 % 5},
        {"Nr": np.arange(20)},
        {"crt": np.arange(20) % 7 / 7},
        {"comments": "fine"},
        {"TimeSpent": np.arange(20) % 5 + 1},
        {"year": 3},
        {"Q20": np.arange(20) % 5 + 1},
        {"apple.1": np.arange(20) % 5 + 1},
        {"rice_rev": np.arange(20) % 5 + 1},
        {"Edad": np.arange(20) % 5 + 1},
    ],
    ids=lambda others: next(iter(others)),
)
def test_columns_unlike_the_answers(read, others):
    table = wide(LIKERT, **others)
    without, _ = read.remedies(table, **WIDE)
    assert items(read(table, **without, **WIDE)) == FOODS
    assert items(read(table, value_columns=[f"-{next(iter(others))}"], **WIDE)) == FOODS


def test_words_unlike_the_answers(read):
    table = wide(np.where(LIKERT > 2, "yes", "no"), hand=["left", "right"] * 10)
    assert "'hand'" in read.error(table, ANSWERS, **WIDE).detail
    assert len(items(read(table[["apple", "hand", *FOODS[1:]]], ANSWERS, **WIDE))) == 7
    assert "age" in items(read(wide(LIKERT).rename(columns={"butter": "age"}), **WIDE))


def test_a_table_of_items_says_which_columns_are_answers(read):
    listing = Table("items", "", [Column("item", "id", "", role="item")])
    sources = {"estimates": wide(LIKERT, party=2), "items": {"item": FOODS}}
    assert items(read.several([read.table, listing], sources, **WIDE)["estimates"]) == FOODS


def test_two_columns_of_one_name(read):
    text = "participant,a,b,a\np,1,2,3\n"
    (remedy,) = read.remedies(text, **WIDE)
    assert items(read(text, **remedy, **WIDE)) == ["a (column 2)", "b", "a (column 4)"]
    retest = {"item": {"a (column 2)": "a", "a (column 4)": "a"}}
    assert read(text, recode=retest, **remedy, **WIDE)["item"].tolist() == ["a", "b", "a"]


def files(**texts):
    return [Upload(f"{name}.csv", text.encode()) for name, text in texts.items()]


def test_copied_and_empty_files(read):
    ann, bo = "item,estimate\nx,1\n", "item,estimate\nx,2\n"
    source = files(**{"ann - Copy": ann, "ann": ann, "bo": bo, "cy": "", "di": "item,estimate\n"})
    assert [row[0] for row in read.rows(source)] == ["ann", "bo"]
    assert "empty: 'cy.csv', 'di.csv'" in read.notes(source)
    assert len(read(files(ann=ann, bo=ann))) == 2  # So few answers agree by chance.
    for source in (files(ann=ann, ann_old=ann), files(**{"ann": ann, "ann (1)": bo})):
        assert [len(read(source, **remedy)) for remedy in read.remedies(source)] == [1, 2]


def test_an_export_that_a_later_one_repeats(read):
    table = long(SIZES)
    source = files(monday=table[:60].to_csv(index=False), friday=table.to_csv(index=False))
    assert [len(read(source, **remedy)) for remedy in read.remedies(source)] == [120, 180]


def test_exports_that_overlap(read):
    table = long(SIZES)
    source = files(monday=table[:60].to_csv(index=False), friday=table[42:].to_csv(index=False))
    assert [len(read(source, **remedy)) for remedy in read.remedies(source)] == [120, 138]


def test_a_retest_in_another_file_is_no_overlap(read):
    again = np.where(np.arange(120) % 7 == 3, 6 - LIKERT, LIKERT)
    source = files(one=long(LIKERT).to_csv(index=False), two=long(again).to_csv(index=False))
    assert len(read(source)) == 240


def test_files_keep_their_own_ids(read):
    def sessions(header):
        return files(
            **{f"{p}{n}": f"{header},item,estimate\n{p},x,{n}\n" for p in "ab" for n in "12"}
        )

    assert read(sessions("Subject"))["participant"].tolist() == list("aabb")
    people = [
        read(sessions("ID"), **r)["participant"].nunique() for r in read.remedies(sessions("ID"))
    ]
    assert people == [2, 4]


def test_files_that_lack_a_column(read):
    source = files(a="item,estimate,truth\nx,1,5\n", b="item,estimate,actual\nx,2,5\n")
    renamed, unknown, without = read.remedies(source)
    assert read(source, **renamed)["truth"].tolist() == [5, 5]
    assert read.rows(source, **without) == [("a", "x", 1, 5)]
    assert read(source, **unknown)["truth"].count() == 1


def test_rows_as_people_are_not_matched_across_files(read):
    people = Table("people", "", [Column("participant", "id", "", role="person")])
    own = wide(LIKERT).to_csv(index=False)
    tables = read.several([read.table, people], {"estimates": own, "people": own}, **WIDE)
    assert set(tables["estimates"]["participant"]) == set(tables["people"]["participant"])
    with pytest.raises(Exception, match="participant=row_number"):
        read.several([read.table, people], {"estimates": own, "people": own + own[-12:]}, **WIDE)


def test_one_message_lists_every_fault(read):
    table = long(["lots", "~5", -99, -99, *SIZES[:20].astype(int)]).assign(truth="1,200")
    table.loc[9, "item"] = None
    error = read.error(table.to_csv(index=False))
    assert len(error.faults) == 4
    assert all(text in error.detail for text in ("'lots'", "'~5'", "'-99'", "'1,200'", "row 11"))


def test_a_code_among_words_or_true_values(read):
    table = long(["yes", "no"] * 6 + [-99, "."], "response")
    counts = [read(table, ANSWERS, **r)["response"].count() for r in read.remedies(table, ANSWERS)]
    assert counts == [12, 13]
    table = long(SIZES).assign(truth=[-99, 50, 70, 200, 999, 30] * 20)
    assert read(table, **read.remedies(table)[0])["truth"].min() == 30


def test_an_item_that_most_skipped_is_no_attention_check(read):
    table = wide(LIKERT)
    table.loc[:14, "rice"] = -99
    assert read.error(table, **WIDE).facts["column"] == "rice"


def test_a_date_among_foods_is_a_food(read):
    assert "date" in items(read(wide(SIZES).rename(columns={"butter": "date"}), **WIDE))


def test_a_file_that_was_saved_again_is_a_copy(read):
    people = {f"p{n}": own.iloc[:, 1:] for n, own in long(SIZES).groupby("participant")}
    texts = {name: pd.concat([own] * 2).to_csv(index=False) for name, own in people.items()}
    source = files(**texts, extra=texts["p3"].replace(",", ";"))
    counts = [read(source, **remedy)["participant"].nunique() for remedy in read.remedies(source)]
    assert counts == [20, 21]


def test_wide_files_that_differ_in_a_column(read):
    first, second = wide(LIKERT), wide(LIKERT[::-1]).rename(columns={"rice": "Rise"})
    source = files(a=first.to_csv(index=False), b=second.to_csv(index=False))
    assert "'rice' is not in 'b.csv'" in read.error(source, **WIDE).detail


def test_a_table_of_one_scale_is_wide_unaided(read):
    assert items(read(wide(LIKERT))) == FOODS
    assert "set layout" in read.error(wide(SIZES)).detail
    assert "no rows" in read.error("participant,a,b\n", **WIDE).detail


def test_a_large_file_is_read_as_a_small_one(read, monkeypatch):
    table = long(np.tile(LIKERT, 5)).assign(truth=np.tile(["1,5", "", " 2"], 200))
    text = "A title\n\n" + table.to_csv(index=False, sep=";") + ";;;\n"
    plain = read(text)
    monkeypatch.setattr("doxa.tables.formats.delimited._BLOCK_BYTES", 1000)
    pd.testing.assert_frame_equal(read(text), plain)


@pytest.mark.parametrize("form", ["How many? [{}]", "cal_{}"])
def test_a_column_that_is_not_formed_as_the_others(read, form):
    table = wide(SIZES).rename(columns=form.format).assign(hunger=SIZES[:20])
    assert items(read(table, **read.remedies(table, **WIDE)[0], **WIDE)) == FOODS


def test_a_second_grid_about_the_same_items(read):
    grids = [wide(SIZES).rename(columns=f"How {word}? [{{}}]".format) for word in ("many", "sure")]
    table = pd.concat(grids, axis=1)
    assert items(read(table, **read.remedies(table, **WIDE)[0], **WIDE)) == FOODS


@pytest.mark.parametrize(
    "headers",
    [
        ["race", "war", "age", "time", "peace", "country"],
        [
            "Light takes 8 seconds to arrive",
            "Consent matters",
            "Time is money",
            "a b",
            "c d",
            "e f",
        ],
        ["apple", "tea_time", "ice_cream", "pear", "plum", "fig"],
    ],
)
def test_items_may_be_named_like_covariates(read, headers):
    assert items(read(wide(LIKERT).set_axis(headers, axis=1), **WIDE)) == headers


@pytest.mark.parametrize("shared", ["{{%PROLIFIC_PID%}}", "${e://Field/id}", "5.12345E+23"])
def test_an_id_that_may_stand_for_several_people(read, shared):
    text = f"participant,item,estimate\n{shared},x,1\n5e31,x,2\n"
    assert [len(read(text, **remedy)) for remedy in read.remedies(text)] == [1, 2]


def test_a_column_that_hardly_varies_beside_estimates(read):
    table = wide(SIZES, born=1960 + np.arange(20) * 7 % 40)
    assert items(read(table, **read.remedies(table, **WIDE)[0], **WIDE)) == FOODS


def test_people_who_were_pasted_in_twice(read):
    table = pd.concat([wide(SIZES), wide(SIZES)[:5]], ignore_index=True)
    people = [
        read(table, **r, **WIDE)["participant"].nunique() for r in read.remedies(table, **WIDE)
    ]
    assert people == [20, 25]
    # On a short scale, people agree by chance.
    assert len(read(pd.concat([wide(LIKERT), wide(LIKERT)[:1]]), **WIDE)) == 126


def test_blocks_of_ratings_that_were_pasted_in_twice(read):
    clean = pd.DataFrame(np.random.default_rng(0).integers(1, 4, (90, 6)), columns=FOODS)
    table = pd.concat([clean[:60], clean[40:], clean[:15]], ignore_index=True)
    dropped, kept = (read(table, **r, **WIDE) for r in read.remedies(table, **WIDE))
    assert sorted(dropped["estimate"]) == sorted(clean.stack())
    assert kept["participant"].nunique() == 125


def test_stable_answers_at_a_retest_are_no_copy(read):
    rng = np.random.default_rng(0)
    first = rng.random((300, 6)) < 0.5
    waves = [first, first ^ (rng.random(first.shape) < 0.03)]
    table = pd.concat([pd.DataFrame(wave.astype(int), columns=FOODS) for wave in waves])
    assert len(read(table.reset_index(names="participant"), **WIDE)) == 3600


@pytest.mark.parametrize("form", ["{:.4f}", "${}", "{:.2e}"])
def test_a_code_is_named_in_any_spelling(read, form):
    table = long([form.format(number) for number in [-99, *SIZES[:20].astype(int)]])
    counts = [read(table, **remedy)["estimate"].count() for remedy in read.remedies(table)]
    assert counts == [20, 21]


def test_a_column_of_nothing_but_a_code(read):
    assert "'-99' looks like a code." in read.error(long(SIZES).assign(truth=-99)).detail


def test_a_file_of_nothing_but_previews(read):
    table = long(SIZES).assign(Status=1, Finished=1, Progress=100)
    assert len(read(table, **read.remedies(table)[0])) == 120


def test_decimal_settles_files_of_two_countries(read):
    source = files(a='item,estimate\nx,"1,234"\ny,"2,500"\n', b="item;estimate\nx;1,5\ny;52,5\n")
    firsts = [read(source, **remedy)["estimate"].iloc[0] for remedy in read.remedies(source)]
    assert firsts == [1234, 1.234]
