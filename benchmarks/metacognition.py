"""From Confidence Database files to the result, against metadpy."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import doxa
from benchmarks.harness import Row, best_time, in_fresh_process, race
from benchmarks.peers.meta_d import metadpy_fits
from validity.metacognition import Design

STUDIES, TRIALS, MOST_MB = 140, 2_500_000, 1_500
# metadpy would take a quarter of an hour over everyone, so it fits one person of each study.
_FITS_A_STUDY = 1


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        path = _write(rng, Design(people=20, trials=700), Path(folder) / "study.csv")
        metadpy_fits(path, 1)  # It compiles its likelihood first.
        work = "Meta-d′ and the other measures, from a file of 20 people × 700 trials"
        peers = {"metadpy": partial(metadpy_fits, path)}
        yield race(work, partial(_meta_d, path), peers, _agree, goal=100)
        yield _field(rng, Path(folder))


def _write(rng: np.random.Generator, design: Design, path: Path) -> Path:
    trials = design.simulate(rng)
    low, high = [(1, 2), (0, 1), (-1, 1)][rng.integers(3)]
    columns = {
        "Subj_idx": trials["participant"] + 1,
        "Stimulus": np.where(trials["stimulus"], high, low),
        "Response": np.where(trials["response"], high, low),
        "Confidence": trials["confidence"].mask(rng.random(len(trials)) < 0.01),
        "RT_dec": rng.lognormal(size=len(trials)).round(4),
        "RT_conf": rng.lognormal(size=len(trials)).round(4),
    }
    pd.DataFrame(columns).to_csv(path, index=False, na_rep="NaN")
    return path


def _meta_d(path: Path) -> pd.Series:
    people = doxa.run("metacognition", trials=path).tables["participants"]
    return people.set_index("participant")["meta_d"]


def _agree(ours: pd.Series, theirs: pd.Series) -> None:
    gaps = (ours - theirs).dropna()
    assert len(gaps) >= 0.9 * len(theirs)
    np.testing.assert_allclose(gaps, 0, atol=2e-3)


def _field(rng: np.random.Generator, folder: Path) -> Row:
    paths = []
    for number, share in enumerate(rng.dirichlet(np.full(STUDIES, 2))):
        trials, ratings = int(rng.choice([150, 300, 600, 900])), int(rng.choice([2, 4, 4, 6, 0]))
        people = max(round(share * TRIALS / trials), 5)
        design = Design(rng.normal(0.8, 0.15), 1.5, people, trials, ratings)
        paths.append(_write(rng, design, folder / f"data_{number}.csv"))
    _, peak = in_fresh_process(analyse, [str(path) for path in paths])
    seconds, result = best_time(partial(doxa.run, "metacognition", trials=paths))
    assert result.summary["studies"] == STUDIES

    reading, _ = best_time(lambda: [metadpy_fits(path, 0) for path in paths], most=1)
    sample, fits = best_time(lambda: [metadpy_fits(path, _FITS_A_STUDY) for path in paths], most=1)
    people = result.tables["participants"].set_index(["study", "participant"])["meta_d"]
    _agree(people, pd.concat(fits, keys=[path.stem for path in paths], names=people.index.names))
    fitted = STUDIES * _FITS_A_STUDY
    return Row(
        f"{STUDIES} files of {len(people):,} people and {result.summary['trials']:,} trials",
        seconds,
        peak,
        peer="metadpy",
        peer_seconds=reading + (sample - reading) * len(people) / fitted,
        goal=20,
        note=f"metadpy is scaled from {fitted} fits; at most {MOST_MB:,} MB, "
        + ("met" if peak < MOST_MB else "**missed**"),
    )


def analyse(paths: list[str]) -> None:
    doxa.run("metacognition", trials=paths)
