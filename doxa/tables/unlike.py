"""Finding the columns of a wide table that are unlike its answers, such as ages and durations."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from doxa.tables.cells import concatenated, text_of
from doxa.tables.choices import named_by
from doxa.tables.columns import NO_ANSWER, value_key
from doxa.tables.grid import Grid
from doxa.tables.numbers import number_matrix

# The whole headers of what is often asked besides the items. The second may also name an item.
_COVARIATE = re.compile(
    r"(what is your |participant |respondent )?(age|gender|sex|education|educ?|ethnicity|cond"
    r"|condition|id|nr|alter|geschlecht|year (of birth|born)|birth ?year|criterion|true value"
    r"|edad|idade|âge|età|leeftijd|ålder|wiek|sexo|sexe|género|geslacht|yob|(post|postal |zip )code"
    r"|time taken|total approvals|nationality|bmi|finished|total|sum|score)"
    r"( in years| years| group)?|how old are you"
)
_POSSIBLE_COVARIATE = re.compile(
    r"(what is your )?(income|race|country|language|party|group|site|wave|session|date|time|no"
    r"|code|actual|category|mean|order|progress|status|completed?|(fe)?male|year|height|weight"
    r"|zip|points|version|list|politics|ideology|religion|device|browser)"
)
# Words of measurements, in any header, and in one that is written as a variable's name.
_MEASUREMENT = re.compile(
    r"(\w+ ){0,2}(rt|duration|latency|seconds|total score)( \w+){0,2}"
    r"|.* (ms|score|order|in seconds)"
    r"|.*\b((i|you|informed) consent|your (age|gender|sex)|how old are you)\b.*|consent"
)
_VARIABLE = re.compile(
    r"(?=.* ).*\b(time|secs?|id|conf|confidence|certainty|version|cm|kg|age|gender)\b"
)
# A column that was made from another: Q3_r, log_apple, or apple.1 as R and pandas name a repeat.
_DERIVED = re.compile(r"(?i)^(log|ln|z)_|(\.+\d+|(_|(?<=\d))(r|rev|reversed|recoded|z|log))$")
# As Google Forms and Qualtrics write a row of a grid: "How many? [apple]", "How many? - apple".
_GRID_ROW = re.compile(r"(?s).* \[(.+)\]|.*(?:[?:.)]-|\s-\s)\s*(.+)")
_SAMPLED_CELLS = 100_000


def unlike_columns(grid: Grid, names: Sequence[str]) -> list[str]:
    """Those that differ from most by their values, or by their headers."""
    if len(names) < 3:
        return []
    sample = [grid[name][: max(20, _SAMPLED_CELLS // len(names))] for name in names]
    codes = [code for own in grid.choices.missing_values.values() for code in own]
    cells, gaps = concatenated(sample), [*NO_ANSWER - {"None"}, ".", "-", *codes]
    filled = ~cells.holds(gaps).reshape(len(names), -1)
    keys = cells.per_row(lambda cell: value_key(text_of(cell)), object).reshape(filled.shape)
    values = [set(own[given]) for own, given in zip(keys, filled, strict=True)]
    alike, unlike = _by_words(names, values)
    numbers = np.where(filled, number_matrix(sample, grid.parts[0].point), np.nan)
    is_numeric = 2 * np.isfinite(numbers).sum(axis=1) > filled.sum(axis=1)
    if 2 * is_numeric.sum() > len(names):
        on_scale, off_scale = _by_numbers(numbers, is_numeric)
        alike, unlike = alike | on_scale, unlike | off_scale | (~is_numeric & filled.any(axis=1))
    # Qualtrics' embedded data, unlike its questions, have no wording but their names.
    unworded = np.array([grid.wording.get(name) == name for name in names]) & grid.tool.wording
    headers = [(_spaced(name), _spaced(grid.wording.get(name, "")[:300])) for name in names]
    covariate, possible, measured = (
        np.array([any(map(pattern.fullmatch, pair)) for pair in headers])
        for pattern in (_COVARIATE, _POSSIBLE_COVARIATE, _MEASUREMENT)
    )
    variable = np.array([" " not in n and bool(_VARIABLE.match(_spaced(n))) for n in names])
    for few in (unworded, measured, variable & (variable.sum() > 2)):
        unlike |= few & (2 * few.sum() <= len(names))
    # `country` may be a word to rate, if it has the others' range of answers.
    is_typical = alike & (np.array(list(map(len, values))) >= np.median(list(map(len, values))))
    possible = (possible & ~(is_typical & pd.Index(names).str.islower())) | (
        variable & ~variable.all()
    )
    if grid.layout == "participant_rows":
        possible |= _by_form(grid, names, alike)
    # So may `age`, if it also stands among them.
    inside = _between(~unlike & ~covariate & ~possible)
    unlike |= (covariate & ~(alike & inside)) | (possible & ~inside)
    recoded = {own for name in grid.choices.recode for own in named_by(name, names)}
    found = [name for name, own in zip(names, unlike, strict=True) if own and name not in recoded]
    return [] if unlike.all() else found


def _spaced(header: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", header))).lower()


def _by_form(grid: Grid, names: Sequence[str], alike: np.ndarray) -> np.ndarray:
    """Which headers are not formed as most are, or repeat another's item."""
    headers = pd.Index(names)
    questions, items = zip(*(grid_row(grid.wording.get(name, name)) for name in names), strict=True)
    tags = headers.str.extract(r"^([^\W_]+[_.])", expand=False).fillna("")
    forms = [question or tag for question, tag in zip(questions, tags, strict=True)]
    numbered = np.array(headers.str.fullmatch(r"[^\s\d]*\d\S*"))
    if 3 * numbered.sum() >= 2 * len(names):
        odd = ~numbered & ~np.array(headers.str.contains("[0-9]"))
    else:
        odd = np.array(headers.str.fullmatch(r"Q\d+")) & (3 * numbered.sum() < len(names))
    stems = headers.str.replace(_DERIVED, "", regex=True)
    odd |= (stems != headers) & stems.isin(names) & (2 * (stems != headers).sum() < len(names))
    sharing = pd.Series(forms).map(Counter(filter(None, forms))).to_numpy()
    odd |= (sharing < 3) & ~alike & (3 * sharing.max() >= max(12, 2 * len(names)))
    if any(column.name == grid.wide[1] and column.kind == "number" for column in grid.columns):
        odd |= pd.Index(items).duplicated() & (sharing > 2)  # "How sure?" after "How many?"
    return odd & ~np.array(headers.str.contains("(?i)check|attn|attention|catch"))


def grid_row(header: str) -> tuple[str, str]:
    """The question and the item in a row of a grid. Any other header has no question."""
    found = _GRID_ROW.fullmatch(header[-1000:])
    if not found:
        return "", header
    return header[: found.start(found.lastindex or 0)], (found[1] or found[2]).strip()


def _between(chosen: np.ndarray) -> np.ndarray:
    """From the first of the chosen to the last."""
    return np.logical_or.accumulate(chosen) & np.logical_or.accumulate(chosen[::-1])[::-1]


def _by_words(names: Sequence[str], values: Sequence[set[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Which columns share most columns' words for their answers, and which clearly do not."""
    uses = Counter(value for own in values for value in own)
    common = {word for word, count in uses.items() if 2 * count > len(names) and word.islower()}
    alike = np.array([not common.isdisjoint(own) for own in values])
    sizes = np.array(list(map(len, values)))
    unlike = np.array([{"male", "female"} <= own for own in values]) & ~alike
    unlike |= (sizes > 12) & (np.median(sizes) <= 3)
    if common:
        known = set().union(*(values[index] for index in np.flatnonzero(alike).tolist()))
        apart = np.array([known.isdisjoint(own) for own in values]) & (sizes > 0)
        # A question may have words of its own, if they are no more and it is named or placed as
        # the others are.
        forms = pd.Index(names).str.replace(r"\d+", "", regex=True)
        fits = (sizes <= np.median(sizes) + 1) & (_between(alike) | forms.isin(forms[alike]))
        unlike |= apart & ~fits
    return alike, unlike


def _by_numbers(numbers: np.ndarray, is_numeric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the `numbers` (columns, rows) are on a scale that most share, and which off it."""
    counts = np.isfinite(numbers).sum(axis=1)
    off = (np.diff(numbers) == 1).all(axis=1) & (counts > 5)  # It numbers the rows.
    lows, highs = np.fmin.reduce(numbers, axis=1), np.fmax.reduce(numbers, axis=1)
    bottom, top = np.quantile([lows[is_numeric], highs[is_numeric]], 0.5, axis=1, method="lower")
    # Ones and twos, where all else is an amount.
    if top > 20 and not ((highs > 2) & (highs <= 10)).any():
        off |= (lows >= 0) & (highs <= 2) & (counts > 5) & ~_between(highs > 2)
    # Years of birth and clock times hardly vary, beside estimates that do.
    is_flat, is_spread = (lows > 1000) & (highs / 1.05 < lows), highs / 2 > lows
    off |= is_flat & (counts > 5) & ~_between(is_spread) & (4 * is_spread.sum() > 3 * len(lows))
    if 2 * (highs == top).sum() < is_numeric.sum() or numbers.shape[1] < 8:
        return np.zeros(len(numbers), bool), off
    # One value off the scale is a code or an attention check's answer, and not another scale.
    beyond = np.where(numbers > top, numbers, np.nan)
    varied = np.fmax.reduce(beyond, axis=1) > np.fmin.reduce(beyond, axis=1)
    off |= varied & (5 * np.isfinite(beyond).sum(axis=1) > counts) & (highs >= 2 * top - bottom)
    fractional = 5 * (numbers % 1 > 0).sum(axis=1) > counts
    off |= fractional & (top <= 11) & (2 * fractional.sum() < len(numbers))
    return highs <= top, off
