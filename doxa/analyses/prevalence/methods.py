"""The methods paragraph of a prevalence result."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from doxa.analyses.prevalence.comparisons import variable_name
from doxa.analyses.prevalence.repeats import RELIABLE_WITHIN
from doxa.analyses.prevalence.study import Study
from doxa.analyses.prevalence.style import OPPOSITE_WEIGHT
from doxa.analyses.survey.text import about_errors
from doxa.prose import counted, in_prose, p_text


def methods(
    study: Study, summary: Mapping[str, Any], tables: Mapping[str, pd.DataFrame], weighting: str
) -> str:
    return " ".join(
        [
            *_about_beliefs(study, summary, weighting),
            *_about_scores(summary, study.params),
            *_about_slopes(summary),
            *_about_contrasts(study, summary, tables),
        ]
    )


def _about_beliefs(study: Study, summary: Mapping[str, Any], weighting: str) -> Iterator[str]:
    params, people = study.params, study.people
    yield (
        f"Following Martí (2021), we analysed ratings of "
        f"{counted(summary['statements'], 'statement')} by {counted(summary['raters'], 'person')}."
    )
    if len(study.waves) > 1:
        yield f"Those are of the first of {len(study.waves)} waves, each analysed by itself."
    if people.failed_checks is not None:
        yield (
            f"Before weighting we excluded {counted(people.failed_checks, 'person')} who failed a "
            f"required check or passed under {100 * params['min_passed']:g}% of the other checks."
        )
    yield weighting
    if scale := params["rating_range"]:
        yield f"Ratings from {scale[0]:g} to {scale[1]:g} were rescaled to 0 to 100."
    if "reliability" in summary:
        yield (
            f"Repeated ratings were averaged; {summary['reliability']:.1%} of them were under "
            f"{RELIABLE_WITHIN} points apart."
        )
    by = in_prose([subgroups.variable for subgroups in people.subgroups])
    subgroups = f", overall and by {by}," if by else ""
    yield (
        f"A misinformed belief was a rating above {study.threshold:.4g} of a non-factual "
        f"statement, or below {100 - study.threshold:.4g} of a factual one. Its prevalence"
        f"{subgroups} was the weighted share among the statement's raters, with a 95% Wilson "
        "interval at the effective sample size, and its strength was its holders' mean distance "
        "from 50, over 50."
    )
    yield about_errors(people.sampling, "variables" in summary)


def _about_scores(summary: Mapping[str, Any], params: Mapping[str, Any]) -> Iterator[str]:
    basis = {
        "count": "number of misinformed beliefs, among the "
        f"{counted(summary['people_scored'], 'person')} who rated every statement",
        "share": "share of misinformed beliefs among the statements that they rated",
    }
    yield (
        f"A person's score was their {basis[summary['score_basis']]}. We compared its distribution "
        "with the Poisson-binomial distribution that independent beliefs would give."
    )
    if "split_half_r" in summary:
        yield (
            "The weighted correlation between scores on two halves of the statements averaged "
            f"{summary['split_half_r']:z.2f} over {counted(params['splits'], 'random split')}."
        )
    if "prediction_kind" in summary:
        what = "mean rating" if summary["prediction_kind"] == "mean_rating" else "prevalence"
        yield f"People's weighted mean prediction for each statement was compared with its {what}."


def _about_slopes(summary: Mapping[str, Any]) -> Iterator[str]:
    if summary.get("slopes_tested"):
        yield (
            "For each statement we compared the weighted mean score on the other statements "
            "between those who held the belief and those who did not, by two-sided t tests with "
            "the larger of the linearised and the pooled standard error, and with Holm's (1979) "
            "adjustment."
        )
    if not summary.get("adjusted_slopes_tested"):
        return
    yield (
        "Since agreeing and guessing also make beliefs go together, a slope was claimed only by "
        "doxa's own adjusted test, whose constants were tuned by simulation. It set aside the "
        f"{summary['set_aside']:.1%} of people with the most errors, scored the rest by their "
        f"errors on the other statements of the same truth value plus {OPPOSITE_WEIGHT:g} times "
        "those on the opposite ones, each on the probit scale, and compared misinformed with right "
        "answerers, one-sided, allowing for the number of statements rated."
    )
    if pd.notna(summary["guessing_p"]):
        yield (
            "To rule out guessing that remained, the mean slope also had to be positive in the "
            f"ratings of those who did best ({p_text(summary['guessing_p'])})."
        )


def _about_contrasts(
    study: Study, summary: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]
) -> Iterator[str]:
    if "discernment" in summary:
        yield (
            "Discernment was a person's mean rating of true statements less that of false ones, "
            "and bias their average less 50. d′ and the criterion came from the weighted mean hit "
            "and false-alarm rates, with standard errors by the delta method."
        )
    if (contrasts := tables.get("contrasts")) is None:
        return
    compared = set(contrasts["variable"].unique())
    within = {"wave": "between waves", "group": "between groups of statements"}
    paired = [words for name, words in within.items() if variable_name(study, name) in compared]
    pairing = f", paired {in_prose(paired)}," if paired else ""
    yield f"Differences were tested by t tests over people{pairing} with Holm's adjustment."
    if len(compared) > len(paired):
        yield "Those between separate people also had to hold with the pooled variance."
    if contrasts["p_general"].notna().any():
        yield (
            "A claim about statements in general added the variance between statements, with "
            "Satterthwaite's degrees of freedom."
        )
    if "discernment" in summary:
        yield (
            "By doxa's own rule, a difference in discernment was claimed only if d′ agreed, and "
            "one in bias only if the criterion did."
        )
