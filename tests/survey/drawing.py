import io

from matplotlib.figure import Figure

from doxa.report.figures import plots_of


def draw(result):
    """The names of a result's figures, each of which is really drawn."""
    names = []
    for plot in plots_of(result):
        figure = Figure(plot.size)
        plot.draw(figure)
        figure.savefig(io.BytesIO(), format="raw", dpi=20)
        names.append(plot.name)
    return names
