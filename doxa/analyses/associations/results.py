"""From scored words and their evidence to the tables and summary of an `associations` job."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from doxa.analyses.associations import text
from doxa.analyses.associations.beliefs import Beliefs
from doxa.analyses.associations.evidence import TEST_COLUMNS, Evidence
from doxa.analyses.associations.study import Study
from doxa.analyses.associations.warnings import notes_of, warnings_of
from doxa.analyses.estimation.belief_test import ALPHA
from doxa.analyses.estimation.fitted import predicts
from doxa.analyses.estimation.vectors import space_name, space_provenance
from doxa.result import Result


def result_of(
    study: Study,
    beliefs: Beliefs,
    associations: pd.DataFrame,
    stabilities: Mapping[str, float],
    evidence: Evidence,
    notes: list[str],
) -> Result:
    tests = pd.DataFrame(evidence.tests, columns=list(TEST_COLUMNS)).astype(TEST_COLUMNS)
    target = study.params["target"]
    tables = {"associations": associations}
    if len(tests):
        for name, table in {"tests": tests, **evidence.tables}.items():
            tables[name] = table.assign(domain=beliefs.domains[0])[["domain", *table]]
    domains: dict[str, dict[str, Any]] = {}
    for key, words in associations.groupby("domain", sort=False)["word"]:
        name = str(key)
        fitted, each = beliefs.fitted[name], min(10, max(len(words) // 2, 1))
        r, r2 = fitted["r"] or 0, fitted["r2"] or 0  # A stored model has None for NaN.
        test = beliefs.tests.get(name, {})
        domains[name] = {
            "belief_r2": fitted["r2"],
            **test,
            "reliable": bool(test["belief_p"] <= ALPHA) if test else predicts(r, r2, fitted["n"]),
            "stability": stabilities[name],
            "scale": fitted["scale"],
            "words": len(words),
            "highest": words.head(each).tolist(),
            "lowest": words.tail(each).tolist()[::-1],
        }
    return Result(
        finding=text.finding(domains, tests, target),
        methods=text.methods(beliefs, study.candidates, tests, study.params),
        summary={"space": space_name(beliefs.spaces), "target": target, "domains": domains},
        warnings=[*beliefs.warnings, *evidence.warnings, *warnings_of(domains, target)],
        notes=[*beliefs.notes, *notes, *notes_of(tables)],
        tables=tables,
        provenance=space_provenance(beliefs.spaces),
    )
