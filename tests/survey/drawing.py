import io

from matplotlib.figure import Figure

from doxa.report.figures import plots_of


def draw(result, only=None):
    """The names of a result's figures, which are really drawn: all, or `only` some."""
    names = []
    for plot in plots_of(result):
        if only and plot.name not in only:
            continue
        figure = Figure(plot.size)
        plot.draw(figure)
        figure.savefig(io.BytesIO(), format="raw", dpi=20)
        names.append(plot.name)
    return names
