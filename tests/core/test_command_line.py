import json
import shlex
import subprocess
import sys

import pytest
from click.testing import CliRunner

from doxa.cli import main
from doxa.framework.declarations import analyses, families
from doxa.tables.write import to_csv
from tests import samples


def doxa(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("estimates", "vectors"):
        (tmp_path / f"{name}.csv").write_bytes(to_csv(samples.estimates()[name]))
    tables = ["--estimates", "estimates.csv", "--vectors", "vectors.csv"]
    return lambda *words: doxa("run", "loocv", *tables, "--no-report", *words)


@pytest.mark.parametrize("words", [[], ["run"], ["run", "clustering"], ["fit", "belief"]])
def test_help_imports_no_science(words):
    command = [sys.executable, "-X", "importtime", "-m", "doxa", *words, "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imports
    assert not [name for name in ("numpy", "pandas", "numba", "flask") if name in imports]


def test_help_has_every_table_and_parameter():
    commands = [("run", kind, analysis.inputs) for kind, analysis in analyses().items()]
    commands += [("fit", name, family.fit) for name, family in families().items()]
    for command, name, inputs in commands:
        shown = doxa(command, name, "--help").output
        for option in [*inputs.table_names, *inputs.schema.fields]:
            assert f"--{option.replace('_', '-')} " in shown


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--penalti", "2"], "Did you mean 'penalty'?"),
        (["--seed", "x"], "'seed' cannot be 'x'"),
        (["--columns", "{bad"], "not valid JSON"),
        (["--penalty"], "needs a value"),
        (["--estimates", "nowhere.csv"], "nowhere.csv"),
        (["--server", "localhost:1"], "localhost:1"),
    ],
)
def test_bad_input_is_a_message_and_writes_nothing(run, tmp_path, words, message):
    refusal = run("--out", "out", *words)
    assert (refusal.exit_code, message in refusal.stderr) == (1, True), refusal.stderr
    assert not (tmp_path / "out").exists()


def test_an_unknown_kind_gets_a_suggestion():
    assert "Did you mean 'loocv'?" in doxa("run", "looc", "--out", "x").stderr


def test_only_its_own_unedited_files_are_overwritten(run, tmp_path):
    assert run("--out", ".").exit_code == 0
    assert run("--out", ".", "--models", "linear", "--seed", 9).exit_code == 0
    assert json.loads((tmp_path / "summary.json").read_text())["provenance"]["seed"] == 9
    assert not (tmp_path / "weights.csv").exists()

    (tmp_path / "accuracy.csv").write_text("my notes")
    refusal = run("--out", ".")
    assert (refusal.exit_code, "accuracy.csv" in refusal.stderr) == (1, True)
    assert (tmp_path / "accuracy.csv").read_text() == "my notes"
    assert json.loads((tmp_path / "summary.json").read_text())["provenance"]["seed"] == 9


def test_an_example_prints_a_command_that_runs_and_is_not_overwritten(tmp_path):
    command = doxa("example", "prevalence", "--scale", 0.3, "--out", tmp_path).output.split("\n")[1]
    words = [*shlex.split(command)[1:-1], tmp_path / "results", "--no-report"]
    assert doxa(*words).exit_code == 0
    assert "statements.csv" in doxa(*words[:-2], tmp_path).stderr


def test_a_damaged_list_of_written_files_overwrites_nothing(run, tmp_path):
    assert run("--out", "results").exit_code == 0
    (tmp_path / "results/.doxa-run.json").write_text("")
    refusal = run("--out", "results")
    assert (refusal.exit_code, "will not overwrite" in refusal.stderr) == (1, True)
