"""Every registered analysis, on data with hostile names."""

import csv
import io
import json
import re
import zipfile
from dataclasses import replace

import pytest

import doxa
from doxa.framework.declarations import analyses, find_analysis
from doxa.report.bundle import open_bundle
from doxa.report.figures import parts_of, plots_of, render
from tests.report.reading import NAMES, Page, svg_texts
from tests.samples import assert_same_tables


@pytest.fixture(scope="session")
def files(bundle):
    with zipfile.ZipFile(bundle) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="session")
def report(files):
    return Page(files["results/report.html"].decode())


def test_the_report_gives_the_finding_first_and_the_provenance_last(result, report):
    texts = [result.finding, *result.warnings_on_trust, "Figure 1.", "Table 1.", result.methods]
    texts += ["References", *(table["sha256"] for table in result.provenance["inputs"].values())]
    places = [report.text.index(text.replace("`", "")) for text in texts]
    assert places == sorted(places)


def test_every_table_has_a_caption(result, report):
    captions = find_analysis(result.kind).results
    for name, table in result.tables.items():
        assert (captions[name].replace("`", "") if len(table) else name) in report.text


def test_a_table_for_further_work_is_only_named(result, report):
    for name in find_analysis(result.kind).unprinted:
        assert report.text.count(f"{name}.csv") == report.text.count(f"Also in {name}.csv") == 1


def test_every_figure_is_drawn(result, report, files):
    names = [plot.name for plot in plots_of(result)]
    assert len(set(names)) == len(names) == len(report.figures()) > 0
    for name in names:
        assert re.fullmatch("[a-z0-9-]+", name)
        assert files[f"results/figures/{name}.pdf"].startswith(b"%PDF")
        assert not any("mathdefault" in t for t in svg_texts(files[f"results/figures/{name}.svg"]))


def test_names_stay_text_in_the_report(report):
    assert NAMES[0] in report.text
    assert not report.tags & {"script", "link", "iframe", "a", "object"}
    assert all(value.startswith("data:") for name, value in report.attributes if name == "src")


def test_names_stay_text_in_figures(result, report):
    drawn = "\n".join(text for svg in report.figures() for text in svg_texts(svg))
    # Only loocv's figures name no item, and a word cloud has only the strongest words.
    assert "$x^$" in drawn or result.kind in ("loocv", "associations")


def test_names_stay_text_in_a_notebook(result):
    shown = Page(replace(result, finding=NAMES[0])._repr_html_())
    assert result.methods.replace("`", "") in shown.text
    assert shown.text.count(NAMES[0]) > 1, "a row that the finding names is shown"
    assert not shown.tags & {"script", "img", "style"}


def test_names_come_back_unchanged(result):
    cells = {cell for table in result.tables.values() for cell in table.to_numpy().ravel()}
    assert all(name in cells or f"{name}!" in cells for name in NAMES)


def test_a_spreadsheet_finds_no_formula(files):
    sheets = [data.decode() for name, data in files.items() if name.endswith(".csv")]
    cells = {cell for sheet in sheets for row in csv.reader(io.StringIO(sheet)) for cell in row}
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.startswith("=")]


def test_no_name_reaches_a_path(files):
    assert all(re.fullmatch(r"([a-z]+/)*[\w-]+\.[a-z]+", name) for name in files)


def test_the_summary_is_strict_json(result, files):
    summary = json.loads(files["results/summary.json"], parse_constant=pytest.fail)
    for member in ("finding", "methods", "summary", "warnings", "provenance"):
        assert summary[member] == getattr(result, member)
    assert [model["name"] for model in summary["models"]] == list(result.models)


def test_a_rerun_of_the_bundle_gives_the_same_tables(result, bundle):
    again = open_bundle(bundle)
    assert_same_tables(doxa.run(again.kind, **again.given), result)


def test_a_figure_can_be_had_for_the_last_part_alone(result):
    parts = parts_of(result)
    assert bool(parts) == bool(analyses()[result.kind].figures_by)
    for part in parts[-1:]:
        drawn = [render(plot, "svg") for plot in plots_of(result, only=part)]
        assert drawn
        assert len(parts) == 1 or drawn != [render(plot, "svg") for plot in plots_of(result)]
    with pytest.raises(doxa.DoxaError, match="has no part"):
        plots_of(result, only="no such part")
