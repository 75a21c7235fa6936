"""The parameters of raking and of prevalence."""

import math
from typing import Any

from marshmallow import ValidationError, fields, validate

from doxa.framework.params import Params, scale_ends

MOST_OUTCOMES = 2000


class _Limit(fields.Float):
    """A number, or none for no limit."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        return None if value in ("", "NA") else super()._deserialize(value, *args, **kwargs)


def limits(bounds: list[float | None] | None) -> tuple[float, float]:
    """The lowest and highest weight that the parameter `bounds` allows."""
    low, high = [None, None, *(bounds or ())][-2:]
    return low or 0.0, math.inf if high is None else high


def _around_one(bounds: list[float | None]) -> None:
    low, high = limits(bounds)
    if len(bounds) > 2 or not 0 <= low <= 1 <= high:
        raise ValidationError(
            "The weights' mean is 1, so give a lowest weight from 0 to 1 and a highest of 1 or "
            "more, such as 0.3,3."
        )


class _WeightingParams(Params):
    variables = fields.List(
        fields.String(),
        load_default=None,
        metadata={
            "description": "The variables to rake on. By default, all those in `targets`, or "
            "all the columns that `population` shares with `respondents`.",
            "automatic": "all that have targets",
            "values_of": ["targets.variable", "population"],
            "columns_of": ["respondents"],
            "including": ["stratum", "cluster"],
        },
    )
    bounds = fields.List(
        _Limit(allow_nan=True, allow_none=True),
        load_default=None,
        validate=_around_one,
        metadata={
            "description": "The lowest and highest final weight, where the mean is 1, such as "
            "0.3,3. One number is a cap. The margins are still met exactly.",
            "ends": "either",
            "section": "Weights",
        },
    )
    merge = fields.Dict(
        keys=fields.String(),
        values=fields.Raw(),
        load_default=None,
        metadata={
            "description": "Categories to combine, in the sample and the targets alike: "
            '{"education": {"Degree": ["Bachelor", "Postgraduate"]}}.',
            "section": "Weights",
            "columns_of": ["respondents"],
            "including": ["stratum", "cluster"],
        },
    )
    min_count = fields.Integer(
        load_default=5,
        validate=validate.Range(0),
        metadata={
            "description": "Merges are proposed for categories with fewer respondents.",
            "section": "Weights",
        },
    )
    missing = fields.String(
        load_default="keep",
        validate=validate.OneOf(["keep", "drop"]),
        metadata={
            "description": "Whether people who skipped a raking variable are kept, so that its "
            "targets hold among those who answered, or dropped.",
            "section": "Weights",
        },
    )
    tolerance = fields.Float(
        load_default=1e-9,
        validate=validate.Range(1e-15, 0.1),
        metadata={
            "description": "How far any weighted share may be from its target.",
            "section": "Solver",
        },
    )
    max_iterations = fields.Integer(
        load_default=100,
        validate=validate.Range(1, 10_000),
        metadata={
            "description": "The most steps that the solver takes. Ten are usually enough.",
            "section": "Solver",
        },
    )


class RakingParams(_WeightingParams):
    outcomes = fields.List(
        fields.String(),
        load_default=None,
        validate=validate.Length(max=MOST_OUTCOMES),
        metadata={
            "description": "Columns of `respondents` to estimate: the weighted mean of numbers, "
            "and otherwise the share of each answer.",
            "columns_of": ["respondents"],
        },
    )
    by = fields.List(
        fields.String(),
        load_default=None,
        validate=validate.Length(max=50),
        metadata={
            "description": "Columns of `respondents`. Each outcome is estimated in their "
            "categories, which are compared.",
            "columns_of": ["respondents"],
            "including": ["stratum", "cluster"],
        },
    )


class PrevalenceParams(_WeightingParams):
    rating_range = scale_ends(
        "The ends of the rating scale where it is not 0 to 100, such as 1,7.", automatic="0,100"
    )
    threshold = fields.Float(
        load_default=50.0,
        metadata={
            "description": "A belief is misinformed above this rating for a non-factual statement, "
            "and as far below the midpoint for a factual one. It is on the scale of "
            "`rating_range`, but 50 always means the midpoint, and a number from 50 to under 100 "
            "that is past the scale's end is a percentage of the way along it.",
            "section": "Answers",
        },
    )
    by = fields.List(
        fields.String(),
        load_default=None,
        validate=validate.Length(max=50),
        metadata={
            "description": "Columns of `respondents`, or else of `ratings`, whose categories of "
            "people are to be compared.",
            "columns_of": ["respondents", "ratings"],
            "including": ["stratum", "cluster"],
        },
    )
    prediction_range = scale_ends(
        "The ends of the predictions' scale where it is not 0 to 100. Predicted mean ratings "
        "follow `rating_range`, as do any predictions within a `rating_range` that ends by 10.",
        section="Predictions",
    )
    prediction_kind = fields.String(
        load_default="percentage",
        validate=validate.OneOf(["percentage", "mean_rating"]),
        metadata={
            "description": "What people predicted: the percentage of others who think the "
            "statement true, or others' mean rating.",
            "section": "Predictions",
        },
    )
    min_passed = fields.Float(
        load_default=0.75,
        validate=validate.Range(0, 1),
        metadata={
            "description": "The share of the other checks that a person must pass to stay.",
            "section": "Answers",
        },
    )
    careless = fields.Float(
        load_default=0.15,
        validate=validate.Range(0, 0.5),
        metadata={
            "description": "The largest share of people that the slippery slope sets aside as "
            "possibly guessing. 0 says that nobody guessed.",
            "section": "Answers",
        },
    )
    repeats = fields.String(
        load_default="check",
        validate=validate.OneOf(["check", "average"]),
        metadata={
            "description": "A person's repeated ratings are averaged. `check` stops first if they "
            "differ as separate waves would.",
            "section": "Answers",
        },
    )
    splits = fields.Integer(
        load_default=200,
        validate=validate.Range(1, 10_000),
        metadata={
            "description": "How many random halvings of the statements to average over.",
            "section": "Answers",
        },
    )
