"""Tables that came over the network. Nothing in one is ever taken for a path or a URL."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Upload:
    """A file's name, which is only a label, and its bytes."""

    name: str
    data: bytes = field(repr=False)


@dataclass(frozen=True)
class JsonTable:
    """Parsed JSON: an array of rows, or an object of columns."""

    value: Any = field(repr=False)
