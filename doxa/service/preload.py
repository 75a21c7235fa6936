"""Work that a service does once, before it forks, so that no request waits for it."""

import gc

from doxa.analysis import analyses, families
from doxa.tables.preview import preview
from doxa.tables.sources import Upload


def preload() -> None:
    for analysis in analyses().values():
        analysis.load()
    for family in families().values():
        family.load()
    # Reading any file loads the libraries that find its encoding and separator.
    preview(Upload("sample.csv", b"a,b\n1,2\n"))
    # What is loaded by now stays, so the collector need not walk it, nor the forks copy it.
    gc.freeze()
