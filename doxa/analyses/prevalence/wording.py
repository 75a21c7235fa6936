"""The finding and the methods paragraph of a prevalence result."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.frames import columns_of
from doxa.analyses.prevalence.repeats import RELIABLE_WITHIN
from doxa.prose import counted, in_prose


def finding(summary: Mapping[str, Any], statements: pd.DataFrame) -> str:
    unweighted = summary["weight_min"] == summary["weight_max"] and "variables" not in summary
    setting = "In this unweighted sample" if unweighted else "After weighting"
    count, median = summary["statements"], summary["median_score"]
    if summary["score_basis"] == "share":
        scope = f"at least one statement, with a median of {median:.0%} of those that they rated"
    elif count > 1:
        scope = f"at least one of the {count:,} statements, with a median of {median:g}"
    else:
        scope = "the statement"
    share = _percent(summary["share_with_any"])
    sentences = [f"{setting}, {share} of people hold a misinformed belief about {scope}."]
    row = np.nanargmax(statements["prevalence"].to_numpy())
    top = {name: column[row] for name, column in columns_of(statements).items()}
    if count > 1 and top["prevalence"] > 0:
        interval = f" (95% CI {_percent(top['low'])} to {_percent(top['high'])})"
        sentences.append(
            f"The commonest is about {top['statement']!r:.100}, held by "
            f"{_percent(top['prevalence'])}{interval if top['n'] > 1 else ''}."
        )
    if tested := summary.get("slopes_tested"):
        more, fewer = summary["slippery_slopes"], summary["reverse_slopes"]
        sentences.append(
            f"Of the {counted(tested, 'belief')} tested, {more or 'none'} "
            f"{'go' if more > 1 else 'goes'} with holding reliably more of the others"
            + (f", and {fewer} with holding reliably fewer." if fewer else ".")
        )
    return " ".join(sentences)


def methods(
    summary: Mapping[str, Any], params: Mapping[str, Any], failed_checks: int | None, weighting: str
) -> str:
    sentences = [
        f"Following Martí (2021), we analysed ratings of "
        f"{counted(summary['statements'], 'statement')} by {counted(summary['raters'], 'person')}."
    ]
    if failed_checks is not None:
        sentences.append(
            f"Before weighting we excluded {counted(failed_checks, 'person')} who failed a "
            f"required check or passed under {100 * params['min_passed']:g}% of the other checks."
        )
    sentences.append(weighting)
    if scale := params["rating_range"]:
        sentences.append(f"Ratings from {scale[0]:g} to {scale[1]:g} were rescaled to 0 to 100.")
    if "reliability" in summary:
        sentences.append(
            f"Repeated ratings were averaged; {summary['reliability']:.1%} of them were under "
            f"{RELIABLE_WITHIN} points apart."
        )
    allowance = ", allowing for the raking" if "variables" in summary else ""
    subgroups = f", overall and by {in_prose(params['by'])}," if params["by"] else ""
    sentences.append(
        f"A misinformed belief was a rating above {params['threshold']:g} of a non-factual "
        f"statement, or below {100 - params['threshold']:g} of a factual one. Its prevalence"
        f"{subgroups} was the weighted share among the statement's raters, with a standard error "
        f"by linearisation{allowance}, and a 95% Wilson interval at the effective sample size."
    )
    return " ".join([*sentences, *_about_scores(summary, params)])


def _about_scores(summary: Mapping[str, Any], params: Mapping[str, Any]) -> list[str]:
    basis = {
        "count": "number of misinformed beliefs, among the "
        f"{counted(summary['people_scored'], 'person')} who rated every statement",
        "share": "share of misinformed beliefs among the statements that they rated",
    }
    sentences = [
        f"A person's score was their {basis[summary['score_basis']]}. We compared its distribution "
        "with the Poisson-binomial distribution that independent beliefs would give."
    ]
    if summary.get("slopes_tested"):
        sentences.append(
            "For each statement we compared the weighted mean score on the other statements "
            "between those who held the belief and those who did not, by two-sided t tests with "
            "the larger of the linearised and the pooled standard error, and with Holm's (1979) "
            "adjustment."
        )
    if "split_half_r" in summary:
        sentences.append(
            "The weighted correlation between scores on two halves of the statements averaged "
            f"{summary['split_half_r']:.2f} over {counted(params['splits'], 'random split')}."
        )
    if "prediction_kind" in summary:
        facts = "mean rating" if summary["prediction_kind"] == "mean_rating" else "prevalence"
        sentences.append(
            f"People's weighted mean prediction for each statement was compared with its {facts}."
        )
    return sentences


def _percent(share: float) -> str:
    """Nearly all is not rounded to all, nor a few to none."""
    if 0.999 < share < 1 - 1e-12:
        return "over 99.9%"
    return "under 0.1%" if 1e-12 < share < 0.001 else f"{share:.1%}"
