"""A job on a server."""

import io
import os
import time
import zipfile
from pathlib import Path
from typing import Any, Self

from doxa.client.session import Session, segment
from doxa.connection import BINARY
from doxa.errors import ConflictError, NotFoundError, from_problem
from doxa.framework.declarations import find_analysis
from doxa.framework.progress import Watcher, progress_reporter
from doxa.job_names import file_stem
from doxa.result import Result
from doxa.states import UNFINISHED


class Job:
    """`record` is the server's description of the job when it was last asked."""

    def __init__(self, session: Session, record: dict[str, Any]) -> None:
        self._session, self.record = session, record
        self.id: str = record["id"]
        self.kind: str = record["kind"]
        self._path = f"/v1/jobs/{self.id}"

    def __repr__(self) -> str:
        return f"<Job {self.id}: {self.name!r}, {self.kind}, {self.state}, {self.progress:.0%}>"

    @property
    def name(self) -> str:
        return self.record["name"]

    @property
    def finding(self) -> str | None:
        return self.record["finding"]

    @property
    def state(self) -> str:
        return self.record["state"]

    @property
    def progress(self) -> float:
        return self.record["progress"]

    def refresh(self, wait: int = 0) -> Self:
        """Ask again, letting the server hold its answer for up to `wait` seconds."""
        self.record = self._session.get(self._path, Prefer=f"wait={wait}").json()
        return self

    def wait(self, *, progress: Watcher = None, timeout: float | None = None) -> Self:
        """Return once the job has succeeded; raise its error if it failed or was canceled."""
        began = time.monotonic()
        try:
            with progress_reporter(progress, self.kind) as report:
                while self.state in UNFINISHED:
                    asked = time.monotonic()
                    if timeout is not None and asked - began >= timeout:
                        raise TimeoutError(f"The job is still {self.state}.")
                    report(self.refresh(wait=1).progress)
                    if self.state in UNFINISHED:
                        # A crowded server answers at once, and should not be asked at once again.
                        time.sleep(max(0, asked + 1 - time.monotonic()))
        except NotFoundError:  # It was deleted, and so does not go on.
            raise
        except BaseException as interruption:
            interruption.add_note(
                f"The job goes on. Get it with `doxa jobs download {self.id} --out DIR`, "
                f"or in Python with client.job({self.id!r}).result()."
            )
            raise
        if self.state == "failed":
            raise from_problem(self.record["error"])
        if self.state == "canceled":
            raise ConflictError(f"The job {self.id} was canceled. Rerun it to get a result.")
        return self

    def result(self, *, progress: Watcher = None, timeout: float | None = None) -> Result:
        """Wait, and get the result."""
        from doxa.framework.documents import open_result

        self.wait(progress=progress, timeout=timeout)
        return open_result(self._session.get(f"{self._path}/result", Accept=BINARY).data)

    def files(self, *, report: bool = True) -> dict[str, bytes]:
        """Wait, and get summary.json, a CSV file for each table, and report.html."""
        data = self.wait()._session.get(f"{self._path}/result.zip?report={report}").data
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def report(self) -> str:
        return self.wait()._session.get(f"{self._path}/report").data.decode()

    def bundle(self) -> bytes:
        """A zip file of the inputs, parameters and results."""
        return self.wait()._session.get(f"{self._path}/bundle.zip").data

    def download(self, file: str, folder: str | os.PathLike[str] = ".") -> Path:
        """Wait, and save one file, such as report.html, bundle.zip or weights.csv, as NAME-FILE.

        A file that is there already is never overwritten.
        """
        is_whole = file.startswith("report.") or file.endswith(".zip")
        route = segment(file).removesuffix(".html") if is_whole else f"result/{segment(file)}"
        data = self.wait()._session.get(f"{self._path}/{route}").data
        path = Path(folder, f"{file_stem(self.name)}-{file}")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as saved:
            saved.write(data)
        return path

    def compare(self, other: "Job", table: str | None = None) -> dict[str, Any]:
        """The two `jobs`, their `differences` in inputs and settings, and the head of a table."""
        query = f"?table={segment(table)}" if table else ""
        return self._session.get(f"{self._path}/compare/{other.id}{query}").json()

    def rename(self, name: str) -> Self:
        self.record = self._session.send("PATCH", self._path, json={"name": name}).json()
        return self

    def rerun(self, **changes: Any) -> "Job":
        """A new job on the same stored tables, with these parameters changed."""
        tables = find_analysis(self.kind).inputs.table_names
        return Job(self._session, self._session.post(f"{self._path}/rerun", changes, tables).json())

    def cancel(self) -> Self:
        self.record = self._session.send("POST", f"{self._path}/cancel").json()
        return self

    def delete(self) -> None:
        """Remove the job with its inputs, results and models."""
        self._session.send("DELETE", self._path)
