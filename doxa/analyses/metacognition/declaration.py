"""Calibration and metacognitive sensitivity, from a choice and a confidence on each trial."""

from marshmallow import fields, validate

from doxa.analyses.metacognition.tables import TRIALS
from doxa.framework.declarations import Analysis, Inputs
from doxa.framework.params import Params, scale_ends

_SCALE = validate.OneOf(["auto", "rating", "probability", "percent"])


class MetacognitionParams(Params):
    by = fields.List(
        fields.String(),
        load_default=None,
        validate=validate.Length(max=5),
        metadata={
            "description": "Columns of conditions or groups, to measure apart and compare.",
            "columns_of": ["trials"],
        },
    )
    scale = fields.String(
        load_default="auto",
        validate=_SCALE,
        metadata={
            "description": "Whether confidence is the chance of being right, out of 1 or 100, or "
            "only a rating. `auto` takes 0.5 to 1 and 50 to 100 as chances, and nothing else.",
        },
    )
    study_scales = fields.Dict(
        keys=fields.String(),
        values=fields.String(validate=_SCALE),
        load_default=None,
        metadata={
            "description": 'Single studies\' own `scale`: {"data_exp2": "percent"}.',
            "section": "Several studies",
            "values_of": ["trials.study"],
            "choices": _SCALE.choices,
        },
    )
    confidence_range = scale_ends(
        "The ends of the confidence scale, such as 1,4. A value outside them counts as missing.",
        automatic="every value counts",
        section="Confidence scale",
    )


ANALYSES = [
    Analysis(
        kind="metacognition",
        title="Metacognition and calibration",
        description="How well confidence tracks accuracy, for each person, condition and study.",
        inputs=Inputs([TRIALS], MetacognitionParams),
        results={
            "pooled": "The random-effects mean over studies, with a 95% interval. `tau` is the SD "
            "of studies' true values.",
            "groups": "Each measure's mean over people, with a 95% interval.",
            "contrasts": "Differences between the levels of each `by` column.",
            "forest": "Each study's estimates, and their weights in the random-effects mean.",
            "studies": "How each study was read, or why it was left out.",
            "calibration": "Accuracy at each level of confidence. `se` is over people.",
            "roc": "The shares of right and of wrong answers that got at least each confidence.",
            "participants": "Each person's measures. `reason` says why meta-d′ is withheld.",
        },
        references=[
            "Ferro, C. A. T., & Fricker, T. E. (2012). A bias-corrected decomposition of the Brier "
            "score. Quarterly Journal of the Royal Meteorological Society, 138(668), 1954–1960.",
            "Fleming, S. M., & Lau, H. C. (2014). How to measure metacognition. Frontiers in Human "
            "Neuroscience, 8, 443.",
            "Hartung, J., & Knapp, G. (2001). On tests of the overall treatment effect in "
            "meta-analysis with normally distributed responses. Statistics in Medicine, 20(12), "
            "1771–1782.",
            "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
            "Scandinavian Journal of Statistics, 6(2), 65–70.",
            "Maniscalco, B., & Lau, H. (2012). A signal detection theoretic approach for "
            "estimating metacognitive sensitivity from confidence ratings. Consciousness and "
            "Cognition, 21(1), 422–430.",
            "Meier, P. (1953). Variance of a weighted mean. Biometrics, 9(1), 59–73.",
            "Murphy, A. H. (1973). A new vector partition of the probability score. Journal of "
            "Applied Meteorology, 12(4), 595–600.",
            "Paule, R. C., & Mandel, J. (1982). Consensus values and weighting factors. Journal of "
            "Research of the National Bureau of Standards, 87(5), 377–385.",
        ],
        check="doxa.analyses.metacognition.study:read_studies",
        analyse="doxa.analyses.metacognition.analysis:analyse",
        figures="doxa.analyses.metacognition.figures:figures",
        figures_by="study",
        example="doxa.analyses.metacognition.example:example",
    ),
]
