"""Errors of belief and of scaling in estimates (Zou & Bhatia, 2021)."""

from doxa.analyses.citations import ZOU_BHATIA_2021
from doxa.analyses.estimation import parameters, tables
from doxa.framework.declarations import Analysis, Inputs

ANALYSES = [
    Analysis(
        kind="loocv",
        title="Belief and scaling errors in estimates",
        description="Do people misjudge quantities because they distort the true value, or because "
        "of what they believe about the items? Gives a verdict, compares models of both by "
        "leave-one-out cross-validation, scores each person and item, and compares groups.",
        inputs=Inputs([tables.ESTIMATES, tables.VECTORS], parameters.LoocvParams),
        results={
            "domains": "Each domain's verdict and its evidence, errors, winner and noise ceiling.",
            "contrasts": "Differences in mean scores between the levels of `by`.",
            "accuracy": "How well each model predicts the aggregate estimate of a left-out item.",
            "comparisons": "Paired tests of each model against each other one.",
            "item_errors": "Each item's errors, from the most overestimated to the least.",
            "scores": "Each person's errors, rank correlation with the truth, and exponent.",
            "crowd": "The accuracy of the mean of 1, 2, 4… people.",
            "parameters": "Each model fitted to all items of the aggregate.",
            "predictions": "Each item's aggregate estimate, and its prediction when left out.",
            "participants": "How well each model predicts each person.",
            "transfer": "How well one domain's weights, or pooled ones, predict another domain.",
            "items": "What was looked up for each item, and whether the item was analysed.",
            "weights": "The belief model's weight on each dimension.",
        },
        references=[
            ZOU_BHATIA_2021,
            "Sen, P. K. (1968). Estimates of the regression coefficient based on Kendall's tau. "
            "Journal of the American Statistical Association, 63, 1379–1389.",
            "Cameron, A. C., Gelbach, J. B., & Miller, D. L. (2011). Robust inference with "
            "multiway clustering. Journal of Business & Economic Statistics, 29, 238–249.",
        ],
        check="doxa.analyses.loocv.study:read_study",
        analyse="doxa.analyses.loocv.analysis:analyse",
        figures="doxa.analyses.loocv.figures:figures",
        figures_by="domain",
        example="doxa.analyses.loocv.example:example",
    )
]
