"""What is known of a job, apart from its files."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import doxa
from doxa.codec import check_format
from doxa.framework.declarations import analyses
from doxa.states import UNFINISHED


@dataclass(frozen=True)
class JobRecord:
    """Times are seconds since 1970.

    `key` is the hash of its idempotency key, and `fingerprint` that of the request which had it.
    `attempts` is the most that any one shard has needed, and `round` counts the rounds so far.
    `files` has the names of each table's files, and `rerun_of` is the id of the job that it reran.
    """

    id: str
    owner: str
    kind: str
    params: dict[str, Any]
    created: float
    key: str = ""
    fingerprint: str = ""
    version: str = doxa.__version__
    state: str = "queued"
    progress: float = 0.0
    attempts: int = 0
    round: int = 0
    started: float | None = None
    finished: float | None = None
    error: dict[str, Any] | None = None
    name: str = ""
    files: dict[str, list[str]] = field(default_factory=dict)
    finding: str | None = None
    simulated: bool = False
    rerun_of: str | None = None

    @property
    def title(self) -> str:
        """Its name or, for a job that came with no file, its kind."""
        return self.name or self.kind

    @property
    def search_terms(self) -> str:
        """What a search looks through, besides the finding."""
        analysis = analyses().get(self.kind)
        words = [self.name, self.id, self.kind, analysis.title if analysis else ""]
        words += [name for names in self.files.values() for name in names]
        return " ".join([*words, "simulated" if self.simulated else ""])

    @property
    def has_ended(self) -> bool:
        return self.state not in UNFINISHED

    @classmethod
    def from_hash(cls, fields: Mapping[str, str]) -> Self:
        check_format(int(fields["format"]))
        return cls(
            id=fields["id"],
            owner=fields["owner"],
            kind=fields["kind"],
            params=json.loads(fields["params"]),
            created=float(fields["created"]),
            key=fields["key"],
            fingerprint=fields["fingerprint"],
            version=fields["version"],
            state=fields["state"],
            progress=round(float(fields["progress"]), 4),
            attempts=int(fields["attempts"]),
            round=int(fields["round"]),
            started=float(fields["started"]) if "started" in fields else None,
            finished=float(fields["finished"]) if "finished" in fields else None,
            error=json.loads(fields.get("error") or "null"),
            name=fields.get("name", ""),
            files=json.loads(fields.get("files", "{}")),
            finding=fields.get("finding") or None,
            simulated=fields.get("simulated") == "1",
            rerun_of=fields.get("rerun_of") or None,
        )
