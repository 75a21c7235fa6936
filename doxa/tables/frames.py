"""DataFrames and JSON as grids."""

from typing import Any

import numpy as np
import pandas as pd

from doxa.tables.arrays import from_pandas
from doxa.tables.grid import Grid


def frame_grid(frame: pd.DataFrame) -> Grid:
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index()
    header = [str(name) for name in frame.columns]
    return Grid(header, lambda i: from_pandas(frame.iloc[:, i]), np.arange(2, len(frame) + 2))


def json_grid(value: Any) -> Grid:
    return frame_grid(pd.DataFrame(value))
