"""From an `associations` request to its study, with nothing fitted or scored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from doxa.analyses.associations.responses import read_responses
from doxa.analyses.associations.words import FREQUENT_WORDS, Lexicon
from doxa.analyses.estimation import belief_model
from doxa.analyses.estimation.domains import Estimates
from doxa.analyses.estimation.fitted import state_of
from doxa.analyses.estimation.reading import read_estimates
from doxa.analyses.estimation.text import within
from doxa.analyses.estimation.vectors import OwnVectors, fold, space_name
from doxa.errors import InputError, LimitError, listing, suggestion
from doxa.framework.declarations import Request
from doxa.numerics.statistics import varies
from doxa.result import Model
from doxa.spaces.frequent import frequent_words

MOST_SCORES = 5_000_000
# Less than loocv asks for: missing items would bias a contest of models, but only blur the weights.
LEAST_COVERAGE = 1 / 3
_RESPONSES = {"ratings", "lists", "protocols"}


@dataclass(frozen=True)
class Study:
    """`source` has the estimates to fit, or a fitted model.

    `candidates` says which words are ranked: given (in `words`), own, frequent or all. `responses`
    has the usable rows of any ratings, lists and protocols.
    """

    source: Estimates | Model
    domains: list[str]
    own: OwnVectors | None
    candidates: str
    words: pd.DataFrame | None
    responses: dict[str, pd.DataFrame]
    params: dict[str, Any]
    notes: list[str]


def read_study(request: Request) -> Study:
    tables, params = request.tables, dict(request.params)
    if ("estimates" in tables) == (params["model"] is not None):
        raise InputError(
            "Give either the table 'estimates' or a fitted belief 'model', and not both.",
            table="estimates",
            parameter="model",
        )
    source = _estimates(request) if params["model"] is None else _model(request)
    if isinstance(source, Estimates):
        domains, own, spaces = [d.name for d in source.domains], source.own, source.spaces
    else:
        domains = _chosen_domains(state_of(source), params["domain"])
        own = belief_model.own_vectors(source.state, request)
        spaces = source.state["domains"][domains[0]]["spaces"]
    if len(domains) > 1 and _RESPONSES & set(tables):
        raise InputError(
            "Ratings, lists and protocols are about one quantity, and there are several. Set "
            f"'domain' to one of {listing(domains)}.",
            parameter="domain",
        )
    lexicon, notes = Lexicon(own, spaces, request.spaces), list[str]()
    responses = read_responses(tables, params, lexicon, notes)
    candidates = _candidates(request, lexicon)
    if candidates == "given":
        words = tables["words"]["word"].array.categories
        if len(words) * len(domains) > MOST_SCORES:
            raise LimitError(
                f"Words times domains may come to {MOST_SCORES:,}. Name a domain, or fewer words."
            )
        lexicon.require_some("words", words)
    elif candidates != "all":
        _require_unjudged_words(source, domains, lexicon)
    return Study(source, domains, own, candidates, tables.get("words"), responses, params, notes)


def _estimates(request: Request) -> Estimates:
    # Responses might be about the very domain that would be left out.
    lenient = not _RESPONSES & set(request.tables)
    of_errors = request.params["target"] == "errors"
    estimates = read_estimates(
        request, vectors=LEAST_COVERAGE, truth="yes" if of_errors else "no", lenient=lenient
    )
    belief_model.refuse_too_many(estimates, request.params["penalty"])
    for domain in estimates.domains:
        if not varies(domain.answers.values):
            raise InputError(
                f"No belief model can be fitted{within(domain.name)}, because the estimates are "
                "all the same. Check the column of estimates.",
                table="estimates",
            )
    return estimates


def _model(request: Request) -> Model:
    params = request.params
    model = request.model(params["model"])
    if model.family != "belief":
        raise InputError(
            f"The model is of the family {model.family!r}. Give a belief model.", parameter="model"
        )
    if params["target"] == "errors":
        raise InputError(
            "A fitted model holds no errors. Give the 'estimates', with their true values.",
            parameter="target",
        )
    # What says how to fit may be a default, the paper's, or what the model was fitted with.
    first = next(iter(model.state["domains"].values()))
    for name, usual, fitted in (
        ("space", [None], [space["name"] for space in first["spaces"]]),
        ("penalty", ["auto", 1], first["penalty"]),
        ("aggregate", ["auto", "mean"], model.state["aggregate"]),
        ("scale", ["auto", "raw"], model.state["scale"]),
    ):
        if params[name] not in (*usual, fitted):
            raise InputError(
                f"The model was fitted with {name}={fitted!r}, which cannot change. Leave out "
                f"{name!r}, or give the 'estimates' in place of the model.",
                parameter=name,
            )
    return model


def _chosen_domains(state: Mapping[str, Any], only: str | None) -> list[str]:
    if only is not None and only not in state["domains"]:
        hint = suggestion(only, state["domains"])
        raise InputError(f"The model has no domain {only!r}. {hint}", parameter="domain")
    return [name for name in state["domains"] if only in (None, name)]


def _candidates(request: Request, lexicon: Lexicon) -> str:
    spaces, whole = lexicon.recorded, request.params["vocabulary"] == "all"
    if "words" in request.tables:
        if whole:
            raise InputError("Give 'words' or vocabulary=all, not both.", parameter="vocabulary")
        return "given"
    if lexicon.own:
        return "own"
    if whole and (len(spaces) > 1 or spaces[0]["words"] is None):
        raise InputError(
            f"The space {space_name(spaces)!r} has no one vocabulary to search. Use a single "
            "space of word vectors, give a table of 'words', or leave out 'vocabulary'.",
            parameter="vocabulary",
        )
    return "all" if whole else "frequent"


def _require_unjudged_words(
    source: Estimates | Model, domains: list[str], lexicon: Lexicon
) -> None:
    if isinstance(source, Estimates):
        judged = (domain.items for domain in source.domains)
    else:
        judged = (source.state["domains"][name]["items"] for name in domains)
    words = lexicon.own.items if lexicon.own else frequent_words(FREQUENT_WORDS)
    if not any(
        lexicon.has_any(word for word in words if fold(word) not in items)
        for items in (set(map(fold, names)) for names in judged)
    ):
        raise InputError(
            "There are no words to score but the judged items. Give a table of 'words'.",
            table="words",
        )
