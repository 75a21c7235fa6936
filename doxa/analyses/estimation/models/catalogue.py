"""Every model that `loocv` can run: how it predicts, what it reports and what it costs."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.typing import NDArray

from doxa.analyses.estimation.models import joint
from doxa.analyses.estimation.models.design import design_of
from doxa.analyses.estimation.models.ensemble import candidate_kernels, left_out_ensemble
from doxa.analyses.estimation.models.exemplar import left_out_exemplar
from doxa.analyses.estimation.models.mapping import left_out_mapping
from doxa.analyses.estimation.models.sequential import left_out_sequential, sequential_parameters
from doxa.analyses.estimation.models.series import Series


@dataclass(frozen=True)
class Method:
    """`left_out` predicts every item of every series, and `parameters` fits the first series.

    A scaling function has its parameters in its curve instead. `seconds` is the rough cost of one
    series of n items in d dimensions, for sizing shards, and `shared` the part of it that each
    further series of the same items adds. Negative estimates multiply it by `signed`. A method
    that is `alone` takes one series at a time.
    """

    left_out: Callable[[Series], NDArray]
    seconds: Callable[[int, int], float]
    parameters: Callable[[Series], dict[str, float]] = lambda series: {}
    shared: float = 1
    signed: float = 1
    alone: bool = False


def ridge_seconds(n: int, d: int) -> float:
    return 1e-4 + 6e-11 * n * d * min(n, d)


def tuning_seconds(n: int, d: int) -> float:
    return 2e-3 + 5 * ridge_seconds(n, d) + 19 * n * n * (1e-8 + 3e-11 * min(n, d))


def _scaling(function: str, seconds_an_item: float) -> Method:
    return Method(
        lambda series: series.scaling(function).left_out(series.y),
        lambda n, d: seconds_an_item * (n + 20),
        shared=0.5,
    )


def _sequential(function: str, seconds_an_item: float) -> Method:
    return Method(
        lambda series: left_out_sequential(function, series),
        lambda n, d: seconds_an_item * n * (n + 200),
        lambda series: sequential_parameters(function, series),
        alone=True,
    )


def _belief_parameters(series: Series) -> dict[str, float]:
    return {"intercept": series.belief.intercept[0], "penalty": series.belief.penalty[0]}


def _left_out_joint(series: Series) -> NDArray:
    y, penalties = series.y[:, 0], series.belief.fold_penalties[:, 0]
    tuned = series.stimuli.penalty is None
    return joint.left_out_joint(series.vectors, y, penalties, tuned, series.tick)[:, None]


def _joint_parameters(series: Series) -> dict[str, float]:
    design, penalty = design_of(series.vectors), series.belief.penalty[0]
    fit = joint.fit_joint(design, series.y[:, 0], penalty)
    return {"delta": fit.delta, "mean": fit.mean, "penalty": penalty}


def _left_out_best(series: Series) -> NDArray:
    kernels = candidate_kernels(series.vectors, series.stimuli.blocks, series.truth)
    return left_out_ensemble(kernels, series.y[:, 0], series.tick)[:, None]


METHODS = {
    "linear": _scaling("linear", 1e-7),
    "cubic": _scaling("cubic", 2e-7),
    "power": _scaling("power", 2e-6),
    "belief": Method(
        lambda series: series.belief.left_out, ridge_seconds, _belief_parameters, shared=0.02
    ),
    "joint_cubic": _sequential("cubic", 1e-7),
    "joint_power": _sequential("power", 6e-7),
    "joint": Method(
        _left_out_joint,
        lambda n, d: n * (2e-3 + 4e-10 * n * min(n, d) ** 2),
        _joint_parameters,
        signed=6,
        alone=True,
    ),
    "exemplar": Method(
        lambda series: left_out_exemplar(series.vectors, series.y)[0],
        lambda n, d: 2e-3 + 8e-7 * n * n,
        lambda series: {"sensitivity": left_out_exemplar(series.vectors, series.y[:, :1])[1][0]},
        shared=0.02,
    ),
    "mapping": Method(
        lambda series: left_out_mapping(series.vectors, series.y[:, 0])[:, None],
        lambda n, d: 1e-7 * n * (n + 500),
        alone=True,
    ),
    "best": Method(_left_out_best, lambda n, d: 0.01 + 3e-9 * n * n * (n + 800), alone=True),
}
