"""From a table of trials to sequences, refusing what cannot be one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from doxa.analyses.certainty.sequences import Sequences
from doxa.errors import InputError, LimitError, listing
from doxa.tables.checks import refuse_rows

MOST_TRIALS = 2_000_000
KEYS = ("participant", "condition", "run")


@dataclass(frozen=True)
class Trials:
    """A table's trials, sorted into sequences. `order` gives each one's index in the table.

    `codes` holds each sequence's own index, and its participant, condition and run as indices into
    `names`. `numbers` are the table's trial numbers, and `features` names each one's two values.
    `disputed` counts the rows whose `correct` overruled a label and response that say otherwise.
    """

    sequences: Sequences
    order: np.ndarray
    numbers: np.ndarray
    answered: np.ndarray
    codes: dict[str, np.ndarray]
    names: dict[str, list[str]]
    features: dict[str, list[str]]
    disputed: int

    def code(self, key: str) -> np.ndarray:
        """Each trial's participant, condition, run or sequence."""
        return self.sequences.spread(self.codes[key])

    def text(self, key: str, codes: np.ndarray) -> pd.api.extensions.ExtensionArray:
        return pd.array(self.names[key], dtype="str").take(codes)

    def keys(self, rows: np.ndarray | slice) -> dict[str, pd.api.extensions.ExtensionArray]:
        return {key: self.text(key, self.code(key)[rows]) for key in KEYS}


def has_responses(frame: pd.DataFrame) -> bool:
    return "correct" in frame or ("label" in frame and "response" in frame)


def read_trials(table: str, frame: pd.DataFrame, features: Sequence[str]) -> Trials:
    """`features` are the columns that the learner will use, if any; it needs `label` too."""
    if len(frame) > MOST_TRIALS:
        raise LimitError(
            f"Table {table!r} has {len(frame):,} trials, and the limit is {MOST_TRIALS:,}. "
            "Use 'where' to analyse some conditions at a time.",
            table=table,
            parameter="where",
        )
    codes, names = {}, {}
    for key in KEYS:
        codes[key], names[key] = _coded(frame, key)
    order, bounds = _sort(table, frame, codes)
    signs = _correctness(table, frame)[order]
    objects, values = np.zeros(len(frame), np.int8), {}
    for bit, name in enumerate(features):
        column, values[name] = feature_values(table, frame, name)
        objects |= column[order].astype(np.int8) << bit
    labels = _signs(frame, "label")[order] if features else np.zeros(len(frame), np.int8)
    sequences = Sequences(bounds, signs > 0, len(features), objects, labels, labels * signs)
    codes = {key: column[order[bounds[:-1]]].astype(np.int64) for key, column in codes.items()}
    codes["sequence"] = np.arange(len(bounds) - 1)
    numbers = frame["trial"].to_numpy()[order]
    return Trials(sequences, order, numbers, signs != 0, codes, names, values, _disputed(frame))


def feature_values(table: str, frame: pd.DataFrame, name: str) -> tuple[np.ndarray, list[str]]:
    """The feature as 0s and 1s, and the two values that they stand for."""
    codes, values = _coded(frame, name)
    refuse_rows(table, frame, name, codes < 0, "is not a feature's value. Fill it in.")
    if len(values) > 2:
        # The rarest value is the likeliest slip.
        rarest = np.bincount(codes)[::-1].argmin()
        why = (
            f"is one of {len(values):,} values ({listing(values, 5)}), and a feature has two. "
            "Recode the column, or leave it out of 'features'."
        )
        refuse_rows(table, frame, name, codes == len(values) - 1 - rarest, why)
    return codes, values if len(values) == 2 else [values[0], f"not {values[0]}"]


def read_certainty(
    table: str, frame: pd.DataFrame, trials: Trials, simultaneous: bool
) -> np.ndarray:
    """Each sorted trial's rating, or NaN. A simultaneous sequence has one, at its start."""
    certainty = frame["certainty"].to_numpy()[trials.order]
    if simultaneous:
        certainty = once_per_sequence(table, frame, "certainty", trials, certainty)
    low, high = np.fmin.reduce(certainty), np.fmax.reduce(certainty)
    if not low < high:
        fault = "has the same value in every row" if low == high else "is empty"
        raise InputError(
            f"Table {table!r}, column 'certainty' {fault}. A certainty that never varies leaves "
            "nothing to explain: check the column, or remove it to study accuracy alone.",
            table=table,
            column="certainty",
        )
    refuse_extremes(table, frame, "certainty", certainty)
    return certainty


def once_per_sequence(
    table: str, frame: pd.DataFrame, name: str, trials: Trials, values: np.ndarray
) -> np.ndarray:
    """The sorted `values` of a column, with each sequence's one at its start and NaN elsewhere."""
    sequences = trials.sequences
    largest = sequences.spread(np.fmax.reduceat(values, sequences.bounds[:-1]))
    why = (
        "differs from another value in its sequence, and with simultaneous feedback there is "
        "one. Give it once or repeat it, or choose another 'feedback'."
    )
    refuse_rows(table, frame, name, _unsorted(values < largest, trials.order), why)
    return np.where(sequences.position == 0, largest, np.nan)


def refuse_extremes(table: str, frame: pd.DataFrame, name: str, values: np.ndarray) -> None:
    """Numbers whose squares would overflow or vanish."""
    largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
    if largest > 1e100 or 0 < largest < 1e-100:
        why = "is too large or too small to regress. Correct it, or rescale the column."
        refuse_rows(table, frame, name, frame[name].abs() == largest, why)


def _coded(frame: pd.DataFrame, name: str) -> tuple[np.ndarray, list[str]]:
    if name not in frame:
        return np.zeros(len(frame), np.int8), ["1" if name == "run" else ""]
    column = frame[name].array
    return column.codes, column.categories.tolist()


def _sort(
    table: str, frame: pd.DataFrame, codes: dict[str, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    numbers = frame["trial"].to_numpy()
    order = np.lexsort((numbers, *(codes[key] for key in reversed(KEYS)))).astype(np.int32)
    begins = np.logical_or.reduce([_changes(codes[key][order]) for key in KEYS])
    repeated = ~begins & ~_changes(numbers[order])
    why = (
        "is a duplicate trial number within one participant, condition and run. Remove the "
        "repeat, number the trials through, or tell the sequences apart in the column 'run'."
    )
    refuse_rows(table, frame, "trial", _unsorted(repeated, order), why)
    return order, np.append(np.flatnonzero(begins), len(order))


def _changes(values: np.ndarray) -> np.ndarray:
    return np.append(True, values[1:] != values[:-1])


def _correctness(table: str, frame: pd.DataFrame) -> np.ndarray:
    """1 for a right response, −1 for a wrong one, 0 for none."""
    stated = _signs(frame, "correct")
    if "label" not in frame or "response" not in frame or frame["response"].dtype != "boolean":
        return stated
    implied = _signs(frame, "label") * _signs(frame, "response")
    why = (
        "contradicts the row's label and response. Check how they are coded, or remove the column "
        "'correct' or 'response' so that the other decides."
    )
    if "correct" in frame:
        refuse_rows(table, frame, "correct", (stated != 0) & ((stated > 0) != (implied > 0)), why)
    return implied


def _disputed(frame: pd.DataFrame) -> int:
    """Label and response may be any text here, so only responses that name a label count."""
    if any(name not in frame or frame[name].dtype != "category" for name in ("label", "response")):
        return 0
    label, response = frame["label"].str.casefold(), frame["response"].str.casefold()
    stated = _signs(frame, "correct")
    comparable = label.notna() & response.isin(label.dropna().unique()) & (stated != 0)
    return int((comparable & ((label == response) != (stated > 0))).sum())


def _signs(frame: pd.DataFrame, name: str) -> np.ndarray:
    if name not in frame:
        return np.zeros(len(frame), np.int8)
    return (2 * frame[name].to_numpy(np.float32, na_value=0.5) - 1).astype(np.int8)


def _unsorted(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    restored = np.empty_like(values)
    restored[order] = values
    return restored
