"""Every job, report, fit, prediction and file format, from files, through each interface."""

import functools
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

import doxa
from benchmarks.callers import command_cost, http_cost, options, python_cost, time_command
from benchmarks.harness import Cost, Row, best_time
from benchmarks.shapes import unusual_shapes
from doxa.framework.declarations import Example, analyses
from doxa.spaces.install import add_space
from doxa.tables.write import to_csv
from tests.running import Stack

SIZES = {1: "1×", 10: "10×"}
PREDICTED_ROWS = 100_000
# Each family's example, its table, the parameters to fit with, and the columns to predict from.
FAMILIES = {
    "belief": ("loocv", "estimates", {"space": "minilm"}, ["item"]),
    "scaling": ("loocv", "estimates", {"function": "power"}, ["truth"]),
    "certainty": ("certainty", "trials", {}, slice(None)),
    "clustering": ("clustering", "responses", {}, slice(None)),
}
WRITERS = {
    "csv.gz": lambda table, path: table.to_csv(path, index=False),
    "json": lambda table, path: table.to_json(path, orient="records"),
    "parquet": pd.DataFrame.to_parquet,
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "sav": pyreadstat.write_sav,
    "dta": lambda table, path: table.to_stata(path, write_index=False),
}


def rows() -> Iterator[Row]:
    seed = int(os.environ.get("SEED") or secrets.randbelow(10**6))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DOXA_HOME"] = scratch
        add_space("minilm")
        bench = Bench(Path(scratch), seed)
        for kind in analyses():
            for scale, size in SIZES.items():
                example = doxa.example(kind, seed=seed, scale=scale)
                yield from bench.job(kind, size, example, report=True)
        for shape, kind, example in unusual_shapes(seed):
            yield from bench.job(kind, shape, example, report=False)
        for family in FAMILIES:
            for scale in SIZES:
                yield from bench.model(family, scale)
        yield from bench.formats()
    floor = min(time_command([sys.executable, "-c", "import pandas"], {})[0] for _ in range(5))
    note = f"Python takes {floor:.2g} s to import pandas. The inputs above are from SEED={seed}"
    yield Row("`doxa --help`", command=command_cost(lambda: ["--help"]), note=note)


class Bench:
    def __init__(self, home: Path, seed: int) -> None:
        self.home, self.seed = home, seed

    def job(self, kind: str, size: str, example: Example, report: bool) -> Iterator[Row]:
        given, out = self._files(example), self._folder()
        words = ["run", kind, *options(given), "--out", out]
        doxa.run(kind, **given)  # Its kernels are compiled by now.
        with self._stack() as stack:
            http, result = http_cost(stack, lambda: stack.client.run(kind, **given))
            if report:
                jobs = [stack.client.submit(kind, **given).wait() for _ in range(3)]
                undrawn = iter(jobs)
                drawing = http_cost(stack, lambda: next(undrawn).report(), most=1)[0]
                kept = best_time(jobs[0].report, most=5)[0]
        command = command_cost(lambda: [*words, "--no-report"], compiles=size == SIZES[1])
        for name, table in result.tables.items():
            assert (out / f"{name}.csv").read_bytes() == to_csv(table), f"{name} differs"
        python, note = python_cost("run", kind, given), ""
        if python.seconds > 1:
            verdict = "met" if http.seconds <= 1.5 * python.seconds else "**missed**"
            note = f"HTTP takes {http.seconds / python.seconds:.2f}× (at most 1.5×: {verdict})"
        yield _row(f"`{kind}`, {size}", python, http, command, note)
        if report:
            python, command = python_cost("report", kind, given), command_cost(lambda: words)
            yield _row("Its report", python, drawing, command, f"Asked for again: {kept:.2g} s")

    def model(self, family: str, scale: int) -> Iterator[Row]:
        kind, name, params, columns = FAMILIES[family]
        table = doxa.example(kind, seed=self.seed, scale=scale).tables[name]
        given, path = self._files(Example({name: table}, params)), str(self._folder() / "model")
        table = table.head(PREDICTED_ROWS).loc[:, columns]
        asked = self._files(Example({"rows": table}, {}))
        doxa.save_model(model := doxa.fit(family, **given), path)
        expected = doxa.predict(model, **asked)
        with self._stack() as stack:
            fitting, there = http_cost(stack, lambda: stack.client.fit(family, **given))
            http, predictions = http_cost(stack, lambda: stack.client.predict(there, **asked))
        pd.testing.assert_frame_equal(predictions, expected)
        work, first = f"Fitting `{family}`, {SIZES[scale]}", scale == 1
        yield self._fit_row(work, family, given, fitting, first)
        command = command_cost(lambda: ["predict", path, *options(asked)], compiles=first)
        python = python_cost("predict", path, asked)
        yield _row(f"Predicting {len(table):,} rows with it", python, http, command)

    def formats(self) -> Iterator[Row]:
        """Fitting `scaling` is little more than reading its table."""
        table = doxa.example("loocv", seed=self.seed, scale=10).tables["estimates"]
        for suffix, write in WRITERS.items():
            write(table, path := str(self._folder() / f"estimates.{suffix}"))
            given = {"estimates": path, "function": "linear"}
            with self._stack() as stack:
                http = http_cost(stack, functools.partial(stack.client.fit, "scaling", **given))[0]
            work = f"Fitting `scaling` to {len(table):,} rows of .{suffix}"
            yield self._fit_row(work, "scaling", given, http, False)

    def _fit_row(
        self, work: str, family: str, given: dict[str, Any], http: Cost, compiles: bool
    ) -> Row:
        words = ["fit", family, *options(given), "--out"]
        command = command_cost(lambda: [*words, self._folder() / "model"], compiles)
        return _row(work, python_cost("fit", family, given), http, command)

    def _stack(self) -> Stack:
        return Stack(self.home, workers=os.cpu_count())

    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.home))

    def _files(self, example: Example) -> dict[str, Any]:
        folder = self._folder()
        for name, table in example.tables.items():
            (folder / f"{name}.csv").write_bytes(to_csv(table))
        paths = {name: str(folder / f"{name}.csv") for name in example.tables}
        return {**paths, **example.params, "seed": self.seed}


def _row(work: str, python: Cost, http: Cost, command: Cost, note: str = "") -> Row:
    return Row(
        work,
        python.seconds,
        python.peak_mb,
        cold=python.cold,
        http=http,
        command=command,
        note=note,
    )
