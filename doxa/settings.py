"""Settings: from the environment, or else from what `doxa serve` left in the home folder."""

import contextlib
import json
import os
import secrets
import stat
import sys
from pathlib import Path

import platformdirs

from doxa.errors import InputError

# How many cores Slurm, Grid Engine, PBS, Torque and LSF gave a job. They do not all enforce it.
_ALLOCATIONS = (
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NSLOTS",
    "NCPUS",
    "PBS_NUM_PPN",
    "LSB_DJOB_NUMPROC",
)


def cores() -> int:
    """The cores that this process may use: within its affinity, CPU quota and allocation."""
    import joblib  # It takes a tenth of a second, which `doxa --help` should not wait for.

    allocated = [os.environ.get(name, "") for name in _ALLOCATIONS]
    return max(1, min([joblib.cpu_count(), *(int(n) for n in allocated if n.isdecimal())]))


def home() -> Path:
    """The folder of this machine's spaces, secrets and, by default, store."""
    try:
        folder = os.environ.get("DOXA_HOME") or platformdirs.user_data_dir("doxa", appauthor=False)
        return Path(folder).expanduser().absolute()
    except RuntimeError:
        raise InputError(
            "This user has no home folder. Set DOXA_HOME to a folder that it can write to."
        ) from None


def private_home() -> Path:
    """The home folder, made if need be, and closed to other users whoever made it."""
    folder = home()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the home folder {folder} ({error.strerror}). "
            "Set DOXA_HOME to a folder that you can write to."
        ) from None
    mode = stat.S_IMODE(folder.stat().st_mode)
    # A sticky folder, such as /tmp, is everybody's. Another user's or a read-only one stays too.
    if mode & 0o077 and not mode & stat.S_ISVTX:
        with contextlib.suppress(OSError):
            folder.chmod(mode & ~0o077)
    return folder


def stack_file() -> Path:
    """The settings of the stack that runs on this home, while it does."""
    return home() / "stack.json"


def of_stack(name: str) -> str | None:
    if sys.platform == "win32":  # No stack runs there, and its signal 0 is Ctrl-C.
        return None
    try:
        stack = json.loads(stack_file().read_bytes())
        # A stack that was killed leaves its file, and its ports to others.
        os.kill(stack["pid"], 0)
    except (OSError, InputError):
        return None
    return stack.get(name)


def find(name: str) -> str | None:
    return os.environ.get(name) or of_stack(name)


def require(name: str) -> str:
    if value := find(name):
        return value
    raise InputError(f"{name} is not set. Set it, or start `doxa serve` on this machine first.")


def store_url() -> str:
    url = find("DOXA_STORE_URL") or str(private_home() / "store")
    return url if "://" in url else str(Path(url).expanduser().absolute())


def export_proxies() -> None:
    """Ask the system for its proxies before forking: on macOS, asking can crash a forked process.

    urllib, and so S3's client, asks only if the environment says nothing of proxies.
    """
    import urllib.request

    for scheme, proxy in (urllib.request.getproxies() or {"no": "*"}).items():
        os.environ.setdefault(f"{scheme}_proxy", proxy)


def kept_secret(name: str) -> str:
    """The secret in the home folder's file of this name, which is made on first use."""
    path = home() / name
    if not path.exists():
        write_private(path, secrets.token_hex(24))
    return path.read_text("utf-8").strip()


def write_private(path: Path, text: str) -> None:
    """Write a file, whole or not at all, that its owner alone can read."""
    draft = path.with_name(f".{path.name}")
    draft.touch(mode=0o600)
    draft.write_text(text, "utf-8")
    draft.replace(path)
