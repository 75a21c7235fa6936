"""The `clustering` family: fit, and predict for new people.

A fitted concept has "versions" unless 0.2.0 stored it, Martí's "counts" if its questions are
two-choice, and "classes" if those were asked for.
"""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.clustering.latent.indicators import MISSING, Indicators
from doxa.analyses.clustering.latent.plain import posterior_of
from doxa.analyses.clustering.latent.predictive import answer_chances
from doxa.analyses.clustering.latent.versions import VersionModel
from doxa.analyses.clustering.sampler.posterior import Priors
from doxa.analyses.clustering.sampler.predictive import predict_people
from doxa.analyses.clustering.scales import folded_answers, ranks_of, scale_value
from doxa.errors import InputError, LimitError, listing, suggestion
from doxa.framework.declarations import Request
from doxa.framework.tasks import Context, unwatched
from doxa.result import Model
from doxa.tables.checks import refuse_rows
from doxa.tables.columns import value_key

_MOST_CELLS = 20_000_000
_ONE_PERSON = "new"


def fit(request: Request) -> Model:
    # Imported here, since predicting needs neither Numba nor ArviZ.
    from doxa.analyses.clustering.fitting import fit_at_once
    from doxa.analyses.clustering.study import read_study

    study = read_study(request)
    return fit_at_once(study, Context(study.seed, unwatched, request.spaces))


def predict(model: Model, request: Request) -> pd.DataFrame:
    rows, fitted = request.tables["rows"], model.state["concepts"]
    if "concept" not in rows and len(fitted) > 1:
        raise InputError(
            f"Table 'rows' needs a column 'concept', since the model has {listing(fitted)}.",
            table="rows",
            column="concept",
        )
    defaults = {"participant": _ONE_PERSON, "concept": next(iter(fitted)), "response": None}
    rows = rows.assign(**{name: value for name, value in defaults.items() if name not in rows})
    _refuse_unknown(rows, "concept", fitted, "a concept of the model")
    parts = [
        pd.DataFrame(_predict_concept(own, name, model.state, request.params))
        for name, own in rows.assign(row=range(len(rows))).groupby(
            "concept", observed=True, sort=False
        )
    ]
    widest = max((part.columns for part in parts), key=len)
    table = pd.concat(parts)
    table = table[widest.union(table.columns, sort=False)]
    # A concept with fewer clusters or versions than another has no chance of the ones it lacks.
    for name in {"cluster", "version"} & set(table):
        for column in table.filter(like=f"p_{name}_"):
            table[column] = table[column].mask(table[column].isna() & table[name].notna(), 0)
    untyped = table.columns[table.dtypes == "object"]
    table = table.astype({name: "boolean" if name == "converged" else "str" for name in untyped})
    return table.sort_values("row", kind="stable", ignore_index=True).drop(columns="row")


def _predict_concept(
    rows: pd.DataFrame, name: str, state: Mapping[str, Any], params: Mapping[str, Any]
) -> dict[str, Any]:
    """The columns for one concept's rows. In `row`, those that are added come after all others."""
    fitted, all_questions = state["concepts"][name], params["all_questions"]
    questions = np.array(fitted["questions"], object)
    _refuse_unknown(
        rows, "question", fitted["questions"], f"a question about {name!r} in the model"
    )
    question = pd.Index(questions).get_indexer(rows["question"])
    person, people = pd.factorize(rows["participant"])
    response, typed = pd.factorize(rows["response"])
    texts, at = np.array([*typed, None], object), rows["row"].to_numpy()  # −1 is no response.
    size, widest = len(people) * len(questions), max(map(len, fitted["options"]))
    columns = max(len(fitted.get("sizes", ())), widest * (10 if params["all_answers"] else 1))
    if max(size * (widest // 3 + 1), (size if all_questions else len(at)) * columns) > _MOST_CELLS:
        raise LimitError(f"These are too many predictions for {name!r}. Send fewer people at once.")
    chosen, options = _chosen(rows, question, response, texts, fitted, state.get("order"))
    answers = np.full((len(people), len(questions)), MISSING, np.int16)
    given = np.flatnonzero(chosen != MISSING)
    first = given[np.unique((person * len(questions) + question)[given], return_index=True)[1]]
    answers[person[first], question[first]] = chosen[first]

    if all_questions:
        absent = np.ones(answers.shape, bool)
        absent[person, question] = False
        person, question = np.hstack([[person, question], np.nonzero(absent)])
        response = np.append(response, np.full(absent.sum(), -1))
        at = np.append(at, np.full(absent.sum(), sys.maxsize))
    chances, of_people = _judged(fitted, Priors(**state["priors"]), answers, person, question)
    ranked = np.argsort(-chances, axis=1, kind="stable")
    row, (answer, other) = np.arange(len(at)), ranked.T[:2]
    if "counts" in fitted:
        answer, other = np.zeros_like(row), np.ones_like(row)
    if params["all_answers"]:
        row, answer = np.nonzero(pd.notna(options)[question])
        other = np.where(answer == ranked[row, 0], ranked[row, 1], ranked[row, 0])
    person, question = person[row], question[row]
    return {
        "row": at[row],
        "participant": np.asarray(people, object)[person],
        "concept": name,
        "question": questions[question],
        "response": texts[response[row]],
        "predicted_response": options[question, ranked[row, 0]],
        "answer": options[question, answer],
        "p_answer": chances[row, answer],
        "other_answer": options[question, other],
        "p_other_answer": chances[row, other],
        **{column: values[person] for column, values in of_people.items()},
    }


def _judged(
    fitted: Mapping[str, Any],
    priors: Priors,
    answers: np.ndarray,
    person: np.ndarray,
    question: np.ndarray,
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The rows' chances of each answer, (rows, most options), and the columns about each person."""
    columns: dict[str, np.ndarray] = {}
    if "counts" in fitted:
        membership, first = predict_people(fitted["counts"], fitted["sizes"], priors, answers)
        chances = np.column_stack([first[person, question], 1 - first[person, question]])
        columns = {
            "cluster": (membership.argmax(axis=1) + 1) % membership.shape[1],
            "confidence": membership.max(axis=1),
            "converged": np.full(len(answers), fitted["converged"]),
            "p_new": membership[:, -1],
            **_numbered("p_cluster", membership[:, :-1]),
        }
    if "versions" not in fitted:
        return chances, columns
    codes, model = fitted["codes"], VersionModel(**fitted["versions"])
    widths = np.array([len(own) for own in codes])
    answers = np.where(answers < widths, answers, MISSING)  # Nobody in the study gave the others.
    data = Indicators.of(folded_answers(answers, codes), np.array([max(own) + 1 for own in codes]))
    standing = model.standing(data)
    columns |= standing.columns() | _numbered("p_version", standing.membership)
    if "classes" in fitted:
        membership = posterior_of(Indicators.of(answers, widths), **fitted["classes"])[0].T
        columns |= {"class": membership.argmax(axis=1) + 1, **_numbered("p_class", membership)}
    if "counts" not in fitted:
        chances = answer_chances(model, data, codes, fitted["option_counts"], person, question)
    return chances, columns


def _numbered(name: str, chances: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{name}_{number}": column for number, column in enumerate(chances.T, 1)}


def _chosen(
    rows: pd.DataFrame,
    question: np.ndarray,
    response: np.ndarray,
    texts: np.ndarray,
    fitted: Mapping[str, Any],
    order: list[str] | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's option, and the options: (questions, most options), padded with None.

    `response` indexes `texts`. Where a two-choice question had shown one answer, a new one is its
    second.
    """
    widest = max(2, *map(len, fitted["options"]))
    options = [[*own, *[None] * (widest - len(own))] for own in fitted["options"]]
    which, pairs = pd.factorize(question * len(texts) + response % len(texts))
    chosen = np.full(len(pairs), MISSING, np.int16)
    for number, pair in enumerate(pairs.tolist()):
        q, answer = divmod(pair, len(texts))
        text, own = texts[answer], options[q]
        if text is None:
            continue
        option = own.index(text) if text in own else _alike(text, own)
        if option is None and "counts" in fitted and own[1] is None:
            option, own[1] = 1, text
        elif option is None and "counts" not in fitted:
            option = _stand_in(text, fitted["options"], q, fitted["midpoints"][q], order)
        if option is None:
            why = (
                f"is not an answer to {fitted['questions'][q]!r:.200}. Use one of "
                f"{listing(filter(None, own))}, or none."
            )
            refuse_rows("rows", rows, "response", which == number, why)
        else:
            chosen[number] = option
    return chosen[which], np.array(options, object)


def _alike(text: str, options: Sequence[str | None]) -> int | None:
    key = value_key(text)
    return next((o for o, label in enumerate(options) if label and value_key(label) == key), None)


def _stand_in(
    text: str,
    options: Sequence[Sequence[str]],
    q: int,
    midpoint: float | None,
    order: list[str] | None,
) -> int | None:
    """For an answer that nobody in the study gave to question q. None if it cannot be one.

    A rating on the scale counts as the nearest on its side of the midpoint. Failing that, an answer
    to other questions counts as MISSING.
    """
    ranks = ranks_of(order or ())
    value = scale_value(text, ranks)
    if value is None or midpoint is None:
        return MISSING if any(_alike(text, own) is not None for own in options) else None
    values = np.array([scale_value(label, ranks) for label in options[q]], float)
    if not ranks and abs(value - midpoint) > np.nanmax([*np.abs(values - midpoint), midpoint]):
        return None
    distances = np.where(
        np.sign(values - midpoint) == np.sign(value - midpoint), np.abs(values - value), np.inf
    )
    return int(distances.argmin()) if np.isfinite(distances.min()) else MISSING


def _refuse_unknown(rows: pd.DataFrame, column: str, known: Any, what: str) -> None:
    unknown = ~rows[column].isin(list(known)).to_numpy()
    if unknown.any():
        hint = suggestion(rows[column].iloc[unknown.argmax()], known)
        refuse_rows("rows", rows, column, unknown, f"is not {what}. {hint}")
