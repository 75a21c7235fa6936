"""Raking on nine variables from a DataFrame to weights, against rimpy and three other peers.

Each size is run with categories as text and as whole numbers, since rimpy is built for numbers.
The peers stop at their own default tolerances, which are looser than doxa's.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import doxa
from benchmarks.harness import Row, best_time, in_fresh_process
from doxa.analyses.survey.volunteers import PEOPLE

ROOT = Path(__file__).parents[1]
MILLION = 1_000_000


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rimpy = _python_with_rimpy(folder)
        for people in (PEOPLE, MILLION):
            tables = doxa.example("raking", scale=people / PEOPLE).tables
            yield _race(tables, "text", folder, rimpy)
            yield _race(_numbered(**tables), "numbers", folder, rimpy)


def time_raking(folder: str) -> float:
    tables = {
        name: pd.read_parquet(f"{folder}/{name}.parquet") for name in ("respondents", "targets")
    }
    return best_time(lambda: _ours(tables), most=1)[0]


def _ours(tables: dict[str, pd.DataFrame]) -> np.ndarray:
    return doxa.run("raking", **tables).tables["weights"]["weight"].to_numpy()


def _race(tables: dict[str, pd.DataFrame], coding: str, folder: Path, rimpy: Path | str) -> Row:
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet")
    _ours(tables)
    seconds, weights = best_time(lambda: _ours(tables))
    peers, absent = {"weightipy": _weightipy(**tables), "weightpipe": _weightpipe(**tables)}, []
    if isinstance(rimpy, Path):
        peers |= _outside([rimpy, "-m", "benchmarks.peers.rake_rimpy"], folder)
    else:
        absent.append(f"rimpy absent ({rimpy})")
    # R makes factors of either coding, so one run is enough.
    if coding == "text" and _succeeds("Rscript", "-e", "library(survey)"):
        for name, table in tables.items():
            table.to_csv(folder / f"{name}.csv", index=False)
        peers |= _outside(["Rscript", "benchmarks/peers/rake_calibrate.R"], folder)
    elif coding == "text":
        absent.append("R's survey package absent")
    for name, (_, theirs) in peers.items():
        np.testing.assert_allclose(weights, theirs, rtol=1e-3, err_msg=name)
    fastest, *others = sorted(peers, key=lambda name: peers[name][0])
    return Row(
        f"Raking {len(weights):,} people, categories as {coding}",
        seconds,
        in_fresh_process(time_raking, str(folder))[1] if len(weights) == MILLION else None,
        fastest,
        peers[fastest][0],
        goal=2,
        note=", ".join([*(f"{name} {peers[name][0]:.3g} s" for name in others), *absent]),
    )


def _numbered(respondents: pd.DataFrame, targets: pd.DataFrame) -> dict[str, pd.DataFrame]:
    codes = {
        variable: pd.Index(categories).get_indexer(respondents[variable]) + 1
        for variable, categories in targets.groupby("variable")["category"]
    }
    return {
        "respondents": respondents.assign(**codes),
        "targets": targets.assign(category=targets.groupby("variable").cumcount() + 1),
    }


def _shares(targets: pd.DataFrame, total: float) -> dict[str, dict[str | int, float]]:
    return {
        variable: dict(zip(part["category"].tolist(), total * part["proportion"], strict=True))
        for variable, part in targets.groupby("variable", sort=False)
    }


def _weightipy(respondents: pd.DataFrame, targets: pd.DataFrame) -> tuple[float, np.ndarray]:
    import weightipy

    shares = _shares(targets, 100)
    return best_time(
        lambda: weightipy.weight(respondents, weightipy.scheme_from_dict(shares)).to_numpy()
    )


def _weightpipe(respondents: pd.DataFrame, targets: pd.DataFrame) -> tuple[float, np.ndarray]:
    from weightpipe.methods.raking import rake

    shares, base = _shares(targets, 1), pd.Series(1.0, respondents.index)
    return best_time(
        lambda: rake(base, respondents, proportions=shares, diagnostics=False)[0].to_numpy()
    )


def _outside(command: list[str | Path], folder: Path) -> dict[str, tuple[float, np.ndarray]]:
    """A peer in a process of its own, which times itself and leaves its weights in the folder."""
    output = subprocess.check_output([*command, folder], cwd=ROOT, text=True)
    seconds, name = output.splitlines()[-1].split(maxsplit=1)
    return {name: (float(seconds), np.fromfile(folder / "weights.bin"))}


def _python_with_rimpy(folder: Path) -> Path | str:
    """An interpreter that has rimpy, or else why there is none."""
    uv, python = Path(sys.executable).with_name("uv"), folder / "rimpy" / "bin" / "python"
    new_environment = uv, "venv", folder / "rimpy", "--python"
    micromamba = "micromamba", "create", "--yes", "--channel", "conda-forge", "--prefix"
    if not _succeeds(*new_environment, ">=3.12") and not (
        _succeeds(*micromamba, folder / "conda", "python=3.12")
        and _succeeds(*new_environment, folder / "conda" / "bin" / "python")
    ):
        return "it needs Python 3.12, which neither uv nor micromamba could find or install"
    # The wheel of 0.5.0 dies on import where the processor has no AVX-512.
    for release in ("rimpy", "rimpy!=0.5.0"):
        installed = _succeeds(uv, "pip", "install", "-p", python, release, "pandas", "pyarrow")
        if installed and _succeeds(python, "-c", "import rimpy"):
            return python
    return "no release of it could be installed and imported"


def _succeeds(program: str | Path, *arguments: str | Path) -> bool:
    found = shutil.which(program)
    return bool(found and subprocess.run([found, *arguments], capture_output=True).returncode == 0)
