"""Small pieces of the sentences in results."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def counted(count: int, noun: str) -> str:
    plural = {"person": "people", "study": "studies"}.get(noun, f"{noun}s")
    return f"{count:,} {noun if count == 1 else plural}"


def in_prose(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def level_text(level: str) -> str:
    """A score such as 6/7 is a category with fifteen decimals."""
    return f"{float(level):.3g}" if re.fullmatch(r"-?\d?\.\d{6,}", level) else level


def between_levels(variable: str, level: str, against: str) -> str:
    """What follows `higher` or `lower`."""
    return f"where {variable!r} is {level_text(level)!r} than where it is {level_text(against)!r}"


def p_text(p: float) -> str:
    if p > 0.999:
        return "p > .999"
    return "p < .001" if p < 0.001 else f"p = {p:.3f}".replace("0.", ".")


def percent(share: float, digits: int = 3) -> str:
    """To significant digits, and never with an exponent."""
    rounded = Decimal(f"{100 * share:.{digits}g}")
    return f"{rounded:,f}%"


def scientific(number: float) -> str:
    """As a journal prints it: 5 × 10⁻⁶."""
    digits, _, exponent = f"{number:g}".partition("e")
    if not exponent:
        return digits
    power = power_of_ten(int(exponent))
    return power if digits == "1" else f"{digits} × {power}"


def with_interval(value: float, low: float, high: float, unit: str = "") -> str:
    """To the decimals that show two digits of the interval's width."""
    if not high > low:
        return f"{value:,.6g}{unit}"
    decimals = max(1 - math.floor(math.log10(high - low)), 0)
    shown, lower, upper = (minus(f"{number:z,.{decimals}f}") for number in (value, low, high))
    return interval_text(f"{shown}{unit}", lower, upper)


def interval_text(estimate: str, low: str, high: str, more: str = "") -> str:
    """For numbers that are already rounded. `more` stands last in the brackets."""
    return f"{estimate} (95% CI {low} to {high}{more})"


def fixed(number: float, decimals: int = 2) -> str:
    return minus(f"{number:z.{decimals}f}")


def minus(number: str) -> str:
    """With a minus sign for the hyphen."""
    return number.replace("-", "−")


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(_SUPERSCRIPTS)
