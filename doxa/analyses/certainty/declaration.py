"""The `certainty` job and the `certainty` model family."""

from collections.abc import Iterable
from dataclasses import replace

from marshmallow import fields, validate

from doxa.analyses.certainty.names import MODELS
from doxa.analyses.citations import MARTI_2021
from doxa.errors import InputError
from doxa.framework.declarations import Analysis, Family, Inputs
from doxa.framework.params import Params
from doxa.tables.columns import Column, Reading, Table, header_key

COLUMNS = (
    Column("participant", "text", "Who took the trial.", role="person"),
    Column("condition", "text", "The concept or condition being learned.", default="all"),
    Column("run", "text", "Tells apart a person's sequences in one condition.", required=False),
    Column("trial", "number", "The trial's number, which orders its sequence.", role="order"),
    Column(
        "certainty",
        "rating",
        "How certain the person was: yes or no, or a rating on any scale.",
        required=False,
        blank=True,
        role="answer",
    ),
    Column(
        "correct",
        "boolean",
        "Whether the response was right; empty for none. Not needed with label and response.",
        required=False,
        blank=True,
        role="answer",
    ),
    Column("label", "boolean", "Whether the object truly belongs to the concept.", required=False),
    Column(
        "response",
        "boolean",
        "Whether the person said that it belongs; empty for no response.",
        required=False,
        blank=True,
        role="answer",
    ),
)
_DECLARED = {column.name for column in COLUMNS}


def feature_names(header: Iterable[str], named: list[str] | None) -> list[str]:
    if named is None:
        return [name for name in header if header_key(name).startswith("feature")]
    keys = [header_key(name) for name in named]
    for name, key in zip(named, keys, strict=True):
        if key in _DECLARED or keys.count(key) > 1:
            raise InputError(
                f"The parameter 'features' cannot hold {name!r}, which is already in use. "
                "Name each of the object's feature columns once.",
                parameter="features",
            )
    return named


def _features(reading: Reading) -> list[Column]:
    names = feature_names(reading.header, reading.params["features"])
    features = [Column(name, "text", "A feature of the object, with two values.") for name in names]
    if "correct" not in reading.header or (features and "label" in reading.header):
        return features
    # `correct` is enough, and exports often use these names for key presses and stimuli.
    return [*features, *map(_any_text, ("label", "response"))]


def _possible_features(reading: Reading) -> list[Column]:
    """Only the model knows which columns are its features."""
    needed = _DECLARED if "label" in reading.header else _DECLARED - {"response"}
    return [_any_text(name) for name in reading.header if name and name not in needed]


def _any_text(name: str) -> Column:
    return Column(name, "text", "Any text.", required=False, blank=True)


class CertaintyParams(Params):
    features = fields.List(
        fields.String(),
        load_default=None,
        metadata={
            "description": "The columns that hold the object's two-valued features. "
            "By default, those whose names start with 'feature'."
        },
    )
    feedback = fields.String(
        load_default="last",
        validate=validate.OneOf(["last", "first", "simultaneous"]),
        metadata={
            "description": "When people saw a trial's feedback: 'last', after rating their "
            "certainty; 'first', before rating it; or 'simultaneous', all the examples at once, "
            "followed by one rating."
        },
    )
    grammar = fields.String(
        load_default="dnf",
        validate=validate.OneOf(["dnf", "simple"]),
        metadata={
            "description": "The rules that the ideal learner considers: 'dnf', alternatives that "
            "each require some features; or 'simple', any nesting of and, or and not."
        },
    )
    alpha = fields.Float(
        load_default=None,
        validate=validate.Range(0, 1, min_inclusive=False, max_inclusive=False),
        metadata={
            "description": "The chance that a label follows the rule and is not random. "
            "Fitted to the responses if not given. The paper found 0.64."
        },
    )
    beta = fields.Float(
        load_default=None,
        validate=validate.Range(0, 10),
        metadata={
            "description": "How fast the memory of examples decays; 0 is never. "
            "Fitted to the responses if not given. The paper found 0."
        },
    )
    top = fields.Integer(
        load_default=None,
        validate=validate.Range(1, 1_000_000),
        metadata={
            "description": "Keep only this many of the best rules at each trial, as the paper did "
            "with 1000. By default the learner is exact."
        },
    )


class FitParams(CertaintyParams):
    predictor = fields.String(
        load_default=None,
        validate=validate.OneOf(MODELS),
        metadata={"description": "What predicts certainty. By default, the best by AIC."},
    )


TRIALS = Table(
    "trials",
    "One row for each trial. It needs either correct, or label and response. The ideal learner "
    "also needs the object's features, in columns whose names start with 'feature'.",
    COLUMNS,
    more=_features,
)
OTHER_TRIALS = Table(
    "other_trials",
    "Another experiment with the same conditions, whose certainty is compared trial by trial, on "
    "any scale. Give its trials, or its job's table of curves.",
    [
        replace(column, required=column.name in ("condition", "trial", "certainty"))
        for column in COLUMNS
        if column.name not in ("correct", "label", "response")
    ],
    required=False,
)
ROWS = Table(
    "rows",
    "Whole sequences of trials, with the feature columns that the model was fitted on.",
    [
        replace(column, required=False) if column.name == "condition" else column
        for column in COLUMNS
        if column.name != "certainty"
    ],
    more=_possible_features,
)

ANALYSES = [
    Analysis(
        kind="certainty",
        title="What drives certainty while learning",
        description="Ranks 38 models of people's certainty as they learn a concept: their own "
        "recent performance against the uncertainty of an ideal learner.",
        inputs=Inputs([TRIALS, OTHER_TRIALS], CertaintyParams),
        results={
            "ranking": "A mixed regression of certainty on each predictor, best first by AIC.",
            "joint": "The best three predictors of each family in one regression.",
            "individual_ranking": "The predictors ranked by regressions within each person.",
            "accuracy": "People's accuracy regressed on the ideal learner's.",
            "hypotheses": "The rules that the learner believes most at the end of each condition.",
            "sequences": "Each sequence's accuracy, and the rule that the learner ends it with.",
            "curves": "Mean accuracy and certainty at each trial of each condition.",
            "comparison": "Mean certainty here and in the other experiment, trial by trial.",
            "predictors": "Every predictor at every trial, unstandardised.",
        },
        references=[
            MARTI_2021,
            "Goodman, N. D., Tenenbaum, J. B., Feldman, J., & Griffiths, T. L. (2008). A rational "
            "analysis of rule-based concept learning. Cognitive Science, 32, 108–154.",
        ],
        check="doxa.analyses.certainty.study:read_study",
        analyse="doxa.analyses.certainty.analysis:analyse",
        figures="doxa.analyses.certainty.figures:figures",
        example="doxa.analyses.certainty.example:example",
    )
]
FAMILIES = [
    Family(
        name="certainty",
        description="An ideal learner and one regression, which predict the certainty and the "
        "learner's accuracy at each trial of new sequences.",
        fit=Inputs([TRIALS], FitParams),
        predict=Inputs([ROWS], Params),
        estimator="doxa.analyses.certainty.certainty_model",
    )
]
