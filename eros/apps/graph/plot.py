"""The curves of a simulation, as a picture."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

from eros.apps.graph.simulation import IDEALS, Run, after
from eros.core.text import printable

PICTURES = "svg", "png", "pdf"

_POINTS = 250
# Strategies often agree for long stretches, and one curve would hide another.
_DASHES = *"------", (0, (4, 4)), (0, (1, 3))
# Words stay text, and the same runs give the same file.
_SETTINGS: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "eros", "text.parse_math": False}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def plot(runs: Sequence[Run], top: float, picture: str) -> bytes:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    with rc_context(_SETTINGS):
        figure = Figure(figsize=(11, 4.5), layout="constrained")
        titles = {
            "pagerank": "Cumulative PageRank",
            "overlap": f"Overlap with the top {100 * top:g}% authorities",
        }
        for axes, (measure, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
            for number, run in enumerate(runs):
                curve = getattr(run, measure)
                pages = [*range(0, len(curve), len(curve) // _POINTS + 1), len(curve)]
                axes.plot(pages, [after(curve, each) for each in pages], **_style(run, number))
            axes.set(title=title, xlabel="pages fetched", xlim=(0, None), ylim=(0, 1.02))
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.grid(alpha=0.3)
        figure.legend(axes.lines, [printable(run.strategy) for run in runs], loc="outside right center")
        out = BytesIO()
        figure.savefig(out, format=picture, metadata=_UNDATED.get(picture))
    return out.getvalue()


def _style(run: Run, number: int) -> dict[str, Any]:
    if run.strategy in IDEALS:
        return {"color": "black", "linewidth": 1, "linestyle": ("--", ":")[IDEALS.index(run.strategy)]}
    return {"linewidth": 1.5, "linestyle": _DASHES[number % len(_DASHES)]}
