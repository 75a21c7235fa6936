"""What an analysis gives back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Model:
    """A fitted model.

    `state` is what `predict` needs, as dicts, lists, scalars and arrays alone, because stored
    models must open in later releases. A model that lives on a server has an `id` and no state.
    """

    family: str
    summary: dict[str, Any]
    state: dict[str, Any] = field(default_factory=dict, repr=False)
    id: str | None = None


@dataclass(frozen=True, repr=False)
class Result:
    """A finished analysis.

    `finding` is the answer in a plain sentence or two, and `methods` a paragraph that says what
    was really run. An analysis puts its space in `provenance`, and the framework fills in the
    rest, and the tables' `captions`.

    `notes` only say what was left out and how the files were read. An analysis gives them apart
    from its `warnings`; a finished result has them in both, and `warnings_on_trust` are the rest.
    """

    finding: str
    methods: str
    summary: dict[str, Any]
    warnings: list[str]
    tables: dict[str, pd.DataFrame]
    models: dict[str, Model] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    captions: Mapping[str, str] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return self.provenance["kind"]

    @property
    def warnings_on_trust(self) -> list[str]:
        return [warning for warning in self.warnings if warning not in self.notes]

    def __repr__(self) -> str:
        tables = ", ".join(f"{name} ({len(table):,} rows)" for name, table in self.tables.items())
        warnings = "".join(f"\nWarning: {warning}" for warning in self.warnings_on_trust)
        notes = "".join(f"\nNote: {note}" for note in self.notes)
        return f"{self.finding}{warnings}{notes}\nTables: {tables}"

    def _repr_html_(self) -> str:
        from doxa.typeset.excerpts import NOTEBOOK, all_rows, excerpts
        from doxa.typeset.html import template

        tables = excerpts(all_rows(self.tables), self.captions, self.finding, NOTEBOOK)
        return template("notebook.html").render(result=self, tables=tables)


def describe_model(model: Model) -> dict[str, Any]:
    """A model as clients see it."""
    return {"id": model.id, "family": model.family, "summary": model.summary}


def replaced_space(earlier: Mapping[str, Any], provenance: Mapping[str, Any]) -> list[str]:
    """A warning, if a rerun's `space` has the earlier run's name but not its vectors."""
    then, now = earlier.get("space"), provenance.get("space")
    if not (then and now) or then["name"] != now["name"] or then["sha256"] == now["sha256"]:
        return []
    return [
        f"The space {now['name']!r} is not the one that this job first ran in, so the results may "
        f"differ. To repeat them, install those vectors (SHA-256 {then['sha256']}) by that name."
    ]
