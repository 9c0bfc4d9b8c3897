"""Two policies against each other."""

from dataclasses import dataclass, field

import numpy as np

from banditproof.analysis import planner
from banditproof.analysis.estimates import Curve
from banditproof.analysis.question import Question
from banditproof.analysis.regret import answered
from banditproof.analysis.rows import PYTHON_ONLY, WorldRow, planned_horizon
from banditproof.model.kinds import ExactValue
from banditproof.model.numbers.systems import Symbolic
from banditproof.model.policy import Policy

Span = tuple[int, int]
_NARROW = 1e-7  # a difference that an interval of this width cannot tell from 0 is as good as a tie


@dataclass(frozen=True)
class CompareRow(WorldRow):
    policy_a: str
    policy_b: str
    horizon: int
    method: str
    regret_a: float | None
    regret_b: float | None
    difference: float | None  # B less A
    low: float | None
    high: float | None
    exact: str | None
    worse: list[list[int]] | None
    lead_changes: list[list[int]] | None  # each lies after the first horizon, by the second
    runs: int | None
    stderr: float | None
    approximate: bool
    planned_for: int | None  # if set, `horizon` and the spans count the pulls of a run this long
    value: ExactValue = field(metadata=PYTHON_ONLY, repr=False, compare=False)
    curves: list[Curve] = field(
        metadata=PYTHON_ONLY, repr=False, compare=False
    )  # A, B, and B less A


def worse_spans(first: Curve, difference: Curve) -> list[Span]:
    """The spans of horizons at which the difference is surely positive.

    Regret never falls, so between two computed points the difference can drop by no more than
    the first policy's regret grows. A span crosses a gap only if its margin covers that.
    """
    pulls, floor = difference.pulls, difference.floor()
    sure = floor > 0
    joined = sure[:-1] & sure[1:]
    for gap in np.flatnonzero(joined & (np.diff(pulls) > 1)):
        joined[gap] = floor[gap] > first.values[gap + 1] - first.values[gap]
    starts, ends = sure & ~np.append(False, joined), sure & ~np.append(joined, False)
    return list(zip(pulls[starts].tolist(), pulls[ends].tolist(), strict=True))


def blurred(difference: Curve, horizon: int) -> np.ndarray:
    """The pulls up to `horizon` at which a wide tolerance hides the sign of an exact difference."""
    low, high = difference.low, difference.high
    if difference.runs or low is None or high is None:
        return difference.pulls[:0]
    hidden = (low < 0) & (high > 0) & (high - low > _NARROW)
    return difference.pulls[hidden & (difference.pulls <= horizon)]


def lead_changes(difference: Curve) -> list[Span]:
    """The last horizon at which one policy is surely ahead, and the next at which the other is."""
    return overtakings(difference.pulls, difference.roof() < 0, difference.floor() > 0)


def overtakings(pulls: np.ndarray, a_behind: np.ndarray, b_behind: np.ndarray) -> list[Span]:
    """The same, from the pulls at which each is surely behind."""
    sure = a_behind | b_behind
    pulls = pulls[sure]
    return [(int(pulls[at]), int(pulls[at + 1])) for at in np.flatnonzero(np.diff(b_behind[sure]))]


def compare_rows(
    policies: list[tuple[str, Policy]], question: Question, curve: bool
) -> list[CompareRow]:
    (label_a, a), (label_b, b) = policies
    symbolic = isinstance(question.numbers, Symbolic)
    cells = [(world, planner.passes([a, b], world, question, curve)) for world in question.worlds]
    rows = []
    for world, jobs in cells:
        known, spans, changes = None, [], []
        for horizon, curves in answered(jobs, question, curve, dense=True):
            first, second, difference = curves
            if curves is not known and not symbolic:
                known, spans, changes = (
                    curves,
                    worse_spans(first, difference),
                    lead_changes(difference),
                )
            found = difference.at(horizon, factored=True)
            worse = [[start, min(end, horizon)] for start, end in spans if start <= horizon]
            rows.append(
                CompareRow(
                    world,
                    label_a,
                    label_b,
                    horizon,
                    difference.method,
                    None if symbolic else first.at(horizon).number,
                    None if symbolic else second.at(horizon).number,
                    *found[:4],
                    None if symbolic else worse,
                    None if symbolic else [list(x) for x in changes if x[1] <= horizon],
                    difference.runs,
                    difference.error_at(horizon),
                    difference.approximate_at(horizon),
                    planned_horizon([a, b], int(difference.pulls[-1])),
                    found.value,
                    curves,
                )
            )
    return rows
