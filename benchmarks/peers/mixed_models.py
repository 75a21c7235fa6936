"""The ranking of predictors as a lab would script it with glmm or lme4.

Each takes a table of two factors, certainty and the predictors, and gives each
predictor's aic, beta and se.
"""

import io
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

_SCRIPT = Path(__file__).with_name("lme4_ranking.R")


def glmm_ranking(table: pd.DataFrame, binary: bool, warm: bool) -> pd.DataFrame:
    """Without the degrees of freedom and tests that we do not compute."""
    import glmm

    data = {name: table[name].array for name in table.columns[:2]}
    intercepts = " + ".join(f"(1 | {name})" for name in data)
    data["certainty"] = table["certainty"].to_numpy()
    options = {"satterthwaite": False, "anova_test": "Wald", **({} if binary else {"reml": False})}
    rows, start = {}, None
    with warnings.catch_warnings(action="ignore"):
        for name in ["intercept_only", *table.columns[3:]]:
            term = "1"
            if name in table:
                x = table[name].to_numpy()
                data["x"], term = (x - x.mean()) / x.std(ddof=1), "x"
            formula = f"certainty ~ {term} + {intercepts}"
            family = "binomial" if binary else "gaussian"
            fit = glmm.fit(data, formula, family, warm_start=start, **options)
            if warm and start is None:
                start = {"theta": np.sqrt(fit.tau2 / fit.dispersion)}
            slope = (fit.beta[1], fit.se[1]) if name in table else (np.nan, np.nan)
            rows[name] = (2 * (fit.df - fit.loglik), *slope)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["aic", "beta", "se"])


def has_lme4() -> bool:
    try:
        return (
            subprocess.run(["Rscript", "-e", "library(lme4)"], capture_output=True).returncode == 0
        )
    except FileNotFoundError:
        return False


def lme4_ranking(table: pd.DataFrame, binary: bool, precise: bool = False) -> pd.DataFrame:
    """With the `seconds` of each fit, which leave out starting R and reading the file."""
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "trials.csv", index=False)
        family = "logistic" if binary else "linear"
        command = ["Rscript", _SCRIPT, path, family, *["precise"] * precise]
        output = subprocess.run(command, check=True, capture_output=True).stdout
    return pd.read_csv(io.BytesIO(output), index_col="predictor")
