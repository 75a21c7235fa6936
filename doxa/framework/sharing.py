"""Holding once what the points of a sweep have in common, such as their items' vectors."""

import dataclasses
import functools
import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from doxa.codec import encode
from doxa.spaces.interface import Case, Lookup, Spaces

_ARRAYS = (np.ndarray, pd.DataFrame, pd.api.extensions.ExtensionArray)


class Interned:
    """Called with a value, it swaps each array in it for an equal one that it has seen before."""

    def __init__(self) -> None:
        self._seen: dict[bytes, Any] = {}
        self._ids: set[int] = set()

    def __call__(self, value: Any) -> Any:
        if isinstance(value, _ARRAYS):
            if id(value) not in self._ids:
                value = self._seen.setdefault(hashlib.sha256(encode(value)).digest(), value)
                self._ids.add(id(value))
            return value
        if isinstance(value, dict):
            return {key: self(member) for key, member in value.items()}
        if type(value) in (list, tuple) and value and not isinstance(value[0], str):
            return type(value)(map(self, value))
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            names = [field.name for field in dataclasses.fields(value)]
            return dataclasses.replace(value, **{n: self(getattr(value, n)) for n in names})
        return value


class RememberedLookups:
    """`Spaces` that look the same texts up once."""

    def __init__(self, spaces: Spaces) -> None:
        self._spaces = spaces
        self._lookup = functools.cache(
            lambda name, texts, case: spaces.lookup(name, [*texts], case)
        )

    def lookup(self, space: str | None, texts: Sequence[str], case: Case = "auto") -> Lookup:
        return self._lookup(space, tuple(texts), case)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._spaces, name)
