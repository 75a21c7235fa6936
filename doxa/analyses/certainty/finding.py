"""The finding."""

import math
import re
from collections.abc import Mapping
from typing import Any

from doxa.analyses.certainty.fitted import Fitted
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.names import BASELINE, TIME, could_stand_for_sensitivity, family, label
from doxa.analyses.certainty.ranking import LEAST_PEOPLE, LEVEL, Assessment, Ranking
from doxa.analyses.certainty.study import Study
from doxa.analyses.certainty.summary import describe_slope
from doxa.prose import counted, in_prose, interval_text, p_text, scientific, with_interval

_MOST_LISTED = 10
_FAMILIES = {
    "behavioural": "a measure of people's own behaviour",
    "learner": "a measure from the ideal learner",
    "time": "a measure of time in the task",
    "sensitivity": "which people could sense but had not been told",
}
_VERDICTS = {
    "behavioural": "People's own behaviour predicted certainty better than the ideal learner did.",
    "learner": "The ideal learner predicted certainty better than people's own behaviour did.",
    "undecided": "Between people's own behaviour and the ideal learner, the data are undecided.",
    None: "The ideal learner was not compared.",
}


def finding(study: Study, found: Fitted, summary: Mapping[str, Any]) -> str:
    if (ranking := found.ranking) is None:
        return _accuracy_finding(study, found, summary)
    if ranking.obstacle == "unfitted":
        return "No regression of certainty could be fitted, so the predictors are not ranked."
    if ranking.winner:
        sentences = [*_winner(study, ranking), _best_set(ranking)]
        if ranking.winner in TIME:
            sentences += _beyond_time(ranking)
    else:
        sentences = [_no_winner(study, ranking)]
        if BASELINE not in ranking.best_set and len(ranking.best_set) > 1:
            sentences.append(_best_set(ranking))
    if study.feedback != "none":
        sentences.append(_VERDICTS[summary["verdict"]])
    flags = {fit.flag for fit in found.fits.values()}
    if not found.converged or flags & {"failed", "not_converged"}:
        sentences.append("Some fits did not converge, so this ranking is provisional.")
    elif ranking.fits[ranking.first].flag in ("group_separation", "perfect_fit"):
        sentences.append("The best fit is flagged as unreliable, so this ranking is provisional.")
    if r2 := summary.get("comparison_r2"):
        sentences.append(f"The two experiments' trial × condition means had R² = {r2:.2f}.")
    return " ".join(sentences)


def _winner(study: Study, ranking: Ranking) -> list[str]:
    name = ranking.first
    fit, kind = ranking.fits[name], _FAMILIES[family(name, study.feedback)]
    sentences = [
        f"Certainty was best predicted by {label(name)}, {kind}: {_effect(study, name, fit)}."
    ]
    if not study.simultaneous:
        sentences.append(
            f"The link held across {counted(len(fit.losses), 'person')}, {_within(study, name)} "
            f"(corrected {p_text(ranking.p_within(name))})."
        )
    return sentences


def _beyond_time(ranking: Ranking) -> list[str]:
    """Time's winning would otherwise be read as nothing else mattering."""
    others = {name: own for name, own in ranking.assessments.items() if name not in TIME}
    if not (held := [name for name, own in others.items() if not own.obstacle(ranking.tests)]):
        return []
    name = min(held, key=ranking.p_within)
    clearest = f"{len(held)} other predictors, most clearly " if held[1:] else ""
    return [
        f"Beyond the trend over trials, certainty also moved with {clearest}{label(name)} "
        f"(corrected {p_text(ranking.p_within(name))})."
    ]


def _effect(study: Study, name: str, fit: Fit) -> str:
    if fit.flag == "separation":
        return "it separates certain from uncertain answers, so its slope has no finite estimate"
    step, words = _step(name, fit.scales[0])
    slope, low, high = _slope(study, fit, step)
    if study.ratings.binary:
        return f"the odds of being certain were multiplied by {_odds(slope, low, high)} {words}"
    if slope < 0:
        return f"ratings fell by {with_interval(-slope, -high, -low)} {words}"
    return f"ratings rose by {with_interval(slope, low, high)} {words}"


def _step(name: str, sd: float) -> tuple[float, str]:
    """A change in the predictor that a reader can picture, and the words for it."""
    if name == "trial":
        return 1, "with each trial"
    if name == "log_trial":
        return math.log(2), "with each doubling of the number of trials"
    if name == "current_accuracy":
        return 1, "from wrong answers to right ones"
    if name == "total_correct":
        return 1, "for each further right answer"
    if window := re.fullmatch(r"local_accuracy_(\d)(_current)?", name):
        last = "trial" if window[1] == "1" else f"{window[1]} trials"
        current = " or the current one" if window[2] else ""
        return 1, f"for each further right answer in the previous {last}{current}"
    if name.startswith(("log_total_correct", "log_local_accuracy")):
        return math.log(2), "with each doubling of one plus the number of right answers"
    return sd, "for each standard deviation of it"


def _slope(study: Study, fit: Fit, step: float) -> list[float]:
    """The estimate and its interval, for this step in the predictor's own units."""
    slope = describe_slope(fit, robust=not study.simultaneous)
    return [slope[name] * step / fit.scales[0] for name in ("beta", "low", "high")]


def _odds(*logits: float) -> str:
    estimate, low, high = (_odds_ratio(math.exp(min(logit, 700))) for logit in logits)
    return interval_text(estimate, low, high)


def _odds_ratio(value: float) -> str:
    """To three significant digits, or as many more as are needed to tell it from 1."""
    extra = -math.floor(math.log10(abs(value - 1))) - 1 if 1e-6 < abs(value - 1) < 0.01 else 0
    rounded = float(f"{value:.{3 + extra}g}")
    if 0.001 <= rounded < 100:
        return f"{rounded:#.{3 + extra}g}"
    return f"{rounded:,.0f}" if 100 <= rounded < 1e9 else scientific(rounded)


def _within(study: Study, name: str) -> str:
    """What the test over people takes out."""
    beyond = [covariate.name for covariate in study.ratings.covariates]
    beyond += [] if name in TIME else ["the trend over trials"]
    return "within sequences" + (f" and beyond {in_prose(beyond)}" if beyond else "")


def _no_winner(study: Study, ranking: Ranking) -> str:
    if ranking.obstacle == "baseline":
        return "No predictor explained certainty clearly better than a model with no predictor."
    name = ranking.first
    if ranking.p_beyond_trends is None:
        p = f"corrected {p_text(ranking.p_within(name))}"
        why = _why_not(ranking.obstacle, len(ranking.fits[name].losses), _within(study, name), p)
    else:
        rivals = "each sequence's and condition's own trend"
        if could_stand_for_sensitivity(name, study.feedback):
            rivals += " and people's sense of whether they were right"
        why = (
            f"its link was not shown beyond {rivals} ({p_text(ranking.p_beyond_trends)}), so "
            "certainty may only move along with it"
        )
    return (
        "No predictor can be named: these data cannot tell what certainty follows. The lowest AIC "
        f"was that of {label(name)}, but {why}."
    )


def _why_not(obstacle: str, people: int, within: str, p: str) -> str:
    return {
        "few_people": f"a test over people needs {LEAST_PEOPLE}, and this study has {people}",
        "no_variation": f"it or the outcome does not vary {within}, so no link can be tested",
        "chance": f"{within}, the link did not hold across {counted(people, 'person')} ({p})",
        "reversed": f"{within}, the link went the other way",
    }[obstacle]


def _best_set(ranking: Ranking) -> str:
    rivals = [label(name) for name in ranking.best_set[1:] if name != BASELINE]
    if not rivals:
        return "Every other predictor fitted people's ratings reliably worse."
    if (more := len(rivals) - _MOST_LISTED) > 1:
        rivals[_MOST_LISTED:] = [f"{more} more (in_best_set in the ranking)"]
    return (
        f"The data cannot tell {label(ranking.first)} from {in_prose(rivals)}, which did not "
        "fit reliably worse."
    )


def _accuracy_finding(study: Study, found: Fitted, summary: Mapping[str, Any]) -> str:
    people = f"People were right on {summary['accuracy']:.0%} of trials"
    if not found.learner:
        return f"{people}. With neither certainty nor an ideal learner, nothing was tested."
    learner = f"α = {found.learner.alpha:.2f}, β = {found.learner.beta:.2f}"
    learner += "" if found.converged else "; the fit did not converge"
    link = "Whether its accuracy predicts theirs could not be tested."
    if found.accuracy and math.isfinite(summary["accuracy_p"]):
        link = _accuracy_link(study, found.accuracy, summary["accuracy_p"])
    return f"{people}, and the ideal learner ({learner}) on {summary['model_accuracy']:.0%}. {link}"


def _accuracy_link(study: Study, test: Assessment, p: float) -> str:
    effect = (
        f"the odds of a right answer were multiplied by {_odds(*_slope(study, test.fit, 0.1))} for "
        "each 10 percentage points of its accuracy"
    )
    if p >= LEVEL:
        return f"Its accuracy did not reliably predict theirs: {effect}."
    claim = f"People did {'better' if test.fit.direction > 0 else 'worse'} where it did better"
    if study.simultaneous:
        return f"{claim}: {effect}."
    people, within = len(test.products), _within(study, "model_accuracy")
    if obstacle := test.obstacle(tests=1):
        why = _why_not(obstacle, people, within, p_text(test.p_within))
        return (
            f"These data cannot tell whether people learn as it does. Overall {effect}, but {why}."
        )
    return (
        f"{claim}: {effect}. The link held across {counted(people, 'person')}, {within} "
        f"({p_text(test.p_within)})."
    )
