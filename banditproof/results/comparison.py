"""The result of `compare`."""

from typing import TYPE_CHECKING

from banditproof.analysis.compare import CompareRow, blurred
from banditproof.results import tables
from banditproof.results.plans import PlannedResult, at_planned_horizons
from banditproof.results.regrets import approximate_note, method_cell, world_cell

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_SPANS = 6


def _spans(spans: list[list[int]], unit: str) -> str:
    texts = [f"at {unit} {a}" if a == b else f"from {unit} {a} to {b}" for a, b in spans]
    shown, left = " and ".join(texts[:_MOST_SPANS]), len(texts) - _MOST_SPANS
    return f"{shown}, and in {left} more spans" if left > 0 else shown


def _note_on_width(row: CompareRow) -> list[str]:
    hidden = blurred(row.curves[2], row.horizon).tolist()
    if not hidden:
        return []
    where = f"horizon {hidden[0]}"
    if len(hidden) > 1:
        where = f"{len(hidden):,} of the horizons from {hidden[0]} to {hidden[-1]}"
    return [
        f"On {row.world}, the interval is too wide to say which is better at {where}. "
        "A smaller --tolerance may tell."
    ]


class Comparison(PlannedResult[CompareRow]):
    wide_keys = ([], "difference")

    def cells(self, row: CompareRow) -> dict[str, str]:
        first, second = (
            "" if row.regret_a is None else tables.rounded(*c.at(row.horizon)[:3])
            for c in row.curves[:2]
        )
        return {
            **world_cell(row),
            "horizon": str(row.horizon),
            "regret of A": first,
            "regret of B": second,
            "difference": tables.rounded(row.difference, row.low, row.high),
            **({} if row.exact else tables.accuracy(row.method, row.difference, row.low, row.high)),
            **method_cell(row.method, row.runs),
            "exact": row.exact or "",
        }

    def _longest(self) -> list[CompareRow]:
        longest = {row.world: row for row in self.rows}
        longest.update((row.world, row) for row in sorted(self.rows, key=lambda row: row.horizon))
        return list(longest.values())

    def notes(self) -> list[str]:
        a, b = self.rows[0].policy_a, self.rows[0].policy_b
        notes = [f"A is {a} and B is {b}. The difference is B less A."]
        for row in self._longest():
            if row.planned_for:
                notes += self._notes_on_plans(row)
                continue
            if row.high is not None and row.high < 0:
                notes.append(f"On {row.world}, {b} is better at horizon {row.horizon}.")
            if row.runs and row.lead_changes:
                places = " and ".join(f"between {x} and {y}" for x, y in row.lead_changes)
                notes.append(f"On {row.world}, the lead changes {places}.")
            if row.worse:
                level = ", with 95% confidence over the whole curve" if row.runs else ""
                notes.append(f"On {row.world}, {b} is worse {_spans(row.worse, 'horizon')}{level}.")
            elif row.worse is not None:
                notes.append(
                    f"On {row.world}, {b} is not surely worse up to horizon {row.horizon}."
                )
            notes += _note_on_width(row)
        return notes + self.plan_notes() + approximate_note(self.rows)

    def _table_rows(self, longest: CompareRow) -> list[CompareRow]:
        return at_planned_horizons([row for row in self.rows if row.world == longest.world])

    def _notes_on_plans(self, longest: CompareRow) -> list[str]:
        """Only the ends of runs speak of horizons. The spans are pulls within the longest run."""
        if longest.worse is None:
            return []
        b, ends = longest.policy_b, self._table_rows(longest)
        horizons = {
            "better": {row.horizon for row in ends if (row.high or 0) < 0},
            "worse": {row.horizon for row in ends if (row.low or 0) > 0},
        }
        notes = [
            f"On {longest.world}, {b} is {word} at horizon {', '.join(map(str, sorted(found)))}."
            for word, found in horizons.items()
            if found
        ]
        during = f"is behind {_spans(longest.worse, 'pull')}"
        if not longest.worse:
            during = "is never surely behind"
        elif longest.runs:
            during += ", with 95% confidence over the whole curve"
        return [
            *notes,
            f"On {longest.world}, in a run planned for horizon {longest.horizon}, {b} {during}. "
            "That says nothing of shorter horizons, for which the plan differs.",
        ]

    def _draw_run(self, ax: "Axes", row: CompareRow, which: int, label: str, series: int) -> None:
        """One of a row's curves: A, B or their difference."""
        from banditproof.results import drawing

        drawing.draw_curve(ax, row.curves[which], label, series)
        if ends := self._table_rows(row):
            drawing.mark_table(ax, {end.horizon: end.curves[which] for end in ends}, series)

    def draw(self, ax: "Axes") -> None:
        """The difference, for each world."""
        from banditproof.results import drawing

        rows = self._longest()
        for series, row in enumerate(rows):
            self._draw_difference(ax, row, str(row.world), series)
        drawing.title(
            ax,
            f"{rows[0].policy_b} less {rows[0].policy_a}: {drawing.how(rows)}{drawing.plan(rows)}",
            sentence=False,
        )

    def _draw_difference(self, ax: "Axes", row: CompareRow, label: str, series: int) -> None:
        from banditproof.results import drawing

        self._draw_run(ax, row, 2, label, series)
        ax.axhline(0, color="0.3", linewidth=0.8)
        ax.set_ylabel("Difference in regret")
        spans = row.worse or []
        for at, (first, last) in enumerate(spans):
            name = f"{row.policy_b} is worse"
            if row.planned_for:
                name = f"{row.policy_b} is behind, in the run of {row.planned_for}"
            if len(spans) == 1:
                name += f": {first} to {last}"
            shade = drawing.COLOURS[series % len(drawing.COLOURS)] if label else drawing.COLOURS[1]
            ax.axvspan(
                first,
                last,
                color=shade,
                alpha=0.13,
                lw=0,
                zorder=0.4,  # under the grid and the bands, where nothing is transparent
                label=None if at else drawing.literal(name),
            )

    def figure(self, log_x: bool = False) -> "Figure":
        """For each world, both regrets above their difference."""
        from banditproof.results import drawing

        rows = self._longest()
        figure, axes = drawing.new_figure(2, len(rows), sharex="col")
        for row, top, bottom in zip(rows, axes, axes[len(rows) :], strict=False):
            for series, label in enumerate((row.policy_a, row.policy_b)):
                self._draw_run(top, row, series, label, series)
            top.set(xlabel="", ylabel="Expected regret", ylim=(0, None))
            drawing.title(top, f"{row.world}: {drawing.how(row.curves)}{drawing.plan([row])}")
            self._draw_difference(bottom, row, "", drawing.BLACK)
            for ax in (top, bottom):
                drawing.finish(ax, log_x)
        return figure
