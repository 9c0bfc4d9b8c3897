"""The result of `limit`."""

from typing import TYPE_CHECKING

from banditanalysis.limit import LimitRow
from banditmodel.errors import BanditError
from banditproof.results import tables
from banditproof.results.regrets import world_cell
from banditproof.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Limits(Result[LimitRow]):
    def cells(self, row: LimitRow) -> dict[str, str]:
        return {
            **world_cell(row),
            "policy": row.policy,
            "limit of regret": tables.rounded(row.regret, row.low, row.high),
            **({} if row.exact else tables.accuracy("exact", row.regret, row.low, row.high)),
            "exact": row.exact or "",
        }

    def draw(self, ax: "Axes") -> None:
        from banditproof.results import drawing

        for series, row in enumerate(self.rows):
            if row.curve is None or row.regret is None:
                raise BanditError("there is no curve to plot for a symbolic limit or equal means")
            drawing.draw_curve(ax, row.curve, f"{row.policy}, {row.world}", series)
            ax.axhline(row.regret, color=drawing.style(series)["color"], linewidth=0.7)
        ax.set(ylabel="Expected regret", ylim=(0, None))
        drawing.title(ax, "exact regret and its limit")
