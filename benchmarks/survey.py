"""Raking from a DataFrame: to the weights of a million people, and on to means by group.

The weights are raced with categories as text and as whole numbers, since rimpy is built for
numbers. The peers stop at their own default tolerances, which are looser than doxa's. For the
means they leave out the overall estimates and the contrasts, which doxa's job includes.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import doxa
from benchmarks.harness import Row, best_time, in_fresh_process
from doxa.analyses.survey.volunteers import PEOPLE, recruit

ROOT = Path(__file__).parents[1]
MILLION = 1_000_000


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        yield _race_outcomes(200_000, folder)
        rimpy, tables = _python_with_rimpy(folder), _sample(MILLION)
        text = _race(tables, "text", folder, rimpy)
        numbers = _race(_numbered(**tables), "numbers", folder, rimpy)
    seconds, peak = in_fresh_process(time_ten_million)
    note = (
        f"{numbers.note}. As text: {text.seconds:.2g} s, {text.peer} {text.peer_seconds:.2g} s. "
        f"Ten million people: {seconds:.2g} s and {peak:,.0f} MB with the input (the goal is 4 GB)"
    )
    yield replace(numbers, note=note)


def time_ten_million() -> float:
    tables = _numbered(**_sample(MILLION))
    people = pd.concat([tables["respondents"].drop(columns="participant")] * 10, ignore_index=True)
    tables["respondents"] = people.reset_index(names="participant")
    return best_time(lambda: _ours(tables), most=1)[0]


def _sample(people: int) -> dict[str, pd.DataFrame]:
    return recruit(np.random.default_rng(0), people / PEOPLE)[0]


def _race_outcomes(people: int, folder: Path) -> Row:
    """An answer is the means and then their standard errors, each by outcome and then by group."""
    rng, tables = np.random.default_rng(1), _sample(people)
    variables = ["age", "sex", "race", "education"]
    outcomes = {f"y{number}": rng.normal(50, 10, people).round(1) for number in range(50)}
    columns = {"group": rng.choice(list("abcde"), people), **outcomes}
    respondents = tables["respondents"][["participant", *variables]].assign(**columns)
    targets = tables["targets"][tables["targets"]["variable"].isin(variables)]

    def ours() -> np.ndarray:
        given = {"respondents": respondents, "targets": targets, "outcomes": list(outcomes)}
        table = doxa.run("raking", **given, by="group").tables["estimates"]
        return table[table["variable"] == "group"][["estimate", "se"]].to_numpy().T.ravel()

    seconds, answer = best_time(ours)
    peers, absent = {"svy": _svy(respondents, targets, list(outcomes))}, []
    if _succeeds("Rscript", "-e", "library(survey); library(MASS)"):
        respondents.to_csv(folder / "respondents.csv", index=False)
        targets.to_csv(folder / "targets.csv", index=False)
        peers |= _outside(["Rscript", "benchmarks/peers/outcomes_survey.R"], folder)
    else:
        absent.append("R's survey package absent")
    work = f"Raking {people:,} people, then 50 outcomes by 5 groups"
    return _against_fastest(Row(work, seconds, goal=20), answer, peers, absent)


def _svy(
    respondents: pd.DataFrame, targets: pd.DataFrame, outcomes: list[str]
) -> tuple[float, np.ndarray]:
    import polars as pl
    import svy

    data, shares = pl.from_pandas(respondents.assign(base=1.0)), _shares(targets, 1)

    def estimate() -> np.ndarray:
        raked = svy.Sample(data, svy.Design(wgt="base")).weighting.rake(shares=shares)
        means = raked.estimation.mean(outcomes, by="group")
        cells = [c for mean in means for c in sorted(mean.estimates, key=lambda c: c.by_level)]
        return np.array([[cell.est, cell.se] for cell in cells]).T.ravel()

    return best_time(estimate)


def _against_fastest(
    ours: Row, answer: np.ndarray, peers: dict[str, tuple[float, np.ndarray]], absent: list[str]
) -> Row:
    for name, (_, theirs) in peers.items():
        np.testing.assert_allclose(answer, theirs, rtol=1e-3, err_msg=name)
    fastest, *others = sorted(peers, key=lambda name: peers[name][0])
    note = ", ".join([*(f"{name} {peers[name][0]:.3g} s" for name in others), *absent])
    return replace(ours, peer=fastest, peer_seconds=peers[fastest][0], note=note)


def _ours(tables: dict[str, pd.DataFrame]) -> np.ndarray:
    return doxa.run("raking", **tables).tables["weights"]["weight"].to_numpy()


def _race(tables: dict[str, pd.DataFrame], coding: str, folder: Path, rimpy: Path | str) -> Row:
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet")
    _ours(tables)
    seconds, weights = best_time(lambda: _ours(tables))
    peers, absent = {"weightipy": _weightipy(**tables)}, []
    if isinstance(rimpy, Path):
        peers |= _outside([rimpy, "-m", "benchmarks.peers.rake_rimpy"], folder)
    else:
        absent.append(f"rimpy absent ({rimpy})")
    work = f"Raking {len(weights):,} people, categories as {coding}"
    return _against_fastest(Row(work, seconds, goal=2), weights, peers, absent)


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


def _outside(command: list[str | Path], folder: Path) -> dict[str, tuple[float, np.ndarray]]:
    """A peer in a process of its own, which times itself and leaves its answer in the folder."""
    output = subprocess.check_output([*command, folder], cwd=ROOT, text=True)
    seconds, name = output.splitlines()[-1].split(maxsplit=1)
    return {name: (float(seconds), np.fromfile(folder / "answer.bin"))}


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
