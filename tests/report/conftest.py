import functools

import numpy as np
import pytest

import doxa
from doxa.framework.declarations import analyses
from doxa.framework.submission import Resources
from doxa.report.bundle import write_bundle
from doxa.spaces.install import add_space
from doxa.spaces.local import local_spaces
from tests.report.reading import NAMES, as_stored

_RENAMED = ("item", "word", "concept", "question", "condition", "statement", "category")
_KEYWORDS = ("high", "low")


@pytest.fixture(scope="session", params=list(analyses()))
def kind(request):
    return request.param


@pytest.fixture(scope="session")
def job(kind, tmp_path_factory):
    """A small example of each kind with hostile names: its result, and its tables as stored."""
    example = doxa.example(kind, scale=0.1)
    tables = _with_hostile_names(_shrunk(example.tables))
    given = {**tables, **example.params, "seed": 1}
    if "space" in given:
        given["space"] = _space_for(kind, tables, tmp_path_factory.mktemp("space"))
    return doxa.run(kind, **given), Resources(local_spaces(), None).check(kind, given).tables


@pytest.fixture(scope="session")
def result(job):
    return job[0]


@pytest.fixture(scope="session")
def bundle(job, tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "bundle.zip"
    with path.open("wb") as file:
        write_bundle(file, as_stored(job[0]), lambda: job[1])
    return path


def _shrunk(tables):
    """Four concepts or conditions are enough, and far quicker to draw."""

    def first(table, column):
        kept = table[column].isin(table[column].unique()[:4]) if column in table else slice(None)
        return table[kept]

    columns = ("concept", "condition")
    return {name: functools.reduce(first, columns, table) for name, table in tables.items()}


def _with_hostile_names(tables):
    """The first values of each naming column are replaced, wherever else they occur too."""
    for column in _RENAMED:
        values = [value for t in tables.values() if column in t for value in t[column].unique()]
        values = [value for value in dict.fromkeys(values) if value not in (*_KEYWORDS, *NAMES)]
        # A word that is also a judged item would be left out.
        ending = "!" if column == "word" else ""
        renamed = {old: new + ending for old, new in zip(values, NAMES, strict=False)}
        tables = {name: table.replace(renamed) for name, table in tables.items()}
    return tables


def _space_for(kind, tables, folder):
    texts = [t[column] for t in tables.values() for column in ("item", "word") if column in t]
    words = sorted({text.replace(" ", "_") for column in texts for text in column})
    vectors = np.random.default_rng(0).normal(size=(len(words), 12)).round(3)
    lines = (" ".join([word, *map(str, row)]) for word, row in zip(words, vectors, strict=True))
    (folder / "vectors.txt").write_text("\n".join(lines) + "\n")
    add_space(f"report-{kind}", folder / "vectors.txt")
    return f"report-{kind}"
