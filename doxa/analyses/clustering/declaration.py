"""The `clustering` analysis and model family."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from marshmallow import ValidationError, fields, validate, validates_schema

from doxa.analyses.citations import MARTI_2021
from doxa.framework.declarations import Analysis, Family, Inputs
from doxa.framework.params import Params, scale_ends
from doxa.tables.columns import Column, Reading, Table, header_key

PRIORS = ("crp", "uniform")
ONE_CONCEPT = "all"  # its name where the table has no column of concepts
RHAT, ESS, MOST_ITERATIONS = 1.01, 1000, 20_000_000
_ALPHA = validate.Range(0.001, 100)


class _Classes(fields.Integer):
    """`auto` is the same as leaving it out."""

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        return None if value == "auto" else super()._deserialize(value, *args, **kwargs)


def _a_count_of_classes(count: int | None) -> None:
    if count is not None:
        validate.Range(1, 30)(count)


class FitParams(Params):
    order = fields.List(
        fields.Raw(),
        load_default=None,
        validate=validate.Length(1, 101),
        metadata={
            "automatic": "from the answers",
            "values_of": ["responses.response"],
            "description": "A scale's answers from lowest to highest, such as never,rarely,often,"
            "always. Scales are folded to below, at and above their midpoint, as are over three "
            "numbers or degrees of agreement by default. `none` keeps every answer apart.",
        },
    )
    classes = _Classes(
        load_default=None,
        validate=_a_count_of_classes,
        metadata={
            "automatic": "the fit of each number",
            "description": "Also fits the plain latent class model with this many classes, from "
            "100 starts. Without it, a job gives the fit of each number of classes.",
        },
    )
    prior = fields.String(
        load_default="crp",
        validate=validate.OneOf(PRIORS),
        metadata={
            "section": "Martí's model",
            "description": "The prior over ways to group people. `crp`, the Chinese restaurant "
            "process, favours few clusters; `uniform` makes every grouping equally likely.",
        },
    )
    concentration = fields.Float(
        load_default=1.0,
        validate=validate.Range(1e-6, 1e6),
        metadata={
            "section": "Martí's model",
            "description": "Under `crp`, larger values expect more clusters.",
        },
    )
    alpha = fields.Float(
        load_default=None,
        validate=_ALPHA,
        metadata={
            "section": "Martí's model",
            "automatic": "from repeated answers",
            "description": "How noisy answers are within a cluster. By default it is matched to "
            "the reliability of repeated answers, or is 0.16 if there are under 100 repeats.",
        },
    )
    chains = fields.Integer(
        load_default=4,
        validate=validate.Range(2, 32),
        metadata={
            "section": "Sampler",
            "description": "How many chains to run, each from a different start.",
        },
    )
    iterations = fields.Integer(
        load_default=None,
        validate=validate.Range(20, 10_000_000),
        metadata={
            "section": "Sampler",
            "automatic": "until converged",
            "description": "A fixed number of iterations to keep from each chain (the paper: "
            f"200,000). By default chains run until R-hat is under {RHAT} and the effective "
            f"sample size is over {ESS:,}.",
        },
    )
    burn_in = fields.Integer(
        load_default=None,
        validate=validate.Range(0, 10_000_000),
        metadata={
            "section": "Sampler",
            "automatic": "half of iterations",
            "description": "With `iterations`, how many to discard first (the paper: 100,000). "
            "By default half as many.",
        },
    )
    max_iterations = fields.Integer(
        load_default=None,
        validate=validate.Range(100, MOST_ITERATIONS),
        metadata={
            "section": "Sampler",
            "automatic": "by the study's size",
            "description": "Where a chain gives up if it has not converged. By default after "
            "as many iterations as take a few seconds for a concept of its size. The versions do "
            "not depend on it.",
        },
    )

    @validates_schema
    def one_way_to_stop(self, params: dict[str, Any], **_: Any) -> None:
        if params["burn_in"] is not None and params["iterations"] is None:
            raise ValidationError("it needs `iterations` too, to fix the length.", "burn_in")
        if params["max_iterations"] and params["iterations"]:
            raise ValidationError("`iterations` fixes the length. Give one.", "max_iterations")


class ClusteringParams(FitParams):
    max_classes = fields.Integer(
        load_default=None,
        validate=_a_count_of_classes,
        metadata={
            "section": "Plain latent classes",
            "automatic": "two past the least BIC",
            "description": "Without `classes`, the most classes to give the fit of. By default "
            "two more than BIC prefers, up to 10.",
        },
    )
    by = fields.List(
        fields.String(),
        load_default=None,
        validate=validate.Length(max=20),
        metadata={
            "description": "Columns of `responses` or `respondents` whose groups of people are "
            "compared in their shares of each version.",
            "columns_of": ["responses", "respondents"],
        },
    )
    sample_sizes = fields.List(
        fields.Integer(validate=validate.Range(min=2)),
        load_default=None,
        validate=validate.Length(max=50),
        metadata={
            "section": "Martí's model",
            "description": "Numbers of people, such as 10,30,50. Random subsamples of each size "
            "are clustered under both priors, to show how the count grows with the sample.",
        },
    )
    subsamples = fields.Integer(
        load_default=3,
        validate=validate.Range(1, 100),
        metadata={
            "section": "Martí's model",
            "description": "How many random subsamples to draw at each of `sample_sizes`.",
        },
    )
    alphas = fields.List(
        fields.Float(validate=_ALPHA),
        load_default=None,
        validate=validate.Length(max=20),
        metadata={
            "section": "Martí's model",
            "description": "Other values of `alpha`, such as 0.08,0.32, at which to repeat the "
            "analysis and see how much it matters.",
        },
    )
    rating_range = scale_ends(
        "The ends of the scale of `predicted_agreement` if it is not 0 to 100, such as 0,10.",
        section="Predicted agreement",
    )

    @validates_schema
    def one_way_to_count(self, params: dict[str, Any], **_: Any) -> None:
        if params["classes"] and params["max_classes"]:
            raise ValidationError("`classes` fixes the number. Give one.", "max_classes")


class PredictParams(Params):
    all_questions = fields.Boolean(
        load_default=False,
        metadata={
            "description": "After the rows given, add one for each question of the concept that "
            "a person has no row for."
        },
    )
    all_answers = fields.Boolean(
        load_default=False,
        metadata={
            "description": "Repeat each row for every answer to its question, in `answer` and "
            "`p_answer`, where otherwise it has the likeliest two."
        },
    )


_CONCEPT = Column(
    "concept", "text", "The word or idea asked about. Each is analysed separately.", required=False
)
_QUESTION = Column(
    "question", "text", "The question, the same text for everyone who was asked it.", role="item"
)
_ANSWERS = (
    Column("participant", "text", "Who answered.", role="person"),
    _CONCEPT,
    _QUESTION,
    Column(
        "response",
        "choice",
        "The answer: one of a few, in any words, or a rating.",
        blank=True,
        role="answer",
    ),
)
_PREDICTED = Column(
    "predicted_agreement",
    "number",
    "The percentage of other people whom the participant expects to give the same answer.",
    required=False,
    blank=True,
    role="answer",
    scale="rating_range",
)
_WEIGHT = Column(
    "weight", "number", "The person's survey weight, for the shares.", required=False, blank=True
)


def _grouping_columns(own: bool, reading: Reading) -> Iterator[Column]:
    """Those of `by` that `respondents` has are read from there, and the rest from `responses`."""
    theirs = {header_key(name) for name in reading.headers.get("respondents", ())}
    for name in reading.params.get("by") or ():
        if (header_key(name) in theirs) == own and header_key(name) not in TAKEN_NAMES:
            yield Column(name, "text", "A group that the person is in.", blank=True)


TAKEN_NAMES = {header_key(column.name) for column in (*_ANSWERS, _PREDICTED, _WEIGHT)}
_RESPONDENTS = Table(
    "respondents",
    "One row for each person, if their weights or groups are not in `responses`.",
    (Column("participant", "id", "Who it is.", role="person"), _WEIGHT),
    required=False,
    more=partial(_grouping_columns, True),
)
_RESPONSES = "One row for each answer. A repeated row is a repeat, and gives the reliability."
_WIDE = ("question", "response")
_ROWS = Table(
    "rows",
    "New people's answers. Leave a response empty to have it predicted.",
    (
        Column(
            "participant",
            "text",
            "Without it, the rows are one person's.",
            required=False,
            role="person",
        ),
        Column("concept", "text", "Needed if the model has several.", required=False),
        _QUESTION,
        Column(
            "response", "choice", "The answer, if known.", required=False, blank=True, role="answer"
        ),
    ),
    wide=_WIDE,
)

ANALYSES = [
    Analysis(
        kind="clustering",
        title="Versions of a concept",
        description="Whether people hold one version of a concept, several, or a continuum, what "
        "each version believes, and whether people know that they differ.",
        inputs=Inputs(
            [
                Table(
                    "responses",
                    _RESPONSES,
                    (*_ANSWERS, _PREDICTED, _WEIGHT),
                    more=partial(_grouping_columns, False),
                    wide=_WIDE,
                ),
                _RESPONDENTS,
            ],
            ClusteringParams,
        ),
        results={
            "concepts": "Each concept's structure and versions, and then Martí's clusters.",
            "versions": "Each version's people, less the careless, and its share.",
            "version_profiles": "Each version's answers, the questions that most divide first.",
            "continuum": "Answers along a continuum, the questions that best order people first.",
            "groups": "Each group's share of each version, or its mean position on a continuum.",
            "contrasts": "Differences between groups.",
            "class_fits": "The fit of the plain latent class model with each number of classes.",
            "classes": "The share of each plain latent class.",
            "class_profiles": "Each plain latent class's chance of each answer.",
            "cluster_counts": "The posterior probability of each number of clusters.",
            "assignments": "Each person's version and cluster, and whether they were careless.",
            "profiles": "Each cluster's answers, the questions that most set it apart first.",
            "questions": "How far people agree on each question.",
            "agreement": "The agreement that people expected with each answer, and what it had.",
            "sample_curve": "The number of clusters in random subsamples of each size.",
            "sensitivity": "The results at each value of α.",
            "traces": "Each chain's log posterior from its start.",
        },
        references=[
            MARTI_2021,
            "Bakk, Z., & Kuha, J. (2018). Two-step estimation of models between latent classes and "
            "external variables. Psychometrika, 83(4), 871–892.",
            "Cheeseman, P., & Stutz, J. (1996). Bayesian classification (AutoClass): Theory and "
            "results. In Advances in knowledge discovery and data mining, 153–180. AAAI Press.",
            "Chao, A., & Chiu, C. H. (2016). Species richness: Estimation and comparison. Wiley "
            "StatsRef: Statistics Reference Online, 1, 26.",
            "Dahl, D. B., & Newcomb, S. (2022). Sequentially allocated merge-split samplers for "
            "conjugate Bayesian nonparametric models. Journal of Statistical Computation and "
            "Simulation. https://doi.org/10.1080/00949655.2021.1998502",
            "Linzer, D. A., & Lewis, J. B. (2011). poLCA: An R package for polytomous variable "
            "latent class analysis. Journal of Statistical Software, 42(10), 1–29.",
            "Pitman, J. (1995). Exchangeable and partially exchangeable random partitions. "
            "Probability Theory and Related Fields, 102(2), 145–158.",
            "van der Maaten, L., & Hinton, G. (2008). Visualizing data using t-SNE. Journal of "
            "Machine Learning Research, 9(11).",
            "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. (2021). "
            "Rank-normalization, folding, and localization: An improved R-hat for assessing "
            "convergence of MCMC. Bayesian Analysis, 16(2), 667–718.",
        ],
        check="doxa.analyses.clustering.study:read_study",
        analyse="doxa.analyses.clustering.analysis:analyse",
        figures="doxa.analyses.clustering.figures:figures",
        figures_by="concept",
        example="doxa.analyses.clustering.example:example",
    )
]

FAMILIES = [
    Family(
        name="clustering",
        description="The versions of a concept that people hold. Predicts which one a new person "
        "holds, and how they would answer other questions.",
        fit=Inputs(
            [Table("responses", _RESPONSES, (*_ANSWERS, _WEIGHT), wide=_WIDE), _RESPONDENTS],
            FitParams,
        ),
        predict=Inputs([_ROWS], PredictParams),
        estimator="doxa.analyses.clustering.clustering_model",
    )
]
