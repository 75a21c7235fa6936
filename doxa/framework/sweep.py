"""One analysis at every point of a grid of parameters, as one job.

Each point runs the shards, with the random streams, that it would run as a job of its own.
"""

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from doxa import limits
from doxa.errors import InputError, LimitError, listing, suggestion
from doxa.framework.declarations import Context, Request, Round, Steps
from doxa.framework.params import Params, load_params
from doxa.jsonvalues import plain
from doxa.result import Result
from doxa.tables.columns import Column, Reading, Table
from doxa.tables.options import READING_OPTIONS


@dataclass(frozen=True)
class Point:
    """The swept parameters' values, and the study that they give."""

    values: dict[str, Any]
    study: Any


@dataclass(frozen=True)
class PointShard:
    point: int
    index: int
    shard: Any


def grid(schema: Params, params: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Every point's full parameters, the last swept one changing fastest."""
    axes = {name: v if isinstance(v, list) else [v] for name, v in params["sweep"].items()}
    known = [n for n in schema.fields if n != "sweep" and n not in READING_OPTIONS]
    for name, values in axes.items():
        if name not in known:
            raise InputError(f"{name!r} cannot be swept. {suggestion(name, known)}", parameter=name)
        if not values:
            raise InputError(f"The sweep has no values for {name!r}. Give some.", parameter=name)
    if (size := math.prod(map(len, axes.values()))) > limits.SWEEP_POINTS:
        raise LimitError(
            f"The sweep has {size:,} points, and may have {limits.SWEEP_POINTS}. Split it."
        )
    points = (dict(zip(axes, point, strict=True)) for point in itertools.product(*axes.values()))
    return [load_params(schema, {**params, **point, "sweep": None}) for point in points]


def for_all_points(table: Table, points: Sequence[Mapping[str, Any]]) -> Table:
    """The table with the columns that any point needs, so that it is read once."""
    more = table.more
    if more is None:
        return table

    def union(reading: Reading) -> list[Column]:
        found = (more(replace(reading, params=params)) for params in points)
        return list({column.name: column for columns in found for column in columns}.values())

    return replace(table, more=union)


@dataclass(frozen=True)
class Sweep:
    """The `Steps` of a sweep over other steps. Its study is a list of points."""

    steps: Steps
    schema: Params

    def check(self, request: Request) -> list[Point]:
        points = grid(self.schema, request.params)
        if (rows := len(points) * sum(map(len, request.tables.values()))) > limits.SWEEP_ROWS:
            raise LimitError(
                f"The sweep's points times its rows make {rows:,}, and may make "
                f"{limits.SWEEP_ROWS:,}. Split it."
            )
        return [
            Point(
                plain({name: params[name] for name in request.params["sweep"]}),
                self.steps.check(replace(request, params=params)),
            )
            for params in points
        ]

    def plan(self, points: list[Point], rounds: Sequence[Sequence[Any]]) -> Round | None:
        shards, until = [], []
        for number, (point, own) in enumerate(zip(points, _split(points, rounds), strict=True)):
            # A point that sat out the last round has finished.
            planned = self.steps.plan(point.study, own) if len(own) == len(rounds) else None
            if planned:
                shards += [PointShard(number, *shard) for shard in enumerate(planned.shards)]
            until.append(planned.until if planned else 1)
        return Round(shards, sum(until) / len(until)) if shards else None

    def run(self, points: list[Point], shard: PointShard, context: Context) -> tuple[int, Any]:
        point = points[shard.point]
        seed = point.values.get("seed", context.seed)
        own = replace(context, seed=seed, place=(context.place[0], shard.index))
        try:
            return shard.point, self.steps.run(point.study, shard.shard, own)
        except InputError as error:
            raise InputError(f"At {_label(point.values)}: {error.detail}", **error.facts) from None

    def merge(self, points: list[Point], rounds: Sequence[Sequence[Any]]) -> Result:
        owns = zip(points, _split(points, rounds), strict=True)
        results = [self.steps.merge(point.study, own) for point, own in owns]
        return _combine([point.values for point in points], results)


def point_results(result: Result) -> Iterator[tuple[str, Result]]:
    """Each point of a finished sweep: its label, and the result that it would have had alone."""
    for number, point in enumerate(result.summary["points"], 1):
        tables = {}
        for name, columns in point["columns"].items():
            table = result.tables[name]
            tables[name] = table.loc[table["sweep_point"] == number, columns].reset_index(drop=True)
        params = {**result.provenance["params"], **point["values"], "sweep": None}
        provenance = {**result.provenance, **point["provenance"], "params": params}
        alone = replace(result, summary=point["summary"], tables=tables, provenance=provenance)
        yield _label(point["values"]), alone


def _split(points: list[Point], rounds: Sequence[Sequence[Any]]) -> list[list[list[Any]]]:
    owns: list[list[list[Any]]] = [[] for _ in points]
    for outputs in rounds:
        for point, tagged in itertools.groupby(outputs, key=lambda output: output[0]):
            owns[point].append([output for _, output in tagged])
    return owns


def _combine(points: list[dict[str, Any]], results: list[Result]) -> Result:
    swept = pd.DataFrame(points).map(lambda v: json.dumps(v) if isinstance(v, list | dict) else v)
    swept = swept.apply(lambda column: column.astype("str") if column.dtype == object else column)
    swept.insert(0, "sweep_point", range(1, len(points) + 1))
    tables = {"sweep": swept.assign(finding=[result.finding for result in results])}
    for name in dict.fromkeys(name for result in results for name in result.tables):
        parts = {
            n: result.tables[name] for n, result in enumerate(results) if name in result.tables
        }
        table = pd.concat(parts)
        labels = swept.iloc[table.index.get_level_values(0)].set_axis(table.index)
        labels = labels.rename(columns={column: f"sweep_{column}" for column in table.columns})
        tables[name] = pd.concat([labels, table], axis=1).reset_index(drop=True)
    pairs = list(zip(points, results, strict=True))
    summaries = [
        {
            "values": values,
            "summary": result.summary,
            "methods": result.methods,
            "provenance": result.provenance,
            "columns": {name: list(table.columns) for name, table in result.tables.items()},
        }
        for values, result in pairs
    ]
    first, over = _label(points[0]), f"{len(points)} settings of {listing(points[0])}"
    return Result(
        finding=f"The analysis was run at {over}. At {first}: {results[0].finding}",
        methods=f"The analysis was repeated at {over}. At {first}: {results[0].methods}",
        summary={"points": summaries},
        warnings=_warnings(pairs),
        tables=tables,
        models={f"{n} ({_label(v)})": m for v, result in pairs for n, m in result.models.items()},
        provenance={
            name: value
            for name, value in results[0].provenance.items()
            if all(result.provenance.get(name) == value for result in results)
        },
    )


def _warnings(pairs: list[tuple[dict[str, Any], Result]]) -> list[str]:
    common = [w for w in pairs[0][1].warnings if all(w in r.warnings for _, r in pairs)]
    own = [f"At {_label(v)}: {w}" for v, r in pairs for w in r.warnings if w not in common]
    return common + own


def _label(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())
