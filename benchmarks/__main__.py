"""Print the benchmarks as one Markdown table: `python -m benchmarks [SET ...]`."""

import importlib
import pkgutil
import sys

import benchmarks
from benchmarks.harness import Row


def cells(row: Row) -> list[str]:
    ratio = row.peer_seconds / row.seconds if row.peer_seconds else None
    verdict = ""
    if ratio and row.goal:
        verdict = f"{row.goal:.3g}×, {'met' if ratio >= row.goal else '**missed**'}"
    return [
        row.work,
        *(f"{s:.3g}" if s else "" for s in (row.seconds, row.http, row.command, row.cold)),
        f"{row.peak_mb:,.0f}" if row.peak_mb else "",
        f"{row.peer}, {row.peer_seconds:.3g} s" if row.peer_seconds else "",
        f"{ratio:.3g}×" if ratio else "",
        verdict,
        row.note,
    ]


def main() -> None:
    found = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    print("| Work | Seconds | HTTP | Command | Cold | Peak MB | Peer | Ratio | Goal | Note |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | --- | ---: | --- | --- |")
    for name in sys.argv[1:] or [name for name in found if name != "__main__"]:
        module = importlib.import_module(f"benchmarks.{name}")
        for row in getattr(module, "rows", list)():
            print(f"| {' | '.join(cells(row))} |", flush=True)


if __name__ == "__main__":
    main()
