import io
import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import docx
import numpy as np
import pandas as pd
import pytest

import doxa
from doxa.report.drawings import draw
from doxa.report.folder import result_files
from doxa.report.page import report_html
from doxa.report.plots import Plot
from doxa.report.word import report_docx
from doxa.typeset.cells import cells, heading
from doxa.typeset.rows import chosen_rows
from doxa.typeset.tables import set_table
from tests import samples
from tests.report.reading import Page


@pytest.fixture(scope="module")
def small():
    return doxa.run("loocv", **samples.estimates())


def text_of(result):
    return Page(report_html(result, drawings=[])).text


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("p", [0.0004, 0.0312, 1.0, np.nan], ["< .001", ".031", "> .999", "—"]),
        ("p_holm", [0.05], [".050"]),
        ("p_same", [0.05], ["0.050"]),
        ("r", [0.86549, -0.1], ["0.865", "−0.100"]),
        ("aic", [-11636.31, 20.0], ["−11,636.3", "20.0"]),
        ("value", [240.31, 0.3864, 2.8e-6], ["240.310", "0.386", "2.8 × 10⁻⁶"]),
        ("se", [0.00141, 0.0009], ["0.0014", "0.0009"]),
        ("gap", [4e-19, -1e-17], ["0", "0"]),
        ("share", [0.3, 2e-6, -0.00001], ["0.300", "0.000", "0.000"]),
        ("weight", [2.5, 0.0003, 0.0006], ["2.500", "0.0003", "0.001"]),
        ("p_within", [9e-10], ["< .001"]),
        ("n", [12000, 3], ["12,000", "3"]),
        ("seed", [12000], ["12000"]),
        ("t", [np.inf, -0.0, 1e300], ["∞", "0", "1.0 × 10³⁰⁰"]),
        ("converged", [True, False, None], ["yes", "no", "—"]),
        ("participant", ["007", "a-b"], ["007", "a-b"]),
    ],
)
def test_cells_are_set_as_in_a_journal(name, values, expected):
    assert cells(name, values) == expected


def test_a_wide_table_continues_under_its_row_names():
    numbers = {f"measure_{n}": np.arange(6) + n / 100 for n in range(1, 30)}
    table = pd.DataFrame({"concept": list("abcdef"), "n": 9, "reason": None, **numbers})
    table["study"] = "all"
    blocks, note = set_table(table, range(6))
    assert len(blocks) > 1
    assert all(block[0].cells == list("abcdef") for block in blocks)
    assert [c.heading for block in blocks for c in block[1:]] == list(map(heading, numbers))
    assert note == "In every row, n: 9."


def test_a_column_is_not_called_constant_on_its_first_rows_alone():
    numbers = {f"measure_{n}": np.arange(50) + n / 100 for n in range(1, 30)}
    table = pd.DataFrame({"cluster": [1] * 49 + [2], "reason": [None] * 49 + ["why"], **numbers})
    blocks, note = set_table(table, range(8))
    assert [column.heading for column in blocks[0][:2]] == ["Cluster", "Reason"]
    assert not note


def test_a_long_table_is_cut_and_says_where_the_rest_is(small):
    long = pd.DataFrame({"item": [f"thing {n}." for n in range(1200)]})
    text = text_of(replace(small, tables={**small.tables, "items": long}))
    assert "thing 11." in text
    assert "thing 12." not in text
    assert "12 of 1,200 rows: the first. The whole is in items.csv." in text


def test_a_cut_table_has_the_rows_that_the_finding_names_and_then_those_that_matter():
    table = pd.DataFrame({"item": [f"thing {n}" for n in range(100)], "error": np.arange(100.0)})
    finding = "People were furthest off about 'thing 57'."
    assert chosen_rows(table, finding, 5)[0] == [0, 1, 57, 98, 99]
    assert chosen_rows(table, "", 2) == ([0, 99], "the first and the last")
    tested = table.assign(p=np.abs(table["error"] - 30.2) / 100)
    assert chosen_rows(tested, finding, 3)[0] == [30, 31, 57]


def test_a_word_of_the_findings_own_sentences_names_no_row():
    table = pd.DataFrame({"word": ["first", "and", "cake", "most", "leaf"]})
    assert chosen_rows(table, "The most are 'cake' and 'leaf'.", 2)[0] == [2, 4]


def test_counts_of_a_low_and_a_high_condition_are_no_interval():
    [block], _ = set_table(pd.DataFrame({"high": [3, 0], "low": [1, 7]}), range(2))
    assert [column.heading for column in block] == ["High", "Low"]


def test_an_interval_is_one_column_beside_its_estimate_in_every_block():
    rng, names = np.random.default_rng(0), [f"measure{n}" for n in range(12)]
    numbers = {f"{name}{end}": rng.random(6) for end in ("", "_low", "_high") for name in names}
    blocks, _ = set_table(pd.DataFrame({"group": list("abcdef"), **numbers}), range(6))
    assert len(blocks) > 1
    for _, *block in blocks:
        assert [f"{c.heading} interval" for c in block[::2]] == [c.heading for c in block[1::2]]
    low, high = numbers["measure0_low"][0], numbers["measure0_high"][0]
    assert blocks[0][2].cells[0] == f"[{low:.3f}, {high:.3f}]"


def test_a_column_that_repeats_another_is_given_once():
    table = pd.DataFrame({"share": [0.1, 0.2, 0.3], "unweighted": [0.1, 0.2, 0.3]})
    [[column]], note = set_table(table, range(3))
    assert (column.heading, note) == ("Share", "In every row, Unweighted equals Share.")


def test_notes_on_reading_stand_apart_from_the_warnings(small):
    text = text_of(replace(small, warnings=["Too few.", "Skipped 2."], notes=["Skipped 2."]))
    assert text.count("Skipped 2.") == 1
    assert text.index("Too few.") < text.index("How the data were read") < text.index("Skipped 2.")


def test_a_statistic_stays_on_one_line(small):
    html = report_html(replace(small, finding="It rose (t(9) = −2.5, p < .001)."), drawings=[])
    assert '"statistic">(t(9) = −2.5,</span> <span class="statistic">p &lt; .001</span>)' in html


def test_a_long_summary_is_cut_and_keeps_the_users_names(small):
    domains = {f"my_domain_{n}": {"r2": 0.5, "items": n} for n in range(100)}
    text = text_of(replace(small, summary={"domains": domains}))
    assert "my_domain_0" in text
    assert "There are 140 more values in summary.json." in text


def test_parameter_names_are_set_as_code(small):
    html = report_html(replace(small, warnings=["Try `scale` on <b>`<i>`."]), drawings=[])
    assert "Try <code>scale</code> on &lt;b&gt;`&lt;i&gt;`." in html


def test_a_figure_that_fails_is_named_and_the_rest_survive(small):
    plots = [
        Plot("broken", "Never drawn.", lambda figure: 1 / 0),
        Plot("blank", "", lambda f: f.subplots()),
    ]
    page = Page(report_html(small, [draw(plot, "svg") for plot in plots]))
    assert "“broken” could not be drawn" in page.text
    assert len(page.figures()) == 1
    assert "Table 1." in page.text


def test_a_result_whose_figures_cannot_be_listed_still_has_a_report(small):
    text = Page(report_html(replace(small, tables={}))).text
    assert "could not be drawn" in text
    assert small.finding in text


def test_a_sweep_lists_every_setting():
    swept = doxa.run("loocv", **samples.estimates(), sweep={"penalty": [1, 2, 3, 4]})
    text = text_of(swept)
    assert "Table 1. Sweep." in text
    assert all(finding[:200] in text for finding in swept.tables["sweep"]["finding"])


def test_the_folder_can_go_without_its_report(small):
    names = {name for name in result_files(small) if not name.endswith(".model")}
    assert names == {"summary.json", *(f"{name}.csv" for name in small.tables)}


def test_models_are_saved_under_safe_names_that_differ(small, tmp_path):
    model = small.models["power"]
    files = result_files(replace(small, models=dict.fromkeys(["../a b", "A/B", "日本"], model)))
    listed = [described["file"] for described in json.loads(files["summary.json"])["models"]]
    assert listed == ["a-b.model", "a-b_2.model", "_3.model"]
    (tmp_path / "saved").write_bytes(files[listed[1]])
    saved, rows = doxa.load_model(tmp_path / "saved"), [{"truth": 20}]
    assert doxa.predict(saved, rows=rows).equals(doxa.predict(model, rows=rows))


def test_the_word_file_holds_the_text_and_the_tables_as_text(small):
    name = "<w:p> & \x01"
    table = pd.DataFrame({"item": [name], "p": [0.0312]})
    result = replace(small, finding="It held, t(9) = 2.1, p = .03.", tables={"items": table})
    document = docx.Document(io.BytesIO(report_docx(result)))
    (finding,) = [part for part in document.paragraphs if part.text == result.finding]
    assert [run.text for run in finding.runs if run.italic] == ["t", "p"]
    assert small.methods.replace("`", "") in [part.text for part in document.paragraphs]
    rows = [[cell.text for cell in row.cells] for row in document.tables[0].rows]
    assert rows == [["Item", "p"], ["<w:p> & \ufffd", ".031"]]


@pytest.mark.parametrize("folder", ["tmp", "long" * 30], ids=["in_processes", "no_socket_fits"])
def test_the_command_draws_the_same_report_as_the_library(folder, tmp_path):
    path, scratch = tmp_path / "estimates.csv", tmp_path / folder
    samples.estimates()["estimates"].to_csv(path, index=False)
    scratch.mkdir()
    # The user's own files are not the libraries, whatever their names.
    (tmp_path / "matplotlib.py").write_text("raise SystemExit")
    words = [
        "run",
        "loocv",
        "--estimates",
        path,
        "--models",
        "power",
        "--seed",
        "1",
        "--out",
        "out",
    ]
    command = [Path(sys.executable).with_name("doxa"), *words]
    environment = os.environ | ({"TMPDIR": str(scratch)} if "long" in folder else {})
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False)
    expected = report_html(doxa.run("loocv", estimates=path, models="power", seed=1))
    assert (tmp_path / "out/report.html").read_text(encoding="utf-8") == expected


def test_a_number_in_the_finding_does_not_name_a_participant():
    table = pd.DataFrame({"participant": [str(n) for n in range(30)]})
    assert chosen_rows(table, "In 19 people it was 0.15.", 2) == ([0, 1], "the first")
