"""From an `associations` request to a belief model and the words that it has scored."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.associations.responses import read_responses
from doxa.analyses.associations.scoring import Beliefs, Scorer, rank_words
from doxa.analyses.estimation import belief_model
from doxa.analyses.estimation.domains import read_estimates
from doxa.analyses.estimation.fitted import state_of
from doxa.analyses.estimation.vectors import space_name
from doxa.analyses.frames import from_blocks
from doxa.errors import InputError, LimitError, listing, suggestion
from doxa.framework.declarations import Request
from doxa.result import Model

MOST_SCORES = 5_000_000
# Less than loocv asks for: missing items would bias a contest of models, but only blur the weights.
LEAST_COVERAGE = 1 / 3
_RESPONSES = {"ratings", "lists", "protocols"}


@dataclass(frozen=True)
class Study:
    """`associations` is None where the whole vocabulary is still to be scanned.

    `candidates` says which words are scored, and `fitted` is the belief model's summary.
    """

    beliefs: Beliefs
    fitted: dict[str, Any]
    candidates: str
    associations: pd.DataFrame | None
    responses: dict[str, pd.DataFrame]
    params: dict[str, Any]
    warnings: list[str]


def read_study(request: Request) -> Study:
    tables, params = request.tables, dict(request.params)
    model = _model(request)
    state = state_of(model)
    beliefs = _beliefs(state, params["domain"])
    if len(beliefs.domains) > 1 and _RESPONSES & set(tables):
        raise InputError(
            "Ratings, lists and protocols are about one quantity, and there are several. Set "
            f"'domain' to one of {listing(beliefs.domains)}.",
            parameter="domain",
        )
    warnings = list(model.summary.get("warnings", []))
    scorer = Scorer(beliefs, belief_model.own_vectors(state, request), request.spaces, warnings)
    responses = read_responses(tables, params, scorer)
    candidates, associations = _candidates(request, scorer), None
    if candidates == "given":
        words = tables["words"]["word"].array.categories.tolist()
        if len(words) * len(beliefs.domains) > MOST_SCORES:
            raise LimitError(
                f"Words times domains may come to {MOST_SCORES:,}. Name a domain, or fewer words."
            )
        associations = from_blocks(rank_words(beliefs, words, scorer.score("words", words), True))
    elif candidates != "all":
        associations = from_blocks(rank_words(beliefs, *scorer.score_frequent(), False))
    if associations is not None and associations.empty:
        raise InputError(
            "There are no words to score but the judged items. Give a table of 'words'.",
            table="words",
        )
    return Study(beliefs, model.summary, candidates, associations, responses, params, warnings)


def _model(request: Request) -> Model:
    params = request.params
    if ("estimates" in request.tables) == (params["model"] is not None):
        raise InputError(
            "Give either the table 'estimates' or a fitted belief 'model', and not both.",
            table="estimates",
            parameter="model",
        )
    if params["model"] is None:
        # Responses might be about the very domain that would be left out.
        lenient = not _RESPONSES & set(request.tables)
        estimates = read_estimates(request, vectors=LEAST_COVERAGE, truth="no", lenient=lenient)
        return belief_model.fit_estimates(estimates, params)
    model = request.model(params["model"])
    if model.family != "belief":
        raise InputError(
            f"The model is of the family {model.family!r}. Give a belief model.", parameter="model"
        )
    # What says how to fit may be left at its default, or repeat what the model was fitted with.
    first = next(iter(model.state["domains"].values()))
    for name, default, fitted in (
        ("space", None, [space["name"] for space in first["spaces"]]),
        ("penalty", 1, first["penalty"]),
        ("aggregate", "mean", model.state["aggregate"]),
        ("scale", "raw", model.state["scale"]),
    ):
        if params[name] not in (default, fitted):
            raise InputError(
                f"The model was fitted with {name}={fitted!r}, which cannot change. Leave out "
                f"{name!r}, or give the 'estimates' in place of the model.",
                parameter=name,
            )
    return model


def _beliefs(state: Mapping[str, Any], only: str | None) -> Beliefs:
    if only is not None and only not in state["domains"]:
        hint = suggestion(only, state["domains"])
        raise InputError(f"The model has no domain {only!r}. {hint}", parameter="domain")
    names = [name for name in state["domains"] if only in (None, name)]
    domains = [state["domains"][name] for name in names]
    return Beliefs(
        names,
        np.column_stack([domain["weights"] for domain in domains]),
        [list(dict.fromkeys([*domain["items"], *domain["texts"]])) for domain in domains],
        domains[0]["spaces"],
    )


def _candidates(request: Request, scorer: Scorer) -> str:
    """One of given, own, frequent and all."""
    spaces, whole = scorer.beliefs.spaces, request.params["vocabulary"] == "all"
    if "words" in request.tables:
        if whole:
            raise InputError("Give 'words' or vocabulary=all, not both.", parameter="vocabulary")
        return "given"
    if scorer.own:
        return "own"
    if whole and (len(spaces) > 1 or spaces[0]["words"] is None):
        raise InputError(
            f"The space {space_name(spaces)!r} has no one vocabulary to search. Use a single "
            "space of word vectors, give a table of 'words', or leave out 'vocabulary'.",
            parameter="vocabulary",
        )
    return "all" if whole else "frequent"
