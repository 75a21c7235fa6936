"""What a new job is known by: its name, its files' names, and whether its data are simulated."""

import functools
import hashlib
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

import doxa
from doxa.framework.declarations import find_analysis
from doxa.framework.submission import Submission
from doxa.job_names import NAME_CHARACTERS, one_line
from doxa.server.job_record import JobRecord
from doxa.tables.sources import Upload
from doxa.tables.write import to_csv, to_upload

# Every list of jobs, and every claim by a worker, reads these names.
_FILES_NAMED = 500
_STEM_CHARACTERS = 150


def labels_of_upload(submission: Submission, given: Mapping[str, Any]) -> dict[str, Any]:
    """Fields of the job's record. It is named after the files of its main table."""
    declared = find_analysis(submission.kind).inputs.tables
    # People's answers change from study to study, where a list of statements may not.
    tables = sorted(declared, key=lambda table: (not table.required, not table.person))
    files = {t.name: names for t in tables if (names := _file_names(given.get(t.name)))}
    name = ""
    if files:
        first, *more = next(iter(files.values()))
        name = _stem(first)[:_STEM_CHARACTERS] + (f" and {len(more):,} more" if more else "")
    return {
        "name": name,
        "files": {table: _shortened(names) for table, names in files.items()},
        "simulated": _is_example(submission, files),
    }


def labels_of_rerun(submission: Submission, job: JobRecord) -> dict[str, Any]:
    def suffix(reruns: int) -> str:
        return " (rerun)" if reruns == 1 else f" (rerun {reruns})"

    reruns = len(submission.rerun_of)
    name = job.title.removesuffix(suffix(reruns - 1))[: NAME_CHARACTERS - len(suffix(reruns))]
    return {
        "name": name + suffix(reruns),
        "files": job.files,
        "simulated": job.simulated,
        "rerun_of": job.id,
    }


def _file_names(source: Any) -> list[str]:
    parts = source if isinstance(source, list) else [source]
    return [one_line(part.name[-NAME_CHARACTERS:]) for part in parts if isinstance(part, Upload)]


def _stem(file_name: str) -> str:
    return PurePosixPath(file_name.removesuffix(".gz")).stem


def _shortened(names: list[str]) -> list[str]:
    more = len(names) - _FILES_NAMED
    return [*names[:_FILES_NAMED], f"{more:,} more"] if more > 0 else names


def _is_example(submission: Submission, files: Mapping[str, list[str]]) -> bool:
    """Whether every input is, byte for byte, a table of the analysis's example."""
    # Simulating can take a second, which files with names of their own are spared.
    if not files or not all(table in names[0] for table, names in files.items()):
        return False
    return set(submission.hashes.values()) <= _example_hashes(submission.kind)


@functools.cache
def _example_hashes(kind: str) -> set[str]:
    """Of each table as `doxa example` writes it, and as the Python client sends it."""
    return {
        hashlib.sha256(data).hexdigest()
        for name, table in doxa.example(kind).tables.items()
        for data in (to_csv(table), to_upload(name, table).data)
    }
