"""The `certainty` job and the `certainty` model family."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from marshmallow import ValidationError, fields, validate

from doxa.analyses.certainty.names import FACTORS, MODELS
from doxa.analyses.citations import MARTI_2021
from doxa.errors import InputError
from doxa.framework.declarations import Analysis, Family, Inputs
from doxa.framework.params import Params
from doxa.tables.columns import Column, Reading, Table, header_key

COLUMNS = (
    Column("participant", "text", "Who took the trial.", role="person", aliases=("Subj_idx",)),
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
        aliases=("confidence",),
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


def feature_names(header: Iterable[str], params: Mapping[str, Any]) -> list[str]:
    named = params["features"]
    if params["feedback"] == "none":
        return []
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


def _features_and_covariates(reading: Reading) -> list[Column]:
    names = feature_names(reading.header, reading.params)
    # A column that is never blank would tell sequences apart where trials go by the rows' order.
    columns = [
        Column(name, "text", "A feature of the object, with two values.", blank=True)
        for name in names
    ]
    if "label" not in reading.header or ("correct" in reading.header and not names):
        # They are not needed, and exports often use these names for key presses and stimuli.
        columns += map(_any_text, ("label", "response"))
    taken = _DECLARED | set(map(header_key, names))
    covariates = {header_key(name): name for name in reading.params["covariates"] or []}
    return columns + [
        Column(name, "outcome", "A covariate.", blank=True)
        for key, name in covariates.items()
        if key not in taken
    ]


def _possible_features(reading: Reading) -> list[Column]:
    """Only the model knows which columns are its features and covariates."""
    needed = _DECLARED if "label" in reading.header else _DECLARED - {"response"}
    return [_any_text(name) for name in reading.header if name and name not in needed]


def _any_text(name: str) -> Column:
    return Column(name, "text", "Any text.", required=False, blank=True)


def _not_modelled(names: list[str]) -> None:
    if {"participant", "certainty"} & set(map(header_key, names)):
        raise ValidationError("The regressions already hold participant and certainty.")


class CertaintyParams(Params):
    features = fields.List(
        fields.String(),
        load_default=None,
        metadata={
            "description": "The columns that hold the object's two-valued features. "
            "By default, those whose names start with 'feature'.",
            "automatic": "columns named feature…",
            "prefix": "feature",
            "columns_of": ["trials"],
        },
    )
    feedback = fields.String(
        load_default="last",
        validate=validate.OneOf(["last", "first", "simultaneous", "none"]),
        metadata={
            "description": "When people saw a trial's feedback: 'last', after rating their "
            "certainty; 'first', before rating it; 'simultaneous', all the examples at once, "
            "followed by one rating; or 'none', never."
        },
    )
    covariates = fields.List(
        fields.String(),
        load_default=None,
        validate=_not_modelled,
        metadata={
            "description": "Columns to hold constant in every mixed regression of certainty, such "
            "as difficulty or response time. Numbers get a slope, and text one for each category.",
            "columns_of": ["trials"],
            "including": ["trial", "run", "condition"],
        },
    )
    random_intercepts = fields.List(
        fields.String(validate=validate.OneOf(FACTORS)),
        load_default=None,
        validate=validate.Length(1, 2, error="Give one or two, such as participant,condition."),
        metadata={
            "description": "One or two of participant, condition and sequence. By default "
            "participant and sequence if anyone has several sequences, and otherwise participant "
            "and condition, as in the paper.",
            "section": "Regressions",
        },
    )
    grammar = fields.String(
        load_default="dnf",
        validate=validate.OneOf(["dnf", "simple"]),
        metadata={
            "description": "The rules that the ideal learner considers: 'dnf', alternatives that "
            "each require some features; or 'simple', any nesting of and, or and not.",
            "section": "Ideal learner",
        },
    )
    alpha = fields.Float(
        load_default=None,
        validate=validate.Range(0, 1, min_inclusive=False, max_inclusive=False),
        metadata={
            "description": "The chance that a label follows the rule and is not random. "
            "Fitted to the responses if not given. The paper found 0.64.",
            "section": "Ideal learner",
            "automatic": "fitted to the responses",
        },
    )
    beta = fields.Float(
        load_default=None,
        validate=validate.Range(0, 10),
        metadata={
            "description": "How fast the memory of examples decays; 0 is never. "
            "Fitted to the responses if not given. The paper found 0.",
            "section": "Ideal learner",
            "automatic": "fitted to the responses",
        },
    )
    top = fields.Integer(
        load_default=None,
        validate=validate.Range(1, 1_000_000),
        metadata={
            "description": "Keep only this many of the best rules at each trial, as the paper did "
            "with 1000. By default the learner is exact.",
            "section": "Ideal learner",
            "automatic": "all rules",
        },
    )


class FitParams(CertaintyParams):
    predictor = fields.String(
        load_default=None,
        validate=validate.OneOf(MODELS),
        metadata={
            "description": "What predicts certainty. By default, the one that a job "
            "would name best, or intercept_only if it would name none.",
            "automatic": "the winner, if any",
        },
    )


TRIALS = Table(
    "trials",
    "One row for each trial. It needs either correct, or label and response. The ideal learner "
    "also needs the object's features, in columns whose names start with 'feature'.",
    COLUMNS,
    more=_features_and_covariates,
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
    "Whole sequences of trials, with the features and covariates that the model was fitted on.",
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
        description="Ranks 40 models of people's certainty as they learn a concept: their own "
        "recent performance against the uncertainty of an ideal learner. A winner is named only "
        "if it holds across people.",
        inputs=Inputs([TRIALS, OTHER_TRIALS], CertaintyParams),
        results={
            "ranking": "A mixed regression of certainty on each predictor, best first by AIC, "
            "with tests over people.",
            "joint": "The best distinct predictors of each family in one regression.",
            "individual_ranking": "The predictors ranked by regressions within each person.",
            "accuracy": "People's accuracy regressed on the ideal learner's.",
            "hypotheses": "The rules that the learner believes most at the end of each condition.",
            "sequences": "Each sequence's accuracy, and the rule that the learner ends it with.",
            "curves": "Mean accuracy and certainty at each trial of each condition.",
            "comparison": "Mean certainty here and in the other experiment, trial by trial.",
            "predictor_means": "Mean certainty and predictors at each trial of each condition, "
            "or at a sample of 20,000 of those points.",
            "predictors": "Every predictor at every trial, unstandardised.",
        },
        references=[
            MARTI_2021,
            "Goodman, N. D., Tenenbaum, J. B., Feldman, J., & Griffiths, T. L. (2008). A rational "
            "analysis of rule-based concept learning. Cognitive Science, 32, 108–154.",
        ],
        unprinted=["predictor_means", "predictors"],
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
