"""Series of estimates of equally many items, with the belief fits that several models build on."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.models.lazy import Lazy
from doxa.analyses.estimation.models.ridge import Ridge, RidgeFit
from doxa.analyses.estimation.models.scaling import Regression, scaling_regression
from doxa.analyses.estimation.models.tuning import candidate_penalties, fit_tuned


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
    def belief(self) -> RidgeFit:
        return self._ridge_fit.of(slice(self.y.shape[1]))

    @property
    def left_out_truth(self) -> NDArray:
        """The belief model's prediction of each true value, (m,). The series have every item."""
        return self._ridge_fit.left_out[:, -1]

    @Lazy
    def _ridge_fit(self) -> RidgeFit:
        """With every item, the truth is a last series, which costs little beside tuning anew."""
        stimuli, y = self.stimuli, self.y
        n, dimensions = stimuli.vectors.shape
        if len(self.items) == len(stimuli.truth):
            y = np.column_stack([y, stimuli.truth])
        if stimuli.penalty is None:
            return fit_tuned(self.vectors, y, stimuli.candidates, self.tick)
        if len(self.items) == n:
            return stimuli.ridge.fit(y)
        if n - len(self.items) < min(len(self.items), dimensions):
            return stimuli.ridge.fit_subset(self.items, y)
        return Ridge(self.vectors, stimuli.penalty).fit(y)
