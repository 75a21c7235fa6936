"""One job's files in the store.

`inputs`, `result` and any report last until the job is deleted. What is under `work` lasts while it
runs, and only the version of doxa that wrote it reads it.
"""

import contextlib
from dataclasses import replace
from typing import Any

import doxa
from doxa.errors import NotFoundError
from doxa.framework.declarations import Round
from doxa.framework.documents import model_document, result_document
from doxa.framework.submission import Submission
from doxa.result import Result
from doxa.server.models import ModelStore
from doxa.server.store import Store
from doxa.states import UNFINISHED


class JobFiles:
    def __init__(self, store: Store, owner: str, job_id: str) -> None:
        self._store, self._id, self._folder = store, job_id, f"jobs/{job_id}"
        self._models = ModelStore(store, owner)

    def save_submission(self, submission: Submission, first: Round) -> None:
        inputs = {
            "tables": submission.tables,
            "hashes": submission.hashes,
            "notes": submission.warnings,
            "rerun_of": submission.rerun_of,
        }
        self._store.save_all({f"{self._folder}/inputs": inputs} | self._as_start(submission, first))

    def inputs(self) -> dict[str, Any]:
        """The submission's `tables`, `hashes`, `notes` and `rerun_of`."""
        try:
            return self._store.load(f"{self._folder}/inputs")
        except FileNotFoundError:
            raise NotFoundError(
                "The job's inputs are gone from the store. Submit them again."
            ) from None

    def save_start(self, submission: Submission, first: Round) -> None:
        self._store.save_all(self._as_start(submission, first))

    def start(self) -> tuple[Submission, Round]:
        """The submission without its tables, which the study stands in for, and the first round."""
        return self._work("start")

    def save_round(self, number: int, planned: Round) -> None:
        self._store.save_all(self._as_work(f"round-{number}", planned))

    def round(self, number: int) -> Round:
        return self._work(f"round-{number}") if number else self.start()[1]

    def save_output(self, number: int, index: int, output: Any) -> None:
        self._store.save_all(self._as_work(f"output-{number}-{index}", output))

    def output(self, number: int, index: int) -> Any:
        return self._work(f"output-{number}-{index}")

    def save_result(self, result: Result) -> None:
        models, documents = {}, {}
        for number, (name, model) in enumerate(result.models.items(), 1):
            models[name] = replace(model, id=f"{self._id}-{number}")
            documents[self._models.key(f"{self._id}-{number}")] = model_document(model)
        documents[f"{self._folder}/result"] = result_document(replace(result, models=models))
        self._store.save_all(documents)

    def packed_result(self) -> bytes:
        return self._store.read(f"{self._folder}/result")

    def save_report(self, page: str) -> None:
        self._store.save(f"{self._folder}/report", {"version": doxa.__version__, "page": page})

    def report(self) -> str | None:
        """The report, if this version of doxa has drawn it before."""
        with contextlib.suppress(FileNotFoundError):
            kept = self._store.load(f"{self._folder}/report")
            if kept["version"] == doxa.__version__:
                return kept["page"]
        return None

    def tidy(self, state: str | None) -> None:
        """Remove what a job in this state should not have. None is a job with no record."""
        if state in UNFINISHED:
            return
        self._store.remove(self._folder if state is None else f"{self._folder}/work")
        if state != "succeeded":
            self._store.remove(f"{self._folder}/result")
            for model_id in self._models.ids():
                if model_id.startswith(f"{self._id}-"):
                    self._models.remove(model_id)

    def _as_start(self, submission: Submission, first: Round) -> dict[str, dict[str, Any]]:
        return self._as_work("start", (replace(submission, tables={}), first))

    def _as_work(self, name: str, value: Any) -> dict[str, dict[str, Any]]:
        return {self._work_key(name): {"value": value}}

    def _work(self, name: str) -> Any:
        return self._store.load(self._work_key(name))["value"]

    def _work_key(self, name: str) -> str:
        return f"{self._folder}/work/{name}-{doxa.__version__}"
