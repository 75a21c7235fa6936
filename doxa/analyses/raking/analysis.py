"""The `raking` job."""

import pandas as pd

from doxa.analyses.raking import text
from doxa.analyses.raking.outcomes import outcome_tables
from doxa.analyses.raking.study import Study
from doxa.analyses.survey.design import Design
from doxa.analyses.survey.warnings import about_small_groups
from doxa.analyses.survey.weighting import weigh
from doxa.framework.tasks import Context, part_of
from doxa.result import Result


def analyse(study: Study, context: Context) -> Result:
    halfway = 0.5 if study.outcomes else 1
    weighting = weigh(study.sample, part_of(context.progress, 0, halfway))
    summary = {**weighting.summary, "excluded": len(study.exclusions)}
    tables: dict[str, pd.DataFrame] = {}
    warnings = study.messages.warnings + weighting.warnings
    if study.outcomes:
        design = Design(weighting.weights, study.sampling, study.sample.problem)
        progress = part_of(context.progress, halfway, 1)
        tables = outcome_tables(design, study.outcomes, study.subgroups, progress)
        summary |= {**study.sampling.counts, "df": design.df}
        warnings += about_small_groups("estimates", tables["estimates"], summary)
    tables |= {**weighting.tables, "weights": study.people.assign(weight=weighting.weights)}
    if len(study.exclusions):
        tables["exclusions"] = study.exclusions.copy()
    methods = " ".join([weighting.methods, *text.about_outcomes(study, summary, tables)])
    finding = text.finding(study, summary, tables)
    return Result(finding, methods, summary, warnings, tables, notes=list(study.messages.notes))
