"""Work that a service does once, before it forks, so that no request waits for it."""

import gc
import os

from threadpoolctl import threadpool_limits

from doxa.framework.declarations import analyses, families
from doxa.tables.formats.files import open_source
from doxa.tables.formats.headers import Hints
from doxa.tables.sources import Upload


def preload() -> None:
    # One BLAS thread in each process, for the libraries that are loaded and for those to come.
    threadpool_limits(1)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    for analysis in analyses().values():
        analysis.load()
    for family in families().values():
        family.load()
    # Reading any file loads the libraries that find its encoding and separator.
    open_source(Upload("sample.csv", b"a,b\n1,2\n"), Hints())
    # What is loaded by now stays, so the collector need not walk it, nor the forks copy it.
    gc.freeze()
