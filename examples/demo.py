"""Start the stack, run every analysis's simulated example over HTTP, and stop.

The examples with words use the space `minilm`, which is downloaded (90 MB) on first use.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import doxa
from doxa.framework.declarations import analyses

OUT = Path("demo-results")


def run_examples(client: doxa.Client) -> None:
    for kind, analysis in analyses().items():
        example = doxa.example(kind)
        space = f", in the space {example.params['space']}" if "space" in example.params else ""
        print(f"\n{analysis.title} ({kind}), on simulated data{space}", flush=True)
        job = client.submit(kind, **example.tables, **example.params, seed=1)
        result = job.result(progress=True)
        name, table = next(iter(result.tables.items()))
        report = OUT / f"{kind}.html"
        report.write_text(job.report(), encoding="utf-8")
        print(result.finding, f"\n{name}:", table.head(5).round(3), f"Report: {report}", sep="\n")


def main() -> None:
    OUT.mkdir(exist_ok=True)
    # A home and settings of its own, so that the demo leaves a real stack alone.
    for name in [name for name in os.environ if name.startswith("DOXA_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as home:
        os.environ["DOXA_HOME"] = home
        command = [sys.executable, "-m", "doxa", "serve", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                print(server.stdout.readline() or sys.exit(1), end="")
                run_examples(doxa.Client())
            except doxa.DoxaError as error:
                sys.exit(f"Error: {error}")
            finally:
                server.terminate()
                server.communicate()


if __name__ == "__main__":
    main()
