"""The regressions of one outcome, certainty or accuracy, and what they share."""

import functools
from collections.abc import Sequence

import numpy as np

from doxa.analyses.certainty.covariates import design
from doxa.analyses.certainty.curves import Points
from doxa.analyses.certainty.mixed.groups import group_rows
from doxa.analyses.certainty.mixed.individuals import People
from doxa.analyses.certainty.mixed.regression import Fit, Regression
from doxa.analyses.certainty.names import BASELINE, TIME, could_stand_for_sensitivity
from doxa.analyses.certainty.predictors import Learned, predictor
from doxa.analyses.certainty.ranking import Assessment, p_above_zero
from doxa.analyses.certainty.ratings import Ratings
from doxa.analyses.certainty.trials import Trials
from doxa.analyses.certainty.within import Within


class Regressions:
    """With random intercepts for the `factors`. The costly parts are built when first needed."""

    def __init__(
        self, trials: Trials, ratings: Ratings, factors: Sequence[str], feedback: str
    ) -> None:
        self._trials, self._ratings, self._feedback = trials, ratings, feedback
        self._person = self._code("participant")
        self.groups = group_rows({name: self._code(name) for name in factors})
        self.terms, self.covariates = design(ratings.covariates, len(ratings))

    def values(self, name: str, learned: Learned) -> np.ndarray:
        """A predictor at the rated trials."""
        return self._ratings.of(predictor(name, self._trials.sequences, self._feedback, learned))

    def fit(self, names: Sequence[str], learned: Learned) -> Fit:
        return self._mixed.fit([self.values(name, learned) for name in names if name != BASELINE])

    def assess(self, name: str, learned: Learned) -> Assessment:
        values = self.values(name, learned)
        fit, nothing = self._mixed.fit([] if name == BASELINE else [values]), np.empty(0)
        if self._feedback == "simultaneous":
            return Assessment(fit, nothing, nothing)
        within = self._within_sequences if name in TIME else self._beyond_time
        products = nothing if name == BASELINE else within.products(values)
        return Assessment(fit, products, self._people.aics(values))

    def p_beyond_trends(self, name: str, direction: float, learned: Learned) -> float:
        """One-sided, once each sequence has its own trend and each condition its own curve."""
        trials, covariates, values = self._trials, self.covariates, self.values(name, learned)
        position = self._ratings.of(trials.sequences.position)
        trends = position.astype(float), np.log1p(position)
        if could_stand_for_sensitivity(name, self._feedback):
            covariates = np.vstack([covariates, self._ratings.of(trials.sequences.correct)])
        point = self._ratings.of(Points(trials, simultaneous=False).point)
        products = self._within(point, covariates, trends).products(values)
        # Conditions' curves leave nothing if few people share one, or all see its objects in order.
        if len(trials.names["condition"]) >= len(trials.names["participant"]) or not products.any():
            products = self._within(position, covariates, trends).products(values)
        return float(p_above_zero(direction * products))

    @functools.cached_property
    def _mixed(self) -> Regression:
        certainty, binary = self._ratings.certainty, self._ratings.binary
        return Regression(certainty, self.groups, binary, self._person, self.covariates)

    @functools.cached_property
    def _within_sequences(self) -> Within:
        return self._within(None, self.covariates)

    @functools.cached_property
    def _beyond_time(self) -> Within:
        return self._within(self._ratings.of(self._trials.sequences.position), self.covariates)

    @functools.cached_property
    def _people(self) -> People:
        return People(self._person, self._ratings.certainty, self._ratings.binary)

    def _within(
        self, position: np.ndarray | None, covariates: np.ndarray, trends: Sequence[np.ndarray] = ()
    ) -> Within:
        certainty, sequence = self._ratings.certainty, self._code("sequence")
        centred = certainty - certainty.mean()
        return Within(centred, self._person, sequence, position, covariates, trends)

    def _code(self, key: str) -> np.ndarray:
        return self._ratings.of(self._trials.code(key))
