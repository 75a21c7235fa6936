import json
import subprocess
import zipfile

import numpy as np
import pytest

import doxa
from doxa import limits
from doxa.errors import DoxaError
from doxa.framework.submission import Resources
from doxa.report.bundle import open_bundle, write_bundle
from doxa.spaces.install import add_space
from doxa.spaces.local import local_spaces
from tests import samples
from tests.report.reading import as_stored
from tests.running import DOXA

JOB = {"format": 1, "kind": "loocv", "params": {}}


def zipped(path, job, method=zipfile.ZIP_DEFLATED, **inputs):
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("parameters.json" if job else "other.txt", json.dumps(job))
        for name, data in inputs.items():
            archive.writestr(f"inputs/{name}.parquet", data)
    return path


def test_a_rerun_needs_neither_the_reading_options_nor_the_same_default_space(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("DOXA_HOME", str(tmp_path))
    table = samples.estimates()["estimates"].replace(" ", "", regex=True).replace("sim0", "007")
    for seed, name in enumerate(("first", "second")):
        rows = np.random.default_rng(seed).normal(size=(14, 3))
        lines = (f"item{n} {x} {y} {z}\n" for n, (x, y, z) in enumerate(rows))
        (tmp_path / name).write_text("".join(lines))
    add_space("first", tmp_path / "first", default=True)
    given = {
        "estimates": table.rename(columns={"participant": "who"}).assign(ip="private"),
        "columns": {"participant": "who"},
        "where": {"who": ["007", "sim1"]},
        "models": ["belief"],
    }
    result = doxa.run("loocv", **given)
    stored = Resources(local_spaces(), None).check("loocv", given).tables
    with (tmp_path / "bundle.zip").open("wb") as file:
        write_bundle(file, as_stored(result), lambda: stored)
    add_space("second", tmp_path / "second", default=True)

    again = open_bundle(tmp_path / "bundle.zip")
    samples.assert_same_tables(doxa.run(again.kind, **again.given), result)
    add_space("first", tmp_path / "second")
    words = ["rerun", tmp_path / "bundle.zip", "--out", tmp_path / "out", "--no-report"]
    rerun = subprocess.run([*DOXA, *words], capture_output=True, text=True, check=True)
    assert "'first' is not the one that this job first ran in" in rerun.stderr
    with zipfile.ZipFile(tmp_path / "bundle.zip") as archive:
        assert b"private" not in archive.read("inputs/estimates.csv")
        assert b"doxa rerun bundle.zip --out DIR" in archive.read("README.txt")


@pytest.mark.parametrize(
    ("job", "complaint"),
    [
        (None, "not a bundle"),
        ([1], "not as doxa writes it"),
        (JOB | {"format": 2}, "newer release"),
        (JOB | {"kind": "nothing"}, "no analysis"),
        (JOB | {"params": {"progress": 1}}, "Unknown parameter"),
        (JOB | {"params": {"estimates": "some/file.csv"}}, "not as doxa writes it"),
    ],
)
def test_a_bundle_that_doxa_did_not_write_is_refused(tmp_path, job, complaint):
    with pytest.raises(DoxaError, match=complaint):
        open_bundle(zipped(tmp_path / "b.zip", job))


def test_a_missing_or_damaged_file_is_refused(tmp_path):
    with pytest.raises(DoxaError, match="Cannot read"):
        open_bundle(tmp_path / "b.zip")
    path = zipped(tmp_path / "b.zip", JOB, zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(b"loocv", b"loocw"))
    with pytest.raises(DoxaError, match="not a sound zip"):
        open_bundle(path)


def test_unpacking_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1500)
    with pytest.raises(DoxaError, match=r"vectors\.parquet unpacks to more than"):
        open_bundle(zipped(tmp_path / "b.zip", JOB, estimates=bytes(1000), vectors=bytes(1000)))
    with pytest.raises(DoxaError, match="unusual way"):
        open_bundle(zipped(tmp_path / "b.zip", JOB, zipfile.ZIP_BZIP2))
