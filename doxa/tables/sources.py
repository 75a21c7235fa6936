"""Tables that came over the network. Nothing in one is ever taken for a path or a URL."""

import re
from dataclasses import dataclass, field
from typing import Any

DATA_SUFFIX = re.compile(
    r"\.(csv|tsv|tab|txt|dat|json|jsonl|ndjson|parquet|xls[xmb]?|ods|z?sav|dta|rds|rda(ta)?)(\.gz)?$",
    re.I,
)


@dataclass(frozen=True)
class Upload:
    """A file's name, which is only a label, and its bytes."""

    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class JsonTable:
    """Parsed JSON: an array of rows, or an object of columns."""

    value: Any = field(repr=False)


def is_clutter(name: str) -> bool:
    """Whether a member of a folder or zip is one that an operating system or an editor adds."""
    return re.search(r"(^|/)(\.|__MACOSX|~\$)|/$", name) is not None


def is_readme(name: str) -> bool:
    """Whether a file is named as one that describes the data."""
    return re.search(r"(?i)(^|/)readme|readme\.\w+$|\.(md|pdf|rtf|docx?)$", name) is not None


def is_data_file(name: str) -> bool:
    return bool(DATA_SUFFIX.search(name)) and not is_readme(name) and not is_clutter(name)
