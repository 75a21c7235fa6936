"""The learner's predictors of certainty, trial by trial."""

import math
from dataclasses import dataclass

import numpy as np

from doxa.analyses.certainty.learner.enumeration import best_formulas
from doxa.analyses.certainty.learner.evidence import (
    ages,
    balances,
    log_likelihood_ratio,
    responding_states,
)
from doxa.analyses.certainty.learner.grammar import prior
from doxa.analyses.certainty.learner.posterior import exact_beliefs
from doxa.analyses.certainty.learner.truncation import truncated_beliefs
from doxa.analyses.certainty.sequences import Sequences
from doxa.framework.tasks import Progress, unwatched


@dataclass(frozen=True)
class Learner:
    """`top` keeps only that many formulas at each trial."""

    grammar: str
    alpha: float
    beta: float
    top: int | None = None

    def evidence(self, sequences: Sequences) -> np.ndarray:
        """(objects, states)."""
        return balances(sequences, log_likelihood_ratio(self.alpha) * ages(sequences) ** -self.beta)


def learner_predictors(
    learner: Learner, sequences: Sequences, feedback: str, progress: Progress = unwatched
) -> dict[str, np.ndarray]:
    """Each predictor, and `model_accuracy`, for every trial."""
    trials = np.arange(len(sequences))
    responding = responding_states(sequences, feedback == "simultaneous")
    rating = trials + 1 if feedback == "first" else responding
    needed = np.zeros(len(sequences) + 1, bool)
    needed[responding] = needed[rating] = True
    responding, rating = (needed.cumsum() - 1).take([responding, rating])
    evidence = learner.evidence(sequences).compress(needed, axis=1)
    if learner.top is None:
        beliefs = exact_beliefs(prior(learner.grammar, sequences.features), evidence, progress)
    else:
        formulas = best_formulas(learner.grammar, sequences.features, learner.top)
        beliefs = truncated_beliefs(formulas, learner.top, evidence, progress)
    previous = rating[trials - (sequences.position > 0)]

    def from_likelihood(state: np.ndarray) -> np.ndarray:
        """What −Σ P ln Q adds to the surprise, for the present posterior P and a state's Q."""
        by_object = zip(beliefs.membership, evidence, strict=True)
        return beliefs.log_total[state] - sum(p.take(rating) * e.take(state) for p, e in by_object)

    now, before = from_likelihood(rating), from_likelihood(previous)
    predictors = {}
    for name, surprise in (("", beliefs.surprise), ("domain_", beliefs.table_surprise)):
        entropy = np.maximum(surprise[rating] + now, 0)
        predictors[f"{name}entropy"] = entropy
        change = np.diff(entropy, prepend=0) * (sequences.position > 0)
        predictors[f"change_{name}entropy"] = change + 0.0  # Not −0.
        predictors[f"{name}cross_entropy"] = np.maximum(surprise[rating] + before, 0)
    # Formulas with one table share a likelihood, so beliefs move as far over either.
    predictors["kl_divergence"] = predictors["domain_kl_divergence"] = np.maximum(before - now, 0)
    log_share = -np.log(math.prod(1 + np.exp(-np.abs(row)) for row in evidence))
    for name, log in (("map", beliefs.log_map), ("max_likelihood", log_share)):
        predictors[name], predictors[f"log_{name}"] = np.exp(log[rating]), log[rating]
    margin = learner.alpha * (beliefs.membership[sequences.objects, responding] - 0.5)
    chance = 0.5 + margin * sequences.responses
    if feedback == "simultaneous":
        chance = sequences.spread(sequences.totals(chance) / sequences.lengths)
    predictors["response_probability"] = chance
    predictors["log_response_probability"] = np.log(chance)
    predictors["model_accuracy"] = 0.5 + margin * sequences.labels
    return predictors
