"""One table, saved in every way, reads the same."""

import gzip
import io
import json
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import xlwt
from pyarrow import parquet

from doxa.tables.checks import reading_notes
from doxa.tables.columns import Column, Table
from doxa.tables.formats import binary
from doxa.tables.sources import JsonTable, Upload

HEADER = ["participant", "item", "estimate"]
ROWS = [("007", "crème brûlée", 1.5), ("007", "salt, coarse", 1200.25), ("NA", "None", -3.0)]
FRAME = pd.DataFrame(ROWS, columns=HEADER)
CSV = FRAME.to_csv(index=False)
RECORDS = FRAME.to_dict("records")
WORDS = Table("words", "", [Column("word", "text", "")])


def zipped(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def workbook(merge=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


SAVED = {
    "csv": CSV,
    "semicolons": FRAME.to_csv(index=False, sep=";", decimal=","),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "pipes": FRAME.to_csv(index=False, sep="|"),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "stated separator": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "utf-16 without a mark": CSV.encode("utf-16-be"),
    "cp1252": CSV.encode("cp1252"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "no last newline": CSV.rstrip(),
    "titles": 'My study, 2020\n"Two\nlines"\n\n' + CSV,
    "titles and semicolons": "Study, wave 1;;\n;;\n" + FRAME.to_csv(index=False, sep=";"),
    "short titles and semicolons": "Study, wave 1\n\n" + FRAME.to_csv(index=False, sep=";"),
    "empty rows": CSV.replace("\n", "\n\n,,\n  \n"),
    "trailing separators": CSV.replace("\n", ",\n"),
    "trailing separators below the header": CSV.replace("5\n", "5,,,\n"),
    "spaces": CSV.replace("007,", " 007 , ").replace(",item,", ", item, "),
    "header spelling": CSV.replace("participant,item", " PARTICIPANT ,Item"),
    "header repeated": CSV.replace("NA,", ",".join(HEADER) + "\nNA,"),
    "pandas index": FRAME.to_csv(),
    "gzip": gzip.compress(CSV.encode()),
    "zip": zipped(**{"a.csv": CSV, "__MACOSX/._a.csv": "\0"}),
    "parquet": FRAME.to_parquet(),
    "xlsx": workbook(notes=[["About"]], data=[["Title"], [], HEADER, ROWS[0], [], *ROWS[1:]]),
    "json rows": json.dumps(RECORDS),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json from pandas": FRAME.to_json(),
    "json split": FRAME.to_json(orient="split"),
    "json wrapped": json.dumps({"version": 1, "trials": RECORDS}),
    "rows": RECORDS,
    "rows spelled two ways": [{name.upper(): v for name, v in RECORDS[0].items()}, *RECORDS[1:]],
    "rows from R": JsonTable([{name: [v] for name, v in row.items()} for row in RECORDS]),
    "columns": FRAME.to_dict("list"),
    "arrays": JsonTable([HEADER, *map(list, ROWS)]),
    "frame": FRAME,
    "objects": FRAME.astype(object),
    "categories": FRAME.astype("category"),
    "nullable": FRAME.convert_dtypes(),
    "arrow": FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "index": FRAME.set_index(["participant", "item"]),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_table(read, name):
    frame = read(SAVED[name])
    pd.testing.assert_frame_equal(frame.reset_index(drop=True), read(FRAME).reset_index(drop=True))
    assert read.rows(frame) == ROWS
    assert len(reading_notes({"t": frame})) == (name == "cp1252")


def test_frames_are_what_the_public_constructors_make(read):
    expected = pd.DataFrame(
        {
            "participant": pd.Categorical(FRAME.participant, categories=["007", "NA"]),
            "item": pd.Categorical(FRAME["item"], categories=FRAME["item"].tolist()),
            "estimate": FRAME.estimate.to_numpy(),
        },
        index=[2, 3, 4],
    )
    source = FRAME.astype({"item": "category"})
    frame = read(source)
    pd.testing.assert_frame_equal(frame, expected)
    frame.iloc[0] = ["NA", "None", 9.0]
    assert read.rows(source) == ROWS


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("яблоко и груша", "cp1251"), ("りんごとパン", "cp932"), ("Łódź", "cp1250")],
)
def test_other_alphabets(read, word, encoding):
    data = ("word\n" + f"{word}\n" * 3).encode(encoding)
    # A few words may be too few for a right guess.
    assert "set encoding" in reading_notes({"t": read(data, WORDS)})[0]
    assert read.rows(data, WORDS, encoding=encoding)[-1] == (word,)


def test_an_accent_far_into_a_file(read):
    for encoding in ("utf-8", "cp1252"):
        data = ("word\n" + "plain\n" * 50_000 + "Käse\n").encode(encoding)
        assert read.rows(data, WORDS)[-1] == ("Käse",)


def test_a_wrong_encoding_is_refused(read):
    assert "set encoding" in read.error(CSV.encode("cp1252"), encoding="utf-8").detail
    assert read.error(CSV, encoding="zlib").facts == {"parameter": "encoding"}


def test_the_separator_can_be_given(read):
    from_r = '"participant" "item" "estimate"\n' + "".join(
        f'"{n}" "{p}" "{i}" {e}\n' for n, (p, i, e) in enumerate(ROWS, 1)
    )
    assert "set separator" in read.error(from_r).detail
    assert read.rows(from_r, separator="space") == ROWS
    assert "set separator" in read.error("word\n1,5\n2,5\n", WORDS).detail
    assert read.rows("word\n1,5\n2,5\n", WORDS, separator="none") == [("1,5",), ("2,5",)]


def test_a_single_column(read):
    text = 'Word\nice cream\n"salt, coarse"\n'
    assert read.rows(text, WORDS) == [("ice cream",), ("salt, coarse",)]
    assert read.rows(JsonTable(["a", "b"]), WORDS) == [("a",), ("b",)]


def test_numeric_ids_are_whole(read):
    expected = [("7", "1.5", 1.0), ("12345678901234", "x", 2.0)]
    rows = [[7.0, 1.5, 1], [12345678901234.0, "x", "2"]]
    assert read.rows(pd.DataFrame(rows, columns=HEADER)) == expected
    assert read.rows(workbook(s=[HEADER, *rows])) == expected


def test_a_workbooks_numbers_are_not_read_as_text(read):
    data = workbook(s=[HEADER, ["a", "x", 1.234], [None, "y", "2,5"]], merge="A2:A3")
    assert read.rows(data) == [("a", "x", 1.234), ("a", "y", 2.5)]


def test_sheets(read):
    data = workbook(one=[HEADER, ROWS[0]], two=[HEADER, ROWS[1]])
    assert "Set sheet to one of 'one', 'two'" in read.error(data).detail
    assert read.rows(data, sheet="TWO") == read.rows(data, sheet=2) == [ROWS[1]]
    assert read.error(data, sheet="three").facts["parameter"] == "sheet"


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_labels_and_declared_missing_values(read, tmp_path, suffix):
    path = tmp_path / f"data.{suffix}"
    labels = {"sex": {1: "Male", 2: "Female"}, "score": {1: "low"}, "ok": {1: "Yes", 2: "No"}}
    frame = pd.DataFrame({"sex": [1, 2, 3], "score": [1, 4, -9], "ok": [2, 1, 1]})
    if suffix == "sav":
        pyreadstat.write_sav(
            frame, path, variable_value_labels=labels, missing_ranges={"score": [-9]}
        )
    else:
        frame["score"] = [1, 4, "a"]
        missing = {"score": ["a"]}
        pyreadstat.write_dta(frame, path, variable_value_labels=labels, missing_user_values=missing)
    kinds = {"sex": "text", "score": "number", "ok": "boolean"}
    table = Table("t", "", [Column(name, kind, "", blank=True) for name, kind in kinds.items()])
    rows = [("Male", 1.0, False), ("Female", 4.0, True), ("3", None, True)]
    assert read.rows(path, table) == rows
    assert read.rows(path, table, where={"sex": ["male", 2]}) == rows[:2]


def test_one_file_for_each_participant(read, tmp_path):
    files = {"ann.csv": "item,estimate\nx,1.234\n", "bo.v2.csv": "Estimate;Item\n2,5;x\n1,234;y\n"}
    expected = [("ann", "x", 1.234), ("bo.v2", "x", 2.5), ("bo.v2", "y", 1.234)]
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert read.rows([Upload(name, text.encode()) for name, text in files.items()]) == expected
    assert read.rows([str(tmp_path / name) for name in files]) == read.rows(tmp_path) == expected
    frame = read(zipped(**files, **{"README.txt": "Hello"}))
    assert read.rows(frame) == expected
    assert "'README.txt'" in reading_notes({"t": frame})[0]


def test_files_of_one_name_are_told_apart(read):
    text = "item,estimate\nx,1\n"
    rows = read.rows(zipped(**{"a/data.csv": text, "b/data.csv": text + "y,2\n"}))[:2]
    assert [row[0] for row in rows] == ["a/data", "b/data"]
    assert (
        "names repeat" in read.error([Upload("data.csv", text.encode())] * 2, copies="keep").detail
    )


def test_a_list_of_frames(read):
    frames = [pd.DataFrame({"item": ["x"], "estimate": [n]}) for n in (np.int64(1), 2.5)]
    assert read.rows(frames) == [("1", "x", 1.0), ("2", "x", 2.5)]


QUALTRICS = [
    ["StartDate", "IPAddress", "Finished", "ResponseId", "Q1", "Q2"],
    ["Start Date", "IP Address", "Finished", "Response ID", "How many?\nGuess.", "And now?"],
    [json.dumps({"ImportId": name}) for name in "abcdef"],
    ["2020", "192.0.2.1", "True", "R_1", "3", "4"],
    ["2020", "192.0.2.2", "False", "R_2", "5", ""],
]


@pytest.mark.parametrize("saved", ["csv", "frame", "xlsx"])
def test_qualtrics(read, saved):
    frame = pd.DataFrame(QUALTRICS[1:], columns=QUALTRICS[0])
    source = {
        "csv": lambda: frame.to_csv(index=False),
        "frame": lambda: frame,
        "xlsx": lambda: workbook(s=QUALTRICS[:2] + QUALTRICS[3:]),
    }[saved]()
    options = {"layout": "participant_rows", "columns": {"participant": "ResponseId"}}
    rows = read.rows(source, where={"Finished": 1}, **options)
    assert rows == [("R_1", "Q1", 3.0), ("R_1", "Q2", 4.0)]


@pytest.mark.parametrize("saved", ["csv", "json"])
def test_jspsych(read, saved):
    screens = [(None, "space"), ("apple", {"Q0": "52"}), (None, None), ("pear", {"Q0": "57"})]
    if saved == "csv":
        screens = [(item, json.dumps(answer)) for item, answer in screens]
    rows = [
        {"trial_type": "x", "trial_index": n, "participant": "a", "item": item, "response": answer}
        for n, (item, answer) in enumerate(screens)
    ]
    source = pd.DataFrame(rows).to_csv(index=False) if saved == "csv" else json.dumps(rows)
    frame = read(source, columns={"estimate": "response"})
    assert read.rows(frame) == [("a", "apple", 52.0), ("a", "pear", 57.0)]
    assert "2 rows of 4" in reading_notes({"t": frame})[0]


@pytest.mark.parametrize("text", [CSV, json.dumps(RECORDS) + "\n"])
def test_a_code_fence_is_not_data(read, text):
    assert read.rows(f"```text\n{text}```\n") == ROWS


def test_rows_of_sums_and_means_are_not_people(read):
    text = "participant,x,y\nann,1,4\nbo,2,7\ncy,2,\n\nTotal,5,11\nMean:,1.67,5.5\n"
    frame = read(text, layout="participant_rows")
    assert list(frame["participant"].cat.categories) == ["ann", "bo", "cy"]
    assert "2 rows of 5: summing up" in reading_notes({"t": frame})[0]
    traits = read("item,ann,bo\nkind,1,4\nshy,3,7\nmean,2,1\n", layout="participant_columns")
    assert list(traits["item"].cat.categories) == ["kind", "shy", "mean"]


@pytest.mark.parametrize(
    "text",
    [
        "item,ann,bo,Total\nx,1,4,5\ny,2,7,9\nz,2,,2\n",
        "item,Mean,ann,bo\nx,2.5,1,4\ny,4.5,2,7\nz,2,2,\n",
        "item,ann,bo,Sum,mean_estimate\nx,1,4,5,2.5\ny,2,7,9,4.5\nz,2,,2,2\nTotal,5,11,16,9\n",
    ],
)
@pytest.mark.parametrize("as_frame", [False, True])
def test_columns_of_sums_and_means_are_not_people(read, text, as_frame):
    frame = read(pd.read_csv(io.StringIO(text)) if as_frame else text, layout="participant_columns")
    plain = "item,ann,bo\nx,1,4\ny,2,7\nz,2,\n"
    assert read.rows(frame) == read.rows(plain, layout="participant_columns")
    assert "columns that sum up others" in reading_notes({"t": frame})[-1]


def test_subtotals_are_not_items_unless_they_are_chosen(read):
    text = (
        "participant,a,b,total 1,c,d,total 2,Total\n"
        "p,1,2,3,5,9,14,17\nq,7,2,9,1,3,4,13\nr,4,1,5,8,8,16,21\n"
    )
    assert list(read(text, layout="participant_rows")["item"].cat.categories) == list("abcd")
    frame = read(text, layout="participant_rows", value_columns="a,b,Total")
    assert list(frame["item"].cat.categories) == ["a", "b", "Total"]


@pytest.mark.parametrize("rows", ["p,1,3,2\nq,4,7,1\nr,2,2,6\n", "p,1,1,1\nq,1,1,1\nr,1,1,1\n"])
def test_an_item_may_be_named_mean(read, rows):
    text, wide = "participant,kind,shy,mean\n" + rows, {"layout": "participant_rows"}
    frame = read(text, **read.remedies(text, **wide)[1], **wide)
    assert list(frame["item"].cat.categories) == ["kind", "shy", "mean"]


@pytest.mark.parametrize(
    "options",
    [
        {"use_dictionary": False, "column_encoding": {"item": "DELTA_BYTE_ARRAY"}},
        {"use_dictionary": False, "column_encoding": {"item": "DELTA_LENGTH_BYTE_ARRAY"}},
        {"data_page_version": "2.0", "compression": "zstd", "write_page_checksum": True},
        {"row_group_size": 2, "data_page_size": 1, "write_batch_size": 1, "compression": "none"},
    ],
)
def test_parquet_as_other_programs_write_it(read, options):
    table = pa.table({"unused": [[1, 2], [], None], **FRAME.to_dict("list")})
    parquet.write_table(table, buffer := io.BytesIO(), **options)
    assert read.rows(buffer.getvalue()) == ROWS


def test_workbooks_open_at_once_and_after_their_opener_has_died(read):
    books = [workbook(s=[HEADER, row]) for row in ROWS]
    with ThreadPoolExecutor(len(books)) as pool:
        assert list(pool.map(read.rows, books)) == [[row] for row in ROWS]
    kept = binary._idle[os.getpid(), "workbook"]
    kept.kill()
    kept.wait()
    assert read.rows(books[0]) == ROWS[:1]


def test_an_old_excel_workbook(read):
    book, buffer = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Study 1")
    for number, row in enumerate([["Pilot"], [], HEADER, *ROWS]):
        for place, cell in enumerate(row):
            sheet.write(number, place, cell)
    book.save(buffer)
    assert read.rows(buffer.getvalue()) == ROWS


def test_an_opendocument_workbook(read):
    buffer = io.BytesIO()
    FRAME.to_excel(buffer, engine="odf", index=False, startrow=2)
    assert read.rows(buffer.getvalue()) == ROWS
