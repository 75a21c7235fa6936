"""Series of estimates of equally many items, with the belief fits that several models build on."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.models.lazy import Lazy
from doxa.analyses.estimation.models.ridge import Ridge, RidgeFit
from doxa.analyses.estimation.models.scaling import Regression, scaling_regression
from doxa.analyses.estimation.models.tuning import Tuned, candidate_penalties, left_out_tuned


@dataclass(frozen=True)
class Stimuli:
    """A domain's n items. `truth` is (n,) and `vectors` (n, dimensions); either may be empty.

    `blocks` holds the dimensions of each joined space. A `penalty` of None is tuned.
    """

    truth: NDArray
    vectors: NDArray
    blocks: list[int]
    penalty: float | None
    _regressions: dict[str, Regression] = field(default_factory=dict)

    def scaling(self, function: str) -> Regression:
        if function not in self._regressions:
            self._regressions[function] = scaling_regression(function, self.truth)
        return self._regressions[function]

    @Lazy
    def ridge(self) -> Ridge:
        assert self.penalty is not None
        return Ridge(self.vectors, self.penalty)

    @Lazy
    def candidates(self) -> NDArray:
        return candidate_penalties(self.vectors)


@dataclass(frozen=True)
class Series:
    """`y` is (m, series), for the stimuli in `items`. Long work calls `tick` now and then.

    `items` is (m,), or (m, series) where each has its own. Then only `each` has beliefs.
    """

    stimuli: Stimuli
    items: NDArray
    y: NDArray
    tick: Callable[[], None] = lambda: None

    @property
    def same_items(self) -> bool:
        return self.items.ndim == 1

    @Lazy
    def each(self) -> list["Series"]:
        items = np.broadcast_to(self.items.T, self.y.T.shape)
        pairs = zip(items, self.y.T, strict=True)
        return [Series(self.stimuli, own, y[:, None], self.tick) for own, y in pairs]

    @property
    def truth(self) -> NDArray:
        return self.stimuli.truth[self.items] if self.stimuli.truth.size else self.stimuli.truth

    @property
    def vectors(self) -> NDArray:
        return self.stimuli.vectors[self.items].astype(float)

    def scaling(self, function: str) -> Regression:
        if len(self.items) == len(self.stimuli.truth):
            return self.stimuli.scaling(function)
        return scaling_regression(function, self.truth)

    @property
    def penalties(self) -> NDArray:
        """Each series' penalty for its fit to all items."""
        if self.stimuli.penalty is None:
            return self._tuned.penalties
        return np.full(self.y.shape[1], self.stimuli.penalty)

    @property
    def fold_penalties(self) -> NDArray:
        """The penalty of each fold of each series."""
        if self.stimuli.penalty is None:
            return self._tuned.fold_penalties
        return np.full_like(self.y, self.stimuli.penalty)

    @Lazy
    def belief(self) -> RidgeFit:
        if self.stimuli.penalty is None:
            return self._tuned_belief()
        n, dimensions = self.stimuli.vectors.shape
        missing = n - len(self.items)
        if missing == 0:
            return self.stimuli.ridge.fit(self.y)
        if missing < min(len(self.items), dimensions):
            return self.stimuli.ridge.fit_subset(self.items, self.y)
        return Ridge(self.vectors, self.stimuli.penalty).fit(self.y)

    @property
    def left_out_truth(self) -> NDArray:
        """The belief model's prediction of each true value, (m,). The series have every item."""
        if self.stimuli.penalty is None:
            return self._tuned_with_truth.left_out[:, -1]
        return self.stimuli.ridge.fit(self.truth[:, None]).left_out[:, 0]

    @Lazy
    def _tuned_with_truth(self) -> Tuned:
        """One more series costs little beside tuning anew."""
        y = np.column_stack([self.y, self.truth]) if self.truth.size else self.y
        return left_out_tuned(self.vectors, y, self.stimuli.candidates, self.tick)

    @property
    def _tuned(self) -> Tuned:
        parts = vars(self._tuned_with_truth).values()
        return Tuned(*(part[..., : self.y.shape[1]] for part in parts))

    def _tuned_belief(self) -> RidgeFit:
        tuned, vectors = self._tuned, self.vectors
        mean = vectors.mean(axis=0)
        weights = (vectors - mean).T @ tuned.residuals / tuned.penalties
        return RidgeFit(tuned.left_out, weights, self.y.mean(axis=0) - mean @ weights)
