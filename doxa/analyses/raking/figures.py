"""The figures of a `raking` result."""

from collections.abc import Iterator

from doxa.analyses.raking.outcomes import is_complement
from doxa.analyses.survey.figures import difference_plots, estimate_plot, weight_figures
from doxa.report.plots import Plot
from doxa.result import Result


def figures(result: Result) -> Iterator[Plot]:
    if (estimates := result.tables.get("estimates")) is not None:
        titles = estimates["outcome"] + (": " + estimates["level"]).fillna("")
        shown = estimates.assign(title=titles, is_share=estimates["level"].notna())
        yield estimate_plot("estimates", "Weighted means and shares", shown[~is_complement(shown)])
    if (contrasts := result.tables.get("contrasts")) is not None:
        shown = contrasts[~is_complement(contrasts)]
        yield from difference_plots(shown, shown["measure"] == "share", ["outcome", "level"])
    yield from weight_figures(result)
