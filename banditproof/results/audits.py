"""The result of `audit`."""

from typing import TYPE_CHECKING

import numpy as np

from banditanalysis.audit.evidence import POWER
from banditanalysis.audit.verdict import AuditRow
from banditproof.results.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ARMS_SHOWN = 8


def _history(row: AuditRow) -> str:
    if not row.history:
        return "the empty history"
    pulls = ", ".join(f"({arm}, {reward})" for arm, reward in row.history)
    return f"the history [{pulls}] of (arm, reward)"


def _chances(row: AuditRow) -> str:
    expected, observed = np.array([row.expected, row.observed])
    arms = np.sort(np.argsort(-np.abs(expected - observed), kind="stable")[:_MOST_ARMS_SHOWN])
    each = (f"arm {k} expected {expected[k]:.4g}, observed {observed[k]:.4g}" for k in arms)
    return "; ".join(each) + "."


class Audit(Result[AuditRow]):
    """True if the audit passed."""

    def __bool__(self) -> bool:
        return self.rows[0].passed

    def assert_passed(self) -> None:
        """Raise an AssertionError with the whole report, unless the audit passed."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self:
            raise AssertionError(f"the audit failed\n\n{self}")

    def cells(self, row: AuditRow) -> dict[str, str]:
        return {
            "implementation": self.settings["factory"],
            "policy": row.policy,
            "arms": str(row.arms),
            "horizon": str(row.horizon),
            "p-value": f"{row.p_value:.2g}",
            "verdict": "passed" if row.passed else "FAILED",
        }

    def notes(self) -> list[str]:
        (row,) = self.rows
        if row.factory_seed is not None:
            return [f"With seed {row.factory_seed} and {_history(row)}, {row.fault}."]
        if not row.passed:
            return [
                f"This is not {row.policy}: {row.fault}.",
                f"After {_history(row)}, in {row.tries:,} tries: {_chances(row)}",
            ]
        ties = f", but for {row.unjudged:,} at ties that rounding could break" * bool(row.unjudged)
        return [
            f"Compared {row.choices:,} choices in {row.runs:,} runs with the exact chances{ties}. "
            f"Correct code fails with chance at most {self.settings['alpha']:g}.",
            f"With chance {POWER:.0%} this would have caught an arm's chance, or the favourite's, "
            f"being off by {row.missed_shift:.2g} on average over all choices, or by "
            f"{row.missed_stage_shift:.2g} within one stage of the run; and a crash or an "
            f"impossible choice in {100 * (row.missed_rate or 0):.2g}% of runs. Smaller faults, "
            "errors that cancel, and faults with other arms or horizons could have been missed.",
        ]

    def draw(self, ax: "Axes") -> None:
        """The chances at the history that was found; after a pass, what could have been missed."""
        from banditproof.results import drawing

        (row,) = self.rows
        if row.expected and row.observed:
            for series, name in enumerate(("expected", "observed")):
                places, look = np.arange(row.arms) + 0.4 * series - 0.2, drawing.COLOURS[series]
                ax.bar(places, getattr(row, name), 0.4, label=name, color=look, hatch="/" * series)
            ax.set(xlabel=f"Arm, after {len(row.history or ())} pulls", ylabel="Chance")
            ax.locator_params(axis="x", integer=True)
        elif row.passed:
            sizes = [row.missed_shift or 0, row.missed_stage_shift or 0, row.missed_rate or 0]
            names = ["chance, overall", "chance, in a stage", "share of runs that break"]
            ax.barh(names, sizes, color=drawing.COLOURS[0])
            ax.set_xlabel("Size of fault that could have been missed")
        else:
            ax.text(0, 0.5, drawing.literal(self.notes()[0][-600:]), wrap=True)
            ax.set_axis_off()
        drawing.title(ax, f"audit against {row.policy}: {self.cells(row)['verdict']}")
