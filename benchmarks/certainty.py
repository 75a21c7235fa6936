"""The ranking of 38 mixed regressions against glmm and lme4."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import doxa
from benchmarks.harness import Row, best_time, race
from benchmarks.peers.mixed_models import glmm_ranking, has_lme4, lme4_ranking
from doxa.analyses.certainty.example import PEOPLE, simulate
from doxa.analyses.certainty.mixed.groups import group_rows
from doxa.analyses.certainty.mixed.regression import Regression
from doxa.analyses.certainty.names import BASELINE, MODELS

_FACTORS = ["participant", "condition"]
# All 38 fits of each design would keep lme4 busy for minutes.
_EVERY_NTH_FOR_LME4 = 10
# People and conditions, with 24, two or three, and one of the 13,248 rows in each cell.
_CROSSED = ((138, 4), (552, 10), (138, 96))


def rows() -> Iterator[Row]:
    for binary in (True, False):
        kind, table = "logistic" if binary else "linear", _predictors(PEOPLE, binary)
        with threadpool_limits(1):
            yield _race(f"Ranking 38 {kind} mixed models, {len(table):,} rows", table, binary)
            yield _growth(f"The same, {10 * len(table):,} rows", table, binary)
    for people, conditions in _CROSSED:
        work = (
            f"Ranking 38 linear mixed models, {people} people crossed with {conditions} conditions"
        )
        with threadpool_limits(1):
            yield _race(work, _crossed(table, people, conditions), False)


def _predictors(people: int, binary: bool) -> pd.DataFrame:
    trials = simulate(np.random.default_rng(1), people, binary=binary)
    table = doxa.run("certainty", trials=trials, alpha=0.64, beta=0).tables["predictors"]
    table = table[[*_FACTORS, "certainty", *(name for name in MODELS if name != BASELINE)]]
    return table.astype(dict.fromkeys(_FACTORS, "category"))


def _crossed(table: pd.DataFrame, people: int, conditions: int) -> pd.DataFrame:
    """The same rows dealt out again, so that everyone meets every condition."""
    person, place = np.divmod(np.arange(len(table)), len(table) // people)
    condition = place * conditions // (len(table) // people)
    effects = np.random.default_rng(1).normal(0, 0.3, conditions)
    return table.assign(
        participant=pd.Categorical(person),
        condition=pd.Categorical(condition),
        certainty=table["certainty"] + effects[condition],
    )


def _ranking(table: pd.DataFrame, binary: bool) -> pd.DataFrame:
    groups = group_rows({name: table[name].array.codes for name in _FACTORS})
    regression, found = Regression(table["certainty"].to_numpy(), groups, binary), {}
    for name in MODELS:
        fit = regression.fit([table[name].to_numpy()] if name in table else [])
        slope = (fit.coefficients[1], fit.errors[1]) if name in table else (np.nan, np.nan)
        found[name] = (fit.aic, *slope)
    return pd.DataFrame.from_dict(found, orient="index", columns=["aic", "beta", "se"])


def _agree(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    ours = ours.loc[theirs.index]
    np.testing.assert_allclose(ours["aic"], theirs["aic"], rtol=0, atol=0.01)
    np.testing.assert_allclose(ours["beta"], theirs["beta"], rtol=0, atol=1e-3)
    np.testing.assert_allclose(ours["se"], theirs["se"], rtol=0.01)


def _race(work: str, table: pd.DataFrame, binary: bool) -> Row:
    peers = {
        "glmm": partial(glmm_ranking, table, binary, warm=False),
        "glmm, warm starts": partial(glmm_ranking, table, binary, warm=True),
    }
    row = race(work, partial(_ranking, table, binary), peers, _agree, goal=2)
    if not has_lme4():
        return replace(row, note=f"{row.note}; lme4 is not installed")
    some = table.columns[3::_EVERY_NTH_FOR_LME4]
    theirs = lme4_ranking(table[[*table.columns[:3], *some]], binary)
    # lme4 is timed at its default tolerance, at which glmer's standard errors are 1% off.
    _agree(_ranking(table, binary), lme4_ranking(table.iloc[:, :5], binary, precise=True))
    seconds = theirs["seconds"].mean() * len(MODELS)
    if seconds < row.peer_seconds:
        return replace(
            row, peer="lme4", peer_seconds=seconds, note=f"glmm {row.peer_seconds:.3g} s"
        )
    scaled = f", scaled from {len(theirs)} fits" if len(theirs) < len(MODELS) else ""
    return replace(row, note=f"{row.note}, lme4 {seconds:.3g} s{scaled}")


def _growth(work: str, table: pd.DataFrame, binary: bool) -> Row:
    small, _ = best_time(partial(_ranking, table, binary))
    large, _ = best_time(partial(_ranking, _predictors(10 * PEOPLE, binary), binary), budget=4)
    verdict = "met" if large <= 12 * small else "**missed**"
    return Row(work, large, note=f"{large / small:.3g}× the time; at most 12×, {verdict}")
