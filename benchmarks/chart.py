"""The savings of one run as bars, each with a mark at its target."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure as Canvas

from benchmarks.figures import Figure

_COLOURS = {True: "#2a6f97", False: "#c1440e"}


def draw(figures: list[Figure], file: Path) -> None:
    savings = [figure for figure in reversed(figures) if figure.target and not figure.ceiling]
    names, values = [figure.name for figure in savings], [figure.value for figure in savings]
    canvas = Canvas(figsize=(9, 1 + 0.34 * len(savings)), layout="constrained")
    axes = canvas.subplots()
    axes.barh(names, values, height=0.62, color=[_COLOURS[figure.is_met] for figure in savings])
    axes.scatter([figure.target for figure in savings], names, 220, "#e9a820", "|", label="target", zorder=3)
    for figure in savings:
        label = f" {figure.value:.{0 if figure.value >= 10 else 1}f}×"
        axes.text(max(figure.value, figure.target), figure.name, label, va="center")
    axes.set(xscale="log", xlim=(1, 2 * max(values, default=1)), xlabel="times better (logarithmic)")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "eros"}):
        canvas.savefig(file, metadata={"Date": None} if file.suffix == ".svg" else None)
