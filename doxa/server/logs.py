"""Logs as one JSON object to a line, with no participant data and no tokens."""

import contextlib
import json
import logging
import os
import shutil
import sys
import traceback
import warnings
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

_MOST_BYTES = 100 * 2**20
# These loggers never quote users' data. Of any other's message, only its file and line are kept.
_SAFE_LOGGERS = ("doxa", "gunicorn", "celery", "kombu", "billiard")
_logger = logging.getLogger("doxa")


def log(event: str, level: int = logging.INFO, **facts: Any) -> None:
    """`facts` are ids, counts and doxa's own names, never anything from a user's tables."""
    _logger.log(level, event, extra={"facts": facts})


def log_exception(event: str, **facts: Any) -> None:
    _logger.exception(event, extra={"facts": facts})


def start_logging(service: str, file: Path | None = None) -> None:
    handler = logging.FileHandler(file) if file else logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonFormatter(service))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    _logger.setLevel(logging.INFO)
    warnings.showwarning = _log_warning  # type: ignore[assignment]


def _log_warning(message: object, category: type, filename: str, lineno: int, *_: object) -> None:
    """A warning's message can quote a user's data, as matplotlib's do of a glyph that it lacks."""
    log(category.__name__, logging.WARNING, frames=[f"{filename}:{lineno}"])


def rotate(file: Path) -> None:
    """Copy a long log to FILE.1, and empty it in place, since several processes append to it."""
    with contextlib.suppress(OSError):
        if (size := file.stat().st_size) > _MOST_BYTES:
            # A nearly full disk is kept for jobs and their records.
            if shutil.disk_usage(file).free > 2 * size:
                shutil.copyfile(file, f"{file}.1")
            os.truncate(file, 0)


class _JsonFormatter(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self.service = service

    def format(self, record: logging.LogRecord) -> str:
        is_safe = record.name.partition(".")[0] in _SAFE_LOGGERS
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self.service,
            "pid": record.process,
            "event": record.getMessage() if is_safe else f"{record.pathname}:{record.lineno}",
            **getattr(record, "facts", {}),
        }
        if record.exc_info and record.exc_info[0]:
            # An exception's message can quote a user's data, so only its type and frames are kept.
            line["exception"] = record.exc_info[0].__name__
            frames = traceback.extract_tb(record.exc_info[2])
            line["frames"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps(line)
