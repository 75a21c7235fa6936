import pandas as pd
import pytest

from doxa.errors import DoxaError
from doxa.framework.params import Params, load_params
from doxa.tables.checks import reading_notes
from doxa.tables.columns import Column, Table
from doxa.tables.read import read_tables
from doxa.tables.sources import Upload

ESTIMATES = Table(
    "estimates",
    "",
    [
        Column("participant", "text", "", role="person"),
        Column("item", "text", "", role="item"),
        Column("estimate", "number", "", blank=True, role="answer"),
        Column("truth", "number", "", required=False, blank=True),
    ],
    wide=("item", "estimate"),
)


class Reader:
    """Reads a source as the table `estimates`, or as another. Text and bytes are a file's."""

    table = ESTIMATES

    def __call__(self, source, table=ESTIMATES, **params):
        return self.several([table], {table.name: source}, **params)[table.name]

    def several(self, tables, sources, **params):
        sources = {name: self._source(source) for name, source in sources.items()}
        return read_tables(tables, sources, load_params(Params(), params))[0]

    def rows(self, source, table=ESTIMATES, **params):
        frame = self(source, table, **params).astype(object)
        return [tuple(None if pd.isna(cell) else cell for cell in row) for row in frame.to_numpy()]

    def cells(self, kind, cells, separator=",", **params):
        """The cells, as one column of a file, read as this kind."""
        table = Table("t", "", [Column("n", "text", ""), Column("x", kind, "", blank=True)])
        text = f"n{separator}x\n" + "".join(f'a{separator}"{cell}"\n' for cell in cells)
        return [row[1] for row in self.rows(text, table, **params)]

    def notes(self, source, table=ESTIMATES, **params):
        return " ".join(reading_notes({"t": self(source, table, **params)}))

    def remedies(self, source, table=ESTIMATES, **params):
        """The parameters of each way to settle the one fault."""
        (fault,) = self.error(source, table, **params).faults
        return [remedy["params"] for remedy in fault["remedies"]]

    def error(self, source, table=ESTIMATES, **params):
        with pytest.raises(DoxaError) as caught:
            self(source, table, **params)
        caught.value.faults = caught.value.facts.pop("faults", [])
        return caught.value

    def _source(self, source):
        source = source.encode() if isinstance(source, str) else source
        return Upload("data.csv", source) if isinstance(source, bytes) else source


@pytest.fixture(scope="session")
def read():
    return Reader()
