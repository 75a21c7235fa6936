"""The job's tables and summary."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.certainty import wording
from doxa.analyses.certainty.cautions import cautions
from doxa.analyses.certainty.certainty_model import model_of
from doxa.analyses.certainty.curves import Points, curves_table
from doxa.analyses.certainty.facts import (
    describe_design,
    describe_learner,
    describe_slope,
    describe_spread,
)
from doxa.analyses.certainty.findings import Findings
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.names import family
from doxa.analyses.certainty.ranking import best_first, usable
from doxa.analyses.certainty.study import Study
from doxa.result import Result

Values = Mapping[str, np.ndarray]


def result_of(study: Study, found: Findings) -> Result:
    tables = _tables(study, found)
    summary, best = _summary(study, found, tables), next(iter(usable(found.fits)), None)
    return Result(
        finding=wording.finding(study, found, summary),
        methods=wording.methods(study, found),
        summary=summary,
        warnings=cautions(study, found, tables),
        tables=tables,
        models={"certainty": model_of(study, found, best)} if best or found.learner else {},
    )


def _tables(study: Study, found: Findings) -> dict[str, pd.DataFrame]:
    every = Points(study.trials, slice(None), study.simultaneous)
    rated = Points(study.trials, study.rated, study.simultaneous)
    made, values = {}, {name: study.predictor(name, found.values) for name in study.predictors}
    if found.fits:
        made["ranking"] = _ranking(study, found, values, rated)
    if found.joint:
        made["joint"] = _joint(study, found.joint_names, values, found.joint)
    if any(aics.size for aics in found.person_aics.values()):
        made["individual_ranking"] = _individual_ranking(found)
    if found.accuracy:
        made["accuracy"] = _accuracy(study, found.values["model_accuracy"], found.accuracy, every)
    if found.hypotheses:
        made["hypotheses"] = found.hypotheses.by_condition
        made["sequences"] = found.hypotheses.by_sequence
    made["curves"] = curves_table(study.trials, every, rated, study.certainty, found.values)
    if study.comparison:
        made["comparison"] = study.comparison.table
    made["predictors"] = _predictors(study, values | found.values)
    return made


def _summary(study: Study, found: Findings, made: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    trials = study.trials
    facts = {
        **describe_design(study),
        "sequences": len(trials.sequences.lengths),
        "unanswered": (~trials.answered).sum(),
        "accuracy": trials.sequences.correct.mean(),
        **describe_learner(study, found),
    }
    if found.learner:
        chances = found.values["model_accuracy"][trials.answered]
        right = trials.sequences.correct[trials.answered]
        facts["learner_log_likelihood"] = np.log(np.where(right, chances, 1 - chances)).sum()
        facts["model_accuracy"] = found.values["model_accuracy"].mean()
    if found.accuracy:
        test = made["accuracy"].iloc[0]
        facts |= {f"accuracy_{name}": test[name] for name in ("beta", "p", "r2")}
    ranked = [name for name in best_first(found.fits) if np.isfinite(found.fits[name].aic)]
    if ranked:
        facts |= {"best_predictor": ranked[0], "best_family": family(ranked[0])}
        if np.isfinite(r2 := made["ranking"]["r2"][0]):
            facts["best_r2"] = r2
    for kind in ("behavioural", "learner"):
        if best := next((name for name in ranked if family(name) == kind), None):
            facts[f"best_{kind}"] = best
    if study.comparison:
        facts |= {name: r2 for name, r2 in study.comparison.r2().items() if np.isfinite(r2)}
    return facts


def _ranking(study: Study, found: Findings, values: Values, points: Points) -> pd.DataFrame:
    names = best_first(found.fits)
    fits, none = [found.fits[name] for name in names], np.zeros(len(study.trials.sequences))
    aic = np.array([fit.aic for fit in fits])
    predictors = (study.of_rated(values.get(name, none)) for name in names)
    return pd.DataFrame(
        {
            "predictor": names,
            "family": [family(name) for name in names],
            "aic": aic,
            "delta_aic": np.maximum(aic - aic[0], 0),
            "log_likelihood": np.array([fit.log_likelihood for fit in fits]),
            **_regression_columns(fits, points.r2(predictors, study.certainty)),
        }
    )


def _regression_columns(fits: list[Fit], r2: np.ndarray) -> dict[str, Any]:
    rows = [
        {**describe_slope(fit), "r2": own, **describe_spread(fit)}
        for fit, own in zip(fits, r2, strict=True)
    ]
    numbers = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return {**numbers, "flag": [fit.flag for fit in fits]}


def _joint(study: Study, names: list[str], values: Values, fit: Fit) -> pd.DataFrame:
    terms = ["intercept", *names]
    correlations = np.corrcoef([study.of_rated(values[name]) for name in names])
    return pd.DataFrame(
        {
            "predictor": terms,
            "family": [family(term) for term in terms],
            "beta": fit.coefficients,
            "se": fit.errors,
            "z": fit.coefficients / fit.errors,
            "p": fit.p,
            "vif": np.append(np.nan, np.linalg.inv(np.atleast_2d(correlations)).diagonal()),
            "flag": [fit.flag] * len(terms),
        }
    )


def _individual_ranking(found: Findings) -> pd.DataFrame:
    names = best_first(found.fits)
    aics = np.array([found.person_aics[name] for name in names])
    # Variants of a predictor often tie for one person, and rounding must not part them.
    excess = np.round(aics - aics.min(axis=0), 4)
    best = excess == 0
    mean_rank = pd.DataFrame(excess).rank().to_numpy().mean(axis=1)
    order = np.argsort(mean_rank, kind="stable")
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(names) + 1),
            "predictor": [names[i] for i in order],
            "family": [family(names[i]) for i in order],
            "mean_rank": mean_rank[order],
            "share_best": (best / best.sum(axis=0)).mean(axis=1)[order],
            "aic": aics.sum(axis=1)[order],
            "participants": np.full(len(names), aics.shape[1]),
            "group_rank": order + 1,
        }
    )


def _accuracy(study: Study, model: np.ndarray, fit: Fit, points: Points) -> pd.DataFrame:
    correct = study.trials.sequences.correct
    means = {"n": len(correct), "accuracy": correct.mean(), "model_accuracy": model.mean()}
    columns = {name: np.array([value]) for name, value in means.items()}
    return pd.DataFrame(columns | _regression_columns([fit], points.r2([model], correct)))


def _predictors(study: Study, values: Values) -> pd.DataFrame:
    trials, sequences = study.trials, study.trials.sequences
    rows = sequences.bounds[:-1] if study.simultaneous else slice(None)
    columns = {**trials.keys(rows), "trial": sequences.position[rows] + 1}
    if not study.simultaneous:
        columns["source_trial"] = trials.numbers
    if study.rated.size:
        certainty = np.full(len(sequences), np.nan)
        certainty[study.rated] = study.certainty
        columns["certainty"] = certainty[rows]
    columns |= {name: values[name][rows] for name in study.predictors if name != "trial"}
    if "model_accuracy" in values:
        model = values["model_accuracy"]
        columns["model_accuracy"] = (
            sequences.totals(model) / sequences.lengths if study.simultaneous else model
        )
    return pd.DataFrame(columns)
