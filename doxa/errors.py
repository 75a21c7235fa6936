"""Errors meant for users. Each is the same in Python, on the command line and over HTTP."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any


class DoxaError(Exception):
    """A message that names the cause and the remedy.

    `facts` are JSON values that repeat the message for programs, such as `table`, `column`, `row`,
    `value` and `parameter`. They become members of the RFC 9457 problem document.
    """

    status = 500
    title = "Internal error"

    def __init__(self, detail: str, **facts: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.facts = facts

    def problem(self) -> dict[str, Any]:
        head = {"type": "about:blank", "title": self.title, "status": self.status}
        return {**head, "detail": self.detail, **self.facts}


class InputError(DoxaError):
    status = 422
    title = "Invalid input"


class UnauthorizedError(DoxaError):
    status = 401
    title = "Unauthorized"


class NotFoundError(DoxaError):
    status = 404
    title = "Not found"


class ConflictError(DoxaError):
    status = 409
    title = "Conflict"


class LimitError(DoxaError):
    status = 413
    title = "Past a limit"


class BusyError(DoxaError):
    status = 429
    title = "Too many jobs"


class UnavailableError(DoxaError):
    """Worth trying again; the fact `retry_after` says in how many seconds."""

    status = 503
    title = "Unavailable"


class StorageFullError(DoxaError):
    status = 507
    title = "Storage is full"

    def __init__(self, detail: str = "", **facts: Any) -> None:
        remedy = "Delete jobs that are no longer needed, or give it more room, and try again."
        super().__init__(detail or f"The server's disk is full. {remedy}", **facts)


def from_problem(problem: Mapping[str, Any]) -> DoxaError:
    """The error that a problem document describes."""
    classes = {kind.status: kind for kind in DoxaError.__subclasses__()}
    facts = {k: v for k, v in problem.items() if k not in ("type", "title", "status", "detail")}
    return classes.get(problem["status"], DoxaError)(problem["detail"], **facts)


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence to follow "Unknown X.": the nearest known name, or else all of them."""
    names = list(known)
    if nearest := difflib.get_close_matches(name[:100].lower(), names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from {listing(names, most=30)}." if names else "There are none."


def check_known(name: str, known: Collection[str], lead: str) -> None:
    """Refuse a name that is not `known`. `lead` starts the message, as in "There is no format"."""
    if name not in known:
        raise NotFoundError(f"{lead} {name[:60]!r}. {suggestion(name, known)}")


def listing(names: Iterable[object], most: int = 10) -> str:
    """Names quoted for a message, the ones past `most` counted."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
