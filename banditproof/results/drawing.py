"""One look for every plot: readable in print, in grey, and without colour vision."""

import io
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from banditproof.analysis.estimates import Curve
from banditproof.model.errors import BanditError
from banditproof.model.numbers.systems import Symbolic

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe-Ito
_DASHES = ("-", "--", "-.", ":")
_UNDATED = {"pdf": {"CreationDate": None}}  # so that the same plot is the same file
BLACK = 20  # the series that is black and solid
_WIDTH = 6.0


def new_axes() -> Axes:
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(_WIDTH, 3.8), layout="constrained")[1]


def new_figure(rows: int, columns: int = 1, **sharing: Any) -> tuple[Figure, list[Axes]]:
    size = (_WIDTH if columns == 1 else 4.4 * columns, 1.4 + 2.2 * rows)
    figure = Figure(figsize=size, layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)


def panelled(panels: list[Any], draw: Callable[[Axes, Any], None], log_x: bool) -> Figure:
    columns = min(3, len(panels))
    figure, axes = new_figure(-(-len(panels) // columns), columns)
    for ax, panel in zip(axes, panels, strict=False):
        draw(ax, panel)
        finish(ax, log_x)
    for ax in axes[len(panels) :]:
        ax.remove()
    return figure


def literal(text: str) -> str:
    """Text that matplotlib will neither typeset as mathematics nor hide from a legend."""
    escaped = text.replace("$", r"\$")
    return " " + escaped if text.startswith("_") else escaped


def style(series: int) -> dict[str, Any]:
    return {"color": COLOURS[series % len(COLOURS)], "linestyle": _DASHES[series % len(_DASHES)]}


def draw_curve(ax: Axes, curve: Curve, label: str, series: int) -> None:
    """A simulated curve gets its 95% interval as a band."""
    if isinstance(curve.numbers, Symbolic):
        raise BanditError("symbolic results cannot be plotted; give the means as numbers")
    look = style(series)
    ax.plot(curve.pulls, curve.values.astype(float), label=literal(label), linewidth=1.6, **look)
    if curve.runs and curve.low is not None and curve.high is not None:
        ax.fill_between(curve.pulls, curve.low, curve.high, color=look["color"], alpha=0.2, lw=0)
    ax.set_xlabel("Horizon $T$")
    ax.margins(x=0)
    if curve.pulls[-1] > 10**5:  # the points are then spread on a log scale
        ax.set_xscale("log", nonpositive="mask")


def mark_table(ax: Axes, curves: Mapping[int, Curve], series: int) -> None:
    """Where a policy plans for the horizon: a dot for the table's value at each horizon, at the end
    of a thin line if that run is not the one already drawn."""
    colour, longest = style(series)["color"], curves[max(curves)]
    for curve in curves.values():
        if curve is not longest:
            ax.plot(curve.pulls, curve.values.astype(float), color=colour, linewidth=0.5)
    regrets = [curve.at(horizon).number or 0.0 for horizon, curve in curves.items()]
    dots = ax.plot(list(curves), regrets, "o", color=colour, ms=4, clip_on=False, zorder=3)
    dots[0].set_in_layout(False)
    ax.set_xlabel("Pulls so far $t$. Dots: the table's values for horizon $t$")


def how(curves: Iterable[Any]) -> str:
    kinds = ("exact" if c.runs is None else f"simulated, {c.runs:,} runs" for c in curves)
    return " and ".join(dict.fromkeys(kinds))


def plan(rows: Iterable[Any]) -> str:
    """The end of a title, if any of these rows' policies plans for the horizon."""
    longest = max(row.planned_for or 0 for row in rows)
    return f"\nThick curves follow a run planned for horizon {longest}" if longest else ""


def title(ax: Axes, text: str, sentence: bool = True) -> None:
    ax.set_title(
        literal(text[:1].upper() + text[1:] if sentence else text),
        loc="left",
        fontsize=10,
        wrap=True,
    )


def finish(ax: Axes, log_x: bool) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    if not ax.images:
        ax.grid(color="0.9", linewidth=0.6)
    ax.set_axisbelow(True)
    drawn = np.concatenate([[], *(line.get_xdata() for line in ax.lines)])
    if log_x and (drawn > 0).any():
        ax.set_xscale("log", nonpositive="mask")
    entries = len(ax.get_legend_handles_labels()[0])
    if entries > 5:  # too many to fit among the curves
        ax.legend(fontsize=8, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2))
    elif entries:
        ax.legend(fontsize=9, framealpha=0.85, edgecolor="none")


def _make_opaque(figure: Figure) -> None:
    """EPS has no transparency, and a band in its curve's full colour would hide the curve. So each
    shape takes the tint that it has on white."""
    for shape in figure.findobj():
        if isinstance(shape, Collection | Patch) and (alpha := shape.get_alpha()) is not None:
            tint = 1 - alpha * (1 - to_rgba_array(shape.get_facecolor())[0, :3])
            shape.set(alpha=None, facecolor=tuple(tint))


def rendered(figure: Figure, ending: str) -> bytes:
    if ending.lstrip(".").lower() == "eps":
        _make_opaque(figure)
    content = io.BytesIO()
    with rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):  # journals refuse Type 3 fonts
        figure.savefig(
            content,
            format=ending.lstrip(".").lower() or "png",
            dpi=200,
            metadata=_UNDATED.get(ending.lstrip(".").lower()),
        )
    return content.getvalue()
