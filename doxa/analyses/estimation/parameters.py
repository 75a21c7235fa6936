"""The parameters of the analyses and models of estimates."""

from typing import Any

from marshmallow import ValidationError, fields, validate

from doxa.framework.params import Params

SCALING_MODELS = ("linear", "cubic", "power")
DEFAULT_MODELS = (*SCALING_MODELS, "belief")
MODELS = (*DEFAULT_MODELS, "joint_cubic", "joint_power", "joint", "exemplar", "mapping", "best")


class _Penalty(fields.Field):
    """A positive number, or "auto"."""

    def _deserialize(self, value: Any, attr: Any, data: Any, **kwargs: Any) -> float | str:
        if isinstance(value, str) and value.lower() == "auto":
            return "auto"
        try:
            return fields.Float(validate=validate.Range(1e-6, 1e12)).deserialize(value)
        except ValidationError:
            raise ValidationError("Give a number from 1e-6 to 1e12, or 'auto'.") from None


def _choice(choices: tuple[str, ...], description: str) -> fields.String:
    return fields.String(
        load_default=choices[0],
        validate=validate.OneOf(choices),
        metadata={"description": description},
    )


def _text(description: str, default: str | None = None) -> fields.String:
    return fields.String(load_default=default, metadata={"description": description})


class _SeriesParams(Params):
    aggregate = _choice(
        ("mean", "median", "geometric"),
        "How people's estimates of an item are combined. The last two resist wild answers.",
    )
    scale = _choice(
        ("raw", "log"),
        "With log, estimates and true values are replaced by their natural logarithms first.",
    )


class _VectorParams(_SeriesParams):
    space = fields.List(
        fields.String(),
        load_default=None,
        validate=validate.Length(1, 4),
        metadata={"description": "The vector space, or several to join. Empty for the default."},
    )
    case = _choice(
        ("auto", "lower", "title"),
        "Which form of a name to try first: apple or Apple. With auto, the items decide together.",
    )
    penalty = _Penalty(
        load_default=1.0,
        metadata={"description": "The ridge penalty λ, or auto to choose it by cross-validation."},
    )


_PARTICIPANT = "Fit this person's estimates in place of the aggregate."


class LoocvParams(_VectorParams):
    models = fields.List(
        fields.String(validate=validate.OneOf(MODELS)),
        load_default=None,
        validate=validate.Length(min=1),
        metadata={
            "description": "The models to compare. By default linear, cubic, power and belief, "
            "or belief alone without true values. The others are slower."
        },
    )
    individuals = fields.Boolean(
        load_default=True,
        metadata={"description": "Fit each person as well as the aggregate."},
    )


class BeliefParams(_VectorParams):
    participant = _text(_PARTICIPANT)


class ScalingParams(_SeriesParams):
    function = _choice(("power", "linear", "cubic"), "The function from truth to estimate.")
    participant = _text(_PARTICIPANT)


class IntervalParams(Params):
    level = fields.Float(
        load_default=0.9,
        validate=validate.Range(0.5, 0.999),
        metadata={"description": "The share of new items that the interval should cover."},
    )


class AssociationsParams(_VectorParams):
    model = _text("The id of a fitted belief model, in place of the estimates.")
    domain = _text("The domain to use. By default each one; ratings, lists and protocols need one.")
    high = _text("The condition of lists and protocols that is about the high end.", "high")
    low = _text("The condition of lists and protocols that is about the low end.", "low")
    min_count = fields.Integer(
        load_default=3,
        validate=validate.Range(min=1),
        metadata={"description": "How often a word must be given to have a relative frequency."},
    )
    midpoint = fields.Float(
        load_default=0.0,
        metadata={"description": "The rating that means related to neither end."},
    )
    vocabulary = _choice(
        ("frequent", "all"),
        "Without a table of words: score frequent English words, or search the whole space.",
    )
    count = fields.Integer(
        load_default=100,
        validate=validate.Range(1, 1000),
        metadata={"description": "How many words to keep from each end of the whole space."},
    )
