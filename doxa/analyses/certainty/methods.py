"""The methods paragraph."""

from collections.abc import Iterable

from doxa.analyses.certainty.fitted import Fitted
from doxa.analyses.certainty.names import FACTORS, could_stand_for_sensitivity, label
from doxa.analyses.certainty.ranking import Ranking
from doxa.analyses.certainty.study import Study
from doxa.prose import counted, in_prose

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
    "certainty and the predictor were residualised on {}, and each participant's summed products "
    "were t-tested, with Bonferroni's correction over the predictors."
)
_ACCURACY_OVER_PEOPLE = (
    "Its errors were cluster-robust by participant, and the link was also tested within people: "
    "both were residualised on sequence and trial position, and each participant's summed products "
    "were t-tested."
)
_BEST_SET = (
    "The best set holds the models whose {} by participant did not exceed the first's (paired t, "
    "one-sided p < .025). The rules for a winner and the best set are doxa's own, checked by "
    "simulation, and not Martí's."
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
    if found.ranking:
        sentences += _regression_methods(study, found.ranking, found.joint_names)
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
            f"logistic model{_intercepts(found.accuracy.fit.sd)}."
        )
        if not study.simultaneous:
            sentences.append(_ACCURACY_OVER_PEOPLE)
    return sentences


def _regression_methods(study: Study, ranking: Ranking, joint: list[str]) -> list[str]:
    ratings, factors = study.ratings, study.regressions.groups.factors
    kind = "logistic" if ratings.binary else "linear"
    laplace = " (Laplace approximation)" if ratings.binary and factors else ""
    sentences = [
        _FEEDBACK[study.feedback],
        f"Certainty ({counted(len(ratings), 'rating')}) was regressed on each of "
        f"{ranking.tests} standardised predictors, and on an intercept alone, in {kind} "
        f"models{_intercepts(factors)}, fitted by maximum likelihood{laplace} and ranked by AIC.",
    ]
    if covariates := [covariate.name for covariate in ratings.covariates]:
        sentences.append(f"Every mixed model also held {in_prose(covariates)}.")
    held = in_prose(["sequence", "trial position (unless the predictor was time)", *covariates])
    sentences.append(_WALD if study.simultaneous else _OVER_PEOPLE.format(held))
    if ranking.p_beyond_trends is not None:
        sensed = could_stand_for_sensitivity(ranking.first, study.feedback)
        removed = [
            "each sequence's own linear and logarithmic trend",
            "each condition's curve (where it could be told from the predictor)",
            *["the current trial's accuracy"] * sensed,
        ]
        sentences.append(
            "It also had to pass that test, one-sided and uncorrected, with "
            f"{in_prose(removed)} removed too."
        )
    sentences.append(_BEST_SET.format("deviances" if ratings.binary else "squared errors"))
    if len(joint) > 1:
        terms = in_prose([label(name) for name in joint])
        sentences.append(f"A joint model held the best distinct predictors: {terms}.")
    if people := ranking.individuals:
        sentences.append(
            f"The predictors were also ranked within each of {counted(people, 'participant')} by "
            f"the AIC of ordinary {kind} regressions on the predictor alone, and the ranks were "
            "averaged."
        )
    return sentences


def _intercepts(factors: Iterable[str]) -> str:
    names = " and ".join(sorted(factors, key=FACTORS.index))
    return f" with random intercepts for {names}" if names else ""
