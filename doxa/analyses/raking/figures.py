"""The figures of a `raking` result."""

from collections.abc import Iterator

import pandas as pd

from doxa.analyses.survey.figures import estimate_plot, weight_figures
from doxa.report.contrasts import contrast_plots
from doxa.report.plots import Plot
from doxa.result import Result


def figures(result: Result) -> Iterator[Plot]:
    if (estimates := result.tables.get("estimates")) is not None:
        titles = estimates["outcome"] + (": " + estimates["level"]).fillna("")
        shown = estimates.assign(title=titles, is_share=estimates["level"].notna())
        yield estimate_plot("estimates", "Weighted means and shares", _without_complements(shown))
    if (contrasts := result.tables.get("contrasts")) is not None:
        yield from contrast_plots(_without_complements(contrasts), ["outcome", "level"])
    yield from weight_figures(result)


def _without_complements(table: pd.DataFrame) -> pd.DataFrame:
    """Of two levels, such as No and Yes, the last says it all."""
    levels = table.groupby("outcome")["level"]
    return table[(levels.transform("nunique") != 2) | (table["level"] == levels.transform("last"))]
