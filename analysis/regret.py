"""The regret of policies."""

from dataclasses import dataclass, field, replace

import numpy as np

from banditproof.analysis import engines, planner
from banditproof.analysis.estimates import Curve
from banditproof.analysis.pacing import SMOOTH_UP_TO, USUAL_RUNS
from banditproof.analysis.question import Question
from banditproof.analysis.rows import PYTHON_ONLY, WorldRow, planned_horizon
from banditproof.model.kinds import ExactValue
from banditproof.model.numbers.systems import Floats, Symbolic
from banditproof.model.policy import Policy
from banditproof.model.world import World

_MOST_MISSING = 0.01  # of the mass; arms' chances have no interval to show what a tolerance dropped


@dataclass(frozen=True)
class RegretRow(WorldRow):
    policy: str
    horizon: int
    method: str
    regret: float | None
    low: float | None
    high: float | None
    reward: float | None
    exact: str | None
    runs: int | None
    stderr: float | None
    approximate: bool  # the interval trusts the policy to recover from a bad start
    arm_chances: list[float] | None  # at the last pull
    value: ExactValue = field(metadata=PYTHON_ONLY, repr=False, compare=False)
    curve: Curve = field(metadata=PYTHON_ONLY, repr=False, compare=False)
    planned_for: int | None  # if set, `horizon` counts the pulls so far in a run this long

    @property
    def samples(self) -> np.ndarray | None:
        """Each run's regret, if `keep_runs` asked for it."""
        kept = self.curve.samples
        return None if kept is None else kept[self.curve.place(self.horizon)]


def regret_row(label: str, policy: Policy, world: World, curve: Curve, horizon: int) -> RegretRow:
    found, reward, chances = curve.at(horizon), None, None
    if found.number is not None:
        reward = horizon * world.best_mean(Floats()) - found.number
    known = curve.arm_chances
    if known is not None and 0 < horizon <= len(known) and not isinstance(curve.numbers, Symbolic):
        chances = [float(chance) for chance in known[horizon - 1]]
        if sum(chances) < 1 - _MOST_MISSING:
            chances = None
    return RegretRow(
        world,
        label,
        horizon,
        curve.method,
        *found[:3],
        reward,
        found.exact,
        curve.runs,
        curve.error_at(horizon),
        curve.approximate_at(horizon),
        chances,
        found.value,
        curve,
        planned_horizon([policy], int(curve.pulls[-1])),
    )


def answered(
    jobs: list[planner.Pass], question: Question, curve: bool, dense: bool, keep_runs: bool = False
) -> list[tuple[int, list[Curve]]]:
    """The horizon and curves of each row, in the order asked; with `curve`, of every pull."""
    passes = [engines.run(job, question, dense or curve, keep_runs) for job in jobs]
    answers = {h: curves for job, curves in zip(jobs, passes, strict=True) for h in job.horizons}
    asked = [(horizon, answers[horizon]) for horizon in question.horizons]
    if not curve:
        return asked
    distinct = {id(curves): curves for _, curves in asked}.values()
    return [
        (int(t), curves) for curves in distinct for t in curves[0].pulls[len(curves[0].pulls) > 1 :]
    ]


def regret_rows(
    policies: list[tuple[str, Policy]],
    question: Question,
    curve: bool,
    keep_runs: bool,
    smooth: bool,
) -> list[RegretRow]:
    # Recording every pull slows short runs, which matters only when there are very many.
    smooth |= max(question.horizons) <= SMOOTH_UP_TO and (question.runs or 0) <= USUAL_RUNS
    smooth &= not keep_runs
    if keep_runs and question.method == "auto":  # an exact answer has no runs
        question = replace(question, method="simulate")
    cells = [
        (label, policy, world, planner.passes([policy], world, question, curve))
        for world in question.worlds
        for label, policy in policies
    ]
    return [
        regret_row(label, policy, world, curves[0], horizon)
        for label, policy, world, jobs in cells
        for horizon, curves in answered(jobs, question, curve, smooth, keep_runs)
    ]
