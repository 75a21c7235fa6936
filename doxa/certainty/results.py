"""The job's tables and summary."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from doxa.certainty.learner.learner import Learner
from doxa.certainty.mixed.regression import Fit, is_constant
from doxa.certainty.names import MODELS, family
from doxa.certainty.ranking import best_first
from doxa.certainty.stages import Findings
from doxa.certainty.study import Study


class _Points:
    """Some trials, gathered by condition and position: the points of the learning curves."""

    def __init__(self, study: Study, rows: np.ndarray | slice) -> None:
        position = study.trials.sequences.position * (not study.simultaneous)
        longest = position.max() + 1
        keys = study.trials.code("condition") * longest + position
        used, point = np.unique(keys, return_inverse=True)
        self.condition, self.position = np.divmod(used, longest)
        self.point = point[rows]
        self.counts = np.bincount(self.point, minlength=len(used))

    def means(self, values: np.ndarray) -> np.ndarray:
        sums = np.bincount(self.point, values, len(self.counts))
        return sums / np.where(self.counts, self.counts, np.nan)

    def errors(self, values: np.ndarray) -> np.ndarray:
        squares = self.means((values - self.means(values)[self.point]) ** 2)
        return np.sqrt(squares / np.where(self.counts > 1, self.counts - 1, np.nan))

    def r2(self, x: np.ndarray, y_means: np.ndarray) -> float:
        means = np.array([self.means(x), y_means])[:, self.counts > 0]
        if means.shape[1] < 3 or is_constant(means.mean(axis=1), means.std(axis=1)).any():
            return np.nan
        return np.corrcoef(means)[0, 1] ** 2


def tables(study: Study, found: Findings) -> dict[str, pd.DataFrame]:
    every, rated = _Points(study, slice(None)), _Points(study, study.rated)
    made = {}
    if found.fits:
        made["ranking"] = _ranking(study, found, rated)
    if found.joint:
        made["joint"] = _joint(found.joint_names, found.joint)
    if any(aics.size for aics in found.person_aics.values()):
        made["individual_ranking"] = _individual_ranking(found)
    if found.accuracy:
        made["accuracy"] = _accuracy(study, found.values["model_accuracy"], found.accuracy, every)
    if found.hypotheses:
        made["hypotheses"] = found.hypotheses.by_condition
        made["sequences"] = found.hypotheses.by_sequence
    made["curves"] = _curves(study, found.values, every, rated)
    made["predictors"] = _predictors(study, found.values)
    return made


def summary(study: Study, found: Findings, made: Mapping[str, pd.DataFrame]) -> dict[str, Any]:
    trials = study.trials
    facts = {
        **describe_design(study),
        "sequences": len(trials.sequences.lengths),
        "unanswered": (~trials.answered).sum(),
        "accuracy": trials.sequences.correct.mean(),
        **describe_learner(study, found.learner, found.converged),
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
    return facts


def describe_design(study: Study) -> dict[str, Any]:
    trials = study.trials
    facts = {
        "participants": len(trials.names["participant"]),
        "conditions": len(trials.names["condition"]),
        "trials": len(trials.sequences),
        "ratings": len(study.rated),
        "feedback": study.feedback,
    }
    if study.rated.size:
        facts["regression"] = "logistic" if study.binary else "linear"
        facts["random_intercepts"] = sorted(study.groups.factors, reverse=True)
        if len(study.groups.factors) == 2:
            facts["design"] = "crossed" if study.groups.cells.crossed else "nested"
    return facts


def describe_learner(study: Study, learner: Learner | None, converged: bool) -> dict[str, Any]:
    if learner is None:
        return {}
    settings = {name: value for name, value in asdict(learner).items() if value is not None}
    fitted = [name for name in ("alpha", "beta") if getattr(study, name) is None]
    features = list(study.trials.features)
    return {**settings, "features": features, "fitted": fitted, "learner_converged": converged}


def describe_slope(fit: Fit) -> dict[str, float]:
    """Of a regression on one predictor, or on none."""
    columns = {"beta": fit.coefficients, "se": fit.errors, "p": fit.p}
    return {name: column[1] if len(column) > 1 else np.nan for name, column in columns.items()}


def describe_spread(fit: Fit) -> dict[str, float]:
    return {f"sd_{name}": fit.sd.get(name, np.nan) for name in ("participant", "condition")}


def _ranking(study: Study, found: Findings, points: _Points) -> pd.DataFrame:
    certainty, names, rows = points.means(study.certainty), best_first(found.fits), []
    for name in names:
        fit, values = found.fits[name], found.values.get(name)
        rows.append(
            {
                "predictor": name,
                "family": family(name),
                "aic": fit.aic,
                "delta_aic": np.maximum(fit.aic - found.fits[names[0]].aic, 0),
                "log_likelihood": fit.log_likelihood,
                **describe_slope(fit),
                "r2": np.nan if values is None else points.r2(values[study.rated], certainty),
                **describe_spread(fit),
                "flag": fit.flag,
            }
        )
    return pd.DataFrame(rows)


def _joint(names: list[str], fit: Fit) -> pd.DataFrame:
    terms = ["intercept", *names]
    return pd.DataFrame(
        {
            "predictor": terms,
            "family": [family(term) for term in terms],
            "beta": fit.coefficients,
            "se": fit.errors,
            "z": fit.coefficients / fit.errors,
            "p": fit.p,
            "flag": fit.flag,
        }
    )


def _individual_ranking(found: Findings) -> pd.DataFrame:
    names = best_first(found.fits)
    aics = np.array([found.person_aics[name] for name in names])
    # Variants of a predictor often tie for one person, and rounding must not part them.
    excess = np.round(aics - aics.min(axis=0), 4)
    best = excess == 0
    table = pd.DataFrame(
        {
            "predictor": names,
            "family": [family(name) for name in names],
            "mean_rank": pd.DataFrame(excess).rank().to_numpy().mean(axis=1),
            "share_best": (best / best.sum(axis=0)).mean(axis=1),
            "aic": aics.sum(axis=1),
            "participants": aics.shape[1],
            "group_rank": np.arange(1, len(names) + 1),
        }
    ).sort_values("mean_rank", kind="stable", ignore_index=True)
    table.insert(0, "rank", table.index + 1)
    return table


def _accuracy(study: Study, model: np.ndarray, fit: Fit, points: _Points) -> pd.DataFrame:
    correct = study.trials.sequences.correct
    row = {
        "n": len(correct),
        "accuracy": correct.mean(),
        "model_accuracy": model.mean(),
        **describe_slope(fit),
        "r2": points.r2(model, points.means(correct)),
        **describe_spread(fit),
        "flag": fit.flag,
    }
    return pd.DataFrame([row])


def _curves(
    study: Study, values: Mapping[str, np.ndarray], every: _Points, rated: _Points
) -> pd.DataFrame:
    correct = study.trials.sequences.correct
    columns = {
        "condition": study.trials.text("condition", every.condition),
        "trial": every.position + 1,
        "n": every.counts,
        "accuracy": every.means(correct),
        "accuracy_se": every.errors(correct),
    }
    if study.rated.size:
        columns["ratings"] = rated.counts
        columns["certainty"] = rated.means(study.certainty)
        columns["certainty_se"] = rated.errors(study.certainty)
    if "model_accuracy" in values:
        columns["model_accuracy"] = every.means(values["model_accuracy"])
    return pd.DataFrame(columns)


def _predictors(study: Study, values: Mapping[str, np.ndarray]) -> pd.DataFrame:
    trials, sequences = study.trials, study.trials.sequences
    rows = sequences.bounds[:-1] if study.simultaneous else np.arange(len(sequences))
    columns = {**trials.keys(rows), "trial": sequences.position[rows] + 1}
    if not study.simultaneous:
        columns["source_trial"] = trials.numbers
    if study.rated.size:
        certainty = np.full(len(sequences), np.nan)
        certainty[study.rated] = study.certainty
        columns["certainty"] = certainty[rows]
    columns |= {name: values[name][rows] for name in MODELS if name in values and name != "trial"}
    if "model_accuracy" in values:
        model = values["model_accuracy"]
        columns["model_accuracy"] = (
            sequences.totals(model) / sequences.lengths if study.simultaneous else model
        )
    return pd.DataFrame(columns)
