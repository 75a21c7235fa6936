"""Print the benchmarks as Markdown tables: `python -m benchmarks [SET ...]`."""

import importlib
import sys

from benchmarks.harness import Row

SETS = (
    "estimation",
    "clustering",
    "certainty",
    "metacognition",
    "survey",
    "vectors",
    "reading",
    "service",
    # Last, since it ends in a table of its own.
    "interfaces",
)


def cells(row: Row) -> list[str]:
    ours = f"{row.seconds:.3g} s" + (f", {row.peak_mb:,.0f} MB" if row.peak_mb else "")
    peer = verdict = ""
    if row.peer_seconds:
        ratio = float(row.peer_seconds / row.seconds)
        peer = f"{row.peer}, {row.peer_seconds:.3g} s"
        verdict = f"{ratio:,.{(ratio < 10) + (ratio < 100)}f}×"
        if row.goal:
            verdict += f" ({row.goal:.3g}×: {'met' if ratio >= row.goal else '**missed**'})"
    return [row.work, ours, peer, verdict, row.note]


def main() -> None:
    _print_head(["Work", "doxa", "Fastest peer", "Ratio (goal)", "Note"])
    for name in sys.argv[1:] or SETS:
        module = importlib.import_module(f"benchmarks.{name}")
        own_table = []
        for row in module.rows():
            if isinstance(row, Row):
                _print(cells(row))
            else:
                own_table.append(row)
        if own_table:
            print()
            _print_head(module.HEADINGS)
            for line in own_table:
                _print(line)


def _print_head(headings: list[str]) -> None:
    _print(headings)
    _print(["---"] * len(headings))


def _print(line: list[str]) -> None:
    print(f"| {' | '.join(line)} |", flush=True)


if __name__ == "__main__":
    main()
