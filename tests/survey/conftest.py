import pandas as pd
import pytest


@pytest.fixture
def survey(data):
    """A real survey's tables as paths, and a reader of what R gave for it."""

    def open_survey(name, *tables):
        folder = data / "surveys" / name
        paths = {table: folder / f"{table}.csv" for table in tables}
        return paths, lambda file: pd.read_csv(folder / "expected" / f"{file}.csv")

    return open_survey
