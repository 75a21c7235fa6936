"""Raking (Martí, 2021, chapter 4)."""

from doxa.analyses.survey import tables
from doxa.analyses.survey.declaration import RAKING_REFERENCES, RAKING_RESULTS
from doxa.analyses.survey.parameters import RakingParams
from doxa.framework.declarations import Analysis, Inputs

ANALYSES = [
    Analysis(
        kind="raking",
        title="Raking",
        description="Weights that make a sample match a population's demographics.",
        inputs=Inputs([tables.TARGETS, tables.POPULATION, tables.RESPONDENTS], RakingParams),
        results=RAKING_RESULTS,
        references=RAKING_REFERENCES,
        check="doxa.analyses.raking.study:read_study",
        analyse="doxa.analyses.raking.analysis:analyse",
        figures="doxa.analyses.survey.figures:weight_figures",
        example="doxa.analyses.raking.example:example",
    ),
]
