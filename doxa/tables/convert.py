"""Reading each of a long table's columns as its kind, which columns.py describes."""

import re
from dataclasses import replace
from functools import cache

import numpy as np

from doxa.errors import listing
from doxa.tables import categories, doubts, recode
from doxa.tables.cells import Cells, concatenated, text_of, texts_of
from doxa.tables.codes import SUREST
from doxa.tables.columns import NO_ANSWER, Column, value_key
from doxa.tables.faults import Problem
from doxa.tables.formats.isolated import UNSAVED_FORMULA
from doxa.tables.grid import Grid
from doxa.tables.labels import in_likely_order, standing
from doxa.tables.numbers import NOT_A_NUMBER, Marks, Numbers, Reader, marks_shown, read_numbers
from doxa.tables.truth import NO_TRUTH, WORDS, read_truth

_NO_CHOICE = {*NO_ANSWER, "."} - {"None"}


def converted(grid: Grid) -> Grid:
    """Numbers and truths become floats, ids become text, and names are left as cells."""
    read = _number_reader(grid)
    vectors = _vectors(grid, read)
    grid = grid.with_cells(vectors)
    # Answers come last, as options may name their items.
    for column in sorted(grid.columns, key=lambda column: column.role == "answer"):
        grid = grid if column.name in vectors else _converted(grid, column, read)
    return grid


def _number_reader(grid: Grid) -> Reader:
    typed = [grid[c.name] for c in grid.columns if c.kind in ("number", "rating", "outcome")][:20]
    shown = cache(lambda: marks_shown(cell for cells in typed for cell in cells[:5000].unique))
    points = np.array([part.point for part in grid.parts])
    marks = Marks(grid.choices.decimal, bool(points.all()), shown, grid.choices.percentages)
    if points.all() or not points.any():
        return lambda cells: read_numbers(cells, marks)

    def by_file(cells: Cells) -> Numbers:
        """Files that were saved in different countries each have their own decimal mark."""
        rows, alone = points[grid.part_indices()], replace(marks, elsewhere=set)
        one = read_numbers(cells.blanked(~rows), replace(alone, stated=None, point=True))
        if one.problems:  # Otherwise the user's mark is meant for the other files.
            one = read_numbers(cells.blanked(~rows), replace(alone, point=True))
        other = read_numbers(cells.blanked(rows), alone)
        values = np.where(rows, one.values, other.values)
        return Numbers(values, [*one.problems, *other.problems], read_numbers(cells, marks).labels)

    return by_file


def _vectors(grid: Grid, read: Reader) -> dict[str, Cells]:
    """The many columns of a table of vectors at once, but for any that need a closer look."""
    names = [column.name for column in grid.columns if column.if_numeric]
    if not names or grid.choices.recode or len(grid.parts) > 1:
        return {}
    numbers, problems, _ = read(concatenated([grid[name] for name in names]))
    codes = [code for own in grid.choices.missing_values.values() for code in own]
    unsound = np.any([Cells(numbers).holds(["", *codes]), *(own.rows for own in problems)], axis=0)
    columns = zip(names, *(own.reshape(len(names), -1) for own in (numbers, unsound)), strict=True)
    return {name: Cells(own) for name, own, rows in columns if not rows.any()}


def _converted(grid: Grid, column: Column, read: Reader) -> Grid:
    name, faults, is_outcome = column.name, len(grid.faults), column.kind == "outcome"
    if grid.sheets and (formulas := grid[name].equals(UNSAVED_FORMULA)).any():
        why = "is a formula with no stored value. Open the workbook in Excel, and save it again."
        return grid.with_bad_cells(name, formulas, why)
    # A stored table's numbers were searched for codes when first read, but not its kept text.
    is_stored = grid.choices.as_read and (column.kind == "choice" or grid[name].is_numeric)
    is_searched = (column.role == "answer" or is_outcome) and not is_stored
    grid = recode.recoded(recode.without_missing(grid, column, read), column)
    if column.kind == "id":
        grid = grid.with_cells({name: Cells(texts_of(grid[name].array))})
    else:
        numbers = None if column.kind in ("text", "choice") else read(grid[name])
        if numbers is None or (is_outcome and _is_of_words(numbers)):
            grid = _as_names(_with_codes_asked(grid, column) if is_searched else grid, column, read)
        else:
            grid = _as_numbers(grid, column, numbers, read, is_searched)
    if len(grid.faults) > faults:
        return grid
    if column.categories and not grid[name].texts:
        why = f"The column {grid.theirs(column)!r} is empty. Fill it in, or do without it."
        return grid.with_fault(why, column=name)
    why = "is not allowed: every row needs a value. Fill it in, or remove the row."
    return grid if column.blank else grid.with_bad_cells(name, _gaps(column, grid[name]), why)


def _gaps(column: Column, cells: Cells) -> np.ndarray:
    return cells.is_null() if column.kind == "id" or cells.is_numeric else cells.by_text.codes < 0


def _with_codes_asked(grid: Grid, column: Column) -> Grid:
    """For answers that are choices, whether they are written as numbers or as words."""
    numbers, problems, labels = read_numbers(grid[column.name], Marks("."))
    if labels:
        grid = doubts.without_labelled_gaps(grid, column, labels, numbers)
    if problems:
        return doubts.with_stray_codes_asked(grid, column)
    numbers = np.where(grid[column.name].is_null(), np.nan, numbers)
    return doubts.with_codes_asked(grid, column, numbers)


def _as_names(grid: Grid, column: Column, read: Reader) -> Grid:
    if column.categories:
        grid = categories.by_codes_or_labels(categories.with_dates_refused(grid, column), column)
    grid = categories.banded(grid, column, read)
    if column.kind != "text":
        return _as_choices(grid, column)
    return doubts.with_ids_asked(grid, column) if column.role == "person" else grid


def _as_choices(grid: Grid, column: Column) -> Grid:
    """Each answer in its commonest spelling, and words such as NA as no answer."""
    if "None" in grid[column.name].texts and not grid.choices.as_read:
        grid = doubts.without_nones(grid, column)
    cells = grid[column.name]
    codes, texts = cells.by_text.codes, cells.texts
    gaps = cells.per_row(lambda cell: text_of(cell) in _NO_CHOICE) & ~doubts.valid_rows(
        grid, column
    )
    # Yes and yes are one answer, but A and a, with no other answer, are two.
    answers = {text.lower() for text in texts if text not in NO_ANSWER}
    same = str if list(map(len, answers)) == [1] else value_key
    commonest_first = np.argsort(-np.bincount(codes + 1)[1:], stable=True)
    usual = {same(texts[index]): texts[index] for index in commonest_first[::-1]}
    spelt = cells.map(lambda cell: usual.get(same(text_of(cell)), ""))
    return grid.with_cells({column.name: spelt.blanked(gaps)})


def _as_numbers(
    grid: Grid, column: Column, read: Numbers, reader: Reader, is_searched: bool
) -> Grid:
    if is_searched and read.labels:
        grid = doubts.without_labelled_gaps(grid, column, read.labels, read.values)
        read = reader(grid[column.name])
    cells, true_values = grid[column.name], grid.choices.params.get("true_values") or ()
    if column.kind == "boolean" or (column.kind == "rating" and _is_binary(grid, cells, read)):
        read = read_truth(cells, true_values)
    elif is_searched:
        grid = doubts.with_scale_implied(grid, column, read)
        grid = doubts.with_codes_asked(grid, column, read.values)
        grid = doubts.with_order_asked(grid, column, read.labels) if read.labels else grid
    elif column.blank and not grid.choices.as_read and (read.values <= SUREST[1]).any():
        grid = doubts.with_codes_asked(grid, column, read.values)
    grid = grid.with_problems(column.name, [_with_advice(column, cells, p) for p in read.problems])
    return recode.reversed_items(grid.with_cells({column.name: Cells(read.values)}), column)


def _is_of_words(read: Numbers) -> bool:
    """Whether every value is a label, or most are. A few words among numbers are a fault."""
    if not read.problems and not read.labels:
        return False
    words = sum(problem.rows.sum() for problem in read.problems if problem.why == NOT_A_NUMBER)
    numbers = np.isfinite(read.values).sum()
    return bool(words > numbers or (read.labels and (~read.labels.is_empty()).sum() == numbers))


def _is_binary(grid: Grid, cells: Cells, read: Numbers) -> bool:
    if not read.problems:
        return len(Cells(read.values[~np.isnan(read.values)]).unique) == 2
    answers = set(map(value_key, cells.texts)) - NO_TRUTH
    named = map(value_key, grid.choices.params.get("true_values") or ())
    return len(answers) <= 2 or answers <= {*WORDS, *named}


def _with_advice(column: Column, cells: Cells, problem: Problem) -> Problem:
    """Where most of a column is a few words, they are a scale that needs its order."""
    if problem.why != NOT_A_NUMBER:
        return problem
    rows, answers = problem.rows, cells[~cells.is_empty(words=True)]
    if 2 * rows.sum() <= len(answers) or not 1 < len(answers.texts) <= 15:
        words = cells[rows].texts
        if len(words) > 20 or re.search(r"\d", "".join(words)):
            return problem
        remedies = {"It means no answer": {"missing_values": {column.name: words}}}
        return Problem(rows, "is not a number. Correct it.", remedies)
    order = list(cells.order or in_likely_order(answers.texts))
    why = (
        f"is not a number. Give the labels, {listing(order, 15)}, from lowest to highest in recode."
    )
    is_likely = cells.order or list(map(standing, answers.texts)).count(None) < 2
    ordered = {"This is their order": {"recode": {column.name: order}}}
    return Problem(rows, why, ordered if is_likely else None, order)
