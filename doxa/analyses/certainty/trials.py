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
    """A table's trials, sorted into sequences. `order` gives each one's place in the table.

    `codes` holds each sequence's participant, condition and run, as places in `names`. `numbers`
    are the table's own trial numbers, and `features` names each feature's two values.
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
        """Each trial's participant, condition or run."""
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
        )
    codes, names = {}, {}
    for key in KEYS:
        codes[key], names[key] = _coded(frame, key)
    order, bounds = _sort(table, frame, codes)
    signs = _correctness(table, frame)[order]
    objects, values = np.zeros(len(frame), np.int8), {}
    for bit, name in enumerate(features):
        column, values[name] = feature_values(table, frame, name)
        objects |= column[order] << bit
    labels = _signs(frame, "label")[order] if features else np.zeros(len(frame), np.int8)
    sequences = Sequences(bounds, signs > 0, len(features), objects, labels, labels * signs)
    codes = {key: column[order[bounds[:-1]]] for key, column in codes.items()}
    numbers = frame["trial"].to_numpy()[order]
    return Trials(
        sequences,
        order.astype(np.int32),
        numbers,
        signs != 0,
        codes,
        names,
        values,
        _disputed(frame),
    )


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
    certainty, sequences = frame["certainty"].to_numpy()[trials.order], trials.sequences
    if simultaneous:
        rating = sequences.spread(np.fmax.reduceat(certainty, sequences.bounds[:-1]))
        why = (
            "differs from another rating in its sequence, and with simultaneous feedback there is "
            "one. Give it once or repeat it, or choose another 'feedback'."
        )
        refuse_rows(table, frame, "certainty", _unsorted(certainty < rating, trials.order), why)
        certainty = np.where(sequences.position == 0, rating, np.nan)
    given = certainty[~np.isnan(certainty)]
    if not given.size or given.min() == given.max():
        fault = "has the same value in every row" if given.size else "is empty"
        raise InputError(
            f"Table {table!r}, column 'certainty' {fault}. A certainty that never varies leaves "
            "nothing to explain: check the column, or remove it to study accuracy alone.",
            table=table,
            column="certainty",
        )
    # Beyond these, squares overflow or vanish.
    if not 1e-100 < np.abs(given).max() < 1e100:
        extreme = np.abs(frame["certainty"].to_numpy()) == np.abs(given).max()
        why = "is too large or too small to be a rating. Correct it, or rescale the column."
        refuse_rows(table, frame, "certainty", extreme, why)
    return certainty


def _coded(frame: pd.DataFrame, name: str) -> tuple[np.ndarray, list[str]]:
    if name not in frame:
        return np.zeros(len(frame), np.int64), ["1" if name == "run" else ""]
    column = frame[name].array
    return column.codes.astype(np.int64), column.categories.tolist()


def _sort(
    table: str, frame: pd.DataFrame, codes: dict[str, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    sizes = [int(codes[key].max()) + 1 for key in KEYS]
    sequence = np.ravel_multi_index([codes[key] for key in KEYS], sizes)
    numbers = frame["trial"].to_numpy()
    order = np.lexsort((numbers, sequence))
    begins = np.diff(sequence[order], prepend=-1) != 0
    repeated = ~begins & (np.diff(numbers[order], prepend=0) == 0)
    why = (
        "is a duplicate trial number within one participant, condition and run. Remove the "
        "repeat, number the trials through, or tell the sequences apart in the column 'run'."
    )
    refuse_rows(table, frame, "trial", _unsorted(repeated, order), why)
    return order, np.append(np.flatnonzero(begins), len(order))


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
    (labels, names), (responses, given) = _coded(frame, "label"), _coded(frame, "response")
    places = {name.casefold(): code for code, name in enumerate(names)}
    label, response = (
        np.array([*(places.get(text.casefold(), -1) for text in texts), -1])[codes]
        for texts, codes in ((names, labels), (given, responses))
    )
    stated = _signs(frame, "correct")
    comparable = (label >= 0) & (response >= 0) & (stated != 0)
    return int((comparable & ((label == response) != (stated > 0))).sum())


def _signs(frame: pd.DataFrame, name: str) -> np.ndarray:
    if name not in frame:
        return np.zeros(len(frame), np.int8)
    return (2 * frame[name].to_numpy(float, na_value=0.5) - 1).astype(np.int8)


def _unsorted(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    restored = np.empty_like(values)
    restored[order] = values
    return restored
