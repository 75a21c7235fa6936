"""One concept's rows of the tables about its plain latent classes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.clustering.groups import Measure, Rows, compare
from doxa.analyses.clustering.latent.indicators import Indicators
from doxa.analyses.clustering.latent.plain import STARTS, PlainFit, standard_errors
from doxa.analyses.clustering.responses import Concept

_MOST_FOR_ERRORS, _MOST_SCORES = 2500, 12_000_000  # classes × options, and that × people


@dataclass(frozen=True)
class Plain:
    """`fits` are rows of `class_fits`. The rest, as in `Described`, need `classes` to be given."""

    fits: list[dict[str, float]]
    starts: int
    fit: PlainFit | None = None
    row: dict[str, Any] = field(default_factory=dict)
    people: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    groups: Rows = field(default_factory=list)
    contrasts: Rows = field(default_factory=list)


def plain_results(concept: Concept, data: Indicators, fit: PlainFit) -> Plain:
    membership, (count, options) = fit.membership(data), fit.theta.shape
    theta_se, share_se = np.full(fit.theta.shape, np.nan), np.full(count, np.nan)
    if fit.theta.size <= min(_MOST_FOR_ERRORS, _MOST_SCORES / len(membership)):
        theta_se, share_se = standard_errors(data, concept.weights, fit)
    likeliest, numbers = membership.argmax(axis=1), np.arange(1, count + 1)
    classes = {
        "concept": concept.name,
        "class": numbers,
        "size": np.bincount(likeliest, minlength=count),
        "share": fit.shares,
        "se": share_se.round(9),
    }
    profiles = {
        "concept": concept.name,
        "class": numbers.repeat(options),
        "question": np.tile(np.array(concept.questions, object).repeat(data.widths), count),
        "answer": [answer for own in concept.options for answer in own] * count,
        "probability": fit.theta.ravel().round(9),
        "se": theta_se.ravel().round(9),
    }
    measure = Measure("class_share", membership / fit.shares, np.ones(len(membership), bool))
    return Plain(
        [fit.statistics],
        STARTS,
        fit,
        {name: fit.statistics[name] for name in ("classes", "log_likelihood", "bic")},
        {
            "class": likeliest + 1,
            **{f"p_class_{k}": membership[:, k - 1].round(9) for k in numbers},
        },
        {"classes": pd.DataFrame(classes), "class_profiles": pd.DataFrame(profiles)},
        *(compare(concept, measure) if count > 1 else ([], [])),
    )
