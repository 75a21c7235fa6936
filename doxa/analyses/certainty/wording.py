"""The finding and the methods paragraph."""

import math
from collections.abc import Mapping
from typing import Any

from doxa.analyses.certainty.findings import Findings
from doxa.analyses.certainty.mixed.regression import Fit
from doxa.analyses.certainty.names import BASELINE, family, label
from doxa.analyses.certainty.ranking import best_first
from doxa.analyses.certainty.study import Study
from doxa.prose import counted, in_prose, p_text

# Models closer than this in AIC are not told apart.
_CLOSE = 2
_FAMILIES = {"behavioural": "people's own behaviour", "learner": "the ideal learner"}
_FEEDBACK = {
    "last": "Predictors at each trial used the feedback of the trials before it, except those "
    "that name the current trial.",
    "first": "Certainty was rated after feedback, so the learner's posterior and the total correct "
    "included the current trial.",
    "simultaneous": "All examples were shown at once, and each sequence gave one observation.",
}


def finding(study: Study, found: Findings, summary: Mapping[str, Any]) -> str:
    if not study.rated.size:
        return _accuracy_finding(found, summary)
    if "best_predictor" not in summary:
        return "No regression of certainty could be fitted, so the predictors are not ranked."
    sentence = _ranking_finding(study, found, summary)
    flags = {fit.flag for fit in found.fits.values()}
    if not found.converged or flags & {"failed", "not_converged"}:
        sentence += " Some fits did not converge, so this ranking is provisional."
    elif found.fits[summary["best_predictor"]].flag in ("group_separation", "perfect_fit"):
        sentence += " The best fit is flagged as unreliable, so this ranking is provisional."
    if r2 := summary.get("comparison_r2"):
        sentence += f" The two experiments' trial × condition means had R² = {r2:.2f}."
    return sentence


def _ranking_finding(study: Study, found: Findings, summary: Mapping[str, Any]) -> str:
    best = summary["best_predictor"]
    fit = found.fits[best]
    # The best of many always gains something, so its likelihood-ratio test is Bonferroni-corrected.
    gain = max(fit.log_likelihood - found.fits[BASELINE].log_likelihood, 0)
    if math.erfc(math.sqrt(gain)) * (len(found.fits) - 1) > 0.05:
        return "No predictor explained certainty clearly better than a model with no predictor."
    if fit.flag == "separation":
        how = "it separates certain from uncertain answers, so its slope has no finite estimate"
    else:
        how = f"certainty {'rose' if fit.coefficients[1] > 0 else 'fell'} with it"
    sentence = f"Certainty was best predicted by {label(best)}, a measure from "
    sentence += f"{_FAMILIES[family(best)]}: {how}"
    sentence += f" (R² of the means = {summary['best_r2']:.2f})." if "best_r2" in summary else "."
    second = best_first(found.fits)[1]
    sentence += f" The next best, {label(second)}, {_behind(found.fits[second], fit)}."
    other = "learner" if family(best) == "behavioural" else "behavioural"
    if (rival := summary.get(f"best_{other}")) and rival != second:
        verdict = _behind(found.fits[rival], fit)
        sentence += f" The best measure from {_FAMILIES[other]}, {label(rival)}, {verdict}."
    elif study.no_learner:
        sentence += " The ideal learner was not compared."
    return sentence


def _behind(rival: Fit, best: Fit) -> str:
    gap = rival.aic - best.aic
    if math.isnan(gap):
        return "could not be fitted"
    return f"was {gap:,.1f} AIC points behind" if gap >= _CLOSE else "did about as well"


def _accuracy_finding(found: Findings, summary: Mapping[str, Any]) -> str:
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


def methods(study: Study, found: Findings) -> str:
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


def _learner_methods(study: Study, found: Findings) -> list[str]:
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
            f"logistic model{_intercepts(study.all_groups.factors)}."
        )
    return sentences


def _regression_methods(study: Study, found: Findings) -> list[str]:
    factors, kind = study.groups.factors, "logistic" if study.binary else "linear"
    laplace = " (Laplace approximation)" if study.binary and factors else ""
    sentences = [
        _FEEDBACK[study.feedback],
        f"Certainty ({counted(len(study.rated), 'rating')}) was regressed on each of "
        f"{len(found.fits) - 1} standardised predictors, and on an intercept alone, in {kind} "
        f"models{_intercepts(factors)}, fitted by maximum likelihood{laplace} and ranked by AIC. "
        "P-values are from Wald z tests.",
    ]
    if len(found.joint_names) > 1:
        terms = in_prose([label(name) for name in found.joint_names])
        sentences.append(f"A joint model held the best distinct predictors: {terms}.")
    if people := len(found.person_aics[BASELINE]):
        sentences.append(
            f"The predictors were also ranked within each of {counted(people, 'participant')} by "
            f"the AIC of ordinary {kind} regressions, and the ranks were averaged."
        )
    return sentences


def _intercepts(factors: tuple[str, ...]) -> str:
    names = " and ".join(sorted(factors, reverse=True))
    return f" with random intercepts for {names}" if factors else ""
