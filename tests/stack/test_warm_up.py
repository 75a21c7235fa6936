"""Kernels are compiled before a server's first job, and a command says when it compiles."""

import os
import subprocess
import sys

import psutil

import doxa
from tests.running import DOXA, Stack

# Loading a kernel from the cache gives it a signature too, so this needs no empty cache.
JOBS_AFTER_WARM_UP = """
import sys, doxa
from numba.extending import is_jitted
from doxa.framework.declarations import analyses
from doxa.server.warm_up import warm_up

def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("doxa.")]
    kernels = [value for module in modules for value in vars(module).values() if is_jitted(value)]
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}

warm_up()
compiled = signatures()
for kind in analyses():
    example = doxa.example(kind, seed=3, scale=0.5)
    if "space" not in example.params:
        doxa.run(kind, **example.tables, **example.params)
assert compiled and signatures() == compiled, signatures() - compiled
"""


def test_jobs_need_no_kernel_that_the_warm_up_left_out():
    subprocess.run([sys.executable, "-c", JOBS_AFTER_WARM_UP], check=True)


def test_a_worker_warms_up_at_the_lowest_priority_and_leaves_nothing_behind(borrowed, tmp_path):
    with Stack(tmp_path, workers=1, DOXA_WARM_UP="", **borrowed) as stack:
        compiling = psutil.Process(stack.events("compiling kernels")[0]["compiling_pid"])
        assert (compiling.nice(), compiling.cmdline()[-1]) == (19, "doxa.server.warm_up")
    assert not compiling.is_running()


def test_a_command_says_once_that_it_compiles_and_not_the_next_time(tmp_path):
    doxa.example("certainty", scale=0.05).tables["trials"].to_csv(tmp_path / "trials.csv")
    command = [*DOXA, "run", "certainty", "--trials=trials.csv", "--feedback=none"]
    command += ["--no-report", "--out=out"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    options = {"env": environment, "cwd": tmp_path, "capture_output": True, "text": True}
    said = [subprocess.run(command, check=True, **options).stderr for _ in range(2)]
    assert [text.count("Compiling") for text in said] == [1, 0]
