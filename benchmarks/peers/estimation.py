"""The four basic models as a careful analyst would cross-validate them with common libraries."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import curve_fit
from sklearn.linear_model import RidgeCV

MODELS = ["linear", "cubic", "power", "belief"]


def careful_script(estimates: pd.DataFrame, vectors: pd.DataFrame) -> pd.DataFrame:
    """Each model's leave-one-out RMSE for each person and for their mean."""
    wide = estimates.pivot(index="item", columns="participant", values="estimate")
    wide["mean"] = wide.mean(axis=1)
    z = estimates.groupby("item")["truth"].first()[wide.index].to_numpy()
    x = vectors.set_index("item").loc[wide.index].to_numpy()
    errors = {name: _errors(z / z.mean(), x, y.to_numpy()) for name, y in wide.items()}
    return pd.DataFrame(errors, index=MODELS).T


def _power(z: NDArray, gamma: float, theta: float, delta: float) -> NDArray:
    return gamma + theta * (z**delta - 1) / delta


def _errors(z: NDArray, x: NDArray, y: NDArray) -> list[float]:
    start = curve_fit(_power, z, y, [y.mean(), y.std(), 0.5])[0]
    predictions = np.empty((len(y), 3))
    for i in range(len(y)):
        zs, ys = np.delete(z, i), np.delete(y, i)
        linear, cubic = (np.polyval(np.polyfit(zs, ys, degree), z[i]) for degree in (1, 3))
        predictions[i] = linear, cubic, _power(z[i], *curve_fit(_power, zs, ys, start)[0])
    belief = RidgeCV(alphas=[1.0], store_cv_results=True).fit(x, y).cv_results_.mean()
    return np.sqrt([*((predictions - y[:, None]) ** 2).mean(axis=0), belief]).tolist()
