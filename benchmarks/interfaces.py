"""Every job, fit, prediction and report from CSV files, through each interface."""

import json
import os
import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import doxa
from benchmarks.harness import Row, best_time, in_fresh_process
from benchmarks.shapes import unusual_shapes
from doxa.analysis import Example, analyses
from doxa.report.page import report_html
from doxa.spaces.install import add_space
from doxa.tables.write import to_csv
from tests.running import DOXA, Stack

SIZES = {1: "the paper's size", 10: "ten times the paper's size"}
PREDICTED_ROWS = 100_000
# Each family's example, its table, the parameters to fit with, and the columns to predict from.
FAMILIES = {
    "belief": ("loocv", "estimates", {"space": "minilm"}, ["item"]),
    "scaling": ("loocv", "estimates", {"function": "power"}, ["truth"]),
    "certainty": ("certainty", "trials", {}, slice(None)),
    "clustering": ("clustering", "responses", {}, slice(None)),
}


def rows() -> Iterator[Row]:
    seed = secrets.randbelow(10**6)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DOXA_HOME"] = scratch
        add_space("minilm")
        with Stack(scratch, workers=os.cpu_count()) as stack:
            bench = Bench(Path(scratch), stack.client, seed)
            for kind in analyses():
                for scale, size in SIZES.items():
                    example = doxa.example(kind, seed=seed, scale=scale)
                    yield bench.job(f"`{kind}`, {size}", kind, example, cold=scale == 1)
                yield bench.report(kind)
            for shape, kind, example in unusual_shapes(seed):
                yield bench.job(f"`{kind}`, {shape}", kind, example)
            for family in FAMILIES:
                for scale in SIZES:
                    yield from bench.model(family, scale)
    seconds = best_time(lambda: _command("--help"))[0]
    yield Row("`doxa --help`", 0, command=seconds, note=f"The inputs above are from seed {seed}.")


def warm_run(kind: str, given: dict[str, Any]) -> float:
    doxa.run(kind, **given)
    return best_time(lambda: doxa.run(kind, **given), budget=1)[0]


class Bench:
    def __init__(self, folder: Path, client: doxa.Client, seed: int) -> None:
        self.folder, self.client, self.seed = folder, client, seed

    def job(self, work: str, kind: str, example: Example, cold: bool = False) -> Row:
        given = self._files(example)
        seconds, peak = in_fresh_process(warm_run, kind, given)
        self.client.run(kind, **given)
        http, result = best_time(lambda: self.client.run(kind, **given), budget=1)
        out = Path(tempfile.mkdtemp(dir=self.folder))
        words = ["run", kind, *_options(given), "--no-report", "--out", out]
        command = best_time(lambda: _command(*words), budget=2)[0]
        for name, table in result.tables.items():
            assert (out / f"{name}.csv").read_bytes() == to_csv(table), f"{name} differs"
        empty = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=self.folder)}
        first = best_time(lambda: _command(*words, **empty), most=1)[0] if cold else None
        note = ""
        if seconds > 1:
            verdict = "met" if http <= 1.5 * seconds else "**missed**"
            note = f"HTTP takes {http / seconds:.2f}×; at most 1.5×, {verdict}"
        return Row(work, seconds, peak, note=note, http=http, command=command, cold=first)

    def report(self, kind: str) -> Row:
        given = self._files(doxa.example(kind, seed=self.seed))
        job = self.client.submit(kind, **given)
        result, out = job.result(), tempfile.mkdtemp(dir=self.folder)
        report_html(result)
        return Row(
            f"`{kind}`, drawing the report",
            best_time(lambda: report_html(result), budget=1)[0],
            http=min(best_time(job.report, most=1)[0] for _ in range(3)),
            command=best_time(lambda: _command("run", kind, *_options(given), "--out", out))[0],
            note="The command runs the job too.",
        )

    def model(self, family: str, scale: int) -> Iterator[Row]:
        kind, name, params, columns = FAMILIES[family]
        table = doxa.example(kind, seed=self.seed, scale=scale).tables[name]
        given, work = self._files(Example({name: table}, params)), f"`{family}`, {SIZES[scale]}"
        try:
            doxa.fit(family, **given)
        except doxa.DoxaError as refusal:
            yield Row(f"Fitting {work}", 0, note=f"Refused with {refusal.status}: run the job.")
            here = doxa.run(kind, **given).models[family]
            there = self.client.run(kind, **given).models[family]
        else:
            seconds, here = best_time(lambda: doxa.fit(family, **given), budget=1)
            self.client.fit(family, **given)
            http, there = best_time(lambda: self.client.fit(family, **given), budget=1)
            words = ["fit", family, *_options(given), "--out"]
            command = best_time(lambda: _command(*words, self.folder / secrets.token_hex()))[0]
            yield Row(f"Fitting {work}", seconds, http=http, command=command)
        table = table.head(PREDICTED_ROWS)
        doxa.save_model(here, self.folder / "model")
        asked = self._files(Example({"rows": table.loc[:, columns]}, {}))
        doxa.predict(here, **asked)
        self.client.predict(there, **asked)
        yield Row(
            f"Predicting {len(table):,} rows with {work}",
            best_time(lambda: doxa.predict(here, **asked), budget=1)[0],
            http=best_time(lambda: self.client.predict(there, **asked), budget=1)[0],
            command=best_time(lambda: _command("predict", self.folder / "model", *_options(asked)))[
                0
            ],
        )

    def _files(self, example: Example) -> dict[str, Any]:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for name, table in example.tables.items():
            (folder / f"{name}.csv").write_bytes(to_csv(table))
        paths = {name: str(folder / f"{name}.csv") for name in example.tables}
        return {**paths, **example.params, "seed": self.seed}


def _options(given: dict[str, Any]) -> list[str]:
    return [f"--{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in given.items()]


def _command(*words: Any, **settings: str) -> None:
    subprocess.run([*DOXA, *words], env=os.environ | settings, check=True, capture_output=True)
