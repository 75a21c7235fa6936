"""What a release stored must open in every later one.

format-1 is a home folder of simulated data that version 0.1.0 wrote. format-2 has a result of
0.3.0, in chunks that were made small for it. Never write either again.
"""

import dataclasses
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import doxa
from doxa.framework.documents import open_result
from doxa.framework.reruns import params_for_stored
from doxa.report.page import report_html
from doxa.server.job_files import JobFiles
from doxa.server.job_record import JobRecord
from doxa.server.models import ModelStore
from doxa.server.store import Store
from doxa.server.tokens import TokenStore

KEPT = Path(__file__).with_name("format-1")
EXPECTED = json.loads((KEPT / "expected.json").read_text())


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("DOXA_HOME", str(shutil.copytree(KEPT, tmp_path / "home")))
    return Store(str(tmp_path / "home/store"))


def test_a_job_opens_with_its_result_and_can_be_rerun_in_its_space(store):
    job = JobRecord.from_hash(EXPECTED["record"])
    files = JobFiles(store, job.owner, job.id)
    result, tables = files.result().open(), files.inputs()["tables"]
    assert result.tables["accuracy"]["r2"].tolist() == EXPECTED["r2"]
    assert "could not be drawn" not in report_html(result)
    again = doxa.run(job.kind, **tables, **params_for_stored(job.kind, job.params, tables))
    assert again.tables["accuracy"]["r2"].tolist() == pytest.approx(EXPECTED["r2"])


@pytest.mark.parametrize("family", EXPECTED["models"])
def test_a_model_predicts_as_it_did(store, family):
    kept = EXPECTED["models"][family]
    model = dataclasses.replace(ModelStore(store, "default").load(kept["id"]), id=None)
    expected = pd.DataFrame(kept["predictions"]).select_dtypes("float")
    predictions = doxa.predict(model, rows=kept["rows"])[expected.columns]
    assert expected.size
    pd.testing.assert_frame_equal(predictions, expected)


def test_a_token_is_still_known(store):
    assert TokenStore(store).owner(EXPECTED["token"]) == "sample"


def test_a_result_in_chunks_opens_whole():
    result = open_result(KEPT.with_name("format-2").joinpath("result").read_bytes())
    weights = result.tables["weights"]
    assert weights["participant"].tolist() == [f"sim{n}" for n in range(120)]
    assert weights["weight"].tolist() == pytest.approx([0.75, 0.75, 1.5] * 40)
    assert "could not be drawn" not in report_html(result)
