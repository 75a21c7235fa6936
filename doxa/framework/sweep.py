"""One analysis at every point of a grid of parameters, as one job.

Each point runs the shards, with the random streams, that it would run as a job of its own.
"""

import contextlib
import functools
import inspect
import itertools
import json
import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from doxa import limits
from doxa.errors import InputError, LimitError, from_problem, listing, suggestion
from doxa.framework.declarations import Analysis, Request, find_analysis
from doxa.framework.documents import LazyTables
from doxa.framework.params import Params, load_params
from doxa.framework.shards import Analyse, Plan, Shard
from doxa.framework.sharing import Interned, RememberedLookups
from doxa.framework.tasks import Context, Round, Steps, part_of, task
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
class Sweep:
    """The study of a sweep. `rows` counts those of its tables."""

    kind: str
    points: list[Point]
    rows: int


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
            f"The sweep has {size:,} points, and may have {limits.SWEEP_POINTS}. Split it.",
            parameter="sweep",
        )
    settings = []
    for combination in itertools.product(*axes.values()):
        point = dict(zip(axes, combination, strict=True))
        with _naming(point):
            settings.append(load_params(schema, {**params, **point, "sweep": None}))
    return settings


def for_all_points(table: Table, points: Sequence[Mapping[str, Any]]) -> Table:
    """The table with the columns that any point needs, so that it is read once."""
    more = table.more
    if more is None:
        return table

    def union(reading: Reading) -> list[Column]:
        found = (more(replace(reading, params=params)) for params in points)
        return list({column.name: column for columns in found for column in columns}.values())

    return replace(table, more=union)


def check(analysis: Analysis, request: Request) -> Sweep:
    """Every point is checked, and what is the same in their studies is held once."""
    settings = grid(analysis.inputs.schema, request.params)
    rows = sum(map(len, request.tables.values()))
    if len(settings) * rows > limits.SWEEP_ROWS:
        raise LimitError(
            f"The sweep's points times its rows make {len(settings) * rows:,}, and may make "
            f"{limits.SWEEP_ROWS:,}. Split it.",
            parameter="sweep",
        )
    check_point, _ = analysis.load()
    spaces, interned, points = RememberedLookups(request.spaces), Interned(), []
    for params in settings:
        values = plain({name: params[name] for name in request.params["sweep"]})
        with _naming(values):
            study = check_point(replace(request, params=params, spaces=spaces))
        points.append(Point(values, interned(study)))
    return Sweep(analysis.kind, points, rows)


def analyse(sweep: Sweep, context: Context) -> Steps:
    _, analyse_point = find_analysis(sweep.kind).load()
    if inspect.isgeneratorfunction(analyse_point):
        results = yield from _in_lockstep(sweep, analyse_point, context)
    else:
        # An analysis of one step states no cost, so its rows stand for it.
        seconds = 0.01 + 1e-6 * sweep.rows
        results = yield Round([task(seconds, _run_whole, n) for n in range(len(sweep.points))])
    return _combine([point.values for point in sweep.points], results)


def _in_lockstep(
    sweep: Sweep, analyse_point: Analyse, context: Context
) -> Generator[Round, list[Any], list[Result]]:
    """Each round holds the next round of every point that has one."""
    plans = []
    for point in sweep.points:
        with _at(point, replace(context, progress=part_of(context.progress, 0, 0))) as own:
            plans.append(Plan(analyse_point, point.study, own))
    while any(plan.shards for plan in plans):
        tasks = [
            task(shard.seconds, _run_shard, number, shard)
            for number, plan in enumerate(plans)
            for shard in plan.shards
        ]
        until = sum(plan.until if plan.shards else 1 for plan in plans) / len(plans)
        outputs = iter((yield Round(tasks, until)))
        for point, plan in zip(sweep.points, plans, strict=True):
            if plan.shards:
                with _at(point, context):
                    plan.advance([next(outputs) for _ in plan.shards])
    return [plan.result for plan in plans]


def _run_shard(sweep: Sweep, context: Context, number: int, shard: Shard) -> list[Any]:
    with _at(sweep.points[number], context) as own:
        return shard.run(sweep.points[number].study, own)


def _run_whole(sweep: Sweep, context: Context, number: int) -> Any:
    _, analyse_point = find_analysis(sweep.kind).load()
    with _at(sweep.points[number], context) as own:
        return analyse_point(sweep.points[number].study, own)


@contextlib.contextmanager
def _at(point: Point, context: Context) -> Iterator[Context]:
    """The context that the point would have alone."""
    with _naming(point.values):
        yield Context(point.values.get("seed", context.seed), context.progress, context.spaces)


@contextlib.contextmanager
def _naming(values: Mapping[str, Any]) -> Iterator[None]:
    """A refusal names the point that has these values."""
    try:
        yield
    except (InputError, LimitError) as error:
        named = {"detail": f"At {_label(values):.300}: {error.detail}", "sweep_point": values}
        raise from_problem(error.problem() | named) from None


def point_results(result: Result) -> Iterator[tuple[str, Result]]:
    """Each point of a finished sweep: its label, and the result that it would have had alone."""
    for number, point in enumerate(result.summary["points"], 1):
        tables: Any = LazyTables(point["columns"], functools.partial(_rows_of, result, number))
        params = {**result.provenance["params"], **point["values"], "sweep": None}
        provenance = {**result.provenance, **point["provenance"], "params": params}
        alone = replace(result, summary=point["summary"], tables=tables, provenance=provenance)
        yield _label(point["values"]), alone


def _rows_of(result: Result, number: int, name: str) -> pd.DataFrame:
    table, columns = result.tables[name], result.summary["points"][number - 1]["columns"][name]
    return table.loc[table["sweep_point"] == number, columns].reset_index(drop=True)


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
        warnings=_by_point(points, [result.warnings for result in results]),
        notes=_by_point(points, [result.notes for result in results]),
        tables=tables,
        models={f"{n} ({_label(v)})": m for v, result in pairs for n, m in result.models.items()},
        provenance={
            name: value
            for name, value in results[0].provenance.items()
            if all(result.provenance.get(name) == value for result in results)
        },
    )


def _by_point(points: list[dict[str, Any]], texts: list[list[str]]) -> list[str]:
    """What is said at every point once, and the rest with its point."""
    common = [text for text in texts[0] if all(text in own for own in texts)]
    pairs = zip(points, texts, strict=True)
    return common + [f"At {_label(v)}: {t}" for v, own in pairs for t in own if t not in common]


def _label(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())
