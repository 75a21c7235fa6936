"""Compile every kernel into Numba's cache, by running small simulated jobs.

A worker runs this module beside itself when it starts, so that no user's first job compiles.
"""

import contextlib

import doxa
from doxa.framework.declarations import analyses


def warm_up() -> None:
    for kind in analyses():
        example = doxa.example(kind, scale=0.2)
        # A space might have to be downloaded, and no analysis of words has a kernel.
        if "space" not in example.params:
            doxa.run(kind, **example.tables, **example.params, seed=0, progress=False)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        warm_up()
