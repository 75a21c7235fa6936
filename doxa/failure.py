"""How a program ends on an error that is meant for its user."""

import contextlib
import sys
from collections.abc import Iterator
from typing import NoReturn

from doxa.errors import DoxaError


@contextlib.contextmanager
def reported() -> Iterator[None]:
    """Print the message with no traceback, and exit with status 1, or 130 after Ctrl-C."""
    try:
        yield
    except DoxaError as error:
        _exit(f"Error: {error.detail}", error, 1)
    except BrokenPipeError:
        raise
    except OSError as error:
        path = f": {error.filename}" if error.filename else ""
        _exit(f"Error: {error.strerror or error}{path}", error, 1)
    except KeyboardInterrupt as interruption:
        _exit("\nInterrupted.", interruption, 130)


def _exit(message: str, error: BaseException, status: int) -> NoReturn:
    print(message, *getattr(error, "__notes__", []), sep="\n", file=sys.stderr)
    sys.exit(status)
