"""The savings of one run as bars."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure as Canvas

from benchmarks.figures import Figure

_COLOUR = "#2a6f97"


def draw(figures: list[Figure], file: Path) -> None:
    savings = [figure for figure in reversed(figures) if figure.target and not figure.ceiling]
    names, values = [figure.name for figure in savings], [figure.value for figure in savings]
    canvas = Canvas(figsize=(9, 1 + 0.34 * len(savings)), layout="constrained")
    axes = canvas.subplots()
    axes.barh(names, values, height=0.62, color=_COLOUR)
    for figure in savings:
        label = f" {figure.value:.{0 if figure.value >= 10 else 1}f}×"
        axes.text(figure.value, figure.name, label, va="center")
    axes.set(xscale="log", xlim=(1, 2 * max(values, default=1)), xlabel="times better (logarithmic)")
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "eros"}):
        canvas.savefig(file, metadata={"Date": None} if file.suffix == ".svg" else None)
