"""Folding rating scales to below, at and above their midpoint.

People differ in how readily they use a scale's ends, and that alone would make classes.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from doxa.analyses.clustering.latent.indicators import MISSING
from doxa.tables.columns import value_key

# A number, alone or leading its label, as in "3 Not too well".
_NUMBER = re.compile(r"([-+]?\d+(?:[.,]\d+)?)(?:$|[ =:).-]+[^\W\d])")
_AGREEMENT = re.compile(r"(?:[a-z]+ (?:to )?)?(?<!not )(?<!t )(dis)?agree(?: (?:a )?[a-z]+)?")
_NEUTRAL = re.compile(r"neutral|undecided|neither\b.*")
_LONGEST_LIKERT, _POPULAR = 11, 10
_ABOVE, _AT, _BELOW = range(3)


@dataclass(frozen=True)
class Folding:
    """Of each question: its `midpoints`, None unless it is folded, and its `options` after folding.

    `codes` takes each answer as given to its option. `labels` has a number for each option of each
    question in turn, equal where they are the same answer, and least for yes or a scale's top.
    """

    midpoints: list[float | None]
    options: list[list[str]]
    codes: list[list[int]]
    labels: np.ndarray

    @property
    def widths(self) -> np.ndarray:
        return np.array([len(options) for options in self.options])


def folded_answers(answers: np.ndarray, codes: Sequence[Sequence[int]]) -> np.ndarray:
    """`answers`: (people, questions), as given. `codes` is a `Folding`'s."""
    widths = np.array([len(own) for own in codes])
    flat = np.concatenate(codes).astype(np.int16)
    return np.where(answers == MISSING, MISSING, flat[answers + (widths.cumsum() - widths)])


def ranks_of(order: Sequence[object]) -> dict[str, int]:
    return {value_key(label): rank for rank, label in enumerate(order)}


def scale_value(label: str, ranks: Mapping[str, int]) -> float | None:
    """An answer's rank if an order was given, and otherwise its number or its side."""
    key = value_key(label)
    if ranks:
        return ranks.get(key)
    if number := _NUMBER.match(key):
        return float(number[1].replace(",", "."))
    if agreement := _AGREEMENT.fullmatch(key):
        return -1 if agreement[1] else 1
    return 0 if _NEUTRAL.fullmatch(key) else None


def fold(
    options: Sequence[Sequence[str]], counts: Sequence[np.ndarray], order: Sequence[object] | None
) -> Folding:
    """`counts` has how often each option was chosen. An empty `order` folds nothing."""
    known = dict.fromkeys(label for own in options for label in own)
    midpoints: list[float | None] = [None] * len(options)
    values: dict[str, float | None] = {}
    if order != [] and max(map(len, options)) > 2:
        ranks = ranks_of(order or ())
        values = {label: scale_value(label, ranks) for label in known}
        if order:
            on_scale = [any(values[label] is not None for label in own) for own in options]
            midpoints = [(len(order) - 1) / 2 if on else None for on in on_scale]
        else:
            midpoints = _midpoints(options, counts, values)
    numbers = {label: 3 + number for number, label in enumerate(known)}
    names, codes = [], []
    labels: list[int] = []
    for own, midpoint in zip(options, midpoints, strict=True):
        sides = [_side(values.get(label), midpoint, numbers[label]) for label in own]
        members: dict[int, list[str]] = {}
        for side, label in zip(sides, own, strict=True):
            members.setdefault(side, []).append(label)
        names.append([_named(same) for same in members.values()])
        codes.append([list(members).index(side) for side in sides])
        labels += members
    return Folding(midpoints, names, codes, np.array(labels))


def _side(value: float | None, midpoint: float | None, otherwise: int) -> int:
    if value is None or midpoint is None:
        return otherwise
    return _ABOVE if value > midpoint else _BELOW if value < midpoint else _AT


def _named(labels: Sequence[str]) -> str:
    return " or ".join(labels) if len(labels) < 3 else f"{labels[0]} to {labels[-1]}"


def _midpoints(
    options: Sequence[Sequence[str]],
    counts: Sequence[np.ndarray],
    values: Mapping[str, float | None],
) -> list[float | None]:
    """Questions are taken to share a scale, since few people may reach the ends of any one.

    Sliders are pooled apart from short scales. A question whose answers start at 0 or 1, and stop
    at a popular one, is on a shorter scale of its own.
    """
    numbers = {label: v for label, v in values.items() if _NUMBER.match(value_key(label))}
    words = {label for label, v in values.items() if v is not None and label not in numbers}
    uses = [
        {v: n for label, n in zip(own, count, strict=True) if (v := numbers.get(label)) is not None}
        for own, count in zip(options, counts, strict=True)
    ]
    # One or two other answers, such as "Don't know", leave it a scale.
    uses = [
        u if len(own) - len(u) <= min(2, len(u)) else {}
        for u, own in zip(uses, options, strict=True)
    ]
    pools: dict[bool, set[float]] = {False: set(), True: set()}
    for used in filter(None, uses):
        pools[max(used) > _LONGEST_LIKERT].update(used)
    midpoints: list[float | None] = []
    for used, own in zip(uses, options, strict=True):
        if not used:
            midpoints.append(0 if len(words) > 3 and words.intersection(own) else None)
            continue
        scale = pools[max(used) > _LONGEST_LIKERT]
        if 0 <= min(used) <= 1 and used[max(used)] >= _POPULAR:
            least = min(used) if used[min(used)] >= _POPULAR else min(scale)
            scale = {value for value in scale if least <= value <= max(used)}
        midpoints.append((min(scale) + max(scale)) / 2 if len(scale) > 3 else None)
    return midpoints
