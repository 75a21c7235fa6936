"""The result of a `prevalence` job."""

from collections import defaultdict
from typing import Any

import pandas as pd

from doxa.analyses.prevalence import warnings
from doxa.analyses.prevalence.comparisons import contrasts_of
from doxa.analyses.prevalence.finding import finding
from doxa.analyses.prevalence.methods import methods
from doxa.analyses.prevalence.parts import Part
from doxa.analyses.prevalence.study import Study
from doxa.analyses.survey.weighting import Weighting
from doxa.result import Result

_DISCERNMENT = ["wave", "measure", "variable", "category", "n", "estimate", "se", "low", "high"]


def result_of(study: Study, weighting: Weighting, parts: list[Part]) -> Result:
    people = study.people
    summary: dict[str, Any] = {}
    for part in parts:
        summary |= part.summary if part.wave == 0 else {}
    if study.waves[0].name is not None:
        summary["waves"] = [wave.name for wave in study.waves]
    summary |= {**weighting.summary, **people.sampling.counts, "excluded": len(people.exclusions)}
    summary["df"] = summary.get("clusters", summary["n"]) - summary.get("strata", 1)
    tables = {
        **_tables(study, parts),
        **weighting.tables,
        "weights": pd.DataFrame({"participant": people.participants, "weight": weighting.weights}),
        "exclusions": people.exclusions.copy(),
    }
    return Result(
        finding(study, summary, tables),
        methods(study, summary, tables, weighting.methods),
        summary,
        [*study.messages.warnings, *warnings.warnings(study, summary, tables), *weighting.warnings],
        tables,
        notes=[*study.messages.notes, *warnings.notes(study, summary, tables)],
    )


def _tables(study: Study, parts: list[Part]) -> dict[str, pd.DataFrame]:
    pieces = defaultdict(list)
    for part in parts:
        wave = None if part.wave is None else study.waves[part.wave].name
        for name, rows in part.tables:
            if len(rows):
                pieces[name].append(
                    rows if wave is None else rows.assign(wave=wave)[["wave", *rows]]
                )
    tables = {name: pd.concat(rows, ignore_index=True) for name, rows in pieces.items()}
    measured = tables["discernment"].dropna(subset="estimate", ignore_index=True)
    tables["discernment"] = measured.reindex(columns=_DISCERNMENT).astype({"wave": "str"})
    if "contrasts" in tables:
        tables["contrasts"] = contrasts_of(study, tables["contrasts"])
    return tables
