"""What surrounds the data in a file: rows of wording, empty rows, totals, and JSON in cells."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from doxa.tables.cells import all_empty, distinct, from_codes, is_empty, text_of
from doxa.tables.columns import NO_ANSWER, header_key, name_key
from doxa.tables.grid import Grid, as_typed, check_size, is_unnamed
from doxa.tables.numbers import number_matrix
from doxa.tables.tools import tool_of

_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
_TOTALS = {"total", "totals", "grand total", "sum", "mean", "means", "average", "avg"}
_STATISTICS = {"sd", "std", "stdev", "se", "sem", "median", "min", "max", "n", "count", "variance"}
_TOTAL_WORD = re.compile(rf"(?i)(?<![a-z])({'|'.join(_TOTALS)})(?![a-z])")
_CHECKED = 20  # How many of a row's or column's numbers are checked for being totals.


def only_data(grid: Grid) -> Grid:
    if grid.choices.as_read:
        return grid
    return _without_total_rows(_without_empty_rows(_without_wording(grid)))


def _without_wording(grid: Grid) -> Grid:
    """Below any second header, which becomes the grid's `wording`. It also tells the tool."""
    grid = replace(grid, tool=tool_of(grid.header))
    rows = [list(map(text_of, row)) for row in grid.frame.iloc[:2].to_numpy(object)]
    if not rows:
        return grid
    count = next((n for n, row in enumerate(rows, 1) if any(map(_IMPORT_ID.match, row))), 0)
    if (named_below := tool_of(rows[0])).wording:  # Qualtrics once had V1 above ResponseID.
        grid, count = replace(grid, tool=named_below), count or 1
    elif not count and grid.tool.wording and not rows[0][0]:
        count = 1
    elif not count and _is_wording(rows[0], grid.frame):
        grid, count = grid.noting(f"Row {grid.frame.index[0]} was read as a second header."), 1
    if not count:
        return grid
    pairs = zip(grid.header, rows[0], strict=True)
    wording = {name: text for name, text in pairs if text[:1] not in "{" and text != "Response"}
    return replace(grid, frame=grid.frame.iloc[count:], wording=wording)


def _is_wording(row: Sequence[str], frame: pd.DataFrame) -> bool:
    """Whether the row has words of its own above each column of numbers or of a few answers."""
    if any(re.fullmatch(r"[-+\d.,]+", text) for text in row):
        return False
    found, is_wide = [], len(set(row)) > 5
    for text, (_, cells) in zip(row, frame.iloc[1:200].items(), strict=True):
        if text in NO_ANSWER:
            continue
        below = [own for own in map(text_of, cells.tolist()) if own not in NO_ANSWER]
        if (
            below
            and sum(re.fullmatch(r"[-+\d.,]+", own) is not None for own in below) > len(below) / 2
        ):
            found.append(text if text[0].isalpha() else "")
        elif 2 * len(set(below)) < len(below) and (
            text in below or is_wide or re.search(r"\?| .* ", text)
        ):
            found.append("" if text in below else text)
    return len(set(found)) > max(1, len(found) / 2) and all(found)


def _without_empty_rows(grid: Grid) -> Grid:
    """Without rows that hold nothing, or repeat the header where files were pasted together."""
    grid = grid.keep(~all_empty((cells for _, cells in grid.frame.items()), len(grid.frame)))
    headers = np.full(len(grid.frame), len(grid.header) > 1)
    for name in grid.header:
        if not headers.any():
            break
        cells = grid.frame[name] if headers.all() else grid.frame[name][headers]
        headers[headers] = is_empty(cells) if is_unnamed(name) else cells == as_typed(name)
    return grid.keep(~headers)


def with_json_unpacked(grid: Grid, headers: Sequence[str]) -> Grid:
    """An object of one answer in a cell is that answer, and each key is a column too.

    jsPsych's survey screens write such cells. `headers` are those of the answers.
    """
    wanted = () if grid.choices.as_read else {"response", "responses", *map(header_key, headers)}
    for name in [name for name in grid.header if header_key(name) in wanted]:
        cells = grid.frame[name]
        sample = cells if grid.tool.screens else cells.iloc[:20]
        if not any(str(cell).startswith('{"') for cell in sample.tolist()):
            continue
        codes, values = distinct(cells)
        objects = list(map(_object, values))
        keys = list(dict.fromkeys(key for found in objects for key in found))
        check_size(len(cells), len(grid.header) + len(keys))
        answers = {f"{name}.{k}" if grid.find(k) else k: [o.get(k) for o in objects] for k in keys}
        grid = replace(grid, unpacked=[*grid.unpacked, *answers])
        pairs = zip(objects, values, strict=True)
        answers[name] = [next(iter(own.values())) if len(own) == 1 else cell for own, cell in pairs]
        grid = grid.with_columns({n: from_codes(codes, a, cells.index) for n, a in answers.items()})
    return grid


def _object(cell: object) -> dict[str, object]:
    try:
        return json.loads(cell) if isinstance(cell, str) and cell.startswith('{"') else {}
    except (ValueError, RecursionError):
        return {}


def _without_total_rows(grid: Grid) -> Grid:
    """A name is not enough, as `mean` may be an item: the row's numbers have to bear it out."""
    start = max(len(grid.frame) - 10, 2)
    names = enumerate(map(text_of, grid.frame.iloc[start:, :1].to_numpy(object).flat), start)
    keys = {index: name_key(name).removesuffix(":") for index, name in names}
    named = {index: key for index, key in keys.items() if key in _TOTALS}
    if keys and len(grid.header) > 4 and np.diff(grid.frame.index[-3:]).tolist() == [1, 2]:
        named.setdefault(len(grid.frame) - 1, "below an empty row")
    if not named or len(grid.header) < 2:
        return grid
    data, statistics = np.ones(len(grid.frame), bool), [i for i in keys if keys[i] in _STATISTICS]
    data[statistics] = False
    numbers = number_matrix(grid.frame.iloc[:, 1:_CHECKED], grid.parts[0].point).T
    for index in named:
        if _sums_up(numbers[index], numbers[:index][data[:index]])[-1]:
            data[index] = False
    # A row such as SD is known by the mean or the total beside it.
    return grid if data[list(named)].all() else grid.leave_out(~data, "summing up the others")


def total_columns(grid: Grid, names: Sequence[str]) -> list[str]:
    """Which of a wide table's columns of answers sum up others."""
    named = [index for index, name in enumerate(names) if _TOTAL_WORD.search(name)]
    if not named or len(named) > _CHECKED:  # So many are the items' own names.
        return []
    numbers, totals = number_matrix(grid.frame[names][:_CHECKED], grid.parts[0].point), []

    def sums_up(index: int, parts: list[int]) -> np.ndarray:
        # Among columns that are all alike, such as checks that all passed, each is the mean.
        unlike = (np.abs(numbers[parts] - numbers[index]) > 0.02 * np.abs(numbers[index])).any(
            axis=1
        )
        return _sums_up(numbers[index], numbers[parts]) & np.logical_or.accumulate(unlike)

    for index in named:
        others = [i for i in range(len(names)) if i != index and names[i] not in totals]
        # A total adjoins its parts, and an age may stand further off. But a few rows agree by luck.
        runs = [[i for i in others if i < index][::-1], [i for i in others if i > index]]
        adjoins = any(sums_up(index, run).any() for run in runs)
        whole = sums_up(index, [i for i in others if i not in named])[-1:].any()
        many = np.count_nonzero(~np.isnan(numbers[index])) > 2
        if (many and adjoins) or (whole and (many or name_key(names[index]) in _TOTALS)):
            totals.append(names[index])
    return totals


def _sums_up(totals: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """For each k, whether `totals` (n,) are the sums or means of the first k `parts` (k, n)."""
    given = np.nan_to_num(parts)
    counts, sums = np.cumsum(~np.isnan(parts), axis=0), np.cumsum(given, axis=0)
    shows = (counts > 1) & np.logical_or.accumulate(given != 0) & ~np.isnan(totals)
    means = sums / np.maximum(counts, 1)
    # A mean is often rounded.
    close = np.isclose([sums, means], totals, rtol=0.02).any(axis=0) | (means.round(1) == totals)
    return shows.any(axis=1) & (close | ~shows).all(axis=1)
