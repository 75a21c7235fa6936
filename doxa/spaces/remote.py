"""The spaces of an embedding service."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doxa.codec import decode, encode
from doxa.connection import Connection
from doxa.spaces.interface import Case, Lookup, Neighbours


class RemoteSpaces:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def lookup(self, space: str | None, texts: Sequence[str], case: Case = "auto") -> Lookup:
        return self._call("lookup", space=space, texts=[str(text) for text in texts], case=case)

    def nearest(self, space: str | None, vectors: NDArray, count: int) -> Neighbours:
        return self._call("nearest", space=space, vectors=np.asarray(vectors), count=count)

    def _call(self, method: str, **arguments: Any) -> Any:
        response = self._connection.request("POST", f"/inner/{method}", body=encode(arguments))
        return decode(response.data)
