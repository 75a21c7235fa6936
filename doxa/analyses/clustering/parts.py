"""What each of the three models adds to the result, for one concept."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

Columns = dict[str, Any]


@dataclass(frozen=True)
class Part:
    """`row` goes in `concepts`, `people` in `assignments`, and `state` in the fitted model.

    `tables` are by their names, and lack the column `concept`.
    """

    row: Columns = field(default_factory=dict)
    people: Columns = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)

    def __or__(self, other: "Part") -> "Part":
        """Both together. Of a table that both have, the other's rows follow."""
        shared = self.tables.keys() & other.tables.keys()
        stacked = {name: pd.concat([self.tables[name], other.tables[name]]) for name in shared}
        return Part(
            self.row | other.row,
            self.people | other.people,
            self.tables | other.tables | stacked,
            self.state | other.state,
        )
