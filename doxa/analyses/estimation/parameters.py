"""The parameters of the analyses and models of estimates."""

from typing import Any

from marshmallow import ValidationError, fields, validate

from doxa.framework.params import Params

SCALING_MODELS = ("linear", "cubic", "power")
DEFAULT_MODELS = (*SCALING_MODELS, "belief")
MODELS = (*DEFAULT_MODELS, "joint_cubic", "joint_power", "joint", "exemplar", "mapping", "best")


class _Penalty(fields.Field):
    """A positive number, "auto" or "tuned"."""

    def _deserialize(self, value: Any, attr: Any, data: Any, **kwargs: Any) -> float | str:
        if isinstance(value, str) and value.lower() in ("auto", "tuned"):
            return value.lower()
        try:
            return fields.Float(validate=validate.Range(1e-6, 1e12)).deserialize(value)
        except ValidationError:
            raise ValidationError("Give a number from 1e-6 to 1e12, 'auto' or 'tuned'.") from None


def _choice(choices: tuple[str, ...], description: str, **metadata: str) -> fields.String:
    return fields.String(
        load_default=choices[0],
        validate=validate.OneOf(choices),
        metadata={"description": description, **metadata},
    )


def _text(description: str, default: str | None = None, **metadata: object) -> fields.String:
    return fields.String(load_default=default, metadata={"description": description, **metadata})


class _SeriesParams(Params):
    aggregate = _choice(
        ("auto", "mean", "median", "geometric"),
        "How people's estimates of an item are combined. auto takes the median where it is clearly "
        "more reliable than the mean.",
        section="Fitting",
    )
    scale = _choice(
        ("auto", "raw", "log", "logit"),
        "What the models fit: the numbers, their natural logarithms, or the log-odds of shares or "
        "percentages. auto takes logarithms of amounts that span over two orders of magnitude.",
    )


class _VectorParams(_SeriesParams):
    space = fields.List(
        fields.String(),
        load_default=None,
        validate=validate.Length(1, 4),
        metadata={
            "description": "The vector space, or several to join. Empty for the default.",
            "automatic": "the default space",
        },
    )
    case = _choice(
        ("auto", "lower", "title"),
        "Which form of a name to try first: apple or Apple. With auto, the items decide together.",
        section="Fitting",
    )
    penalty = _Penalty(
        load_default="auto",
        metadata={
            "description": "The ridge penalty λ. auto chooses it by cross-validation, with "
            "shortcuts in large studies, and tuned without them. The paper's is 1.",
            "section": "Fitting",
        },
    )


_CONDITIONS = ["lists.condition", "protocols.condition"]
_RESPONSES = "Ratings, lists and protocols"
_PARTICIPANT = "Fit this person's estimates in place of the aggregate."


class LoocvParams(_VectorParams):
    models = fields.List(
        fields.String(validate=validate.OneOf(MODELS)),
        load_default=None,
        validate=validate.Length(min=1),
        metadata={
            "description": "The models to compare. By default linear, cubic, power and belief, "
            "or belief alone without true values. The others are slower.",
            "automatic": list(DEFAULT_MODELS),
            "without": {"truth": ["belief"]},
        },
    )
    individuals = fields.Boolean(
        load_default=True,
        metadata={"description": "Fit each person as well as the aggregate.", "section": "Fitting"},
    )
    by = fields.List(
        fields.String(),
        load_default=None,
        validate=validate.Length(1, 10),
        metadata={
            "description": "Columns of groups, conditions or times to compare accuracy by.",
            "columns_of": ["estimates"],
        },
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
    model = _text("The id of a fitted belief model, in place of the estimates.", model_of="belief")
    target = _choice(
        ("estimates", "errors"),
        "What the words go with: high estimates, or estimates that are high for their true value.",
    )
    domain = _text(
        "The domain to use. By default each one; ratings, lists and protocols need one.",
        automatic="each one",
        values_of=["estimates.domain"],
    )
    high = _text(
        "The condition of lists and protocols that is about the high end.",
        "high",
        section=_RESPONSES,
        values_of=_CONDITIONS,
    )
    low = _text(
        "The condition of lists and protocols that is about the low end.",
        "low",
        section=_RESPONSES,
        values_of=_CONDITIONS,
    )
    min_count = fields.Integer(
        load_default=3,
        validate=validate.Range(min=1),
        metadata={
            "description": "How often a word must be given to have a relative frequency.",
            "section": _RESPONSES,
        },
    )
    midpoint = fields.Float(
        load_default=0.0,
        metadata={
            "description": "The rating that means related to neither end.",
            "section": _RESPONSES,
        },
    )
    vocabulary = _choice(
        ("frequent", "all"),
        "Without a table of words: score frequent English words, or search the whole space.",
        section="Words",
    )
    count = fields.Integer(
        load_default=100,
        validate=validate.Range(1, 1000),
        metadata={
            "description": "How many words to keep from each end of the whole space.",
            "section": "Words",
        },
    )
