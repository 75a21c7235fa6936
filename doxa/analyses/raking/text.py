"""The finding of a `raking` result, and what its methods paragraph says about outcomes."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from doxa.analyses.raking.outcomes import is_complement
from doxa.analyses.raking.study import Study
from doxa.analyses.survey.means import ALPHA
from doxa.analyses.survey.text import (
    about_errors,
    about_trends,
    clearest,
    higher_or_lower,
    setting,
    share_text,
    share_with_interval,
    signed_difference,
)
from doxa.prose import between_levels, counted, in_prose, with_interval

_MOST_NAMED = 3


def finding(study: Study, summary: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> str:
    sentences = []
    if "estimates" in tables:
        sentences.append(
            f"{setting(summary)}, {_about_estimates(tables['estimates'], 'variables' in summary)}."
        )
    if "contrasts" in tables:
        sentences.append(_about_contrasts(tables["contrasts"]))
    sentences += about_trends(study.subgroups, tables.get("contrasts"))
    if "variables" in summary:
        sentences.append(_about_weights(summary, study.has_clusters))
    return " ".join(sentences)


def about_outcomes(
    study: Study, summary: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]
) -> Iterator[str]:
    if not study.outcomes:
        return
    yield (
        f"We estimated weighted means or shares of {counted(len(study.outcomes), 'outcome')}, with "
        "95% t intervals for means, and Wilson intervals at the effective sample size for shares."
    )
    yield about_errors(study.sampling, "variables" in summary)
    if "contrasts" in tables:
        yield (
            f"Categories of {in_prose([by.variable for by in study.subgroups if by.pairs])} were "
            "compared by t tests, with Holm's (1979) adjustment within each variable and outcome. "
            "By doxa's own rule, a difference was called clear only if it survived that adjustment "
            "over all the comparisons, both with each category's own variance and with the pooled "
            "one."
        )


def _about_estimates(estimates: pd.DataFrame, raked: bool) -> str:
    """The first outcomes, each by its mean, the last of two answers, or the commonest of more."""
    overall = estimates.drop_duplicates(["outcome", "level"])
    overall = overall[~is_complement(overall)]
    rows = overall.loc[overall.groupby("outcome", sort=False)["estimate"].idxmax()]
    parts = [_about_estimate(row, raked) for row in rows[:_MOST_NAMED].itertuples()]
    more = len(rows) - len(parts)
    return in_prose(parts) + (f"; the table 'estimates' has {more:,} more" if more else "")


def _about_estimate(row: Any, raked: bool) -> str:
    if pd.isna(row.level):
        return f"the mean of {row.outcome!r} is {with_interval(row.estimate, row.low, row.high)}"
    share = share_with_interval(row.estimate, row.low, row.high)
    if raked and row.high - row.low < 1e-6:
        share = f"{share_text(row.estimate)} (fixed by the targets)"
    return f"{row.outcome!r} is {row.level!r:.100} for {share}"


def _about_contrasts(contrasts: pd.DataFrame) -> str:
    contrasts = contrasts[~is_complement(contrasts)]
    tested, clear = contrasts.dropna(subset="p"), contrasts["clear"].sum()
    variables = in_prose([repr(name) for name in contrasts["variable"].unique()])
    if tested.empty:
        return f"These data cannot compare the categories of {variables}."
    if len(tested) == 1 and tested["p"].min() >= ALPHA:
        row = tested.iloc[0]
        size = signed_difference(row)
        if row.measure == "share":
            size = f"for {row.level!r:.100}, {signed_difference(row, ' percentage points', 100)}"
        return f"No difference by {row.variable!r} in {row.outcome!r} is clear: {size}."
    if (row := clearest(contrasts)) is None:
        return f"No difference by {variables} is clear, which does not show that there is none."
    what = f"{row.outcome!r} is {higher_or_lower(row)}"
    if row.measure == "share":
        size = higher_or_lower(row, " percentage points", 100)
        what = f"the share whose {row.outcome!r} is {row.level!r:.100} is {size}"
    where = f"{what} {between_levels(row.variable, row.category, row.against)}."
    if len(tested) == 1:
        return where[0].upper() + where[1:]
    return (
        f"Of {len(tested):,} differences by {variables}, {clear:,} "
        f"{'is clear:' if clear == 1 else 'are clear. Most clearly,'} {where}"
    )


def _about_weights(summary: Mapping[str, Any], has_clusters: bool) -> str:
    effect, people = summary["design_effect"], counted(round(summary["effective_n"]), "person")
    precision = (
        f"The design effect is {effect:.2f}, so they are about as informative as {people} with "
        "equal weights."
    )
    if "clusters" in summary:
        precision = f"The intervals allow for their {summary['clusters']:,} clusters."
    elif has_clusters:
        precision = f"Their design effect is {effect:.2f}, not counting that of the clusters."
    elif summary.get("strata", 1) > 1:
        precision = f"The intervals allow for their {summary['strata']:,} strata."
    return (
        f"Weights from {summary['weight_min']:.3g} to {summary['weight_max']:.3g} make the "
        f"{counted(summary['n'], 'respondent')} match the population on "
        f"{in_prose(summary['variables'])}. {precision}"
    )
