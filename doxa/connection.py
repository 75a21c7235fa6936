"""HTTP to a doxa service, from a client or from another service."""

import contextlib
from collections.abc import Mapping
from typing import Any, Self

import urllib3

from doxa import settings
from doxa.errors import DoxaError, InputError, UnavailableError, from_problem

PROBLEM = "application/problem+json"
BINARY = "application/vnd.doxa+msgpack"
VERSION_HEADER = "Doxa-Version"
# How the gateway tells an inner service whose token a request came with.
OWNER_HEADER = "Doxa-Owner"


class Connection:
    """`name` is what messages call the other side, such as "the embedding service"."""

    def __init__(self, url: str, token: str, name: str) -> None:
        if not url.startswith(("http://", "https://")):
            raise InputError(f"The address of {name} must start with http:// or https://: {url!r}.")
        self.url, self.name = url.rstrip("/"), name
        self._token = token.strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise InputError(
                f"The token for {name} has a character that no token has. Copy it again."
            )
        self._pool = urllib3.PoolManager(maxsize=32, retries=False, blocksize=2**20)

    @classmethod
    def inner(cls, setting: str, name: str) -> Self:
        """To one of the services behind the gateway, which share a secret."""
        return cls(settings.require(setting), settings.require("DOXA_SECRET"), name)

    def request(
        self,
        method: str,
        path: str,
        *,
        body: Any = None,
        json: Any = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 600,
    ) -> urllib3.BaseHTTPResponse:
        """The answer if it is a success; otherwise raises the error that the other side sent."""
        try:
            response = self._pool.request(
                method,
                self.url + path,
                body=body,
                json=json,
                headers={"Authorization": f"Bearer {self._token}", **(headers or {})},
                timeout=urllib3.Timeout(connect=min(timeout, 10), read=timeout),
            )
        except urllib3.exceptions.HTTPError as error:
            raise UnavailableError(
                f"Cannot reach {self.name} ({type(error).__name__}). Check that it is running."
            ) from error
        if response.status < 300 and VERSION_HEADER in response.headers:
            return response
        if response.headers.get("Content-Type", "").startswith(PROBLEM):
            raise from_problem(response.json())
        # Anything else comes from a proxy, or from a server that is not doxa's.
        kind = UnavailableError if response.status in (502, 503, 504) else DoxaError
        raise kind(f"Got HTTP {response.status} in place of {self.name}. Check its address.")

    def is_up(self, path: str = "/healthz") -> bool:
        with contextlib.suppress(DoxaError):
            self.request("GET", path, timeout=3)
            return True
        return False
