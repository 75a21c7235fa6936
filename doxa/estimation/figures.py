"""The figures of a `loocv` job."""

from collections.abc import Iterator

from doxa.report.plots import Plot
from doxa.result import Result


def plots(result: Result) -> Iterator[Plot]:
    yield from ()
