import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import doxa.numerics.kernel
from doxa.numerics.kernel import kernel


@kernel
def element(values, index):
    return values[index]


@pytest.mark.kernels
def test_a_kernel_checks_bounds_only_when_numba_is_asked_to():
    # Past the end of the view, but within the memory of its array.
    view = np.arange(4.0)[:2]
    if os.environ.get("NUMBA_BOUNDSCHECK") == "1":
        with pytest.raises(IndexError):
            element(view, 2)
    else:
        assert element(view, 2) == 2


@pytest.mark.skipif(os.geteuid() != 0, reason="becoming a user with no home needs root")
@pytest.mark.parametrize("environment", [{}, {"HOME": "/nonexistent"}])
def test_a_read_only_install_with_no_home_compiles_and_leaves_nothing(environment):
    # The libraries are loaded first, since that user may not be able to read them.
    code = """
import numba, os, sys, numba.core.caching, doxa.spaces.local
numba.njit(lambda x: 2 * x)(1)
os.setuid(54321)
sys.path.insert(0, "../install")
import doubling
assert doubling.double(21) == 42
doxa.spaces.local.local_spaces()
"""
    with tempfile.TemporaryDirectory() as folder:
        install, work = Path(folder, "install"), Path(folder, "work")
        for path, mode in [(Path(folder), 0o755), (install, 0o755), (work, 0o777)]:
            path.mkdir(exist_ok=True)
            path.chmod(mode)
        shutil.copy(doxa.numerics.kernel.__file__, install)
        doubling = "from kernel import kernel\n@kernel\ndef double(x): return 2 * x\n"
        (install / "doubling.py").write_text(doubling)
        subprocess.run([sys.executable, "-c", code], env=environment, cwd=work, check=True)
        assert not list(work.iterdir())
