import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import doxa
from doxa.report.drawings import draw
from doxa.report.folder import result_files
from doxa.report.page import report_html
from doxa.report.plots import Plot
from doxa.typeset import tables as typeset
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
        ("n", [12000, 3], ["12,000", "3"]),
        ("seed", [12000], ["12000"]),
        ("t", [np.inf, -0.0, 1e300], ["∞", "0", "1.0 × 10³⁰⁰"]),
        ("converged", [True, False, None], ["yes", "no", "—"]),
        ("participant", ["007", "a-b"], ["007", "a-b"]),
    ],
)
def test_cells_are_set_as_in_a_journal(name, values, expected):
    assert typeset.cells(name, values) == expected


def test_a_wide_table_continues_under_its_row_names():
    numbers = {f"measure_{n}": np.arange(6) + n / 100 for n in range(1, 30)}
    table = pd.DataFrame({"concept": list("abcdef"), "n": 9, "reason": None, **numbers})
    blocks, note = typeset.set_table(table, 6)
    assert len(blocks) > 1
    assert all(block[0].cells == list("abcdef") for block in blocks)
    assert [c.heading for block in blocks for c in block[1:]] == list(map(typeset.heading, numbers))
    assert note == "In every row, n: 9."


def test_a_column_is_not_called_constant_on_its_first_rows_alone():
    numbers = {f"measure_{n}": np.arange(50) + n / 100 for n in range(1, 30)}
    table = pd.DataFrame({"cluster": [1] * 49 + [2], "reason": [None] * 49 + ["why"], **numbers})
    blocks, note = typeset.set_table(table, 8)
    assert [column.heading for column in blocks[0][:2]] == ["Cluster", "Reason"]
    assert not note


def test_a_long_table_is_cut_and_says_where_the_rest_is(small):
    long = pd.DataFrame({"item": [f"thing {n}." for n in range(1200)]})
    text = text_of(replace(small, tables={**small.tables, "items": long}))
    assert "thing 7." in text
    assert "thing 8." not in text
    assert "The first 8 of 1,200 rows. The whole is in items.csv." in text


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
    assert all(finding in text for finding in swept.tables["sweep"]["finding"])


def test_the_folder_can_go_without_its_report(small):
    names = set(result_files(small))
    assert names == {"summary.json", *(f"{name}.csv" for name in small.tables)}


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
