"""The rows of `discernment`, `prevalence_by` and `contrasts`: by people, waves and statements."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from doxa.analyses.prevalence.discernment import (
    MEASURES,
    Measured,
    Term,
    general_test,
    measure,
    rates_agree,
    term_of,
)
from doxa.analyses.prevalence.ratings import NO_GROUP, Wave
from doxa.analyses.prevalence.study import Study
from doxa.analyses.survey.design import Design, of_rows
from doxa.analyses.survey.means import (
    compare_means,
    difference_columns,
    estimate_columns,
    labelled,
    mark_clear,
    pooled_p,
)
from doxa.analyses.survey.subgroups import EVERYONE, Subgroups
from doxa.framework.tasks import Progress
from doxa.numerics.contrasts import contrast_table, in_order, pairs, ratio, two_sided_p

MOST_PAIRED, MOST_CONTRASTS = 12, 500_000
SHARES = ["n", "prevalence", "se", "low", "high", "unweighted"]


def variable_name(study: Study, name: str) -> str:
    """`wave` or `group`, unless a column of `by` has taken that name."""
    taken = any(by.variable == name for by in study.people.subgroups)
    return {"wave": "rating wave", "group": "statement group"}[name] if taken else name


def wave_pairs(study: Study) -> list[tuple[int, int]]:
    """Each wave with each earlier one or, where they are many, with the first."""
    count = len(study.waves)
    return [(a, b) for a in range(count) for b in range(a) if count <= MOST_PAIRED or b == 0]


def compares_statements(study: Study) -> bool:
    """Whether `contrasts` has room for each statement's differences between people."""
    views = len(study.waves) + len(wave_pairs(study))
    compared = sum(len(by.pairs) for by in study.people.subgroups)
    return views * compared * len(study.statements) <= MOST_CONTRASTS


def prevalence_rows(
    study: Study, design: Design, wave: Wave, by: Subgroups, progress: Progress
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows of `prevalence_by` for each category, and of `contrasts` for each pair."""
    beliefs, statements = wave.beliefs.about(wave.has_ratings), study.statements[wave.has_ratings]
    by = by if compares_statements(study) else replace(by, pairs=[])
    held, shares = beliefs.matrix(beliefs.held), np.ones(beliefs.shape[1], bool)
    found, compared = compare_means(design, by, held, beliefs.matrix(), shares, progress)
    if found.empty:
        return found, compared
    counts = np.array([of_rows(held, rows).sum(axis=0) for rows in by.members()])
    category = pd.Index(by.categories).get_indexer(found["category"])
    found["unweighted"] = ratio(counts[category, found["column"]], found["n"].to_numpy())
    found = of_statements(statements, found.iloc[np.argsort(category, kind="stable")])
    found = found.rename(columns={"estimate": "prevalence"})
    columns = ["variable", "category", "statement", *SHARES]
    return found[columns], of_statements(statements, compared)


def measure_rows(
    design: Design, terms: Sequence[Term], by: Subgroups
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows of `discernment` for each category, and of `contrasts` for each pair."""
    found = measure(design, terms, by.members())
    differences = [
        _difference(terms, found[a] - found[b], a, b)
        | {"p_pooled": pooled_p(found[a].estimates, found[b].estimates)}
        for a, b in by.pairs
    ]
    return _estimate_rows(design, found, by), labelled(differences, by)


def group_rows(
    study: Study, design: Design, wave: Wave, progress: Progress
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The same for groups of statements, compared within the people who rated both."""
    groups, beliefs = study.groups(wave), wave.beliefs
    names = in_order(groups.keys() - {NO_GROUP})
    if not 1 < len(names) <= MOST_PAIRED:
        return pd.DataFrame(), pd.DataFrame()
    terms = [term_of(beliefs.where(groups[name][beliefs.statement])) for name in names]
    by, differences = Subgroups(variable_name(study, "group"), names, None, []), []
    for later, earlier in pairs(names):
        a, b = names.index(later), names.index(earlier)
        progress(b / len(names))
        both = [terms[a], -terms[b]]
        differences.append(_difference(both, measure(design, both, [None])[0], a, b, True))
    found = [measure(design, [term], [None])[0] for term in terms]
    return _estimate_rows(design, found, by), labelled(differences, by)


def change_rows(
    study: Study, design: Design, later: Wave, earlier: Wave, progress: Progress
) -> list[pd.DataFrame]:
    """Rows of `contrasts`: the change in those present in both waves, and its differences."""
    a, b = later.beliefs, earlier.beliefs
    terms, present = [term_of(a), -term_of(b)], a.present * b.present
    change = (a.sparse(a.held) - b.sparse(b.held)) * present
    names = [str(later.name), str(earlier.name)]
    waves = Subgroups(variable_name(study, "wave"), names, None, [])
    means = np.zeros(a.shape[1], bool)
    each = compare_means(design, EVERYONE, change, present, means)[0]
    each = each.rename(columns={"estimate": "difference"})[["column", "difference", "se", "df"]]
    each = each.assign(variable=waves.variable, category=names[0], against=names[1])
    overall = _difference(terms, measure(design, terms, [None])[0], 0, 1)
    rows = [labelled([overall], waves), of_statements(study.statements, each)]
    for by in study.people.subgroups:
        parts = [measure_rows(design, terms, by)[1]]
        if compares_statements(study):
            compared = compare_means(design, by, change, present, means, progress)[1]
            parts.append(of_statements(study.statements, compared))
        rows += [part.assign(wave=" - ".join(names)) for part in parts if len(part)]
    return rows


def of_statements(statements: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with their statement's name in place of its `column`."""
    if rows.empty:
        return rows
    names = statements["statement"].array.take(rows["column"].to_numpy())
    return rows.drop(columns="column").assign(statement=names, measure="prevalence")


def contrasts_of(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    """The table `contrasts`. A difference in ratings is `clear` only if one in rates agrees."""
    extra = ["se_statements", "p_general", "p_pooled", "rates_agree"]
    keys = ["wave", "statement", "variable", "category", "against"]
    rows = rows.reindex(columns=[*keys, "measure", "difference", "se", "df", *extra])
    rows = rows.astype(dict.fromkeys(keys, "str")).dropna(subset="difference")
    table = contrast_table(rows, keys[:2], ["variable", "wave", "measure"])
    within = [variable_name(study, "wave"), variable_name(study, "group")]
    question = table["variable"].where(table["variable"].isin(within), "")
    question = question.mask(is_change(study, table), ":change")
    table = mark_clear(table, question + ":" + table["measure"])
    # Rows of single statements have no rates.
    table["clear"] &= table.pop("rates_agree").ne(False)
    return table


def is_change(study: Study, contrasts: pd.DataFrame) -> pd.Series:
    """Which rows compare how much two categories of people changed between waves."""
    return contrasts["wave"].notna() & ~contrasts["wave"].isin([wave.name for wave in study.waves])


def _estimate_rows(design: Design, found: Sequence[Measured], by: Subgroups) -> pd.DataFrame:
    blocks = []
    for index, one in enumerate(found):
        columns = estimate_columns(design, one.estimates, False)
        for limit in (columns["low"], columns["high"]):
            np.clip(limit, 0, 1, out=limit, where=MEASURES == "share")
        blocks.append({"measure": MEASURES, "category": index} | columns)
    return labelled(blocks, by)


def _difference(
    terms: Sequence[Term], found: Measured, category: int, against: int, with_share: bool = False
) -> dict[str, Any]:
    """A block of `contrasts`, with a row for each of the `MEASURES`."""
    keys = {"measure": MEASURES, "category": category, "against": against}
    general = general_test(found, terms[0].beliefs.factual, with_share)
    own = difference_columns(found.estimates, 100)
    p = two_sided_p(ratio(own["difference"], own["se"]), own["df"])
    return keys | own | general | {"rates_agree": rates_agree(own["difference"], p)}
