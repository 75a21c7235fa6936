"""The same calls as the library's, made on a server."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from doxa.client.job import Job
from doxa.client.session import Session, model_id, segment
from doxa.connection import BINARY
from doxa.framework.declarations import families, find_analysis, find_family
from doxa.framework.progress import Watcher
from doxa.result import Model, Result

if TYPE_CHECKING:
    import pandas as pd


class Client:
    """Without `url` and `token`: DOXA_SERVER and DOXA_TOKEN, or this machine's `doxa serve`.

    Calls are tried again for `patience` seconds while the server restarts, and never submit twice.
    """

    def __init__(self, url: str | None = None, token: str | None = None, patience: float = 60):
        self._session = Session(url, token, patience)

    def run(self, kind: str, /, *, progress: Watcher = None, **given: Any) -> Result:
        """Submit a job and wait for its result. The arguments are those of `doxa.run`."""
        return self._submit(kind, given, Prefer="wait=1").result(progress=progress)

    def submit(self, kind: str, /, **given: Any) -> Job:
        """Beside the tables and parameters, `name` names the job."""
        return self._submit(kind, given)

    def job(self, job_id: str) -> Job:
        return Job(self._session, self._session.get(f"/v1/jobs/{segment(job_id)}").json())

    def jobs(
        self, *, kind: str | None = None, state: str | None = None, search: str | None = None
    ) -> Iterator[Job]:
        """Newest first. Every word of `search` is in the name, files, kind, finding or id."""
        chosen = {"kind": kind, "state": state, "search": search}
        query = urlencode({name: value for name, value in chosen.items() if value})
        return (Job(self._session, record) for record in self._pages("jobs", query))

    def fit(self, family: str, /, **given: Any) -> Model:
        tables = find_family(family).fit.table_names
        return Model(**self._session.post(f"/v1/models/{family}/fit", given, tables).json())

    def predict(self, model: Model | str, /, **given: Any) -> pd.DataFrame:
        """`model` is one that this server fitted, or its id."""
        from doxa.codec import unpack

        tables = {name for family in families().values() for name in family.predict.table_names}
        answer = self._session.post(f"{_model_path(model)}/predict", given, tables, Accept=BINARY)
        return unpack(answer.data)["predictions"]

    def model(self, model_id: str) -> Model:
        return Model(**self._session.get(_model_path(model_id)).json())

    def models(self) -> Iterator[Model]:
        """Newest first."""
        return (Model(**model) for model in self._pages("models", ""))

    def delete_model(self, model: Model | str) -> None:
        self._session.send("DELETE", _model_path(model))

    def _submit(self, kind: str, given: dict[str, Any], **headers: str) -> Job:
        tables, path = find_analysis(kind).inputs.table_names, f"/v1/analyses/{kind}/jobs"
        try:
            return Job(self._session, self._session.post(path, given, tables, **headers).json())
        except KeyboardInterrupt as interruption:
            interruption.add_note("If the job was accepted, `doxa jobs list` shows it first.")
            raise

    def _pages(self, name: str, query: str) -> Iterator[dict[str, Any]]:
        path = f"/v1/{name}?{query}"
        while path:
            page = self._session.get(path).json()
            yield from page[name]
            path = page["links"]["next"]


def _model_path(model: Model | str) -> str:
    return f"/v1/models/{segment(model_id(model))}"
