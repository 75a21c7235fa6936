"""All that a `raking` job needs, read from a request."""

from dataclasses import dataclass

import pandas as pd

from doxa.analyses.frames import columns_of
from doxa.analyses.survey.sample import Sample, read_sample
from doxa.framework.declarations import Request


@dataclass(frozen=True)
class Study:
    participants: pd.api.extensions.ExtensionArray
    sample: Sample
    warnings: list[str]


def read_study(request: Request) -> Study:
    respondents, warnings = request.tables["respondents"], list[str]()
    sample = read_sample(respondents, request.tables, request.params, warnings)
    return Study(columns_of(respondents)["participant"], sample, warnings)
