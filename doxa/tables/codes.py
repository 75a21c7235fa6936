"""Finding codes for no answer, such as -99, among numbers.

Real answers have heavy tails, so being far out is not enough. A value is suspect by how far it is,
whether it is a usual code, how often it comes, and whether the rest end as a scale does.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_USUAL = re.compile(r"9+[5-9]|88+|77+|666+|555+")
_MOST = 5  # Codes at one end.
SUREST = (-9, -99, -999, -9999)


def likely_codes(numbers: np.ndarray, items: np.ndarray) -> list[float]:
    """The suspect values among `numbers` (rows,). `items` (rows,) says what each is about."""
    found = _suspects(numbers)
    for value in found:
        # A value that most people give to one item, and nobody to another, is that item's answer.
        own = (items == items[(numbers == value).argmax()]) & ~np.isnan(numbers)
        is_usual = 2 * np.isin(numbers[own], found).sum() > own.sum() > 1
        if (
            is_usual
            and value not in SUREST
            and np.isfinite(numbers[~own]).any()
            and (numbers[~own] != value).all()
        ):
            return likely_codes(numbers[~own], items[~own])
    return found


def is_usual_code(text: str) -> bool:
    return _USUAL.fullmatch(text.removeprefix("-")) is not None or text in ("-1", "-8", "-9")


def _suspects(numbers: np.ndarray) -> list[float]:
    values, counts = np.unique(numbers, return_counts=True)
    values, counts = values[~np.isnan(values)], counts[~np.isnan(values)]
    found: list[float] = []
    # The high end is tried again, as codes at the low end make the rest look wide.
    for sign in (1, -1, 1):
        outward, uses = sign * values[::sign], counts[::sign]
        for size in range(min(_MOST, len(values) - 2), 0, -1):
            if _End(outward[-size:], uses[-size:], outward[:-size], uses[:-size], sign).are_codes():
                found += (sign * outward[-size:]).tolist()
                values, counts = sign * outward[:-size][::sign], uses[:-size][::sign]
                break
    for value in (-99, -999, -9999, 999, 9999, 99999):
        # Even among the others, one that is far commoner than any of about its size.
        near = (values / value >= 0.5) & (values / value <= 2) & (values != value)
        if counts[values == value].sum() > 2.5 * counts[near].max(initial=0.5):
            found.append(float(value))
    return sorted(found)


@dataclass(frozen=True)
class _End:
    """The distinct values at one end, and the rest, with their counts.

    At the low end `sign` is -1 and all values are negated, so that `outer` is always the highest.
    """

    outer: np.ndarray
    uses: np.ndarray
    rest: np.ndarray
    counts: np.ndarray
    sign: int

    @cached_property
    def gap(self) -> float:
        return self.outer[0] - self.rest[-1]

    @cached_property
    def span(self) -> float:
        return self.rest[-1] - self.rest[0]

    @cached_property
    def total(self) -> int:
        return self.counts.sum()

    @property
    def is_piled(self) -> bool:
        """People pile up at a scale's end, whereas a tail thins out."""
        return self.counts[-1] >= max(3, self.total / 100)

    @property
    def is_apart(self) -> bool:
        """Whether the gap is wider than the last ten of the rest are."""
        last = np.repeat(self.rest[-10:], np.minimum(self.counts[-10:], 10))[-10:]
        return self.gap > max(2, np.ptp(last))

    @property
    def alone_negative(self) -> bool:
        return self.sign < 0 and self.rest[-1] <= 0 < self.outer[0]

    def are_codes(self) -> bool:
        if self.gap < min(1, self.span) or not max(5, self.uses.sum()) <= self.total:
            return False
        return all(map(self._is_code, self.outer, self.uses))

    def _is_code(self, value: float, count: int) -> bool:
        if value % 1 == 0 and _USUAL.fullmatch(digits := f"{abs(value):.0f}"):
            return self._is_usual_code(set(digits) == {"9"} or count > 1 or self.is_piled, count)
        if self.alone_negative and value in range(10):
            return self._is_negative_digit(value, count)
        is_whole = self.span < len(self.rest) <= 11 and not (self.rest % 1).any()
        is_scale = is_whole and self.is_piled and self.total >= 10
        if is_scale and value in (7, 8, 9):
            return self._is_digit_above_scale(count)
        if is_scale and self.counts[-1] >= 10 and self.sign > 0:
            return self.gap > 3 * self.span
        if self.alone_negative and self.gap / 1000 > self.span:  # As R's NA, the lowest integer.
            return True
        is_far = self.gap / 5 > self.span and self.total >= 20
        is_repeated = count > (1 if value == 9 else 2)
        return is_repeated and (is_far or (self.alone_negative and self.is_apart))

    def _is_usual_code(self, is_likely: bool, count: int) -> bool:
        """Such as 99, 998 or -77."""
        if self.alone_negative:
            return is_likely or self.is_apart
        step = np.diff(self.rest[-4:]).max()  # On the scale 80, 90, 99 the 99 is an answer.
        is_off_scale = count > 2 and self.gap > max(8, self.span / 8, 2 * step)
        return is_likely and (self.gap > self.span or is_off_scale)

    def _is_negative_digit(self, value: float, count: int) -> bool:
        """-1 to -9, where no other answer is negative."""
        is_rare = self.uses.sum() < self.total / 10
        if self.outer.tolist() == [1] and is_rare and -self.rest[0] in (1, 10, 100):
            return True  # Just below a scale from 0 to one of those.
        if self.gap <= 2 and self.span <= 2 * self.outer[-1]:
            return False  # As on a scale from -3 to 3.
        is_repeated = count > 1 or (self.uses.sum() > 1 and value > 6)
        is_clear = is_repeated and self.rest[-1] < 0 and (self.is_piled or self.gap > 8)
        return is_clear or (count > 4 and self.span >= 10) or (self.is_apart and value == 9)

    def _is_digit_above_scale(self, count: int) -> bool:
        """7, 8 or 9, above a shorter scale."""
        if self.rest[-1] == 7:
            return count > 1 and self.gap > 1
        is_sure = self.outer[-1] > 7 and (count > 1 or self.counts[-1] >= 10)
        return self.gap > 2 and (count > 2 or is_sure)
