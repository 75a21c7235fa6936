"""The `prevalence` job, whose parts are estimated side by side."""

import numpy as np

from doxa.analyses.prevalence.beliefs import Beliefs, by_category, by_group, comparable
from doxa.analyses.prevalence.estimates import Estimates, Group, Scores
from doxa.analyses.prevalence.halves import Halves, random_halves, split_halves
from doxa.analyses.prevalence.linearisation import Design, Shares, shares
from doxa.analyses.prevalence.results import result_of
from doxa.analyses.prevalence.scores import Distribution, describe, distribution
from doxa.analyses.prevalence.slope import slopes
from doxa.analyses.prevalence.strength import Strength, strength
from doxa.analyses.prevalence.study import Study
from doxa.analyses.survey.sample import Sample
from doxa.analyses.survey.weighting import Weighting
from doxa.analyses.survey.weighting import weigh as weigh_people
from doxa.framework.tasks import Context, Round, Steps, task


def analyse(study: Study, context: Context) -> Steps:
    beliefs, sample = study.ratings.beliefs, study.people.sample
    ratings, raters, rated = len(beliefs.side), len(beliefs.person), beliefs.rated
    margins = sample.margins if sample else []
    groups = len(set(study.statements.groups or ()))
    categories = sum(len(margin.categories) for margin in margins)
    # Those who rated every statement share one questionnaire. Anyone else may have their own.
    asked = np.r_[beliefs.statements, rated[rated < beliefs.statements]]
    errors = 1e-9 * ratings * (8 + 1.5 * len(margins))
    solves = 1.5e-7 * categories * beliefs.statements
    scores = errors + solves + 2e-8 * ratings + 1e-7 * raters
    halves = 1e-9 * study.params["splits"] * (raters + 0.05 * ratings + 0.3 * asked.sum())
    tasks = {
        "halves": task(halves, _halves),
        "weighting": task(0, _weighting),
        "shares": task(errors + solves, _shares),
        "scores": task(scores, _scores),
        "groups": task(2 * scores + 1e-3 * groups if groups else 0, _groups),
        "strength": task(3e-8 * ratings, _strength),
        "distribution": task(5e-9 * ratings + 4e-10 * float(asked @ asked), _distribution),
    }
    by = [
        task(errors + solves * len(subgroups.categories), _subgroups, column)
        for column, subgroups in enumerate(study.people.subgroups)
    ]
    outputs = yield Round([*tasks.values(), *by])
    parts = dict(zip(tasks, outputs, strict=False))
    return result_of(study, Estimates(**parts, subgroups=outputs[len(tasks) :]))


def _weighted(study: Study, context: Context) -> tuple[Weighting, Design]:
    """Each shard rakes for itself, which costs less than a round to hand the weights on."""

    def weigh() -> tuple[Weighting, Design]:
        weights = study.people.weights
        if not isinstance(weights, Sample):
            return weigh_people(weights, context.progress), Design(weights)
        weighting = weigh_people(weights, lambda _: context.progress(0))
        return weighting, Design(weighting.weights, weights.problem)

    return context.reuse("weights", weigh)


def _weighting(study: Study, context: Context) -> Weighting:
    return _weighted(study, context)[0]


def _halves(study: Study, context: Context) -> Halves | None:
    beliefs, weights = study.ratings.beliefs, _weighted(study, context)[1].weights
    if beliefs.statements < 2:
        return None
    halves = random_halves(context.rng(), study.params["splits"], beliefs.statements)
    return split_halves(comparable(beliefs), weights, halves, context.progress)


def _shares(study: Study, context: Context) -> Shares:
    return shares(_weighted(study, context)[1], study.ratings.beliefs)


def _subgroups(study: Study, context: Context, column: int) -> Shares:
    by = study.people.subgroups[column]
    beliefs = by_category(study.ratings.beliefs, by.codes, len(by.categories))
    return shares(_weighted(study, context)[1], beliefs)


def _strength(study: Study, context: Context) -> Strength:
    ratings, weights = study.ratings, _weighted(study, context)[1].weights
    factual = study.statements.factual[study.statements.rated]
    return strength(ratings.beliefs, weights, factual, ratings.rating, ratings.prediction)


def _distribution(study: Study, context: Context) -> Distribution:
    weights = _weighted(study, context)[1].weights
    return distribution(comparable(study.ratings.beliefs), weights, context.progress)


def _scores(study: Study, context: Context) -> Scores:
    return _scores_of(_weighted(study, context)[1], study.ratings.beliefs)


def _scores_of(design: Design, beliefs: Beliefs) -> Scores:
    sample = comparable(beliefs)
    return Scores(describe(sample, design.weights), slopes(design, sample))


def _groups(study: Study, context: Context) -> list[Group]:
    statements, found = study.statements, list[Group]()
    if not statements.groups:
        return found
    _, design = _weighted(study, context)
    names, groups = statements.of_rated(statements.names), statements.of_rated(statements.groups)
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    codes = np.array([numbers[group] for group in groups])
    for group, own in zip(numbers, by_group(study.ratings.beliefs, codes), strict=True):
        context.progress(numbers[group] / len(numbers))
        members = [names[i] for i in np.flatnonzero(codes == numbers[group])]
        scores = _scores_of(design, own)
        found.append(Group(group, members, scores, own.person, own.count, own.rated))
    return found
