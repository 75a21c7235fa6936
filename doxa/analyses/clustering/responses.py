"""From the table of responses to each concept's matrix of answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.analyses.clustering.sampler.posterior import MISSING
from doxa.errors import InputError, LimitError, listing
from doxa.tables.checks import refuse_rows
from doxa.tables.scales import to_percent

MOST_PEOPLE, MOST_CELLS, MOST_CELLS_IN_ALL = 20_000, 10_000_000, 50_000_000
ONE_CONCEPT = "all"
_AFFIRMATIVE = ("yes", "y", "true", "1", "agree")


@dataclass(frozen=True)
class Concept:
    """People × questions `answers`: 0 for a question's first option, 1 for its second, or MISSING.

    A second option that nobody chose is None if it is not known. `repeats` and `consistent` count
    each person's later answers, and those that matched the first. `predicted` is like `answers`.
    """

    name: str
    participants: list[str]
    questions: list[str]
    options: list[list[str | None]]
    answers: np.ndarray
    repeats: np.ndarray
    consistent: np.ndarray
    predicted: np.ndarray | None


@dataclass(frozen=True)
class Responses:
    """`blank` counts the rows without a response, and `warnings` say what was left out."""

    concepts: list[Concept]
    blank: int
    warnings: list[str]


def read_responses(frame: pd.DataFrame, rating_range: Sequence[float] | None) -> Responses:
    (answer, labels), warnings = _ordered(frame["response"]), []
    if len(labels) == 2 and labels[0].casefold() == labels[1].casefold():
        warnings.append(
            f"Only capitals tell the answers {listing(labels)} apart. They count as two."
        )
    predicted = _percentages(frame, rating_range, warnings)
    if "concept" in frame:
        concept, names = _coded(frame["concept"])
    else:
        concept, names = np.zeros(len(frame), np.int8), np.array([ONE_CONCEPT], object)
    person, people = _coded(frame["participant"])
    question, questions = _coded(frame["question"])
    concepts, silent, cells = [], [], 0
    groups = np.split(np.argsort(concept, kind="stable"), np.bincount(concept).cumsum()[:-1])
    for name, listed in zip(names, groups, strict=True):
        rows = listed[answer[listed] != MISSING]
        i, who = pd.factorize(person[rows])
        q, asked = pd.factorize(question[rows])
        cells += len(who) * len(asked)
        _check_size(name, len(who), len(asked), cells)
        if len(rows) < len(listed):
            silent += [f"{p} ({name})" for p in people[np.setdiff1d(person[listed], who)]]
        chosen, options = _two_options(frame, name, rows, q, answer[rows], labels)
        first = np.unique(i * len(asked) + q, return_index=True)[1]
        answers = np.full((len(who), len(asked)), MISSING, np.int8)
        answers[i[first], q[first]] = chosen[first]
        expected = None
        if predicted is not None:
            expected = np.full(answers.shape, np.nan)
            expected[i[first], q[first]] = predicted[rows[first]]
        given = np.bincount(i[first])
        repeats = np.bincount(i) - given
        consistent = np.bincount(i[chosen == answers[i, q]]) - given
        named = people[who].tolist(), questions[asked].tolist()
        concepts.append(Concept(name, *named, options, answers, repeats, consistent, expected))
    blank = int((answer == MISSING).sum())
    if blank:
        warnings.append(f"Rows with no response count as unanswered questions: {blank:,} of them.")
    if blank and len(labels) == 1:
        warnings.append(
            f"Every answer given is {labels[0]!r:.200}, so nobody can differ. If an empty cell or "
            "'None' stands for the other answer, as with tick boxes, write that answer in."
        )
    if silent:
        warnings.append(
            f"People who gave no answer about a concept are not in it: {listing(silent)}."
        )
    return Responses(concepts, blank, warnings)


def _coded(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    return column.array.codes, column.array.categories.to_numpy(object)


def _ordered(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Codes and labels for the answers: yes and its like first, then by the alphabet."""
    codes, labels = _coded(column)
    keys = [(label.casefold() not in _AFFIRMATIVE, label.casefold()) for label in labels]
    order = np.array(sorted(range(len(labels)), key=keys.__getitem__), np.int64)
    return np.r_[order.argsort(), MISSING][codes], labels[order]


def _two_options(
    frame: pd.DataFrame,
    concept: str,
    rows: np.ndarray,
    question: np.ndarray,
    answer: np.ndarray,
    labels: np.ndarray,
) -> tuple[np.ndarray, list[list[str | None]]]:
    """Each row's answer as 0 or 1, and the two options of each question."""
    pairs, uses = np.unique(question * len(labels) + answer, return_counts=True)
    asked, given = np.divmod(pairs, len(labels))
    variety = np.bincount(asked)
    if variety.max() > 2:
        faulty = np.argmax(variety > 2)
        seen = given[asked == faulty][np.argsort(-uses[asked == faulty], kind="stable")]
        bad = np.zeros(len(frame), bool)
        bad[rows] = (question == faulty) & np.isin(answer, seen[2:])
        text = frame["question"].iloc[np.argmax(bad)]
        more = (variety > 2).sum() - 1
        why = (
            f"is one of {len(seen)} answers to the question {text!r:.200} about {concept!r:.200} "
            f"({listing(labels[seen])}), but a question may have only two. Recode it, or leave the "
            "cell empty to count it as unanswered."
        )
        others = f" Other questions about this concept with too many answers: {more:,}."
        refuse_rows("responses", frame, "response", bad, why + (others if more else ""))
    ends = variety.cumsum()
    first, second = given[ends - variety], given[ends - 1]
    if len(used := np.unique(given)) == 2:  # so a question that all answer alike has both too
        first[:], second[:] = used
    options = [
        [labels[a], labels[b] if a != b else None] for a, b in zip(first, second, strict=True)
    ]
    return (answer != first[question]).astype(np.int8), options


def _percentages(
    frame: pd.DataFrame, rating_range: Sequence[float] | None, warnings: list[str]
) -> np.ndarray | None:
    if "predicted_agreement" not in frame:
        return None
    if frame["predicted_agreement"].isna().all():
        warnings.append("The column 'predicted_agreement' is empty, so it was not analysed.")
        return None
    return to_percent("responses", frame, "predicted_agreement", rating_range, "rating_range")


def _check_size(concept: str, people: int, questions: int, cells_so_far: int) -> None:
    if people < 2:
        raise InputError(
            f"Table 'responses': the concept {concept!r:.200} has answers from "
            f"{'one person' if people else 'nobody'}, and clustering needs at least two. Check its "
            "spelling, or leave it out with `where`.",
            table="responses",
            column="concept",
            value=concept,
        )
    if people > MOST_PEOPLE or people * questions > MOST_CELLS:
        raise LimitError(
            f"The concept {concept!r:.200} has {people:,} people and {questions:,} questions. The "
            f"limits are {MOST_PEOPLE:,} people, and {MOST_CELLS:,} for people × questions. Use a "
            "random sample of the people."
        )
    if cells_so_far > MOST_CELLS_IN_ALL:
        raise LimitError(
            f"People × questions comes to more than {MOST_CELLS_IN_ALL:,} over all concepts. "
            "Divide the concepts among several jobs with `where`."
        )
