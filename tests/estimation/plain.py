"""Each model as it is defined: fitted to the training items, with no shortcut."""

import math
from fractions import Fraction

import numpy as np
from scipy import optimize


def refit(predict, x, y):
    """`predict(x, y, new)` for each item from the others."""
    return np.array([predict(np.delete(x, i, 0), np.delete(y, i), x[i]) for i in range(len(y))])


def polynomial(degree):
    """The normal equations in exact arithmetic, which no spread of z can upset."""

    def predict(z, y, new):
        z, y, size = [Fraction(v) for v in z], [Fraction(v) for v in y], degree + 1
        rows = [
            [sum(v ** (j + k) for v in z) for k in range(size)]
            + [sum(v**j * w for v, w in zip(z, y, strict=True))]
            for j in range(size)
        ]
        for j in range(size):
            pivot = [value / rows[j][j] for value in rows[j]]
            rows = [[a - row[j] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
            rows[j] = pivot
        return float(sum(row[-1] * Fraction(new) ** k for k, row in enumerate(rows)))

    return predict


def power(lowest=-5):
    def predict(z, y, new):
        def line(delta):
            delta = np.atleast_1d(delta)[:, None]
            with np.errstate(divide="ignore"):
                logs = np.log(np.append(z, new) / np.where(delta > 0, z.max(), z.min()))
            x = np.expm1(delta * logs)
            x -= x[:, :-1].mean(axis=1, keepdims=True)
            slope = x[:, :-1] @ (y - y.mean()) / (x[:, :-1] ** 2).sum(axis=1)
            fitted = y.mean() + slope[:, None] * x
            return ((fitted[:, :-1] - y) ** 2).sum(axis=1), fitted[:, -1]

        grid = np.linspace(lowest, 5, 2000)
        best = line(grid)[0].argmin()
        bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
        found = optimize.minimize_scalar(
            lambda delta: line(delta)[0][0], bounds=bounds, options={"xatol": 1e-10}
        )
        return line(found.x)[1][0]

    return predict


def ridge(penalty):
    def predict(x, y, new):
        centred = x - x.mean(axis=0)
        weights = np.linalg.solve(centred.T @ centred + penalty * np.eye(x.shape[1]), centred.T @ y)
        return y.mean() + (new - x.mean(axis=0)) @ weights

    return predict


def tuned(candidates):
    def predict(x, y, new):
        errors = [((refit(candidate, x, y) - y) ** 2).sum() for candidate in candidates]
        return candidates[np.argmin(errors)](x, y, new)

    return predict


def sequential(scaling, positive):
    def predict(x, y, new):
        beliefs = ridge(1)(x, y, np.vstack([x, new]))
        if positive and beliefs.min() <= 0:
            beliefs += np.ptp(beliefs) / 10 - beliefs.min()
        return scaling(beliefs[:-1], y, beliefs[-1])

    return predict


def joint_objective(theta, x, y, penalty):
    base = np.maximum(1 + theta[-1] * (theta[0] + x @ theta[1:-1]), 1e-300)
    return ((y / y.mean() - base ** (1 / theta[-1])) ** 2).sum() + penalty * sum(theta[1:-1] ** 2)


@np.errstate(over="ignore")
def fit_joint(x, y, penalty):
    optima = [descend_joint(x, y, penalty, delta) for delta in (-1.9, 0.3, 1.9)]
    return min(optima, key=lambda theta: joint_objective(theta, x, y, penalty))


def descend_joint(x, y, penalty, delta):
    return optimize.minimize(
        joint_objective,
        np.append(np.zeros(x.shape[1] + 1), delta),
        args=(x, y, penalty),
        method="SLSQP",
        bounds=[(None, None)] * (x.shape[1] + 1) + [(-2, 2)],
        constraints={"type": "ineq", "fun": lambda t: 1 + t[-1] * (t[0] + x @ t[1:-1])},
        options={"ftol": 1e-14, "maxiter": 500},
    ).x


@np.errstate(divide="ignore")
def joint(x, y, new):
    theta = fit_joint(x, y, 1)
    return y.mean() * np.maximum(1 + theta[-1] * (theta[0] + new @ theta[1:-1]), 0) ** (
        1 / theta[-1]
    )


def exemplar(sensitivity):
    def predict(x, y, new):
        distances = ((x - new) ** 2).sum(axis=1)
        return np.average(y, weights=np.exp(-sensitivity * (distances - distances.min())))

    return predict


def mapping(cues, y, new):
    signs = np.sign([round(np.cov(cue, y)[0, 1], 9) for cue in cues.T])
    counts = np.array(
        [(row * (signs > 0) + (1 - row) * (signs < 0)).sum() for row in [*cues, new]], dtype=int
    )
    bands = (counts - counts[:-1].min()) // math.ceil((np.ptp(counts[:-1]) + 1) / 10)
    used = np.unique(bands[:-1])
    return np.interp(bands[-1], used, [np.median(y[bands[:-1] == band]) for band in used])


def ensemble(kernels, penalties, temper):
    """Here an item is its row in the kernels."""

    def kernel_ridge(kernel, penalty):
        def predict(items, y, new):
            system = np.pad(kernel[items][:, items] + penalty * np.eye(len(y)), (0, 1))
            system[-1, :-1] = system[:-1, -1] = 1
            return np.append(kernel[new, items], 1) @ np.linalg.solve(system, np.append(y, 0))

        return predict

    candidates = [kernel_ridge(kernel, penalty) for kernel in kernels for penalty in penalties]

    def predict(items, y, new):
        inner = np.array([refit(candidate, items, y) for candidate in candidates])
        weights = ((inner - y) ** 2).mean(axis=1) ** (-temper * len(y) / 2)
        inner = np.average(inner, axis=0, weights=weights)
        outer = np.average([candidate(items, y, new) for candidate in candidates], weights=weights)
        return y.mean() + np.polyfit(inner, y, 1)[0].clip(0, 2) * (outer - inner.mean())

    return predict
