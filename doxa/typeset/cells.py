"""Numbers and names as a journal sets them."""

import math
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from doxa.prose import minus, power_of_ten

MISSING = "—"
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
P_VALUE = re.compile(
    r"p|.+_p|(.+_)?p_(value|holm|adjusted|bonferroni|fdr|within|general|shuffled)(_holm)?"
)
_WORDS = {
    **{word: word.upper() for word in ("aic", "bic", "ci", "ess", "id", "map", "mse", "rmse")},
    **{word: word.upper() for word in ("mae", "sd", "se", "ome", "auroc2", "kl", "lr", "roc")},
    **{
        "alpha": "α",
        "beta": "β",
        "gamma": "γ",
        "delta": "δ",
        "theta": "θ",
        "rho": "ρ",
        "r2": "R²",
        "rhat": "R-hat",
    },
    **{"ichao1": "iChao1", "sha256": "SHA-256", "holm": "(Holm)", "df": "df"},
    **{
        "gini": "Gini",
        "brier": "Brier",
        "i2": "I²",
        "tau": "τ",
        "q1": "Q1",
        "q3": "Q3",
        "log10": "log₁₀",
    },
    **{f"beta{power}": f"β{mark}" for power, mark in enumerate("₀₁₂₃")},
}
_TERMS = {"delta_aic": "ΔAIC", "d_prime": "d′", "m_ratio": "M-ratio", "meta_d": "meta-d′"}
_TERM = re.compile(rf"(?<![^_])({'|'.join(_TERMS)})(?![^_])")
# Room for a whole finding, as in the table of a sweep.
_CELL_CHARACTERS = 2500
# What lies below this is left over from rounding.
_NOISE = 1e-10


def heading(name: str) -> str:
    """A column's or a fact's name in words: `delta_aic` is ΔAIC, and `p` stays p."""
    first, *rest = _TERM.sub(lambda match: _TERMS[match[0]], name).split("_")
    first = _WORDS.get(
        first, first[:1].upper() + first[1:] if len(first.rstrip("′")) > 1 else first
    )
    return " ".join([first, *(_WORDS.get(word, word) for word in rest)])


def cells(name: str, values: Sequence[Any]) -> list[str]:
    """One column's values, its numbers sharing their decimal places."""
    sizes = [abs(value) for value in values if isinstance(value, float) and math.isfinite(value)]
    decimals = _decimals([size if size > _NOISE else 0.0 for size in sizes])
    # Among shares, one that is all but zero needs no power of ten.
    zero = 1e-4 if 0.01 < max(sizes, default=0) <= 1 else _NOISE
    return [_cell(name, value, decimals, zero) for value in values]


def _decimals(sizes: list[float]) -> int:
    if all(size.is_integer() for size in sizes):
        return 0
    magnitude = math.floor(math.log10(max(sizes)))
    if magnitude < -2:
        return min(1 - magnitude, 6)
    # A column of unlike quantities, such as a model's parameters, must not blur its small ones.
    is_mixed = sum(0 < size < 1 for size in sizes) >= len(sizes) / 4
    return 3 if is_mixed else max(1, min(3, 3 - magnitude))


def _cell(name: str, value: Any, decimals: int, zero: float) -> str:
    if pd.isna(value):
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        text = str(value)
        return text if len(text) <= _CELL_CHARACTERS else text[:_CELL_CHARACTERS] + "…"
    if name == "seed":
        return str(value)
    if P_VALUE.fullmatch(name) and 0 <= value <= 1:
        return "< .001" if value < 0.001 else "> .999" if value > 0.999 else f"{value:.3f}"[1:]
    return minus(_number(value, decimals, zero))


def _number(value: float, decimals: int, zero: float) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    # A value that the column's decimals would show as zero keeps its first digits.
    if abs(value) >= zero and not 0.5 * 10**-decimals < abs(value) < 1e12:
        if 1e-4 <= abs(value) < 1:
            return f"{value:.1g}"
        digits, power = f"{value:.1e}".split("e")
        return f"{digits} × {power_of_ten(int(power))}"
    return f"{value:z,.{decimals}f}"
