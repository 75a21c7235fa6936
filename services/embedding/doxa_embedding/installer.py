"""The process that installs a known space: `python -m doxa_embedding.installer NAME`.

It leaves its progress and any failure in files, which every process of the service can read.
"""

import functools
import io
import json
import sys
from pathlib import Path
from typing import Any

from tqdm import tqdm

from doxa import settings
from doxa.errors import DoxaError
from doxa.server.logs import log, log_exception, start_logging
from doxa.spaces.catalogue import Catalogue
from doxa.spaces.install import install, installation_lock


def main(name: str) -> None:
    start_logging("embedding")
    catalogue = Catalogue(settings.home())
    progress, failure = catalogue.path(name, "progress"), catalogue.path(name, "failure")
    with installation_lock(catalogue, name):
        if catalogue.path(name).exists() or failure.exists():  # Another installer came first.
            return
        try:
            log("installing a space", space=name)
            install(catalogue, name, None, functools.partial(_BarInFile, progress))
            log("installed a space", space=name)
        except Exception as error:
            log_exception("a space could not be installed", space=name)
            if not isinstance(error, DoxaError):
                sys.exit(1)
            settings.write_private(failure, json.dumps(error.problem()))
        finally:
            progress.unlink(missing_ok=True)


class _BarInFile(tqdm):
    def __init__(self, path: Path, **options: Any) -> None:
        self._path = path
        layout = "{desc}: {percentage:.0f}%, {remaining} to go"
        quiet = {"bar_format": layout, "leave": False, "delay": 0, "disable": False}
        super().__init__(**{**options, **quiet, "file": io.StringIO(), "mininterval": 0.5})

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        settings.write_private(self._path, str(self))
        return False


if __name__ == "__main__":
    main(sys.argv[1])
