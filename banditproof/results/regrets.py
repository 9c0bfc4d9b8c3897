"""The result of `regret`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from banditproof.analysis.regret import RegretRow
from banditproof.analysis.rows import WorldRow
from banditproof.results import tables
from banditproof.results.plans import PlannedResult, at_planned_horizons

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def world_cell(row: WorldRow) -> dict[str, str]:
    return {"means" if row.means else "prior": str(row.world).removeprefix("means ")}


def method_cell(method: str, runs: int | None) -> dict[str, str]:
    return {"method": f"simulated, {runs:,} runs" if runs else method}


def approximate_note(rows: Sequence[Any]) -> list[str]:
    if not any(row.approximate for row in rows):
        return []
    return [
        "Simulated intervals here rely on the policy recovering from a bad start. Bad starts were "
        "sampled, but coverage has been measured only where exact values reach."
    ]


class Regrets(PlannedResult[RegretRow]):
    wide_keys = (["policy"], "regret")

    def cells(self, row: RegretRow) -> dict[str, str]:
        return {
            **world_cell(row),
            "policy": row.policy,
            "horizon": str(row.horizon),
            "regret": tables.rounded(row.regret, row.low, row.high),
            **({} if row.exact else tables.accuracy(row.method, row.regret, row.low, row.high)),
            **method_cell(row.method, row.runs),
            "exact": row.exact or "",
        }

    def notes(self) -> list[str]:
        return self.plan_notes() + approximate_note(self.rows)

    def draw(self, ax: "Axes") -> None:
        self._draw_rows(ax, self.rows)

    def figure(self, log_x: bool = False, each_horizon: bool = False) -> "Figure":
        """A panel for each world, or for each world and horizon."""
        from banditproof.results import drawing

        places = [(row.world, row.horizon if each_horizon else None) for row in self.rows]
        panels = [
            [row for row, own in zip(self.rows, places, strict=True) if own == place]
            for place in dict.fromkeys(places)
        ]
        return drawing.panelled(panels, self._draw_rows, log_x)

    @staticmethod
    def _draw_rows(ax: "Axes", rows: Sequence[RegretRow]) -> None:
        from banditproof.results import drawing

        longest = {(row.world, row.policy): row for row in rows}
        for row in sorted(rows, key=lambda row: row.horizon):
            longest[row.world, row.policy] = row
        worlds = {row.world for row in rows}
        curves = [row.curve for row in longest.values()]
        mixed = len({curve.method for curve in curves}) > 1
        for series, row in enumerate(longest.values()):
            label = f"{row.policy}, {row.world}" if len(worlds) > 1 else row.policy
            if mixed:
                label += f" ({drawing.how([row.curve])})"
            drawing.draw_curve(ax, row.curve, label, series)
        ends = at_planned_horizons(rows)
        for series, line in enumerate(longest):
            if marked := {x.horizon: x.curve for x in ends if (x.world, x.policy) == line}:
                drawing.mark_table(ax, marked, series)
        ax.set_ylabel("Expected regret")
        ax.set_ylim(bottom=0)
        method = drawing.how(curves) + drawing.plan(rows)
        drawing.title(ax, f"{rows[0].world}: {method}" if len(worlds) == 1 else method)
