"""How an analysis declares its input tables, and the keys by which names are matched."""

from __future__ import annotations

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pandas as pd

# What R, Python, JavaScript and spreadsheets write for no value. In `text` these are names.
NO_ANSWER = frozenset(
    {"", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None", "undefined", "<NA>"}
    | {"#N/A", "#NULL!"}
)
_GAPS = re.compile(r"[\s_.\-\ufeff\u200b]+")
_PUNCTUATION = str.maketrans("‘’“”–—−", "''\"\"---")
_SPACES = str.maketrans("\u00a0\u2009\u202f", "   ", "\ufeff\u200b")
_WHOLE_NUMBER = re.compile(r"-?\d+\.00?")  # 1.000 may be a thousand.


@functools.lru_cache(maxsize=4096)
def _key(name: str) -> str:
    words = _GAPS.sub("_", unicodedata.normalize("NFKC", name).casefold())
    # Q1_1 is not Q11, so a gap between two digits counts.
    return re.sub(r"(?<!\d)_|_(?!\d)", "", words) or name.strip()


def header_key(name: str) -> str:
    """What a column's name is matched by: its letters and digits, whatever their case and gaps."""
    return _key(name) if len(name) < 200 else _key.__wrapped__(name)


def name_key(name: str) -> str:
    """What a name's spellings share: all but capitals, spacing, curly quotes and a full stop."""
    if not name.isascii():
        name = unicodedata.normalize("NFKC", name).translate(_PUNCTUATION)
    key = " ".join(name.casefold().replace("_", " ").split()) or name.strip()
    if "." not in key:
        return key
    return key.partition(".")[0] if _WHOLE_NUMBER.fullmatch(key) else key.removesuffix(".") or key


def value_key(value: Any) -> str:
    """What the spellings of one value share: 1, 1.0 and `1,0`, or True and `TRUE`."""
    text = name_key(tidy("" if value is None else str(value)))
    whole, mark, fraction = text.replace(",", ".").partition(".")
    if mark and whole.lstrip("-").isdigit() and fraction.isdigit() and len(fraction) != 3:
        return f"{whole}.{fraction}".rstrip("0").rstrip(".")
    return text


def tidy(text: str | None) -> str:
    """Trimmed, and with one way to write each accent and space, as the others look the same."""
    if not text or text.isascii():
        return (text or "").strip()
    return unicodedata.normalize("NFC", text.translate(_SPACES).strip())


def label(name: Any) -> str:
    """A header cell as text."""
    if isinstance(name, tuple):
        return " ".join(filter(None, map(label, name)))
    if isinstance(name, float) and name.is_integer():
        return str(int(name))
    return "" if name is None else str(name).encode(errors="replace").decode().strip()


@dataclass(frozen=True)
class Column:
    """A column, and what it is read as.

    | kind    | dtype    | holds |
    | text    | category | names and ids as typed, trimmed; `NA` and `None` are names too |
    | id      | str      | like text, but different in every row: rows that repeat one must agree |
    | choice  | category | answers: like text, but `NA`, `null` and the like are empty |
    | number  | float64  | finite numbers |
    | boolean | boolean  | 0/1, true/false, yes/no, or another pair with `true_values` |
    | rating  | float64  | as boolean (0 or 1) where it has two values, else as number |
    | outcome | either   | as number where it holds numbers, else as choice |

    Categories are the values in use, in order of first appearance. An empty cell is refused unless
    `blank`; it then stays, as missing, for the analysis to count and explain. A column that is
    `if_numeric` is left out, with a note, if none of its cells is a number. Each name gets one
    spelling in all tables that have its column; `blank` text does only if it `is_name`.
    Two spellings are two names if they share no value in a column of `told_apart_by`.

    `aliases` are other headers that it goes by. If it is absent, every row holds its `default`.
    `categories` are the values that it should have, which bands and labelled codes are matched to.
    `scale` names the parameter that gives its ends, if without that it runs from 0 to 100.

    | role   | the column says |
    | person | whose row it is. Without it, each file is a person, or each row of a list of people |
    | item   | what an answer is about |
    | answer | what a person answered. It is searched for codes that mean no answer |
    | order  | where the row comes in its sequence. If required and absent, the rows' order does |
    | study  | which study the row is from. Each of several files is then read by itself |
    """

    name: str
    kind: Literal["text", "id", "choice", "number", "boolean", "rating", "outcome"]
    description: str
    required: bool = True
    blank: bool = False
    if_numeric: bool = False
    is_name: bool = False
    told_apart_by: tuple[str, ...] = ()
    role: Literal["person", "item", "answer", "order", "study"] | None = None
    aliases: tuple[str, ...] = ()
    default: str | None = None
    categories: tuple[str, ...] = ()
    scale: str | None = None

    @property
    def is_filled_in(self) -> bool:
        """Whether the reader makes the column where a table lacks it."""
        return self.default is not None or (self.required and self.role == "order")

    @property
    def is_optional_order(self) -> bool:
        return not self.required and self.role == "order"


@dataclass(frozen=True)
class Reading:
    """What is known while a table is read.

    `header` is its columns' names, `headers` those of every table that was given, and `tables` the
    ones declared before it.
    """

    header: Sequence[str]
    headers: Mapping[str, Sequence[str]]
    tables: Mapping[str, pd.DataFrame]
    params: Mapping[str, Any]


@dataclass(frozen=True)
class Table:
    """An input table.

    It is read as a DataFrame of the declared columns that it has, indexed by the rows' numbers as
    a spreadsheet shows them. `more` names columns that depend on the data or the parameters.
    `wide` names the two columns that a wide layout's headers and cells become.
    """

    name: str
    description: str
    columns: Sequence[Column]
    required: bool = True
    more: Callable[[Reading], Iterable[Column]] | None = None
    wide: tuple[str, str] | None = None

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def person(self) -> str:
        """The name of the column that says whose each row is, if there is one."""
        return next((column.name for column in self.columns if column.role == "person"), "")
