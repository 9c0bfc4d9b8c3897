"""The result of `tune`."""

import re
from itertools import groupby
from typing import TYPE_CHECKING

from banditproof.analysis.tune import TuneRow
from banditproof.results import tables
from banditproof.results.regrets import approximate_note, method_cell, world_cell
from banditproof.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Tuning(Result[TuneRow]):
    wide_keys = (["value"], "regret")

    @property
    def best(self) -> TuneRow:
        """The row with the least regret, for the first world and horizon."""
        return next(row for row in self.rows if row.best)

    def cells(self, row: TuneRow) -> dict[str, str]:
        return {
            **world_cell(row),
            "horizon": str(row.horizon),
            "value": str(row.value),
            "regret": tables.rounded(row.regret, row.low, row.high),
            **({} if row.exact else tables.accuracy(row.method, row.regret, row.low, row.high)),
            **method_cell(row.method, row.runs),
            "best": "best" if row.best else "",
            "exact": row.exact or "",
        }

    def _searches(self) -> list[tuple[TuneRow, list[TuneRow]]]:
        groups = (
            list(rows) for _, rows in groupby(self.rows, lambda row: (row.world, row.horizon))
        )
        return [(next(row for row in rows if row.best), rows) for rows in groups]

    def notes(self) -> list[str]:
        notes = []
        for best, rows in self._searches():
            close = [
                str(r.value) for r in rows if r is not best and (r.low or 0) <= (best.high or 0)
            ]
            note = f"On {best.world} at horizon {best.horizon}, {best.policy} is the best tried."
            if close:
                note += f" Its interval overlaps those of {', '.join(close)}."
            notes.append(note)
        return notes + approximate_note(self.rows)

    def draw(self, ax: "Axes") -> None:
        from banditproof.results import drawing

        for series, (best, rows) in enumerate(self._searches()):
            tried, look = [row.value for row in rows], drawing.style(series)
            label = drawing.literal(f"{best.world}, horizon {best.horizon}: best at {best.value}")
            ax.plot(tried, [row.regret for row in rows], marker=".", label=label, **look)  # type: ignore[arg-type]
            low, high = [row.low or 0 for row in rows], [row.high or 0 for row in rows]
            ax.fill_between(tried, low, high, color=look["color"], alpha=0.2, lw=0)
            ax.scatter([best.value], [best.regret or 0], s=80, marker="*", color=look["color"])
        named = re.search(r"(\w+)\s*=\s*\?", self.settings["policy"])
        numbers = [row.value for row in self.rows if not isinstance(row.value, str)]
        if len(numbers) == len(self.rows) and 0 < 50 * min(numbers) <= max(numbers):
            ax.set_xscale("log")
        ax.set(
            xlabel=drawing.literal(named[1] if named else "Value of the parameter"),
            ylabel="Expected regret",
        )
        drawing.title(ax, f"tuning {self.settings['policy']}: {drawing.how(self.rows)}")
