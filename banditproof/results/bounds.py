"""The result of `bounds`."""

from collections import defaultdict
from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from banditproof.results import tables
from banditproof.results.regrets import world_cell
from banditproof.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from banditproof.proofs.bounds import BoundRow


def _short(number: float | None) -> str:
    return "" if number is None else f"{number:.6g}"


class Bounds(Result["BoundRow"]):
    wide_keys = (["policy", "bound"], "ratio")

    def cells(self, row: "BoundRow") -> dict[str, str]:
        simulated = row.method == "simulate"
        return {
            **world_cell(row),
            "policy": row.policy,
            "horizon": str(row.horizon),
            "bound": row.bound,
            "quantity": row.quantity,
            "value": _short(row.value),
            "actual": _short(row.actual),
            "95% interval": f"{row.low:.4g} to {row.high:.4g}" if simulated else "",
            "ratio": "" if row.ratio is None else f"{row.ratio:.3g}",
            "C": _short(row.constant),
            "method": "simulated" if simulated else row.method or "out of reach",
            "status": row.status,
        }

    def notes(self) -> list[str]:
        notes = ["The ratio is the bound's value over the actual one."]
        if any(row.constant is not None for row in self.rows):
            notes.append(
                "C is the least that fits all horizons up to that one at which C has any effect. "
                "For a policy that plans for the horizon, it fits that horizon alone."
            )
        if any(row.source.counts_decisions for row in self.rows):
            notes.append(
                "For bad states under persistence, the horizon counts decisions, not pulls."
            )
        if self.settings["search"]:
            notes.append(
                f"Searched every horizon up to {max(self.settings['horizon'])} on "
                f"{len(self.settings['means'])} instances. Each row is the violation with the "
                "least horizon, or if there is none, the case that came nearest."
            )
        return notes

    def to_text(self, format: str = "table", wide: bool = False) -> str:
        text = super().to_text(format, wide)
        if format != "latex":
            return text
        formulas = dict.fromkeys((row.bound, row.latex) for row in self.rows)
        return "\n".join(
            [
                text,
                *(f"% {tables.escaped(' '.join(n.split()), 'latex')}: ${x}$" for n, x in formulas),
            ]
        )

    def _panels(self) -> list[list["BoundRow"]]:
        panels: dict[Hashable, list[BoundRow]] = defaultdict(list)
        for row in sorted(self.rows, key=lambda row: row.horizon):
            panels[row.world, row.policy, row.quantity].append(row)
        return list(panels.values())

    def draw(self, ax: "Axes") -> None:
        """The regret of the first world and policy; `figure` has everything."""
        self._draw_panel(ax, self._panels()[0])

    def _draw_panel(self, ax: "Axes", rows: list["BoundRow"]) -> None:
        from banditproof.results import drawing

        last = rows[-1]
        known = list({row.horizon: row for row in rows if row.actual is not None}.values())
        if known and known[-1].curve:
            drawing.draw_curve(ax, known[-1].curve, "actual", drawing.BLACK)
        if known:
            actual, low, high = np.array([(row.actual, row.low, row.high) for row in known]).T
            errors = np.abs([actual - low, high - actual])
            ax.errorbar(
                [row.horizon for row in known],
                actual,
                errors,
                fmt="ko",
                ms=4,
                label=None if known[-1].curve else "actual",
            )
        horizons = np.unique(
            np.append(
                np.geomspace(1, max(last.horizon, 1), 60).round(),
                np.linspace(1, last.horizon, 60).round(),
            )
        )
        for series, row in enumerate({row.bound: row for row in rows}.values()):
            if row.value is None:
                continue
            shown = [int(h) for h in horizons if h >= row.source.first]
            # Under a plan each horizon has its own C, and only the largest fits them all.
            fitted = [x.constant for x in rows if x.bound == row.bound and x.constant is not None]
            constant = max(fitted, default=0)
            values = np.array(
                [row.instance.value(row.source.expression, h, constant) for h in shown]
            )
            name = f"{row.bound} (negative)" if row.value < 0 else row.bound
            if fitted:
                name += f", C = {_short(constant)}"
            ax.plot(
                shown,
                np.where(values > 0, values, np.nan),
                label=drawing.literal(name),
                **drawing.style(series),
            )
        if any((row.value or 0) > 0 or row.actual for row in rows):
            ax.set_yscale("log", nonpositive="mask")
        ax.set(xlabel="Horizon $T$", ylabel=last.quantity.capitalize())
        methods = dict.fromkeys("exact" if row.method == "exact" else "simulated" for row in known)
        ax.set_title(
            drawing.literal(f"{last.policy}\n{last.world}: {' and '.join(methods)}"),
            loc="left",
            fontsize=10,
        )

    def figure(self, log_x: bool = False) -> "Figure":
        from banditproof.results import drawing

        return drawing.panelled(self._panels(), self._draw_panel, log_x)
