"""Settings, from the environment."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """The folder of this machine's spaces, secrets and, by default, store."""
    return Path(os.environ.get("DOXA_HOME") or platformdirs.user_data_dir("doxa")).expanduser()
