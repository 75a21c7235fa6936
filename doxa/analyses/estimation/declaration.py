"""The models of belief and of scaling (Zou & Bhatia, 2021)."""

from doxa.analyses.estimation import parameters, tables
from doxa.framework.declarations import Family, Inputs
from doxa.framework.params import Params

FAMILIES = [
    Family(
        name="belief",
        description="Predicts the estimate of any item from its vector, with an interval.",
        fit=Inputs([tables.ESTIMATES, tables.VECTORS], parameters.BeliefParams),
        predict=Inputs([tables.ITEM_ROWS, tables.VECTORS], parameters.IntervalParams),
        estimator="doxa.analyses.estimation.belief_model",
    ),
    Family(
        name="scaling",
        description="Predicts the estimate from the true value, by a linear, cubic or power law.",
        fit=Inputs([tables.ESTIMATES], parameters.ScalingParams),
        predict=Inputs([tables.TRUTH_ROWS], Params),
        estimator="doxa.analyses.estimation.scaling_model",
    ),
]
