"""Print how often each finding is right, as a Markdown table. Fails if one misses its demand."""

import argparse
import functools
import sys
from concurrent.futures import ProcessPoolExecutor

from doxa import settings
from validity.harness import DATA, scenarios


def _run(name: str, index: int, seed: int, number: int) -> bool:
    return scenarios()[name][index].run(number, seed)


def main() -> bool:
    sets = scenarios()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=sets, help="One set of scenarios.")
    parser.add_argument("--match", default="", help="Only scenarios with this in their name.")
    parser.add_argument("--runs", type=int, help="In place of each scenario's own number.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=settings.cores())
    given, all_met = parser.parse_args(), True
    print("| Set | Simulated study | Right answer | Runs | Right | Demand |")
    print("| --- | --- | --- | ---: | ---: | ---: |")
    with ProcessPoolExecutor(given.processes) as pool:
        for name in [given.only] if given.only else sets:
            for index, scenario in enumerate(sets[name]):
                if given.match not in scenario.name:
                    continue
                if scenario.needs_data and not DATA.is_dir():
                    print(f"| {name} | {scenario.name} | Not run: needs {DATA} | | | |")
                    continue
                runs, demand = given.runs or scenario.runs, scenario.demand
                run = functools.partial(_run, name, index, given.seed)
                share = sum(pool.map(run, range(runs), chunksize=5)) / runs
                is_met = demand is None or share >= demand
                all_met &= is_met
                wanted = "–" if demand is None else f"{demand:.0%}{'' if is_met else ', missed'}"
                cells = [name, scenario.name, scenario.answer, str(runs), f"{share:.1%}", wanted]
                print(f"| {' | '.join(cells)} |", flush=True)
    return all_met


if __name__ == "__main__":
    sys.exit(not main())
