"""Print the benchmarks as one Markdown table: `python -m benchmarks [SET ...]`."""

import importlib
import sys

from benchmarks.harness import Cost, Row

SETS = (
    "interfaces",
    "service",
    "estimation",
    "vectors",
    "certainty",
    "metacognition",
    "clustering",
    "survey",
    "reading",
)


def cell(cost: Cost | None) -> str:
    if not cost:
        return ""
    cold = f" ({cost.cold:.3g})" if cost.cold else ""
    return f"{cost.seconds:.3g}{cold} s" + (f", {cost.peak_mb:,.0f} MB" if cost.peak_mb else "")


def cells(row: Row) -> list[str]:
    python = Cost(row.seconds, row.cold, row.peak_mb) if row.seconds else None
    peer = verdict = ""
    if row.peer_seconds:
        ratio = row.peer_seconds / (python or row.http or row.command).seconds
        peer, verdict = (
            f"{row.peer}, {row.peer_seconds:.3g} s",
            f"{ratio:,.{(ratio < 10) + (ratio < 100)}f}×",
        )
        if row.goal:
            verdict += f" ({row.goal:.3g}×: {'met' if ratio >= row.goal else '**missed**'})"
    return [row.work, cell(python), cell(row.http), cell(row.command), peer, verdict, row.note]


def main() -> None:
    print("| Work | Python | HTTP | Command | Fastest peer | Ratio (goal) | Note |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for name in sys.argv[1:] or SETS:
        print(f"| **{name}** | | | | | | |")
        for row in importlib.import_module(f"benchmarks.{name}").rows():
            print(f"| {' | '.join(cells(row))} |", flush=True)


if __name__ == "__main__":
    main()
