"""Named tokens, kept as hashes. A token's name owns the jobs and models made with it."""

import hashlib
import os
import re
import secrets
from datetime import UTC, datetime

from doxa.errors import ConflictError, InputError, NotFoundError, suggestion
from doxa.server.store import Store

# The owner of all that is made with DOXA_TOKEN, or with the token that `doxa serve` makes.
DEFAULT_OWNER = "default"


def default_token() -> str | None:
    """DOXA_TOKEN, unless that is a named token, which must stay revocable and see only its own."""
    token = os.environ.get("DOXA_TOKEN", "").strip()
    return token if token and not re.fullmatch(r"doxa_[0-9a-f]{48}", token) else None


class TokenStore:
    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, name: str) -> str:
        """A new token, which cannot be read again."""
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", name) or name == DEFAULT_OWNER:
            raise InputError(
                f"{name!r} cannot name a token. Use up to 63 lower-case letters, digits, - and _, "
                f"and not {DEFAULT_OWNER!r}."
            )
        if name in self.created():
            raise ConflictError(f"The token {name!r} exists. Revoke it first to replace it.")
        token = f"doxa_{secrets.token_hex(24)}"
        created = datetime.now(UTC).isoformat(timespec="seconds")
        self._store.save(_key(token), {"name": name, "created": created})
        return token

    def owner(self, token: str) -> str | None:
        try:
            return self._store.load(_key(token))["name"]
        except FileNotFoundError:
            return None

    def created(self) -> dict[str, str]:
        """When each token was made, by name."""
        return dict(sorted((d["name"], d["created"]) for d in self._documents().values()))

    def revoke(self, name: str) -> None:
        keys = [key for key, document in self._documents().items() if document["name"] == name]
        if not keys:
            raise NotFoundError(f"There is no token {name!r}. {suggestion(name, self.created())}")
        for key in keys:
            self._store.remove(key)

    def _documents(self) -> dict[str, dict[str, str]]:
        keys = [f"tokens/{name}" for name in self._store.names("tokens")]
        return {key: self._store.load(key) for key in keys}


def _key(token: str) -> str:
    # Tokens are random and long, so a slow hash would add nothing.
    return f"tokens/{hashlib.sha256(token.encode()).hexdigest()}"
