"""The regressions of one outcome, certainty or accuracy, and what they share."""

import functools
from collections.abc import Sequence

import numpy as np

from doxa.analyses.certainty.covariates import design
from doxa.analyses.certainty.curves import Points
from doxa.analyses.certainty.mixed.groups import Groups, group_rows
from doxa.analyses.certainty.mixed.individuals import People
from doxa.analyses.certainty.mixed.regression import Regression
from doxa.analyses.certainty.names import BASELINE, TIME
from doxa.analyses.certainty.ranking import Assessment
from doxa.analyses.certainty.ratings import Ratings
from doxa.analyses.certainty.trials import Trials
from doxa.analyses.certainty.within import Within


class Regressions:
    """Predictors are given at the rated trials. Each part is built when it is first needed."""

    def __init__(
        self,
        trials: Trials,
        ratings: Ratings,
        factors: Sequence[str],
        model_factors: Sequence[str],
        simultaneous: bool,
    ) -> None:
        self._trials, self._ratings, self._simultaneous = trials, ratings, simultaneous
        self._factors, self._model_factors = factors, model_factors
        self._person = self._code("participant")
        self.terms, self.covariates = design(ratings.covariates, len(ratings))

    @functools.cached_property
    def groups(self) -> Groups:
        return group_rows({name: self._code(name) for name in self._factors})

    @functools.cached_property
    def model_groups(self) -> Groups:
        if self._model_factors == self._factors:
            return self.groups
        return group_rows({name: self._code(name) for name in self._model_factors})

    @functools.cached_property
    def mixed(self) -> Regression:
        return self._regression(self.groups)

    @property
    def for_model(self) -> Regression:
        groups = self.model_groups
        return self.mixed if groups is self.groups else self._regression(groups)

    def assess(self, name: str, predictor: np.ndarray) -> Assessment:
        fit, nothing = self.mixed.fit([] if name == BASELINE else [predictor]), np.empty(0)
        if self._simultaneous:
            return Assessment(fit, nothing, nothing)
        within = self._within_sequences if name in TIME else self._beyond_time
        products = nothing if name == BASELINE else within.products(predictor)
        return Assessment(fit, products, self._people.aics(predictor))

    def products_beyond_trends(self, predictor: np.ndarray, beyond_accuracy: bool) -> np.ndarray:
        """As in `assess`, but each sequence has its own trend and each condition its own curve.

        `beyond_accuracy` also takes out whether the current trial was correct.
        """
        trials, covariates = self._trials, self.covariates
        position = self._ratings.of(trials.sequences.position)
        trends = position.astype(float), np.log1p(position)
        # Where conditions are as many as people, their curves would leave nothing.
        if len(trials.names["condition"]) < len(trials.names["participant"]):
            position = Points(trials, self._ratings.rows, simultaneous=False).point
        if beyond_accuracy:
            covariates = np.vstack([covariates, self._ratings.of(trials.sequences.correct)])
        return self._within(position, covariates, trends).products(predictor)

    @functools.cached_property
    def _within_sequences(self) -> Within:
        return self._within(None, self.covariates)

    @functools.cached_property
    def _beyond_time(self) -> Within:
        return self._within(self._ratings.of(self._trials.sequences.position), self.covariates)

    @functools.cached_property
    def _people(self) -> People:
        return People(self._person, self._ratings.certainty, self._ratings.binary)

    def _regression(self, groups: Groups) -> Regression:
        ratings = self._ratings
        return Regression(ratings.certainty, groups, ratings.binary, self._person, self.covariates)

    def _within(
        self, position: np.ndarray | None, covariates: np.ndarray, trends: Sequence[np.ndarray] = ()
    ) -> Within:
        certainty, sequence = self._ratings.certainty, self._code("sequence")
        centred = certainty - certainty.mean()
        return Within(centred, self._person, sequence, position, covariates, trends)

    def _code(self, key: str) -> np.ndarray:
        return self._ratings.of(self._trials.code(key))
