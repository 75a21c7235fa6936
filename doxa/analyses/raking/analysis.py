"""The `raking` job."""

from collections.abc import Mapping
from typing import Any

from doxa.analyses.frames import frame_of
from doxa.analyses.raking.study import Study
from doxa.analyses.survey.sample import SKIPPED
from doxa.analyses.survey.weighting import rake
from doxa.framework.tasks import Context
from doxa.prose import counted, in_prose
from doxa.result import Result


def analyse(study: Study, context: Context) -> Result:
    raked = rake(study.sample, context.progress)
    people, kept, left_out = study.participants, study.sample.kept, {}
    if kept is not None:
        dropped, people = people[~kept], people[kept]
        reasons = [SKIPPED] * len(dropped)
        left_out["exclusions"] = frame_of({"participant": dropped, "reason": reasons})
    weights = frame_of({"participant": people, "weight": raked.weights})
    summary = {**raked.summary, "excluded": len(study.participants) - len(people)}
    tables = {**raked.tables, "weights": weights, **left_out}
    warnings = study.warnings + raked.warnings
    return Result(_finding(summary), raked.methods, summary, warnings, tables)


def _finding(summary: Mapping[str, Any]) -> str:
    return (
        f"Weights from {summary['weight_min']:.3g} to {summary['weight_max']:.3g} make the "
        f"{counted(summary['n'], 'respondent')} match the population on "
        f"{in_prose(summary['variables'])}. The design effect is {summary['design_effect']:.2f}, "
        f"so they are as informative as {counted(round(summary['effective_n']), 'person')} with "
        "equal weights."
    )
