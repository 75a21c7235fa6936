"""The finding and the methods paragraph."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from doxa.analyses.certainty.fitted import Fitted
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.names import BASELINE, FACTORS, TIME, family, label
from doxa.analyses.certainty.ranking import LEAST_PEOPLE, LEVEL, Ranking
from doxa.analyses.certainty.study import Study
from doxa.analyses.certainty.summary import describe_slope
from doxa.prose import counted, in_prose, p_text, scientific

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
_FEEDBACK = {
    "last": "Predictors at each trial used the feedback of the trials before it, except those "
    "that name the current trial.",
    "first": "Certainty was rated after feedback, so the learner's posterior and the total correct "
    "included the current trial.",
    "simultaneous": "All examples were shown at once, and each sequence gave one observation.",
    "none": "People saw no feedback, so no ideal learner was fitted, and the windows of accuracy "
    "left out the current trial.",
}
_WALD = (
    "P-values are from Wald z tests. The first model was named only if it beat the intercept alone "
    "in a Bonferroni-corrected likelihood-ratio test."
)
_OVER_PEOPLE = (
    "Standard errors were cluster-robust by participant, with t tests on one degree of freedom "
    "fewer than participants. The first model was named only if its link held within people: "
    "certainty and the predictor were residualised on sequence, trial position (unless the "
    "predictor was time) and any covariates, and each participant's summed products were t-tested, "
    "with Bonferroni's correction over the predictors."
)
_BEST_SET = (
    "The best set holds the models whose {} by participant did not exceed the first's (paired t, "
    "one-sided p < .025). The rules for a winner and the best set are doxa's own, checked by "
    "simulation, and not Martí's."
)


def finding(study: Study, found: Fitted, summary: Mapping[str, Any]) -> str:
    if (ranking := found.ranking) is None:
        return _accuracy_finding(found, summary)
    if ranking.obstacle == "unfitted":
        return "No regression of certainty could be fitted, so the predictors are not ranked."
    if ranking.winner:
        sentences = [*_winner(study, found, ranking), _best_set(ranking)]
    else:
        sentences = [_no_winner(study, found, ranking)]
        if BASELINE not in ranking.best_set and len(ranking.best_set) > 1:
            sentences.append(_best_set(ranking))
    if study.feedback != "none":
        sentences.append(_VERDICTS[summary["verdict"]])
    flags = {fit.flag for fit in found.fits.values()}
    if not found.converged or flags & {"failed", "not_converged"}:
        sentences.append("Some fits did not converge, so this ranking is provisional.")
    elif found.fits[ranking.names[0]].flag in ("group_separation", "perfect_fit"):
        sentences.append("The best fit is flagged as unreliable, so this ranking is provisional.")
    if r2 := summary.get("comparison_r2"):
        sentences.append(f"The two experiments' trial × condition means had R² = {r2:.2f}.")
    return " ".join(sentences)


def _winner(study: Study, found: Fitted, ranking: Ranking) -> list[str]:
    name = ranking.names[0]
    fit, kind = found.fits[name], _FAMILIES[family(name, study.feedback)]
    sentences = [f"Certainty was best predicted by {label(name)}, {kind}: {_effect(study, fit)}."]
    if not study.simultaneous:
        sentences.append(
            f"The link held across {counted(len(fit.losses), 'person')}, {_within(study, name)} "
            f"(corrected {p_text(ranking.p_within[name])})."
        )
    if found.p_beyond_trends is not None and found.p_beyond_trends >= LEVEL:
        sentences.append(
            "But it was not shown beyond each sequence's and condition's own trend "
            f"({p_text(found.p_beyond_trends)}), so these data cannot tell whether certainty "
            "follows it or only changes at a like pace."
        )
    return sentences


def _effect(study: Study, fit: Fit) -> str:
    if fit.flag == "separation":
        return "it separates certain from uncertain answers, so its slope has no finite estimate"
    slope = describe_slope(fit, study.robust)
    numbers = [slope[name] for name in ("beta", "low", "high")]
    if study.ratings.binary:
        ratio, low, high = (math.exp(min(number, 700)) for number in numbers)
        change = f"the odds of being certain were multiplied by {_number(ratio)}"
    else:
        size, *ends = (fit.direction * number for number in numbers)
        low, high = sorted(ends)
        change = f"ratings {'rose' if fit.direction > 0 else 'fell'} by {_number(size)}"
    return f"{change} (95% CI {_number(low)} to {_number(high)}) for each standard deviation of it"


def _number(value: float) -> str:
    """To three significant digits."""
    rounded = float(f"{value:.3g}")
    return (f"{rounded:,.0f}" if 100 <= abs(rounded) < 1e9 else scientific(rounded)).replace(
        "-", "−"
    )


def _within(study: Study, name: str) -> str:
    """What the test over people takes out."""
    beyond = [covariate.name for covariate in study.ratings.covariates]
    beyond += [] if name in TIME else ["the trend over trials"]
    return "within sequences" + (f" and beyond {in_prose(beyond)}" if beyond else "")


def _no_winner(study: Study, found: Fitted, ranking: Ranking) -> str:
    if ranking.obstacle == "baseline":
        return "No predictor explained certainty clearly better than a model with no predictor."
    name = ranking.names[0]
    people, within = counted(len(found.fits[name].losses), "person"), _within(study, name)
    reason = {
        "few_people": f"a test over people needs {LEAST_PEOPLE}, and this study has {people}",
        "no_variation": f"it or certainty does not vary {within}, so no link can be tested",
        "chance": f"{within}, its link with certainty did not hold across {people} "
        f"(corrected {p_text(ranking.p_within[name])})",
        "reversed": f"{within}, its link with certainty went the other way",
    }[ranking.obstacle]
    return (
        "No predictor can be named: these data cannot tell what certainty follows. The lowest AIC "
        f"was that of {label(name)}, but {reason}."
    )


def _best_set(ranking: Ranking) -> str:
    rivals = [label(name) for name in ranking.best_set[1:] if name != BASELINE]
    if not rivals:
        return "Every other predictor fitted people's ratings reliably worse."
    if (more := len(rivals) - _MOST_LISTED) > 1:
        rivals[_MOST_LISTED:] = [f"{more} more (in_best_set in the ranking)"]
    return f"These did not fit reliably worse than {label(ranking.names[0])}: {in_prose(rivals)}."


def _accuracy_finding(found: Fitted, summary: Mapping[str, Any]) -> str:
    people = f"People were right on {summary['accuracy']:.0%} of trials"
    if not found.learner:
        return f"{people}. With neither certainty nor an ideal learner, nothing was tested."
    learner = f"α = {found.learner.alpha:.2f}, β = {found.learner.beta:.2f}"
    learner += "" if found.converged else "; the fit did not converge"
    p, slope = summary.get("accuracy_p", float("nan")), summary.get("accuracy_beta", 0)
    if p < 0.05:
        verdict = f"People did {'better' if slope > 0 else 'worse'} where the learner did better"
        verdict += f" ({p_text(p)})."
    elif p >= 0.05:
        verdict = f"Its accuracy did not reliably predict theirs ({p_text(p)})."
    else:
        verdict = "Whether its accuracy predicts theirs could not be tested."
    return (
        f"{people}, and the ideal learner ({learner}) on {summary['model_accuracy']:.0%}. {verdict}"
    )


def methods(study: Study, found: Fitted) -> str:
    trials = study.trials
    sentences = [
        f"We analysed {counted(len(trials.sequences), 'trial')} from "
        f"{counted(len(trials.names['participant']), 'participant')} in "
        f"{counted(len(trials.names['condition']), 'condition')}, following Martí (2021)."
    ]
    if unanswered := int((~trials.answered).sum()):
        sentences.append(f"Trials with no response ({unanswered:,}) counted as not correct.")
    sentences += _learner_methods(study, found)
    if found.fits:
        sentences += _regression_methods(study, found)
    if study.comparison:
        sentences.append(
            "Mean certainty was correlated with a second experiment's, over the "
            f"{counted(len(study.comparison.table), 'trial × condition mean')} that both had."
        )
    return " ".join(sentences)


def _learner_methods(study: Study, found: Fitted) -> list[str]:
    if (learner := found.learner) is None:
        return []
    grammar = "disjunctive normal form" if learner.grammar == "dnf" else "unrestricted Boolean"
    extent = "computed exactly, over all formulas"
    if learner.top:
        extent = f"limited to the {counted(learner.top, 'most probable formula')} at each trial"
    fitted = "fitted to the responses by maximum likelihood"
    fitted += " under the exact posterior" if learner.top else ""
    alpha, beta = (fitted if given is None else "fixed" for given in (study.alpha, study.beta))
    noise, decay = f"noise (α = {learner.alpha:.3g})", f"memory decay (β = {learner.beta:.3g})"
    sentences = [
        f"The ideal learner was Bayesian, with a prior from a probabilistic {grammar} grammar over "
        f"{counted(len(study.trials.features), 'binary feature')} (Goodman et al., 2008). Its "
        f"posterior was {extent}.",
        f"Its {noise} and power-law {decay} were {alpha}."
        if alpha == beta
        else f"Its {noise} was {alpha}, and its power-law {decay} was {beta}.",
    ]
    if found.accuracy:
        sentences.append(
            "Correct responses were regressed on the learner's probability of the true label, in a "
            f"logistic model{_intercepts(found.accuracy.sd)}."
        )
    return sentences


def _regression_methods(study: Study, found: Fitted) -> list[str]:
    ratings, factors = study.ratings, study.regressions.groups.factors
    kind = "logistic" if ratings.binary else "linear"
    laplace = " (Laplace approximation)" if ratings.binary and factors else ""
    sentences = [
        _FEEDBACK[study.feedback],
        f"Certainty ({counted(len(ratings), 'rating')}) was regressed on each of "
        f"{len(found.fits) - 1} standardised predictors, and on an intercept alone, in {kind} "
        f"models{_intercepts(factors)}, fitted by maximum likelihood{laplace} and ranked by AIC.",
    ]
    if covariates := [covariate.name for covariate in ratings.covariates]:
        sentences.append(f"Every mixed model also held {in_prose(covariates)}.")
    sentences.append(_WALD if study.simultaneous else _OVER_PEOPLE)
    if found.p_beyond_trends is not None:
        sentences.append(
            "The winner's test was repeated, one-sided and uncorrected, with each sequence's own "
            "linear and logarithmic trend and each shared condition's own curve also removed."
        )
    sentences.append(_BEST_SET.format("deviances" if ratings.binary else "squared errors"))
    if len(found.joint_names) > 1:
        terms = in_prose([label(name) for name in found.joint_names])
        sentences.append(f"A joint model held the best distinct predictors: {terms}.")
    if people := len(found.person_aics[BASELINE]):
        sentences.append(
            f"The predictors were also ranked within each of {counted(people, 'participant')} by "
            f"the AIC of ordinary {kind} regressions on the predictor alone, and the ranks were "
            "averaged."
        )
    return sentences


def _intercepts(factors: Iterable[str]) -> str:
    names = " and ".join(sorted(factors, key=FACTORS.index))
    return f" with random intercepts for {names}" if names else ""
