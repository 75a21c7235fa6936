"""The three scaling functions, by name. Shapes are those of `folds`."""

import numpy as np
from numpy.typing import NDArray

from doxa.analyses.estimation.models.polynomial import Polynomial, PolynomialRegression
from doxa.analyses.estimation.models.power import Power, PowerRegression

Curve = Polynomial | Power
Regression = PolynomialRegression | PowerRegression

_DEGREES = {"linear": 1, "cubic": 3}


def scaling_regression(function: str, z: NDArray) -> Regression:
    """What depends on z alone, and serves any fit to these items."""
    if function == "power":
        return PowerRegression(z)
    return PolynomialRegression(z, _DEGREES[function])


def scaling_curve(parameters: dict[str, float], z: NDArray) -> NDArray:
    """A function's values from its reported parameters, for drawing."""
    if "delta" in parameters:
        base = z + parameters.get("shift", 0)
        with np.errstate(all="ignore"):
            return parameters["gamma"] + parameters["theta"] * base ** parameters["delta"]
    return np.polynomial.polynomial.polyval(z, list(parameters.values()))
