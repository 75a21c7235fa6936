"""The prevalence of misinformed beliefs (Martí, 2021, chapter 4)."""

from dataclasses import replace

from doxa.analyses.citations import MARTI_2021
from doxa.analyses.survey import tables
from doxa.analyses.survey.declaration import RAKING_REFERENCES, RAKING_RESULTS
from doxa.analyses.survey.parameters import PrevalenceParams
from doxa.framework.declarations import Analysis, Inputs

ANALYSES = [
    Analysis(
        kind="prevalence",
        title="Prevalence of beliefs",
        description="How common each misinformed belief is, whether one goes with others, and how "
        "well people tell true from false.",
        inputs=Inputs(
            [
                tables.STATEMENTS,
                tables.RATINGS,
                tables.TARGETS,
                tables.POPULATION,
                replace(tables.RESPONDENTS, required=False),
                tables.WEIGHTS,
                tables.CHECKS,
            ],
            PrevalenceParams,
        ),
        results={
            "statements": "The share who hold each misinformed belief, with a 95% interval.",
            "discernment": "How well true statements are told from false, and how readily either "
            "is believed.",
            "contrasts": "The differences between categories of people, waves and groups of "
            "statements.",
            "prevalence_by": "Each belief's prevalence within each category of the `by` columns.",
            "distribution": "The scores' distribution, and what independent beliefs would give.",
            "groups": "The scores on each group of statements.",
            "slippery_slope": "Whether those who hold a belief hold more of the others.",
            "group_slippery_slope": "Whether holders of a belief hold more others of its group.",
            "split_half": "The correlation of two halves' scores, for each random split.",
            "split_scores": "The two halves' scores in the first split.",
            "calibration": "What people predicted of others, against what others said.",
            "rating_distribution": "How strongly statements were believed.",
            "scores": "Each person's number of misinformed beliefs.",
            "group_scores": "Each person's misinformed beliefs in each group of statements.",
            **RAKING_RESULTS,
        },
        references=[
            MARTI_2021,
            *RAKING_REFERENCES,
        ],
        check="doxa.analyses.prevalence.study:read_study",
        analyse="doxa.analyses.prevalence.analysis:analyse",
        figures="doxa.analyses.prevalence.figures:figures",
        example="doxa.analyses.prevalence.example:example",
    ),
]
