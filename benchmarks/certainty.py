"""The ranking of the models of certainty against glmm and lme4.

Ours includes the errors over people, the test within sequences and the best set. Peers only fit.
"""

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
from doxa.analyses.certainty.names import BASELINE, MODELS, TIME
from doxa.analyses.certainty.ranking import Assessment, rank
from doxa.analyses.certainty.within import Within

_PREDICTORS = [name for name in MODELS if name != BASELINE]
# All the fits of each design would keep lme4 busy for minutes.
_EVERY_NTH_FOR_LME4 = 20
_GOALS = {"logistic": 20, "linear": 3}


def rows() -> Iterator[Row]:
    for kind in _GOALS:
        for runs, design in (
            (4, "138 people with 4 sequences"),
            (1, "552 people in 10 conditions"),
        ):
            table = _predictors(PEOPLE, runs, kind == "logistic")
            work = f"Ranking {len(MODELS)} {kind} mixed models, {len(table):,} rows, {design}"
            with threadpool_limits(1):
                yield _race(work, table, kind)
        with threadpool_limits(1):
            yield _growth(f"The same, {10 * len(table):,} rows", table, kind == "logistic")


def _predictors(sequences: int, runs: int, binary: bool) -> pd.DataFrame:
    """The two factors that a job would take, the certainty, and the predictors."""
    trials = simulate(np.random.default_rng(1), sequences, binary=binary)
    table = doxa.run("certainty", trials=trials, alpha=0.64, beta=0).tables["predictors"]
    sequence = pd.factorize(table["participant"])[0]
    factors = {"participant": sequence, "condition": table["condition"]}
    if runs > 1:
        # Each person takes sequences of a like mean, so that both factors have a variance.
        means = table.groupby(sequence)["certainty"].mean()
        order = (means + np.random.default_rng(1).normal(0, means.std(), sequences)).rank()
        table = table.iloc[np.argsort(order.to_numpy()[sequence], kind="stable")]
        factors = {"participant": sequence // runs, "sequence": sequence}
    columns = table[["certainty", *_PREDICTORS]].reset_index(drop=True)
    return pd.DataFrame(factors).astype("category").join(columns)


def _ranking(table: pd.DataFrame, binary: bool) -> pd.DataFrame:
    codes = {name: table[name].array.codes for name in table.columns[:2]}
    person, y = codes["participant"], table["certainty"].to_numpy()
    regression = Regression(y, group_rows(codes), binary, person)
    in_sequences, beyond_time = (
        Within(y, person, codes.get("sequence", person), position, np.empty((0, len(y))))
        for position in (None, table["trial"].to_numpy() - 1)
    )
    nothing = np.empty(0)
    assessments = {BASELINE: Assessment(regression.fit([]), nothing, nothing)}
    for name in _PREDICTORS:
        x = table[name].to_numpy(float)
        products = (in_sequences if name in TIME else beyond_time).products(x)
        assessments[name] = Assessment(regression.fit([x]), products, nothing)
    fits = {name: assessments[name].fit for name in rank(assessments).names}
    found = {
        name: (fit.aic, fit.coefficients[-1], fit.model_errors[-1]) for name, fit in fits.items()
    }
    found[BASELINE] = (fits[BASELINE].aic, np.nan, np.nan)
    return pd.DataFrame.from_dict(found, orient="index", columns=["aic", "beta", "se"])


def _agree(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    ours = ours.loc[theirs.index]
    np.testing.assert_allclose(ours["aic"], theirs["aic"], rtol=0, atol=0.01)
    np.testing.assert_allclose(ours["beta"], theirs["beta"], rtol=0, atol=1e-3)
    np.testing.assert_allclose(ours["se"], theirs["se"], rtol=0.01)


def _race(work: str, table: pd.DataFrame, kind: str) -> Row:
    binary = kind == "logistic"
    peers = {
        "glmm": partial(glmm_ranking, table, binary, warm=False),
        "glmm, warm starts": partial(glmm_ranking, table, binary, warm=True),
    }
    row = race(work, partial(_ranking, table, binary), peers, _agree, goal=_GOALS[kind])
    if not has_lme4():
        return replace(row, note=f"{row.note}; lme4 is not installed")
    some = table.columns[3::_EVERY_NTH_FOR_LME4]
    theirs = lme4_ranking(table[[*table.columns[:3], *some]], binary)
    # lme4 is timed at its default tolerance, at which glmer's standard errors are 1% off.
    _agree(_ranking(table, binary), lme4_ranking(table.iloc[:, :4], binary, precise=True))
    seconds = theirs["seconds"].mean() * len(MODELS)
    if seconds < row.peer_seconds:
        return replace(
            row, peer="lme4", peer_seconds=seconds, note=f"glmm {row.peer_seconds:.3g} s"
        )
    return replace(row, note=f"{row.note}, lme4 {seconds:.3g} s, scaled from {len(theirs)} fits")


def _growth(work: str, table: pd.DataFrame, binary: bool) -> Row:
    small, _ = best_time(partial(_ranking, table, binary))
    large, _ = best_time(partial(_ranking, _predictors(10 * PEOPLE, 1, binary), binary), budget=4)
    verdict = "met" if large <= 12 * small else "**missed**"
    return Row(work, large, note=f"{large / small:.3g}× the time; at most 12×, {verdict}")
