"""What the labels of a scale say: their numbers, their order, and that one is no answer."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from doxa.tables.cells import Labelled
from doxa.tables.columns import name_key

_WORDS = r"(?P<words>[^\W\d_].*)"
_NUMBER = r"(?P<number>[-+]?\d{1,3})"
_NUMBERED = (
    re.compile(
        rf"(?s)[(\[]?{_NUMBER}(?: *[-–=:.)\]] +| *(?:[=(]|<br ?/?>) *|[-–.)](?=[A-Z])){_WORDS}"
    ),
    re.compile(rf"(?s){_WORDS}?(?: *\(| [-–=] |\n){_NUMBER}\)?"),
)
_NUMBER_THEN_WORDS = re.compile(rf"(?s){_NUMBER}\s+(?P<words>[A-Z].*)")
_NO_ANSWER = re.compile(
    r"do(n'?t| not|es not) (know|remember|apply)|\b(dk|rf|n/?a)\b|refus|declin|no (answer|response)"
    r"|not (applicable|asked|answered|ascertained)|inapplicable|missing|skipped|prefer not|timeout"
    r"|rather not|can(no|')t (say|choose)|wei(ß|ss) nicht|keine angabe|ne sai[st] pas|no sabe"
    r"|weet (het )?niet|non so|não sabe|no contesta"
)
_UNDECIDED = re.compile(r"not sure|unsure|no opinion|undecided|(never|not|n't) heard|^other")
_POLES = "true|agree|likely|sure|certain|confident|accurate|believe|yes|high"
_NEGATIVE = re.compile(rf"\b(false|no|low|(not|un|in|dis)(.* )?({_POLES}))\b")
_STRONG = re.compile(r"(?<!not )\b(definitely|strongly|very|extremely|completely|certainly|at all)")
_WEAK = re.compile(r"probably|somewhat|slightly|not very|a little|mildly")


def with_numbered_labels(cells: list[Any]) -> list[Any]:
    """The cells, with text such as `5 - Definitely true` as a labelled code.

    Words that go with several numbers are a unit, and `2 Million` alone is no scale.
    """
    for patterns in ((*_NUMBERED, _NUMBER_THEN_WORDS), _NUMBERED):
        texts = [cell for cell in cells if isinstance(cell, str) and len(cell) < 300]
        found = {
            t: m for p in patterns for t in texts if (m := p.fullmatch(t.strip())) and m["words"]
        }
        words = {match["words"]: match["number"] for match in found.values()}
        is_scale = all(words[match["words"]] == match["number"] for match in found.values())
        if is_scale and (len(words) > 1 or patterns is _NUMBERED):
            return [Labelled(float(found[c]["number"]), c) if c in found else c for c in cells]
    return cells


def says_no_answer(cell: Any) -> bool:
    return isinstance(cell, Labelled) and _NO_ANSWER.search(name_key(cell.label)) is not None


def no_answers(
    labels: Sequence[Labelled], codes: np.ndarray
) -> tuple[list[Labelled], list[Labelled]]:
    """The labels that clearly mean no answer, and those that may be a point of the scale.

    `codes` are all the numbers in use. A scale may have `Don't know` at its middle or its foot.
    """
    numbered = [own for own in labels if not isinstance(own.code, str)]
    said = list(filter(says_no_answer, numbered))
    undecided = [own for own in numbered if _UNDECIDED.search(name_key(own.label))]
    scale = np.setdiff1d(codes, [own.code for own in said + undecided])
    if not scale.size:
        return said, []
    clear = [
        own for own in said if not scale[0] - 1 <= own.code <= scale[-1] or float(own.code) < 0
    ]
    return clear, [own for own in said if own not in clear] + [
        u for u in undecided if u.code > scale[-1]
    ]


def standing(label: str) -> tuple[int, int] | None:
    """The lowest and highest that a label can be on a scale of agreement from -3 to 3."""
    text = name_key(label)
    if re.search(r"neither|neutral|50/50|^medium$", text):
        return 0, 0
    if _UNDECIDED.search(text) or "uncertain" in text:
        return -3, 0
    low, high = (3, 3) if _STRONG.search(text) else (1, 1) if _WEAK.search(text) else (1, 3)
    if _NEGATIVE.search(text):
        return -high, -low
    return (low, high) if re.search(rf"\b({_POLES})\b", text) else None


def in_another_order(labels: Sequence[Labelled]) -> list[str]:
    """The labels from lowest to highest, if their numbers or words disagree with the codes."""
    ranked = sorted(
        (own for own in labels if not isinstance(own.code, str)), key=lambda own: own.code
    )[:200]
    numbers = [re.match(r"-?\d+(?=$|[ %=.)]|-\D)", own.label) for own in ranked]
    if len(ranked) > 2 and all(numbers):
        shown = np.array([float(match[0]) for match in numbers if match])
        if (np.diff(shown) < 0).any():
            return [ranked[index].label for index in np.argsort(shown)]
        return []
    ranges = [own for own in map(standing, (own.label for own in ranked)) if own]
    if any(earlier[0] > later[1] for earlier, later in itertools.combinations(ranges, 2)):
        return in_likely_order([own.label for own in ranked])
    return []


def in_likely_order(labels: Sequence[str]) -> list[str]:
    def middle(label: str) -> int:
        return 0 if _UNDECIDED.search(name_key(label)) else sum(standing(label) or ())

    return sorted(dict.fromkeys(labels), key=middle)


def are_ends(lowest: str, highest: str) -> bool:
    """Whether two labels are clearly a scale's opposite ends, as `Definitely false` and `true`."""
    is_foot = standing(lowest) == (-3, -3) or "not at all" in name_key(lowest)
    # Beyond `very` there may be an `extremely` that nobody chose.
    return is_foot and standing(highest) == (3, 3) and "very " not in f"{lowest} {highest}".lower()
