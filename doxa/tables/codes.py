"""Finding codes for no answer, such as -99, among numbers.

Real answers have heavy tails, so being far out is not enough. A value is suspect by how far it is,
whether it is a usual code, how often it comes, and whether the rest end as a scale does.
"""

import re

import numpy as np

_USUAL = re.compile(r"9+[5-9]|88+|77+|666+|555+")
_MOST = 5  # Codes at one end.


def likely_codes(numbers: np.ndarray, items: np.ndarray) -> list[float]:
    """The suspect values among `numbers` (rows,). `items` (rows,) says what each is about."""
    numbers, items = numbers[~np.isnan(numbers)], items[~np.isnan(numbers)]
    found = _suspects(numbers)
    for value in found:
        # A value that most people give to one item, and nobody to another, is that item's answer.
        own = items == items[(numbers == value).argmax()]
        is_usual = 2 * np.isin(numbers[own], found).sum() > own.sum() > 1
        if is_usual and not own.all() and (numbers[~own] != value).all():
            return likely_codes(numbers[~own], items[~own])
    return found


def _suspects(numbers: np.ndarray) -> list[float]:
    values, counts = np.unique(numbers, return_counts=True)
    found: list[float] = []
    # The low end is tried again, as codes at the high end make the rest look wide.
    for sign in (-1, 1, -1):
        outward, uses = sign * values[::sign], counts[::sign]
        for size in range(min(_MOST, len(values) - 2), 0, -1):
            if _are_codes(outward[-size:], uses[-size:], outward[:-size], uses[:-size], sign):
                found += (sign * outward[-size:]).tolist()
                values, counts = sign * outward[:-size][::sign], uses[:-size][::sign]
                break
    for value in (-99, -999, -9999, 999, 9999, 99999):
        # Even among the others, one that is far commoner than any of about its size.
        near = (values / value >= 0.5) & (values / value <= 2) & (values != value)
        if counts[values == value].sum() > 3 * counts[near].max(initial=0.5):
            found.append(float(value))
    return sorted(found)


def _are_codes(
    outer: np.ndarray, uses: np.ndarray, rest: np.ndarray, counts: np.ndarray, sign: int
) -> bool:
    """Whether the `outer` values are codes beside the `rest`. Both are times `sign`, and rise."""
    gap, span, total = outer[0] - rest[-1], rest[-1] - rest[0], counts.sum()
    if total < 5:
        return False
    # People pile up at a scale's end, whereas a tail thins out.
    has_end = counts[-1] >= max(3, total / 100)
    is_short = span <= 10 and total >= 10 and not (rest % 1).any()
    is_only_negative = sign < 0 and rest[-1] <= 0 < outer[0]
    is_scale = is_short and has_end and len(rest) > span and sign > 0

    def is_code(value: float, count: int) -> bool:
        digits = f"{abs(value):.0f}" if value % 1 == 0 else ""
        if _USUAL.fullmatch(digits) and (set(digits) == {"9"} or count > 1 or has_end):
            usual_gap = max(8, span / 8, np.median(np.diff(rest)))  # 95 follows 75 and 85.
            return gap > span or is_only_negative or (count > 2 and gap > usual_gap)
        if is_only_negative and len(digits) == 1:
            is_bipolar = gap <= 2 and span <= 2 * outer[-1]  # As a scale from -3 to 3 is.
            is_apart = (count > 1 and rest[-1] < 0) or (has_end and gap > 2)
            return not is_bipolar and (is_apart or (count > 4 and span >= 10))
        if is_scale and value in (7, 8, 9) and outer[-1] > 7:
            return (gap > 2 and (count > 1 or counts[-1] >= 10)) or (
                count > 1 and rest[-1] == 7 < value - 1
            )
        if is_scale and counts[-1] >= 10:
            return gap > 3 * span
        return count > 2 and gap > 5 * span and total >= 20

    return 2 * uses.sum() <= total + 1 and all(map(is_code, outer, uses))
