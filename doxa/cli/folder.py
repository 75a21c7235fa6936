"""Writing into a user's folder without overwriting any file that doxa did not write there."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from doxa.errors import ConflictError, listing


class OutputFolder:
    """A hidden file lists what this command last wrote here, by hash, so edited files are safe.

    `inputs` are the command's own input files, which are never replaced.
    """

    def __init__(self, path: Path, command: str, inputs: Iterable[Path] = ()) -> None:
        self.path, self._manifest = path, path / f".doxa-{command}.json"
        self._inputs = {file.resolve() for file in inputs}

    def check(self, names: Iterable[str]) -> None:
        replaceable = self._replaceable()
        foreign = [name for name in names if self._is_taken(name) and name not in replaceable]
        if foreign:
            raise ConflictError(
                f"{self.path} has {listing(foreign)}, which this command did not write or now "
                "reads, and will not overwrite. Give another --out, or move them."
            )

    def write(self, kind: str, files: Mapping[str, bytes]) -> None:
        for name in files:
            if Path(name).name != name or name.startswith("."):
                raise ConflictError(f"{name!r} is not the name of a result file.")
        self.check(files)
        self.path.mkdir(parents=True, exist_ok=True)
        written = {name: entry for name, entry in self._replaceable().items() if name not in files}
        # What an earlier run of this kind left would pass for a part of this one. A bundle stays,
        # since it may be the only copy of its inputs.
        earlier = [name for name, entry in written.items() if entry["kind"] == kind]
        for name in set(earlier) - {"bundle.zip"}:
            (self.path / name).unlink()
            del written[name]
        try:
            for name, data in files.items():
                (self.path / name).write_bytes(data)
                written[name] = {"kind": kind, "sha256": hashlib.sha256(data).hexdigest()}
        finally:
            self._manifest.write_text(json.dumps(written, indent=1), "utf-8")

    def _is_taken(self, name: str) -> bool:
        return os.path.lexists(self.path / name)

    def _replaceable(self) -> dict[str, dict[str, str]]:
        try:
            listed = json.loads(self._manifest.read_bytes())
        except (FileNotFoundError, ValueError):  # A full disk can leave it cut short.
            return {}
        files = [file for file in self.path.glob("*") if file.name in listed and file.is_file()]
        return {
            file.name: listed[file.name]
            for file in files
            if file.resolve() not in self._inputs
            and hashlib.sha256(file.read_bytes()).hexdigest() == listed[file.name]["sha256"]
        }
