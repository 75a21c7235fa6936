"""Numbers in bands: those that labels such as `18-34` name, and those that cut points make."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from doxa.errors import InputError

_NUMBER = r"(-?\d+(?:\.\d+)?)"
_UNITS = re.compile(r"[$€£¥%]|(?<=\d),(?=\d{3}\b)|\b(aged?|years?|yrs?|old|of age)\b")
_UNDER = r"(?:under|below|less than|fewer than|younger than|<)"
_OVER = r"(?:over|above|more than|greater than|older than|>)"


@dataclass(frozen=True)
class Band:
    """The numbers from `start` up to, but without, `end`.

    `step` is the label's precision: `18-34` has a step of 1, and so takes in 34.5.
    """

    label: str
    start: float
    end: float
    step: float = 1


def parse_band(label: str) -> Band | None:
    """None for a label that names no numbers, such as `Prefer not to say`."""
    text = _UNITS.sub("", label.casefold().replace("_", " ").replace("–", "-").replace("—", "-"))
    text = re.sub(r"(?<![\d.])(\d{1,3})(?= ?(?:-|to) ?\d+k\b)", r"\1k", text)  # 30-75k
    text = " ".join(re.sub(r"(?<=\d)k\b", "000", text).split())
    step = 10.0 ** -max(map(len, re.findall(r"\.(\d+)", text)), default=0)
    # Each form, with the start and the end that its first and last numbers give.
    forms = {
        rf"{_NUMBER} ?(?:-|to) ?{_UNDER} ?{_NUMBER}": (0, 0),
        rf"{_NUMBER} ?(?:-|to|through) ?{_NUMBER}": (0, step),
        _NUMBER: (0, step),
        rf"{_NUMBER} ?(?:\+|plus|(?:or|and|&) (?:more|over|older|above|up|higher))": (0, math.inf),
        rf"(?:>=|≥|at least) ?{_NUMBER}": (0, math.inf),
        rf"{_OVER} ?{_NUMBER}": (step, math.inf),
        rf"{_UNDER} ?{_NUMBER}": (-math.inf, 0),
        rf"{_NUMBER} (?:or|and|&) (?:less|fewer|under|younger|below|lower)": (-math.inf, step),
        rf"(?:<=|≤|up to|at most) ?{_NUMBER}": (-math.inf, step),
    }
    for form, (to_start, to_end) in forms.items():
        if found := re.fullmatch(form, text):
            first, last = float(found.groups()[0]), float(found.groups()[-1])
            start, end = round(first + to_start, 9), round(last + to_end, 9)
            return Band(label, start, end, step) if start < end else None
    return None


def named_bands(labels: Iterable[str]) -> list[Band]:
    """The bands among `labels`, lowest first. None at all if each is just one number."""
    bands = sorted(filter(None, map(parse_band, labels)), key=lambda band: (band.start, band.end))
    if all(re.fullmatch(_NUMBER, band.label.strip()) for band in bands):
        return []
    return bands


def cut_bands(points: Sequence[float], whole: bool = True) -> list[Band]:
    """Each band starts at a cut point. For `whole` numbers, 18 and 30 make the label `18-29`."""
    if not points or any(low >= high for low, high in itertools.pairwise(points)):
        raise InputError(
            "The parameter 'bands' takes cut points in rising order, such as [18, 30, 65].",
            parameter="bands",
        )
    whole = whole and all(point == int(point) for point in points)
    bands = [Band(f"under {points[0]:.10g}", -math.inf, points[0])]
    for low, high in itertools.pairwise(points):
        if not whole:
            label = f"{low:.10g} to under {high:.10g}"
        else:
            label = f"{low:.10g}" if high == low + 1 else f"{low:.10g}-{high - 1:.10g}"
        bands.append(Band(label, low, high))
    return [*bands, Band(f"{points[-1]:.10g}+", points[-1], math.inf)]


def bands_for(labels: Iterable[str], points: Sequence[float], numbers: np.ndarray) -> list[Band]:
    """Those that the labels name or, under such labels where they agree, those of cut points."""
    named = named_bands(labels)
    by_ends = {(band.start, band.end): band for band in named}
    cut = cut_bands(points, whole=not (numbers % 1 > 0).any()) if points else []
    return [by_ends.get((band.start, band.end), band) for band in cut] or named


def band_indices(numbers: np.ndarray, bands: Sequence[Band]) -> np.ndarray:
    """Each number's index in `bands`, which are lowest first, or -1 if it is NaN or beyond them.

    Gaps and overlaps are refused. Bands that only share an end, as `0-10` and `10-20` do, are
    refused if a number is that end.
    """
    for lower, upper in itertools.pairwise(bands):
        pair = f"The bands {lower.label!r:.100} and {upper.label!r:.100}"
        overlap = round(lower.end - upper.start, 9)
        if overlap < 0:
            raise InputError(f"{pair} leave a gap at {lower.end:.10g}. Make them meet.")
        if overlap > lower.step or (overlap and (numbers == upper.start).any()):
            raise InputError(f"{pair} overlap at {upper.start:.10g}. Give it to one of them.")
    indices = np.searchsorted([band.start for band in bands], numbers, side="right") - 1
    return np.where(numbers < bands[-1].end, indices, -1)
