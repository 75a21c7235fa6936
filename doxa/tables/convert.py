"""Reading each of a long table's columns as its kind, which columns.py describes."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from doxa.errors import InputError
from doxa.prose import counted
from doxa.tables import doubts, recode
from doxa.tables.bands import band_indices, bands_for, named_bands
from doxa.tables.cells import (
    among,
    as_names,
    blanked,
    from_codes,
    in_order,
    is_empty,
    replaced,
    spread,
    texts_of,
)
from doxa.tables.codes import SUREST
from doxa.tables.columns import NO_ANSWER, Column, value_key
from doxa.tables.formats.isolated import UNSAVED_FORMULA
from doxa.tables.grid import BadCells, Grid
from doxa.tables.labels import in_likely_order, standing
from doxa.tables.numbers import NOT_A_NUMBER, Marks, Numbers, marks_shown, read_numbers
from doxa.tables.truth import NO_TRUTH, WORDS, read_truth


def converted(grid: Grid) -> Grid:
    numeric = [c.name for c in grid.columns if c.kind in ("number", "rating", "outcome")][:20]
    typed = grid.frame

    def marks() -> set[str]:
        return marks_shown(cell for name in numeric for cell in typed[name].iloc[:5000].unique())

    grid = replace(grid, marks=marks)
    traits = [name for column in grid.columns for name in column.told_apart_by]
    keys = [
        c
        for c in grid.columns
        if c.role in ("item", "study") or c.name in (*traits, *grid.wide[:1])
    ]
    keys += filter(None, [grid.with_role("answer")])
    sound = _sound_numbers(grid)
    rest = [column for column in grid.columns if column.name not in sound]
    done = {column.name: typed[column.name] for column in rest}
    # Answers come last, as options may name their items.
    for column in sorted(rest, key=lambda column: column.role == "answer"):
        # The other columns stay behind, or each step would copy them all.
        columns = list(dict.fromkeys([*keys, column]))
        frame = pd.DataFrame({c.name: done[c.name].array for c in columns}, typed.index, copy=False)
        own = _converted(replace(grid, frame=frame, columns=columns), column)
        done[column.name] = own.frame[column.name]
        grid = replace(grid, notes=own.notes, faults=own.faults)
    arrays = {name: cells.array for name, cells in done.items()}
    frame = pd.DataFrame(arrays, typed.index, copy=False)
    grid = replace(
        grid, frame=frame if sound.empty else pd.concat([frame, sound], axis=1)[grid.header]
    )
    for column in grid.columns:
        if column.kind == "id" and not grid.faults:
            grid = _without_repeats(grid, column)
    return grid


def _sound_numbers(grid: Grid) -> pd.DataFrame:
    """The hundreds of columns of a table of vectors at once, or none if one needs a closer look."""
    cells = grid.frame[[column.name for column in grid.columns if column.if_numeric]]
    if cells.empty or grid.choices.missing_values or grid.choices.recode or grid.parts[1:]:
        return cells[[]]
    read = _read(grid, pd.Series(cells.to_numpy().ravel()))
    if read.problems or np.isnan(read.values).any():
        return cells[[]]
    return pd.DataFrame(read.values.reshape(cells.shape), cells.index, cells.columns)


def _converted(grid: Grid, column: Column) -> Grid:
    name, faults = column.name, len(grid.faults)
    if grid.sheets and (formulas := grid.frame[name].isin([UNSAVED_FORMULA]).to_numpy()).any():
        why = "is a formula with no stored value. Open the workbook in Excel, and save it again."
        return grid.refusing(name, formulas, why)
    # A stored table's numbers were searched when it was first read, and its kept text was not.
    if grid.choices.as_read and (column.kind == "choice" or grid.frame[name].dtype.kind == "f"):
        is_searched = False
    else:
        is_searched = column.role == "answer" or column.kind == "outcome"
    grid = recode.recoded(recode.without_missing(grid, column), column)
    read = _names if column.kind in ("text", "id", "choice") else _numbers
    grid, cells = read(grid, column, is_searched)
    if len(grid.faults) == faults and column.categories and not cells.count():
        why = f"The column {grid.theirs(column)!r} is empty. Fill it in, or do without it."
        grid = grid.failing(why, column=name)
    elif len(grid.faults) == faults and not column.blank:
        why = "is not allowed: every row needs a value. Fill it in, or remove the row."
        grid = grid.refusing(name, cells.isna().to_numpy(), why)
    return grid.with_columns({name: cells})


def _names(grid: Grid, column: Column, is_searched: bool) -> tuple[Grid, pd.Series]:
    cells = grid.frame[column.name]
    if column.kind == "id" and cells.dtype in ("str", np.int64):
        texts = texts_of(pd.Index(cells))
        return grid, texts.where(texts != "").to_series(index=cells.index)
    if column.categories and column.kind == "text" and cells.dtype in ("str", np.int64):
        # Cells that are all spelt as their categories have no codes, dates or numbers to settle.
        names = as_names(cells)
        if names.cat.categories.isin(column.categories).all() and not grid.choices.bands:
            return grid, names
    if is_searched:
        read = read_numbers(cells, Marks("."))
        grid, read = doubts.without_labelled_gaps(grid, column, read)
        if read.problems:
            grid = doubts.with_stray_codes_asked(grid, column)
        else:
            grid = doubts.with_codes_asked(grid, column, read.values)
    if column.categories:
        grid = recode.as_categories(grid, column)
    cells = (grid := _banded(grid, column)).frame[column.name]
    names = as_names(cells)
    if column.kind in ("choice", "outcome"):
        grid, names = _choices(grid, column, names)
    elif column.role == "person":
        grid = doubts.with_placeholders_asked(grid, column, names)
    if getattr(cells.dtype, "ordered", False):
        names = in_order(names, texts_of(cells.cat.categories))
    return grid, names.astype("str") if column.kind == "id" else names


def _banded(grid: Grid, column: Column) -> Grid:
    """Numbers go into the user's `bands`, or into those that the column's categories name."""
    points = [points for _, _, points in recode.aimed_at(grid, column, grid.choices.bands)]
    if not points and not named_bands(column.categories):
        return grid
    cells = grid.frame[column.name]
    read = _read(grid, blanked(cells, among(cells, column.categories)))
    numbers = read.values
    if read.labels is not None and not points:  # A labelled code is no amount, unless it is cut.
        numbers = np.where(read.labels.isna(), numbers, np.nan)
    if not points and np.isnan(numbers).all():
        return grid
    bands = bands_for(column.categories, points[0] if points else (), numbers)
    labels = [band.label for band in bands]
    problems = [problem for problem in read.problems if points or problem.why != NOT_A_NUMBER]
    grid = grid.with_problems(
        column.name, [replace(p, rows=p.rows & ~among(cells, labels)) for p in problems]
    )
    grid = doubts.with_codes_asked(grid, column, numbers)
    try:
        indices = band_indices(numbers, bands)
    except InputError as error:
        return grid.failing(f"For {column.name!r}: {error.detail}", column=column.name)
    if points:
        cells = blanked(cells, np.isnan(numbers) & ~among(cells, labels))
    return grid.with_columns({column.name: replaced(cells, indices, labels, ordered=True)})


def _choices(grid: Grid, column: Column, names: pd.Series) -> tuple[Grid, pd.Series]:
    """Each answer in its commonest spelling, and words such as NA as no answer."""
    codes, texts = names.cat.codes.to_numpy(), names.cat.categories.tolist()
    gaps = spread([text in {*NO_ANSWER, "."} - {"None"} for text in texts], codes, False)
    gaps &= ~doubts.valid_rows(grid, column)
    if "None" in texts and not grid.choices.as_read:
        grid, nones = doubts.none_as_gap(grid, column, names)
        gaps |= nones
    # Yes and yes are one answer, but A and a, with no other answer, are two.
    answers = {text.lower() for text in texts if text not in NO_ANSWER}
    same = str if list(map(len, answers)) == [1] else value_key
    commonest_first = np.argsort(-np.bincount(codes[codes >= 0]), stable=True)
    usual = {same(texts[index]): texts[index] for index in commonest_first[::-1]}
    if gaps.any() or len(usual) < len(texts):
        spellings = [usual[same(text)] for text in texts]
        names = as_names(from_codes(np.where(gaps, -1, codes), spellings, names.index))
    return grid, names


def _numbers(grid: Grid, column: Column, is_searched: bool) -> tuple[Grid, pd.Series]:
    read = _read(grid, grid.frame[column.name])
    if column.kind == "outcome" and _is_of_words(read):
        return _names(grid, column, is_searched)
    if is_searched:
        grid, read = doubts.without_labelled_gaps(grid, column, read)
    cells, true_values = grid.frame[column.name], grid.choices.params.get("true_values") or ()
    if column.kind == "boolean" or (column.kind == "rating" and _is_binary(grid, cells, read)):
        read = read_truth(cells, true_values)
    elif is_searched:
        grid = doubts.with_codes_asked(grid, column, read.values)
        grid = grid if read.labels is None else doubts.with_order_asked(grid, column, read.labels)
    elif column.blank and not grid.choices.as_read and (read.values <= SUREST[1]).any():
        grid = doubts.with_codes_asked(grid, column, read.values)
    grid = grid.with_problems(column.name, [_with_advice(column, cells, p) for p in read.problems])
    grid, values = recode.reversed_items(grid, column, read.values)
    if column.kind == "boolean":
        return grid, pd.Series(pd.arrays.BooleanArray(values == 1, np.isnan(values)), cells.index)
    return grid, pd.Series(values, cells.index, copy=False)


def _read(grid: Grid, cells: pd.Series) -> Numbers:
    points = np.array([part.point for part in grid.parts])
    marks = Marks(grid.choices.decimal, bool(points.all()), grid.marks, grid.choices.percentages)
    read = read_numbers(cells, marks)
    if points.all() or not points.any():
        return read
    # Files that were saved in different countries each have their own decimal mark.
    rows, marks = points[grid.part_indices()], replace(marks, elsewhere=set)
    one = read_numbers(cells.where(rows), replace(marks, stated=None, point=True))
    other = read_numbers(cells.mask(rows), marks)
    values = np.where(rows, one.values, other.values)
    return Numbers(values, [*one.problems, *other.problems], read.labels)


def _is_of_words(read: Numbers) -> bool:
    """Whether every value is a label, or most are. A few words among numbers are a fault."""
    words = sum(int(problem.rows.sum()) for problem in read.problems if problem.why == NOT_A_NUMBER)
    numbers = int(np.isfinite(read.values).sum())
    return words > numbers or (read.labels is not None and read.labels.count() == numbers)


def _is_binary(grid: Grid, cells: pd.Series, read: Numbers) -> bool:
    if not read.problems:
        return len(pd.unique(read.values[~np.isnan(read.values)])) == 2
    answers = set(map(value_key, as_names(cells).cat.categories)) - NO_TRUTH
    named = map(value_key, grid.choices.params.get("true_values") or ())
    return len(answers) <= 2 or answers <= {*WORDS, *named}


def _with_advice(column: Column, cells: pd.Series, problem: BadCells) -> BadCells:
    """Where most of a column is a few words, they are a scale that needs its order."""
    if problem.why != NOT_A_NUMBER:
        return problem
    texts = as_names(cells[~is_empty(cells, words=True)]).cat.categories.tolist()
    if 2 * problem.rows.sum() <= cells.count() or not 1 < len(texts) <= 15:
        words = as_names(cells[problem.rows]).cat.categories
        if len(words) > 20 or words.str.contains(r"\d").any():
            return problem
        remedy = {"missing_values": {column.name: words.tolist()}}
        return replace(problem, remedies={"It means no answer": remedy})
    is_ordered = getattr(cells.dtype, "ordered", False)
    order = list(texts_of(cells.cat.categories)) if is_ordered else in_likely_order(texts)
    rule = {column.name: order}
    why = "is not a number. Give the labels from lowest to highest with recode, as in"
    is_likely = is_ordered or list(map(standing, texts)).count(None) < 2
    scale = {column.scale: [1, len(order)]} if column.scale else {}
    remedies = {"This is their order": {"recode": rule, **scale}} if is_likely else {}
    ends = f", and {column.scale} as 1,{len(order)}" if scale else ""
    return BadCells(problem.rows, f"{why} {json.dumps(rule)}{ends}.", remedies, order)


def _without_repeats(grid: Grid, column: Column) -> Grid:
    """Rows that repeat an id are one if they agree, so the ratings' file can list statements."""
    name, ids = column.name, grid.frame[column.name]
    if _ascend(ids) or (count := len(ids.unique())) == len(ids):
        return grid
    if column.role == "person" and 2 * count >= len(ids):  # Two people may have one id.
        why = "is in an earlier row too. Remove the repeated row, or give it another id."
        return grid.refusing(name, ids.duplicated().to_numpy(), why)
    firsts = grid.frame.groupby(name, sort=False).transform("first")
    for other, usual in firsts.items():
        differs = (grid.frame[other].notna() & (grid.frame[other] != usual)).to_numpy(bool)
        why = (
            f"is in an earlier row too, with another {grid.names.get(other, other)!r}. "
            "Correct one, remove one, or give it another id."
        )
        grid = grid.refusing(name, differs, why)
    grid = grid.with_columns(dict(firsts.items())).keep(~ids.duplicated().to_numpy())
    rows = f"Its {len(ids):,} rows were read as {counted(len(grid.frame), 'row')}"
    return grid if grid.faults else grid.noting(f"{rows}, since those of one {name} agree.")


def _ascend(ids: pd.Series) -> bool:
    """Whether they run as p9, p10, p11 do, which is ten times quicker to see than any repeat."""
    texts, longer = ids.array, np.diff(ids.str.len())
    return bool(((longer > 0) | ((longer == 0) & (texts[1:] > texts[:-1]))).all())
