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
# All the fits would keep lme4 busy for minutes.
_EVERY_NTH_FOR_LME4 = 20
_GOALS = {"logistic": 20, "linear": 3}


def rows() -> Iterator[Row]:
    for kind in _GOALS:
        binary = kind == "logistic"
        repeated, single = _trials(binary, runs=4), _trials(binary, runs=1)
        table = _predictors(repeated)
        work = f"Ranking {len(MODELS)} {kind} mixed models: 138 people × 4 sequences × 24 trials"
        with threadpool_limits(1):
            row, papers = _race(work, table, kind), _race("", _predictors(single), kind)
            row = _with_lme4(row, table, binary)
        job, _ = best_time(partial(doxa.run, "certainty", trials=repeated))
        note = (
            f"{row.note}. {papers.peer_seconds / papers.seconds:.3g}× with 552 people in 10 "
            f"conditions. The whole job, which also fits the learner, takes {job:.2g} s"
        )
        yield replace(row, note=note)


def _trials(binary: bool, runs: int) -> pd.DataFrame:
    """The example's sequences, dealt out `runs` to a person."""
    rng = np.random.default_rng(1)
    trials = simulate(rng, PEOPLE, binary=binary)
    # Each person takes sequences of a like mean, so that both factors have a variance.
    means = trials.groupby("participant")["certainty"].mean()
    ranks = (means + rng.normal(0, means.std(), PEOPLE)).rank().astype(int) - 1
    rank_of_row = trials["participant"].map(ranks)
    return trials.assign(participant=rank_of_row // runs, run=rank_of_row % runs)


def _predictors(trials: pd.DataFrame) -> pd.DataFrame:
    """The two factors that the job takes, the certainty, and the predictors."""
    result = doxa.run("certainty", trials=trials)
    table = result.tables["predictors"]
    table["sequence"] = table.groupby(["participant", "condition", "run"], sort=False).ngroup()
    table["participant"] = pd.factorize(table["participant"])[0]
    factors = table[result.summary["random_intercepts"]].astype("category")
    return factors.join(table[["certainty", *_PREDICTORS]])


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
    fits = rank(assessments).fits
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
    return race(work, partial(_ranking, table, binary), peers, _agree, goal=_GOALS[kind])


def _with_lme4(row: Row, table: pd.DataFrame, binary: bool) -> Row:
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
