"""From the table to its studies, each with its own people, coding and scale."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from doxa.analyses.metacognition import scales
from doxa.analyses.metacognition.mixing import are_coded_apart, mixing_notes
from doxa.analyses.metacognition.scoring import score
from doxa.analyses.metacognition.tables import WATCHED, by_columns, task_suffixes
from doxa.errors import InputError, LimitError, listing, suggestion
from doxa.framework.declarations import Request
from doxa.numerics.contrasts import in_order
from doxa.prose import counted, percent
from doxa.tables import checks
from doxa.tables.columns import NO_ANSWER

MOST_STUDIES = 2_000
MOST_LEVELS = 50  # Of one `by` column in one study.
MOST_CELLS = 500_000  # People × their levels, in all studies.

_Columns = Mapping[str, Any]


@dataclass(frozen=True)
class Study:
    """A study's complete trials. A cell is one person at one level of all the `by` columns.

    `cell`, `confidence`, `correct` and `second` (the stimulus, with two choices) are (trials,).
    `person` and `level` are (cells,), and index `people` and `combinations`. That is (levels,
    variables), and indexes each list in `levels`. `notes` are remarks on the reading, by topic.
    """

    name: str
    people: list[str]
    levels: dict[str, list[str]]
    combinations: NDArray
    person: NDArray
    level: NDArray
    cell: NDArray
    confidence: NDArray
    correct: NDArray
    second: NDArray | None
    scale: str
    scored_by: str
    omitted: int
    notes: dict[str, str]


@dataclass(frozen=True)
class Studies:
    """`skipped` has the reason for each study that is not here. The reader notes `unread`."""

    studies: list[Study]
    by: list[str]
    skipped: dict[str, str]
    unread: dict[str, str]

    @property
    def left_out(self) -> dict[str, str]:
        return self.skipped | self.unread


def read_studies(request: Request) -> Studies:
    frame, params = request.tables["trials"], request.params
    by = by_columns(params["by"])
    if absent := [name for name in by if name not in frame]:
        raise InputError(
            f"Table 'trials' has no column {listing(absent)}, which `by` names. Check the name.",
            table="trials",
            parameter="by",
        )
    studies, skipped = [], {}
    for name, columns in _parts(frame, by):
        try:
            studies.append(_study(name, columns, by, params, alone="study" not in frame))
        except InputError as error:
            skipped[name] = error.detail
    unread = dict(checks.unread_files(frame))
    if not studies:
        raise InputError(_nothing_left(unread | skipped), table="trials")
    known = [*(study.name for study in studies), *skipped, *unread]
    for name in params["study_scales"] or ():
        if name not in known:
            message = f"`study_scales` names no study: {name!r:.200}. {suggestion(name, known)}"
            raise InputError(message, parameter="study_scales")
    if (cells := sum(len(study.person) for study in studies)) > MOST_CELLS:
        raise LimitError(
            f"The people, at each of their levels of `by`, make {cells:,}, and may make "
            f"{MOST_CELLS:,}. Check the column `participant`, or split the job.",
            parameter="by",
        )
    return Studies(studies, by, skipped, unread)


def _nothing_left(reasons: Mapping[str, str]) -> str:
    if len(reasons) == 1:
        return f"Table 'trials': {next(iter(reasons.values()))}"
    first = " ".join(f"{name!r:.200}: {why}" for name, why in list(reasons.items())[:3])
    return f"Table 'trials': none of its {len(reasons):,} studies can be analysed. {first}"


def _parts(frame: pd.DataFrame, by: list[str]) -> Iterator[tuple[str, _Columns]]:
    """Each study's columns. Tasks that stand side by side, or are coded apart, are studies too."""
    columns = {name: frame[name].array for name in frame}
    columns["participant"] = _without_gaps(columns["participant"])
    studies: Mapping[Any, Any] = {None: slice(None)}
    if "study" in frame:
        if (count := len(columns["study"].categories)) > MOST_STUDIES:
            raise LimitError(
                f"There are {count:,} studies, and may be {MOST_STUDIES:,}. Check the column "
                "`study`, or split the job."
            )
        studies = frame.groupby("study", observed=True).indices
    suffixes = task_suffixes(columns)
    for study, rows in studies.items():
        own = _rows(columns, rows)
        shared = {name: own[name] for name in ("participant", *by, *WATCHED) if name in own}
        tasks = [suffix for suffix in suffixes if _is_used(own.get(f"confidence_{suffix}"))]
        if not tasks or _is_used(own.get("confidence")):
            parts = _by_task(shared | _task(own, ""), by)
        else:
            parts = {suffix: shared | _task(own, f"_{suffix}") for suffix in tasks}
            # The rows without a confidence are other tasks' trials.
            parts = {s: _rows(part, ~np.isnan(part["confidence"])) for s, part in parts.items()}
        for task, part in parts.items():
            yield ": ".join(filter(None, [study, task and f"task {task}"])) or "all", part


def _without_gaps(people: pd.Categorical) -> pd.Categorical:
    """Among numbered people, NA and NaN are nobody. Among named ones they may be names."""
    gaps = people.categories.isin(NO_ANSWER)
    if gaps.any() and people.categories[~gaps].str.fullmatch(r"[\d.]+").any():
        return people.remove_categories(people.categories[gaps])
    return people


def _by_task(columns: _Columns, by: list[str]) -> Mapping[str, _Columns]:
    task = columns.get("task")
    if task is None or "task" in by or not _is_coded_apart(columns, "task"):
        return {"": columns}
    names = [*task.categories, "unnamed"]  # An empty cell's code is −1.
    return {names[code]: _rows(columns, task.codes == code) for code in pd.unique(task.codes)}


def _is_coded_apart(columns: _Columns, by: str) -> bool:
    return are_coded_apart(columns[by].codes, columns["response"].codes, columns["confidence"])


def _rows(columns: _Columns, rows: NDArray | slice) -> _Columns:
    return {name: column[rows] for name, column in columns.items()}


def _is_used(column: Any) -> bool:
    return column is not None and not column.isna().all()


def _task(columns: _Columns, suffix: str) -> dict[str, Any]:
    """A task's four columns, with empty ones for those that it lacks."""
    rows = len(columns["participant"])
    empty = pd.Categorical.from_codes(np.full(rows, -1), categories=[])
    task = {
        name: pd.Categorical(columns.get(name + suffix, empty))
        for name in ("stimulus", "response", "correct")
    }
    confidence = np.asarray(columns.get(f"confidence{suffix}", np.full(rows, np.nan)), float)
    return {**task, "confidence": confidence}


def _study(
    name: str, columns: _Columns, by: list[str], params: Mapping[str, Any], *, alone: bool
) -> Study:
    # Some tools write the largest float for no value.
    confidence = np.where(np.abs(columns["confidence"]) < 1e15, columns["confidence"], np.nan)
    # Rounding makes 0.7 one rating, whatever arithmetic produced it.
    confidence, ends = confidence.round(9), params["confidence_range"]
    low, high = ends or (-np.inf, np.inf)
    scoring = score(columns["stimulus"], columns["response"], columns["correct"])
    variables = [variable for variable in by if _is_used(columns[variable])]
    kept = (confidence >= low) & (confidence <= high) & ~np.isnan(scoring.correct)
    for key in ("participant", *variables):
        kept &= columns[key].codes >= 0
    if not kept.any():
        within = " within `confidence_range`" if ends else ""
        raise InputError(f"No row has a participant, an answer and a confidence{within}.")

    notes = {"scoring": scoring.note, "omitted": _omitted(kept, confidence, low, high)}
    if absent := [variable for variable in by if variable not in variables]:
        notes["by"] = f"It has no column {listing(absent)}, so is not divided by it."
    confidence, correct = confidence[kept], scoring.correct[kept] == 1
    second = None if scoring.second is None else scoring.second[kept]
    responses = columns["response"].codes[kept]
    chosen = responses == responses[0] if second is None else second == correct
    if (half := scales.folded(confidence, chosen)) is not None:
        confidence = half
        notes["folded"] = (
            "Confidence runs from sure of one answer to sure of the other, so its lower half was "
            "reflected onto the upper."
        )
    own_scale = (params["study_scales"] or {}).get(name)
    scale, notes["scale"] = scales.settle(
        own_scale or params["scale"], confidence, strict=alone or bool(own_scale)
    )

    person, codes = pd.factorize(columns["participant"].codes[kept])
    people = columns["participant"].categories[codes].tolist()
    levels = {variable: _levels(variable, columns[variable][kept]) for variable in variables}
    shape = (len(people), *(len(names) for _, names in levels.values()))
    keys = np.ravel_multi_index((person, *(codes for codes, _ in levels.values())), shape)
    cell, keys = pd.factorize(keys, sort=True)
    cells = np.column_stack(np.unravel_index(keys, shape))
    combinations, level = np.unique(cells[:, 1:], axis=0, return_inverse=True)
    watched = {key: columns[key][kept] for key in WATCHED if _is_used(columns.get(key))}
    notes |= mixing_notes({key: watched[key] for key in watched if key not in by}, cell, correct)
    if "condition" in watched and "condition" not in by and _is_coded_apart(columns, "condition"):
        notes["coded apart"] = (
            "Its conditions were pooled, though they seem to differ in their answers or their "
            'scale. If so, keep them apart with columns={"study": "condition"}.'
        )
    return Study(
        name=name,
        people=people,
        levels={variable: names for variable, (_, names) in levels.items()},
        combinations=combinations,
        person=cells[:, 0],
        level=level,
        cell=cell.astype(np.int32),
        confidence=confidence,
        correct=correct,
        second=second,
        scale=scale,
        scored_by=scoring.source,
        omitted=int(np.count_nonzero(~kept)),
        notes={topic: note for topic, note in notes.items() if note},
    )


def _omitted(kept: NDArray, confidence: NDArray, low: float, high: float) -> str:
    if kept.all():
        return ""
    outside = np.count_nonzero((confidence < low) | (confidence > high))
    return (
        f"Left out, as incomplete: {counted(int((~kept).sum()), 'row')} "
        f"({percent(1 - kept.mean(), 2)})"
        + (f", {outside:,} with a confidence outside `confidence_range`." if outside else ".")
    )


def _levels(variable: str, column: pd.Categorical) -> tuple[NDArray, list[str]]:
    """Each trial's level, and the levels in their order."""
    used = np.flatnonzero(np.bincount(column.codes))
    if len(used) > MOST_LEVELS:
        raise InputError(
            f"The column {variable!r}, which `by` names, has {len(used):,} values, and may have "
            f"{MOST_LEVELS}. Group them with `bands` or `recode`.",
            parameter="bands",
        )
    names = column.categories[used].tolist()
    ordered = names if column.ordered else in_order(names)
    index = np.zeros(used[-1] + 1, int)
    index[used] = [ordered.index(name) for name in names]
    return index[column.codes], ordered
