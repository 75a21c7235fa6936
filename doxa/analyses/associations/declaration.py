"""The words behind a judgment (Zou & Bhatia, 2021)."""

from dataclasses import replace

from doxa.analyses.citations import ZOU_BHATIA_2021
from doxa.analyses.estimation import parameters, tables
from doxa.framework.declarations import Analysis, Inputs

ANALYSES = [
    Analysis(
        kind="associations",
        title="The words behind a judgment",
        description="Which words and ideas go with high and with low estimates, or with errors? "
        "Reads them from a belief model, and tests them against relatedness ratings, free "
        "association and verbal protocols.",
        inputs=Inputs(
            [replace(tables.ESTIMATES, required=False), tables.VECTORS, *tables.RESPONSES],
            parameters.AssociationsParams,
        ),
        results={
            "tests": "Whether the ratings, lists and protocols bear out the associations.",
            "associations": "Each word's association with high estimates, from highest to lowest.",
            "relatedness": "Each rated word's association and mean rating.",
            "word_frequencies": "How often each word was given for each end, and its association.",
            "serial_positions": "The mean association of the words at each position in the lists.",
        },
        references=[ZOU_BHATIA_2021],
        check="doxa.analyses.associations.study:read_study",
        analyse="doxa.analyses.associations.analysis:analyse",
        figures="doxa.analyses.associations.figures:figures",
        figures_by="domain",
        example="doxa.analyses.associations.example:example",
    )
]
