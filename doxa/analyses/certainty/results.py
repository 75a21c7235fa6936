"""The job's tables and summary."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from doxa.analyses.certainty.certainty_model import model_of
from doxa.analyses.certainty.curves import (
    curves_table,
    predictor_means,
    sampled,
    squared_correlations,
)
from doxa.analyses.certainty.finding import finding
from doxa.analyses.certainty.fitted import Fitted
from doxa.analyses.certainty.methods import methods
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.names import family
from doxa.analyses.certainty.notes import fit_notes, table_notes
from doxa.analyses.certainty.predictors import predictor
from doxa.analyses.certainty.ranking import Assessment, Ranking
from doxa.analyses.certainty.study import Study
from doxa.analyses.certainty.summary import describe_slope, describe_spread, job_summary
from doxa.analyses.certainty.warnings import fit_warnings
from doxa.result import Result

Values = Mapping[str, np.ndarray]


def result_of(study: Study, found: Fitted) -> Result:
    tables = _tables(study, found)
    groups = study.regressions.groups if study.ratings else None
    summary = job_summary(study, found, groups, tables)
    accuracy = found.accuracy.fit if found.accuracy else None
    others = {"the joint regression": found.joint, "the test of accuracy": accuracy}
    fits = found.fits | {name: fit for name, fit in others.items() if fit}
    return Result(
        finding=finding(study, found, summary),
        methods=methods(study, found),
        summary=summary,
        warnings=list(fit_warnings(study, found, fits)),
        notes=[*fit_notes(study, fits, groups), *table_notes(study, found, tables)],
        tables=tables,
        models={"certainty": model_of(study, found)} if found.model or found.learner else {},
    )


def _tables(study: Study, found: Fitted) -> dict[str, pd.DataFrame]:
    tables = {}
    values = {
        name: predictor(name, study.trials.sequences, study.feedback, found.values)
        for name in study.predictors
    }
    predictors = _predictors(study, values | found.values)
    curves = curves_table(study.trials, study.ratings, study.simultaneous, found.values)
    if found.ranking:
        means = predictor_means(predictors)
        tables["ranking"] = _ranking(study, found.ranking, means)
    if found.joint:
        tables["joint"] = _joint(study, found.joint_names, values, found.joint)
    if found.ranking and found.ranking.individuals:
        tables["individual_ranking"] = _individual_ranking(study, found.ranking)
    if found.accuracy:
        tables["accuracy"] = _accuracy(
            study, found.values["model_accuracy"], found.accuracy, curves
        )
    if found.hypotheses:
        tables["hypotheses"] = found.hypotheses.by_condition
        tables["sequences"] = found.hypotheses.by_sequence
    tables["curves"] = curves
    if study.comparison:
        tables["comparison"] = study.comparison.table
    if found.ranking:
        tables["predictor_means"] = sampled(means)
    return tables | {"predictors": predictors}


def _ranking(study: Study, ranking: Ranking, means: pd.DataFrame) -> pd.DataFrame:
    names, fits = list(ranking.fits), list(ranking.fits.values())
    aic = np.array([fit.aic for fit in fits])
    r2 = squared_correlations(means.reindex(columns=names), means["certainty"])
    return pd.DataFrame(
        {
            "predictor": names,
            "family": [family(name, study.feedback) for name in names],
            "aic": aic,
            "delta_aic": np.maximum(aic - aic[0], 0),
            "in_best_set": [name in ranking.best_set for name in names],
            "p_within": [ranking.p_within(name) for name in names],
            "log_likelihood": np.array([fit.log_likelihood for fit in fits]),
            **_regression_columns(study, fits, r2),
        }
    )


def _regression_columns(study: Study, fits: list[Fit], r2: np.ndarray) -> pd.DataFrame:
    robust = not study.simultaneous
    return pd.DataFrame(
        {**describe_slope(fit, robust), "r2": own, **describe_spread(fit), "flag": fit.flag}
        for fit, own in zip(fits, r2, strict=True)
    )


def _joint(study: Study, names: list[str], values: Values, fit: Fit) -> pd.DataFrame:
    covariates = [term.name for term in study.regressions.terms]
    columns = [*(study.ratings.of(values[name]) for name in names), *study.regressions.covariates]
    families = [family(name, study.feedback) for name in ("intercept", *names)]
    table = pd.DataFrame(
        {
            "predictor": ["intercept", *names, *covariates],
            "family": families + ["covariate"] * len(covariates),
            **fit.tests(robust=not study.simultaneous),
            "se_model": fit.model_errors,
            "vif": np.append(np.nan, np.linalg.inv(np.atleast_2d(np.corrcoef(columns))).diagonal()),
            "flag": fit.flag,
        }
    )
    table.insert(table.columns.get_loc("p"), "z", table["beta"] / table["se"])
    return table


def _individual_ranking(study: Study, ranking: Ranking) -> pd.DataFrame:
    names, aics = list(ranking.fits), np.array([own.aics for own in ranking.assessments.values()])
    # Variants of a predictor often tie for one person, and rounding must not part them.
    excess = np.round(aics - aics.min(axis=0), 4)
    best = excess == 0
    mean_rank = pd.DataFrame(excess).rank().to_numpy().mean(axis=1)
    table = pd.DataFrame(
        {
            "predictor": names,
            "family": [family(name, study.feedback) for name in names],
            "mean_rank": mean_rank,
            "share_best": (best / best.sum(axis=0)).mean(axis=1),
            "aic": aics.sum(axis=1),
            "participants": ranking.individuals,
            "group_rank": range(1, len(names) + 1),
        }
    ).sort_values("mean_rank", kind="stable", ignore_index=True)
    table.insert(0, "rank", table.index + 1)
    return table


def _accuracy(
    study: Study, model: np.ndarray, test: Assessment, curves: pd.DataFrame
) -> pd.DataFrame:
    correct = study.trials.sequences.correct
    means = {"n": len(correct), "accuracy": correct.mean(), "model_accuracy": model.mean()}
    r2 = squared_correlations(curves[["model_accuracy"]], curves["accuracy"])
    return pd.DataFrame(
        {**means, "p_within": test.p_within, **_regression_columns(study, [test.fit], r2)}
    )


def _predictors(study: Study, values: Values) -> pd.DataFrame:
    trials, sequences = study.trials, study.trials.sequences
    rows = sequences.bounds[:-1] if study.simultaneous else slice(None)
    columns = {**trials.keys(rows), "trial": sequences.position[rows] + 1}
    if not study.simultaneous:
        columns["source_trial"] = trials.numbers
    if study.ratings:
        certainty = np.full(len(sequences), np.nan)
        certainty[study.ratings.rows] = study.ratings.certainty
        columns["certainty"] = certainty[rows]
    columns |= {name: values[name][rows] for name in study.predictors if name != "trial"}
    if "model_accuracy" in values:
        model = values["model_accuracy"]
        columns["model_accuracy"] = (
            sequences.totals(model) / sequences.lengths if study.simultaneous else model
        )
    # Nothing changes the arrays, and a copy would double the memory of the largest table.
    return pd.DataFrame(columns, copy=False)
