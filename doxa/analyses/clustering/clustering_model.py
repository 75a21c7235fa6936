"""The `clustering` family: fit, and predict for new people."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.clustering.sampler.posterior import MISSING, Priors
from doxa.analyses.clustering.sampler.predictive import predict_people
from doxa.errors import InputError, LimitError, listing, suggestion
from doxa.framework.declarations import Request
from doxa.framework.tasks import Context, unwatched
from doxa.result import Model
from doxa.tables.checks import refuse_rows
from doxa.tables.columns import value_key

_MOST_CELLS = 20_000_000
_ONE_PERSON = "new"


def fit(request: Request) -> Model:
    # Imported here, since predicting needs neither Numba nor SciPy.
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
    cells, priors = _Cells(rows), Priors(**model.state["priors"])
    parts = [
        _predict_concept(cells, at, name, fitted[name], priors, request.params["all_questions"])
        for name, at in rows.groupby("concept", observed=True, sort=False).indices.items()
    ]
    # A concept with fewer clusters than another has no chance of the ones that it lacks.
    names = max(parts, key=len)
    columns = {
        name: np.concatenate([part.get(name, np.zeros(len(part["row"]))) for part in parts])
        for name in names
    }
    order = np.argsort(columns.pop("row"), kind="stable")
    table = pd.DataFrame({name: values[order] for name, values in columns.items()})
    return table.astype(dict.fromkeys(table.columns[table.dtypes == "object"], "str"))


class _Cells:
    """The rows' columns as codes, and the texts that they stand for. Code −1 is an empty cell."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows = rows
        self.codes: dict[str, np.ndarray] = {}
        self.texts: dict[str, np.ndarray] = {}
        for name in ("participant", "question", "response"):
            self.codes[name], texts = pd.factorize(rows[name])
            self.texts[name] = np.append(np.asarray(texts, object), np.array([None]))


def _predict_concept(
    cells: _Cells,
    at: np.ndarray,
    name: str,
    fitted: Mapping[str, Any],
    priors: Priors,
    all_questions: bool,
) -> dict[str, np.ndarray]:
    """The columns for the rows `at`, with the `row` that each answers, or one past the last."""
    questions, clusters = np.array(fitted["questions"], object), len(fitted["sizes"])
    place = {text: q for q, text in enumerate(fitted["questions"])}
    which, asked = pd.factorize(cells.codes["question"][at])
    question = np.array([place.get(text, -1) for text in cells.texts["question"][asked]])[which]
    if question.min() < 0:
        what = f"a question about {name!r} in the model"
        _refuse_unknown(cells.rows.iloc[at], "question", place, what)
    person, people = pd.factorize(cells.codes["participant"][at])
    size = len(people) * len(questions)
    if max(size, (size if all_questions else len(at)) * clusters) > _MOST_CELLS:
        raise LimitError(f"These are too many predictions for {name!r}. Send fewer people at once.")
    chosen, options = _chosen(cells, at, question, fitted)
    answers = np.full((len(people), len(questions)), MISSING, np.int8)
    given = np.flatnonzero(chosen != MISSING)
    first = given[np.unique((person * len(questions) + question)[given], return_index=True)[1]]
    answers[person[first], question[first]] = chosen[first]
    prediction = predict_people(fitted["counts"], fitted["sizes"], priors, answers)

    response = cells.codes["response"][at]
    if all_questions:
        absent = np.ones(answers.shape, bool)
        absent[person, question] = False
        person, question = np.hstack([[person, question], np.nonzero(absent)])
        response = np.append(response, np.full(absent.sum(), -1))
        at = np.append(at, np.full(absent.sum(), len(cells.rows)))
    membership, p_first = prediction.membership, prediction.first_option[person, question]
    return {
        "row": at,
        "participant": cells.texts["participant"][people[person]],
        "concept": np.array([name], object).repeat(len(at)),
        "question": questions[question],
        "response": cells.texts["response"][response],
        "predicted_response": options[question, (p_first < 0.5).astype(int)],
        "answer": options[question, 0],
        "p_answer": p_first,
        "other_answer": options[question, 1],
        "p_other_answer": 1 - p_first,
        "cluster": ((membership.argmax(axis=1) + 1) % (clusters + 1))[person],
        "confidence": membership.max(axis=1)[person],
        "converged": np.full(len(at), fitted["converged"]),
        "p_new": membership[person, -1],
        **{f"p_cluster_{k + 1}": membership[person, k] for k in range(clusters)},
    }


def _chosen(
    cells: _Cells, at: np.ndarray, question: np.ndarray, fitted: Mapping[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's option. Where a question had shown one answer, a new one is its second."""
    options, typed = [list(two) for two in fitted["options"]], cells.texts["response"]
    which, pairs = pd.factorize(question * len(typed) + cells.codes["response"][at] % len(typed))
    chosen = np.full(len(pairs), MISSING, np.int8)
    for number, pair in enumerate(pairs.tolist()):
        q, answer = divmod(pair, len(typed))
        text, two = typed[answer], options[q]
        if text is None:
            continue
        if text in two:
            chosen[number] = two.index(text)
            continue
        alike = [o for o, label in enumerate(two) if label and value_key(label) == value_key(text)]
        if not alike and two[1] is not None:
            asked = fitted["questions"][q]
            why = f"is not an answer to {asked!r:.200}. Use one of {listing(two)}, or none."
            refuse_rows("rows", cells.rows.iloc[at], "response", which == number, why)
        if not alike:
            two[1] = text
        chosen[number] = alike[0] if alike else 1
    return chosen[which], np.array(options, object)


def _refuse_unknown(rows: pd.DataFrame, column: str, known: Any, what: str) -> None:
    unknown = ~rows[column].isin(list(known)).to_numpy()
    if unknown.any():
        hint = suggestion(rows[column].iloc[unknown.argmax()], known)
        refuse_rows("rows", rows, column, unknown, f"is not {what}. {hint}")
