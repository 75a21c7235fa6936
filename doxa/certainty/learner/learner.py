"""The learner's predictors of certainty, trial by trial."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from doxa.certainty.learner.enumeration import best_formulas
from doxa.certainty.learner.evidence import ages, balance_after, strength, when_responding
from doxa.certainty.learner.grammar import prior
from doxa.certainty.learner.posterior import Beliefs, exact_beliefs
from doxa.certainty.learner.truncation import truncated_beliefs
from doxa.certainty.sequences import Sequences


@dataclass(frozen=True)
class Learner:
    """`top` keeps only that many formulas at each trial."""

    grammar: str
    alpha: float
    beta: float
    top: int | None = None

    def evidence_after(self, sequences: Sequences) -> np.ndarray:
        """[objects, trials]: the evidence once each trial's label is known."""
        return strength(self.alpha) * balance_after(sequences, ages(sequences) ** -self.beta)

    def beliefs(self, evidence: np.ndarray, progress: Callable[[float], None]) -> Beliefs:
        features = len(evidence).bit_length() - 1
        if self.top is None:
            return exact_beliefs(prior(self.grammar, features), evidence, progress)
        formulas = best_formulas(self.grammar, features, self.top)
        return truncated_beliefs(formulas, self.top, evidence, progress)


def learner_predictors(
    learner: Learner, sequences: Sequences, feedback: str, progress: Callable[[float], None]
) -> dict[str, np.ndarray]:
    """Each predictor, and `model_accuracy`, for every trial."""
    simultaneous, trials = feedback == "simultaneous", np.arange(len(sequences))
    after = learner.evidence_after(sequences)
    # State 0 has seen nothing, and state t + 1 has seen trial t.
    states = np.arange(1, len(sequences) + 1)[None]
    responding = when_responding(sequences, states, simultaneous)[0]
    rating = states[0] if feedback == "first" else responding
    needed, (responding, rating) = np.unique([responding, rating], return_inverse=True)
    evidence = np.pad(after, ((0, 0), (1, 0))).take(needed, axis=1)
    beliefs = learner.beliefs(evidence, progress)
    previous = rating[np.where(sequences.position > 0, trials - 1, trials)]
    membership = beliefs.membership[:, rating]

    def from_likelihood(state: np.ndarray) -> np.ndarray:
        """What −Σ P ln Q adds to the surprise, for the present posterior P and a state's Q."""
        return beliefs.log_total[state] - np.einsum("ot,ot->t", membership, evidence[:, state])

    now, before = from_likelihood(rating), from_likelihood(previous)
    predictors = {}
    for name, surprise in (("", beliefs.surprise), ("domain_", beliefs.table_surprise)):
        entropy = np.maximum(surprise[rating] + now, 0)
        predictors[f"{name}entropy"] = entropy
        change = np.diff(entropy, prepend=0) * (sequences.position > 0)
        predictors[f"change_{name}entropy"] = change + 0.0  # Not −0.
        predictors[f"{name}cross_entropy"] = np.maximum(surprise[rating] + before, 0)
    log_share = -np.log1p(np.exp(-np.abs(evidence))).sum(axis=0)
    for name, log in (("map", beliefs.log_map), ("max_likelihood", log_share)):
        predictors[name], predictors[f"log_{name}"] = np.exp(log[rating]), log[rating]
    lean = learner.alpha * (beliefs.membership[sequences.objects, responding] - 0.5)
    predictors["response_probability"] = 0.5 + lean * sequences.responses
    predictors["log_response_probability"] = np.log(predictors["response_probability"])
    predictors["model_accuracy"] = 0.5 + lean * sequences.labels
    return predictors
