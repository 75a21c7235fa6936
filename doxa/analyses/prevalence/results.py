"""The result of a `prevalence` job."""

from doxa.analyses.frames import frame_of
from doxa.analyses.prevalence import score_results, statement_results, wording
from doxa.analyses.prevalence.cautions import cautions
from doxa.analyses.prevalence.estimates import Estimates
from doxa.analyses.prevalence.study import Study
from doxa.result import Result


def result_of(study: Study, found: Estimates) -> Result:
    people, weighting = study.people, found.weighting
    summary = {
        **statement_results.summary(study, found),
        **score_results.summary(study, found),
        **weighting.summary,
        "excluded": len(people.exclusions),
    }
    tables = {
        **dict(statement_results.tables(study, found)),
        **dict(score_results.tables(study, found)),
        **weighting.tables,
        "weights": frame_of({"participant": people.participants, "weight": weighting.weights}),
        "exclusions": people.exclusions.copy(),
    }
    return Result(
        wording.finding(summary, tables["statements"]),
        wording.methods(summary, study.params, people.failed_checks, weighting.methods),
        summary,
        [*study.warnings, *cautions(study, found, summary, tables), *weighting.warnings],
        tables,
    )
