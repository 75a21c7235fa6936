"""How a program ends on an error that is meant for its user."""

import contextlib
import sys
from collections.abc import Iterator

from doxa.errors import DoxaError


@contextlib.contextmanager
def reported() -> Iterator[None]:
    """Print the message, with no traceback, and exit with status 1."""
    try:
        yield
    except DoxaError as error:
        sys.exit(f"Error: {error.detail}")
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        sys.exit(f"Error: {error.strerror or error}{place}")
