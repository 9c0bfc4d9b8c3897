"""The result of `audit`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from banditproof.analysis.audit.evidence import POWER
from banditproof.analysis.audit.verdict import AuditRow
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


def _hints(row: AuditRow, splits_ties: bool) -> list[str]:
    expected, observed = np.array([row.expected, row.observed])
    tied = np.flatnonzero(expected == expected.max())
    if len(tied) < 2 or observed.max() < 0.9 or (row.tries or 0) < 100:
        return []
    if observed.argmax() == tied[0] and splits_ties:
        return ["If ties are meant to go to the first arm, claim the policy with ties=first."]
    return ["If the code is meant to be random here, check that it uses the seed that it is given."]


def _power(row: AuditRow) -> str:
    if row.missed_shift == 1:
        return "That is too few to rule out any error in the chances; use more runs."
    stage = f", or by {row.missed_stage_shift:.2g} at one early pull or over one doubling of t"
    return (
        f"With chance {POWER:.0%} this would have caught any one arm's chance, or the likeliest "
        f"arm's, being off by {row.missed_shift:.2g} on average over the choices judged"
        f"{stage * (row.missed_stage_shift != 1)}; and a crash or an impossible choice in "
        f"{100 * (row.missed_rate or 0):.2g}% of runs. Smaller faults, errors that cancel, and "
        "faults with other arms or horizons could have been missed."
    )


@dataclass(frozen=True, repr=False)
class Audit(Result[AuditRow]):
    """True if the audit passed."""

    splits_ties: bool = False  # the claimed rule does, so it could be claimed with ties=first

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
            steered = " that were told of those pulls whatever they selected" if row.steered else ""
            tries = "the one try" if row.tries == 1 else f"{row.tries:,} tries"
            return [
                f"This is not {row.policy}: {row.fault}.",
                f"After {_history(row)}, in {tries}{steered}: {_chances(row)}",
                *_hints(row, self.splits_ties),
            ]
        ties = f" At {row.unjudged:,} near ties, any split of the tied arms was accepted."
        return [
            f"Compared {row.choices:,} choices, in runs of up to {row.horizon:,} pulls, with the "
            f"exact chances.{ties if row.unjudged else ''} Correct code fails with chance at most "
            f"{self.settings['alpha']:g}.",
            _power(row),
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
