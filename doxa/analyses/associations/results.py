"""From scored words and their evidence to the tables and summary of an `associations` job."""

import pandas as pd

from doxa.analyses.associations import wording
from doxa.analyses.associations.cautions import cautions
from doxa.analyses.associations.evidence import TEST_COLUMNS, Evidence
from doxa.analyses.associations.study import Study
from doxa.analyses.estimation.vectors import space_name, space_provenance
from doxa.analyses.frames import from_rows
from doxa.result import Result


def result_of(study: Study, scanned: pd.DataFrame | None, evidence: Evidence) -> Result:
    associations: pd.DataFrame = study.associations if scanned is None else scanned
    tests = from_rows(evidence.tests, TEST_COLUMNS)
    tables = {"associations": associations}
    for name, table in {"tests": tests, **evidence.tables}.items() if len(tests) else ():
        tables[name] = table.copy()
        tables[name].insert(0, "domain", study.beliefs.domains[0])
    domains = {}
    for name, words in associations.groupby("domain", sort=False)["word"]:
        each = min(10, (len(words) + 1) // 2)
        domains[name] = {
            "belief_r2": study.fitted["domains"][name]["r2"],
            "words": len(words),
            "highest": words.head(each).tolist(),
            "lowest": words.tail(each).tolist()[::-1],
        }
    return Result(
        finding=wording.finding(domains, tests),
        methods=wording.methods(study.beliefs, study.fitted, study.candidates, tests, study.params),
        summary={"space": space_name(study.beliefs.spaces), "domains": domains},
        warnings=[*study.warnings, *evidence.warnings, *cautions(domains, tables)],
        tables=tables,
        provenance=space_provenance(study.beliefs.spaces),
    )
