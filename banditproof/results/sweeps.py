"""Two views that studies draw: regret against a swept value, and each arm's share of the pulls."""

from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from banditproof.analysis.rows import WorldRow
from banditproof.results.regrets import Regrets, method_cell, world_cell
from banditproof.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Sweeps(Regrets):
    """`settings["swept"]` gives each label's family and value. Without it, the gap was swept."""

    def draw(self, ax: "Axes") -> None:
        from banditproof.results import drawing

        places, lines = self.settings["swept"], defaultdict(list)
        for row in self.rows:
            name, value = places[row.policy] if places else (row.policy, row.world.largest_gap)
            subject = f"{name}, {row.world}" if places else name
            label = f"{subject}, horizon {row.horizon}"
            lines[label].append(
                (value if isinstance(value, str) else float(value), row.regret, row.low, row.high)
            )
        for series, (label, points) in enumerate(lines.items()):
            (x, regret, low, high), look = zip(*sorted(points), strict=True), drawing.style(series)
            ax.plot(x, regret, marker=".", label=drawing.literal(label), **look)
            ax.fill_between(x, low, high, color=look["color"], alpha=0.2, lw=0)
        ax.set(xlabel="Value of the parameter" if places else "Gap", ylabel="Expected regret")
        drawing.title(ax, drawing.how(self.rows))

    def figure(self, log_x: bool = False, each_horizon: bool = False) -> "Figure":
        return Result.figure(self, log_x)


@dataclass(frozen=True)
class ShareRow(WorldRow):
    horizon: int
    shares: list[float]  # of the pulls so far, on average
    runs: int | None


class Shares(Result[ShareRow]):
    def cells(self, row: ShareRow) -> dict[str, str]:
        shares = {
            f"mean {mean}": f"{x:.3f}" for mean, x in zip(row.means or (), row.shares, strict=True)
        }
        return {
            **world_cell(row),
            "horizon": str(row.horizon),
            **shares,
            **method_cell("", row.runs),
        }

    def draw(self, ax: "Axes") -> None:
        from banditproof.results import drawing

        horizons: Any = [row.horizon for row in self.rows]
        for arm, mean in enumerate(self.rows[0].means or ()):
            ax.plot(
                horizons,
                [row.shares[arm] for row in self.rows],
                label=f"mean {mean}",
                **drawing.style(arm),
            )
        ax.set(xlabel="Horizon $T$", ylabel="Share of the pulls so far", ylim=(0, 1))
        drawing.title(ax, drawing.how(self.rows))
