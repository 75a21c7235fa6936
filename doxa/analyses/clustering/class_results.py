"""One concept's rows of the tables about its plain latent classes."""

import numpy as np
import pandas as pd

from doxa.analyses.clustering.groups import Measure, compare
from doxa.analyses.clustering.latent.indicators import Indicators
from doxa.analyses.clustering.latent.plain import PlainFit, standard_errors
from doxa.analyses.clustering.parts import Part
from doxa.analyses.clustering.responses import Concept

_MOST_FOR_ERRORS, _MOST_SCORES = 2500, 12_000_000  # classes × options, and that × people


def class_part(concept: Concept, data: Indicators, fit: PlainFit) -> Part:
    membership, (count, options) = fit.membership(data), fit.theta.shape
    theta_se, share_se = np.full(fit.theta.shape, np.nan), np.full(count, np.nan)
    if fit.theta.size <= min(_MOST_FOR_ERRORS, _MOST_SCORES / len(membership)):
        theta_se, share_se = standard_errors(data, concept.weights, fit)
    likeliest, numbers = membership.argmax(axis=1), np.arange(1, count + 1)
    classes = {
        "class": numbers,
        "size": np.bincount(likeliest, minlength=count),
        "share": fit.shares,
        "se": share_se.round(9),
    }
    profiles = {
        "class": numbers.repeat(options),
        "question": np.tile(np.array(concept.questions, object).repeat(data.widths), count),
        "answer": [answer for own in concept.options for answer in own] * count,
        "probability": fit.theta.ravel().round(9),
        "se": theta_se.ravel().round(9),
    }
    tables = {"class_fits": [fit.statistics], "classes": classes, "class_profiles": profiles}
    measure = Measure("class_share", membership / fit.shares, np.ones(len(membership), bool))
    chances = {f"p_class_{k}": membership[:, k - 1].round(9) for k in numbers}
    return Part(
        {name: fit.statistics[name] for name in ("classes", "log_likelihood", "bic")},
        {"class": likeliest + 1, **chances},
        {name: pd.DataFrame(table) for name, table in tables.items()}
        | (compare(concept, measure) if count > 1 else {}),
        {"classes": {"theta": fit.theta, "shares": fit.shares}},
    )


def telling_answers(profiles: pd.DataFrame) -> pd.DataFrame:
    """Each question's answer whose chance varies most, the widest first. A column is a class."""
    chances = profiles.pivot(index=["question", "answer"], columns="class", values="probability")
    spread = chances.std(axis=1, ddof=0).round(6).sort_values(ascending=False, kind="stable")
    return chances.loc[spread.groupby("question").head(1).index]
