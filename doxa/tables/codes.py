"""Finding codes for no answer, such as -99, among numbers.

Real answers have heavy tails, so being far out is not enough. A value is suspect by how far it is,
whether it is a usual code, how often it comes, and whether the rest end as a scale does.
"""

import re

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
            if _are_codes(outward[-size:], uses[-size:], outward[:-size], uses[:-size], sign):
                found += (sign * outward[-size:]).tolist()
                values, counts = sign * outward[:-size][::sign], uses[:-size][::sign]
                break
    for value in (-99, -999, -9999, 999, 9999, 99999):
        # Even among the others, one that is far commoner than any of about its size.
        near = (values / value >= 0.5) & (values / value <= 2) & (values != value)
        if counts[values == value].sum() > 2.5 * counts[near].max(initial=0.5):
            found.append(float(value))
    return sorted(found)


def _are_codes(
    outer: np.ndarray, uses: np.ndarray, rest: np.ndarray, counts: np.ndarray, sign: int
) -> bool:
    """Whether the `outer` values are codes beside the `rest`. Both are times `sign`, and rise."""
    gap, span, total = outer[0] - rest[-1], rest[-1] - rest[0], counts.sum()
    if total < 5 or uses.sum() > total or gap < min(1, span):
        return False
    # People pile up at a scale's end, whereas a tail thins out.
    has_end = counts[-1] >= max(3, total / 100)
    is_scale = has_end and span < len(rest) <= 11 and total >= 10 and not (rest % 1).any()
    is_only_negative = sign < 0 and rest[-1] <= 0 < outer[0]
    is_apart = gap > max(2, np.ptp(np.repeat(rest[-10:], np.minimum(counts[-10:], 10))[-10:]))
    is_off_grid = gap > max(8, span / 8, 2 * np.diff(rest[-4:]).max())  # Unlike 80, 90, 99.

    def is_code(value: float, count: int) -> bool:
        if value % 1 == 0 and _USUAL.fullmatch(digits := f"{abs(value):.0f}"):
            is_likely = set(digits) == {"9"} or count > 1 or has_end
            if is_only_negative:
                return is_likely or is_apart
            return is_likely and (gap > span or (count > 2 and is_off_grid))
        if is_only_negative and value in range(10):
            if -rest[0] in (1, 10, 100) and uses.sum() < total / 10 and outer.tolist() == [1]:
                return True  # Just below a scale from 0 to one of those.
            is_bipolar = gap <= 2 and span <= 2 * outer[-1]  # As a scale from -3 to 3 is.
            is_repeated = count > 1 or (uses.sum() > 1 and value > 6)
            is_clear = is_repeated and rest[-1] < 0 and (has_end or gap > 8)
            is_piled = count > 4 and span >= 10
            return not is_bipolar and (is_clear or is_piled or (is_apart and value == 9))
        if is_scale and value in (7, 8, 9):
            if rest[-1] == 7:
                return count > 1 and gap > 1
            return gap > 2 and (count > 2 or (outer[-1] > 7 and (count > 1 or counts[-1] >= 10)))
        if is_scale and counts[-1] >= 10 and sign > 0:
            return gap > 3 * span
        if is_only_negative and gap / 1000 > span:  # As the lowest integer, which R writes for NA.
            return True
        is_far = (gap / 5 > span and total >= 20) or (is_only_negative and is_apart)
        return is_far and count > (1 if value == 9 else 2)

    return all(map(is_code, outer, uses))
