"""From the table of responses to each concept's matrix of answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.clustering.declaration import ONE_CONCEPT
from doxa.analyses.clustering.latent.indicators import MISSING, Indicators
from doxa.analyses.clustering.people import read_groups, read_weights
from doxa.analyses.clustering.scales import Folding, fold, folded_answers, ranks_of, scale_value
from doxa.errors import InputError, LimitError, listing
from doxa.numerics.contrasts import in_order, indices_by
from doxa.tables.columns import value_key
from doxa.tables.scales import to_percent

MOST_PEOPLE, MOST_CELLS, MOST_CELLS_IN_ALL = 20_000, 10_000_000, 50_000_000
MOST_OPTIONS, MOST_RATINGS, MOST_INDICATORS = 50, 2000, 40_000_000
_AFFIRMATIVE = ("yes", "y", "true", "1", "agree")


@dataclass(frozen=True)
class Concept:
    """`answers` number each question's `options` from 0, and are MISSING where there is none.

    `repeats` and `consistent` count each person's later answers, and those that matched the first.
    """

    name: str
    participants: list[str]
    questions: list[str]
    options: list[list[str]]
    folding: Folding
    answers: np.ndarray  # (people, questions)
    predicted: np.ndarray | None  # (people, questions): the agreement expected
    sequence: np.ndarray  # (questions,): in the order that the file's rows suggest they were asked
    repeats: np.ndarray  # (people,), as are the rest
    consistent: np.ndarray
    weights: np.ndarray  # with a mean of 1
    groups: pd.DataFrame  # a categorical column for each of `by`

    @property
    def widths(self) -> np.ndarray:
        return np.array([len(options) for options in self.options])

    @property
    def is_two_choice(self) -> bool:
        return max(map(len, self.options)) <= 2

    @property
    def is_folded(self) -> bool:
        return any(midpoint is not None for midpoint in self.folding.midpoints)

    @property
    def fits_unfolded(self) -> bool:
        """Whether the plain model, which keeps every answer apart, can take it."""
        widths = self.widths
        return widths.max() <= MOST_OPTIONS and len(self.answers) * widths.sum() <= MOST_INDICATORS

    @property
    def answers_per_person(self) -> float:
        """The median, as is the next. With missing answers, these say how much the data hold."""
        return float(np.median((self.answers != MISSING).sum(axis=1)))

    @property
    def answers_per_question(self) -> float:
        return float(np.median((self.answers != MISSING).sum(axis=0)))

    def unfolded(self) -> Indicators:
        return Indicators.of(self.answers, self.widths)

    def folded(self) -> Indicators:
        return Indicators.of(folded_answers(self.answers, self.folding.codes), self.folding.widths)

    def counts(self) -> list[np.ndarray]:
        """How many people chose each option of each question."""
        return _counts(self.answers, self.options)


@dataclass(frozen=True)
class Responses:
    """`order` is as `fold` takes it, and `blank` counts the rows without a response."""

    concepts: list[Concept]
    is_weighted: bool
    order: list[str] | None
    blank: int
    warnings: list[str]
    notes: list[str]


def about(concept: str) -> str:
    """For a sentence, which need not name the only concept."""
    return "" if concept == ONE_CONCEPT else f" about {concept!r:.200}"


def read_responses(tables: Mapping[str, pd.DataFrame], params: Mapping[str, Any]) -> Responses:
    frame, warnings = tables["responses"], []
    notes: list[str] = []
    order = _order(frame["response"], params["order"])
    answer, labels = _coded(frame["response"])
    predicted = _percentages(frame, params.get("rating_range"), notes)
    groups, weights = (
        read_groups(tables, params.get("by") or (), notes),
        read_weights(tables, notes),
    )
    if "concept" in frame:
        concept, names = _coded(frame["concept"])
    else:
        concept, names = np.zeros(len(frame), np.int8), np.array([ONE_CONCEPT], object)
    person, people = _coded(frame["participant"])
    question, questions = _coded(frame["question"])
    concepts, silent, cells = [], [], 0
    for name, listed in zip(names, indices_by(concept), strict=True):
        rows = listed[answer[listed] != MISSING]
        i, who = pd.factorize(person[rows])
        q, asked = pd.factorize(question[rows])
        cells += len(who) * len(asked)
        _check_size(name, len(who), len(asked), cells)
        if len(rows) < len(listed):
            where = "" if name == ONE_CONCEPT else f" ({name})"
            silent += [f"{p}{where}" for p in people[np.setdiff1d(person[listed], who)]]
        texts = questions[asked].tolist()
        chosen, options = _options(texts, q, answer[rows], labels, order)
        first = np.unique(i * len(asked) + q, return_index=True)[1]
        answers = np.full((len(who), len(asked)), MISSING, np.int16)
        answers[i[first], q[first]] = chosen[first]
        expected = None
        if predicted is not None:
            expected = np.full(answers.shape, np.nan)
            expected[i[first], q[first]] = predicted[rows[first]]
        given, folding = np.bincount(i[first]), fold(options, _counts(answers, options), order)
        _check_options(texts, folding.options, MOST_OPTIONS)
        _check_indicators(name, len(who), int(folding.widths.sum()))
        concepts.append(
            Concept(
                name=name,
                participants=people[who].tolist(),
                questions=texts,
                options=options,
                folding=folding,
                answers=answers,
                predicted=expected,
                sequence=_sequence(i[first], q[first], rows[first]),
                repeats=np.bincount(i) - given,
                consistent=np.bincount(i[chosen == answers[i, q]]) - given,
                weights=_scaled(name, weights, who),
                groups=groups.iloc[who].reset_index(drop=True),
            )
        )
    blank = int((answer == MISSING).sum())
    if blank:
        notes.append(f"Rows with no response count as unanswered questions: {blank:,} of them.")
    if silent:
        notes.append(f"People who gave no answer about a concept are not in it: {listing(silent)}.")
    if len(labels) == 2 and labels[0].casefold() == labels[1].casefold():
        notes.append(f"Only capitals tell the answers {listing(labels)} apart. They count as two.")
    if blank and len(labels) == 1:
        warnings.append(
            f"Every answer given is {labels[0]!r:.200}, so nobody can differ. If an empty cell or "
            "'None' stands for the other answer, as with tick boxes, write that answer in."
        )
    return Responses(concepts, weights is not None, order, blank, warnings, notes)


def _coded(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    return column.array.codes, column.array.categories.to_numpy(object)


def _order(responses: pd.Series, given: Sequence[object] | None) -> list[str] | None:
    if given is None:
        is_scale = responses.cat.ordered and len(responses.cat.categories) > 3
        return list(responses.cat.categories) if is_scale else None
    keys = [value_key(label) for label in given]
    if keys == ["none"]:
        return []
    used = {value_key(label) for label in responses.cat.categories}
    if len(set(keys)) < len(keys) or len(used.intersection(keys)) < 2:
        raise InputError(
            "The parameter 'order' must list a scale's answers once each, from lowest to highest, "
            f"or be none. It has {listing(given)}, and the answers are "
            f"{listing(responses.cat.categories)}.",
            parameter="order",
        )
    return [str(label) for label in given]


def _options(
    questions: Sequence[str],
    question: np.ndarray,
    answer: np.ndarray,
    labels: np.ndarray,
    order: Sequence[str] | None,
) -> tuple[np.ndarray, list[list[str]]]:
    """Each row's answer by its number within its question, and each question's options.

    Of two, yes and its like come first. More are in the order of their scale, or of the alphabet.
    """
    pair, pairs = pd.factorize(question * len(labels) + answer)
    asked, given = np.divmod(pairs, len(labels))
    used, widths = np.unique(given), np.bincount(asked)
    widest = int(widths.argmax())
    _check_options([questions[widest]], [labels[given[asked == widest]]], MOST_RATINGS)
    if widths.max() <= 2:
        ordered = sorted(
            labels[used], key=lambda a: (a.casefold() not in _AFFIRMATIVE, a.casefold())
        )
    else:
        ranks = ranks_of(order or ())
        values = {label: scale_value(label, ranks) for label in in_order(labels[used])}
        ordered = sorted(values, key=lambda label: (values[label] is None, values[label] or 0))
    rank = pd.Index(ordered).get_indexer(labels[given])
    if len(used) == 2:  # so that a question that all answer alike has both too
        return rank[pair], [ordered] * len(questions)
    by_question = np.lexsort((rank, asked))
    number = by_question.argsort() - (widths.cumsum() - widths)[asked]
    options = np.split(labels[given[by_question]], widths.cumsum()[:-1])
    return number[pair], [own.tolist() for own in options]


def _sequence(person: np.ndarray, question: np.ndarray, row: np.ndarray) -> np.ndarray:
    """Questions by their mean position among a person's rows, which gaps do not upset."""
    position = row - (np.bincount(person, row) / np.bincount(person))[person]
    return np.argsort(np.bincount(question, position) / np.bincount(question), kind="stable")


def _counts(answers: np.ndarray, options: Sequence[Sequence[str]]) -> list[np.ndarray]:
    pairs = zip(answers.T + 1, options, strict=True)
    return [np.bincount(column, minlength=len(own) + 1)[1:] for column, own in pairs]


def _scaled(concept: str, weights: np.ndarray | None, who: np.ndarray) -> np.ndarray:
    if weights is None:
        return np.ones(len(who))
    if not weights[who].any():
        raise InputError(
            f"Everyone who answered{about(concept)} has a weight of 0. Give their survey weights.",
            column="weight",
        )
    own = weights[who] / weights[who].max()
    return own / own.mean()


def _percentages(
    frame: pd.DataFrame, rating_range: Sequence[float] | None, notes: list[str]
) -> np.ndarray | None:
    if "predicted_agreement" not in frame:
        return None
    if frame["predicted_agreement"].isna().all():
        notes.append("The column 'predicted_agreement' is empty, so it was not analysed.")
        return None
    return to_percent("responses", frame, "predicted_agreement", rating_range, "rating_range")


def _check_options(questions: Sequence[str], options: Sequence[Any], most: int) -> None:
    for question, own in zip(questions, options, strict=True):
        if len(own) > most:
            raise InputError(
                f"Table 'responses': the question {question!r:.200} has {len(own):,} different "
                f"answers ({listing(own, 3)}). A question may have {MOST_OPTIONS}, or a rating "
                f"scale {MOST_RATINGS:,}. Combine them with `recode`, or leave the question out.",
                table="responses",
                column="response",
                parameter="recode",
            )


def _check_indicators(concept: str, people: int, options: int) -> None:
    if people * options > MOST_INDICATORS:
        raise LimitError(
            f"The questions{about(concept)} have {options:,} answers in all, for {people:,} "
            f"people, and the product may be {MOST_INDICATORS:,}. Use a random sample of the "
            "people."
        )


def _check_size(concept: str, people: int, questions: int, cells_so_far: int) -> None:
    if people < 2:
        raise InputError(
            f"Table 'responses': the concept {concept!r:.200} has answers from "
            f"{'one person' if people else 'nobody'}, and clustering needs at least two. Check its "
            "spelling, or leave it out with `where`.",
            table="responses",
            column="concept",
            value=concept,
            parameter="where",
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
            "Divide the concepts among several jobs with `where`.",
            parameter="where",
        )
