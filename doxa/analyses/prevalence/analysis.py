"""The `prevalence` job, whose parts are estimated side by side."""

from collections.abc import Iterator

from doxa.analyses.prevalence import parts
from doxa.analyses.prevalence.comparisons import MOST_PAIRED, wave_pairs
from doxa.analyses.prevalence.results import result_of
from doxa.analyses.prevalence.study import Study
from doxa.framework.tasks import Context, Round, Steps, Task, task


def analyse(study: Study, context: Context) -> Steps:
    tasks = [one for index in range(len(study.waves)) for one in _wave_tasks(study, index)]
    for later, earlier in wave_pairs(study):
        seconds = 1e-7 * len(study.waves[later].beliefs.rating) * (1 + len(study.people.subgroups))
        tasks.append(task(seconds, parts.change, later, earlier))
    *found, weighting = yield Round([*tasks, task(0, parts.weighting)])
    return result_of(study, weighting, found)


def _wave_tasks(study: Study, index: int) -> Iterator[Task]:
    """Each with a rough cost in seconds, by which the tasks are shared among workers."""
    wave, sample, subgroups = study.waves[index], study.people.sample, study.people.subgroups
    ratings, (people, statements) = len(wave.beliefs.rating), wave.beliefs.shape
    # Taking the raking's residuals costs this much for each estimate.
    solve = 1.5e-7 * sum(sample.problem.sizes)
    slopes = 1e-7 * ratings + 3 * solve * statements
    # Those who rated every statement share one questionnaire. Anyone else may have their own.
    partial = wave.beliefs.rated[wave.beliefs.rated < wave.has_ratings.sum()].astype(float)
    splits = study.params["splits"] * 1e-9 * (partial.sum() + 10 * len(partial))
    yield task(2e-8 * ratings + splits, parts.split_halves, index)
    yield task(6e-8 * ratings + solve * statements, parts.statements, index)
    yield task(1e-8 * ratings + 1e-8 * partial @ partial, parts.people, index)
    if wave.has_ratings.sum() > 1:
        yield task(slopes, parts.slopes, index)
    if groups := len(study.groups(wave)):
        yield task(slopes + groups * (3e-3 + 2e-9 * ratings + 2e-7 * people), parts.groups, index)
    passes = 1 + len(subgroups) + min(groups, MOST_PAIRED) ** 2
    yield task(1e-8 * ratings * passes, parts.discernment, index)
    for column, by in enumerate(subgroups):
        seconds = 2e-8 * ratings + (1e-3 + solve * statements) * len(by.categories)
        yield task(seconds, parts.subgroups, index, column)
