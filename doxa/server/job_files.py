"""One job's files in the store.

`record`, `inputs`, `result` and any report last until the job is deleted. What is under `work`
lasts while it runs, and only the version of doxa that wrote it reads it.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import doxa
from doxa.errors import NotFoundError
from doxa.framework.documents import StoredResult, result_document
from doxa.framework.shards import Shard
from doxa.framework.submission import Submission
from doxa.result import Result
from doxa.server.job_record import JobRecord
from doxa.server.models import ModelStore
from doxa.server.store import Store


class JobFiles:
    def __init__(self, store: Store, owner: str, job_id: str) -> None:
        self.owner, self.id = owner, job_id
        self._store, self._folder = store, f"jobs/{job_id}"
        self._models = ModelStore(store, owner)

    def save_submission(self, job: JobRecord, submission: Submission) -> None:
        inputs = {
            "tables": submission.tables,
            "hashes": submission.hashes,
            "notes": submission.notes,
            "rerun_of": submission.rerun_of,
        }
        self.save_record(job)
        self._store.save(f"{self._folder}/inputs", inputs)
        self.save_start(submission)

    def save_record(self, job: JobRecord) -> None:
        """A copy of the record, from which the job is found again if Redis loses it."""
        self._store.save(f"{self._folder}/record", asdict(job))

    def record(self) -> JobRecord:
        return JobRecord(**self._store.load(f"{self._folder}/record"))

    def has_record(self) -> bool:
        return self._store.exists(f"{self._folder}/record")

    def has_inputs(self) -> bool:
        return self._store.exists(f"{self._folder}/inputs")

    def has_result(self) -> bool:
        return self._store.exists(f"{self._folder}/result")

    def inputs(self) -> dict[str, Any]:
        """The submission's `tables`, `hashes`, `notes` and `rerun_of`."""
        try:
            return self._store.load(f"{self._folder}/inputs")
        except FileNotFoundError:
            raise NotFoundError(
                "The job's inputs are gone from the store. Submit them again."
            ) from None

    def save_start(self, submission: Submission) -> None:
        self._save_work("start", replace(submission, tables={}))

    def start(self) -> Submission:
        """The submission without its tables, which the study stands in for."""
        return self._work("start")

    def save_shards(self, shards: list[Shard]) -> None:
        self._save_work(f"round-{shards[0].round}", shards)

    def shards(self, round: int) -> list[Shard]:
        return self._work(f"round-{round}")

    def save_outputs(self, round: int, shard: int, outputs: list[Any]) -> None:
        self._save_work(f"output-{round}-{shard}", outputs)

    def outputs(self, round: int, shard: int) -> list[Any]:
        return self._work(f"output-{round}-{shard}")

    def save_result(self, result: Result) -> None:
        """The models go first, so that a result's are all there."""
        models = {}
        for number, (name, model) in enumerate(result.models.items(), 1):
            models[name] = replace(model, id=f"{self.id}-{number}")
            self._models.save(f"{self.id}-{number}", model)
        self._store.save(f"{self._folder}/result", result_document(replace(result, models=models)))

    def result(self) -> StoredResult:
        return StoredResult(self._read_result)

    def packed_result(self) -> Iterator[bytes]:
        return self._store.stream(f"{self._folder}/result")

    def save_report(self, page: str) -> None:
        self._store.save(f"{self._folder}/report", {"version": doxa.__version__, "page": page})

    def report(self) -> str | None:
        """The report, if this version of doxa has drawn it before."""
        with contextlib.suppress(FileNotFoundError):
            kept = self._store.load(f"{self._folder}/report")
            if kept["version"] == doxa.__version__:
                return kept["page"]
        return None

    def finish(self, job: JobRecord) -> None:
        """Keep an ended job's record, and remove what it no longer needs."""
        self._store.remove(f"{self._folder}/work")
        if job.state != "succeeded":
            self._store.remove(f"{self._folder}/result")
            self._remove_models()
        self.save_record(job)  # Last, since a full disk may have room only now.

    def remove(self) -> None:
        self._remove_models()
        self._store.remove(self._folder)

    def _read_result(self, start: int, stop: int) -> bytes:
        """Tables are read as they are needed, so the job can be deleted between two reads."""
        try:
            return self._store.read(f"{self._folder}/result", start, stop)
        except FileNotFoundError:
            raise NotFoundError(
                "The job's result is gone from the store. Rerun the job, unless it was deleted."
            ) from None

    def _remove_models(self) -> None:
        for model_id in self._models.ids():
            if model_id.startswith(f"{self.id}-"):
                self._models.remove(model_id)

    def _save_work(self, name: str, value: Any) -> None:
        self._store.save(self._work_key(name), {"value": value})

    def _work(self, name: str) -> Any:
        return self._store.load(self._work_key(name))["value"]

    def _work_key(self, name: str) -> str:
        return f"{self._folder}/work/{name}-{doxa.__version__}"
