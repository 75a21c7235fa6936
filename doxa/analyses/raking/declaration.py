"""Raking (Martí, 2021, chapter 4)."""

from doxa.analyses.survey import tables
from doxa.analyses.survey.declaration import RAKING_REFERENCES, RAKING_RESULTS
from doxa.analyses.survey.parameters import RakingParams
from doxa.framework.declarations import Analysis, Inputs

ANALYSES = [
    Analysis(
        kind="raking",
        title="Raking",
        description="Weights that make a sample match a population's demographics, and weighted "
        "estimates of any column.",
        inputs=Inputs([tables.TARGETS, tables.POPULATION, tables.RESPONDENTS], RakingParams),
        results={
            "estimates": "Each outcome's weighted mean or shares, with 95% intervals.",
            "contrasts": "The differences between the categories of the `by` columns.",
            **RAKING_RESULTS,
        },
        references=RAKING_REFERENCES,
        check="doxa.analyses.raking.study:read_study",
        analyse="doxa.analyses.raking.analysis:analyse",
        figures="doxa.analyses.raking.figures:figures",
        example="doxa.analyses.raking.example:example",
    ),
]
