"""The Bayes-optimal reward, each action's value, and Gittins indices."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from banditproof.analysis.estimates import ROUNDING, Estimate, estimate, warn_if_wide
from banditproof.analysis.rows import PYTHON_ONLY, Row, WorldRow
from banditproof.exact.bellman.in_fractions import solve_exactly
from banditproof.exact.bellman.problem import Problem
from banditproof.exact.bellman.solve import optimal_value
from banditproof.model import arm_lists, values
from banditproof.model.arm_lists import Names
from banditproof.model.counts import Counts
from banditproof.model.errors import BanditError
from banditproof.model.kinds import ExactValue, Unread
from banditproof.model.numbers.systems import Floats, NumberSystem
from banditproof.model.world import BetaPrior


@dataclass(frozen=True)
class OptimalRow(WorldRow):
    horizon: int
    discount: float
    reward: float
    low: float
    high: float
    exact: str | None
    regret: float
    action_values: list[float] | None  # at the state asked about
    best_arms: list[int] | None
    value: ExactValue = field(metadata=PYTHON_ONLY, repr=False, compare=False)
    problem: Problem = field(metadata=PYTHON_ONLY, repr=False)


@dataclass(frozen=True)
class GittinsRow(Row):
    alpha: float
    beta: float
    index: float
    low: float
    high: float


def _exactly(value: Fraction, numbers: NumberSystem) -> Estimate:
    with numbers.working():
        return estimate(numbers.of(value), numbers)


def read_state(wins: Unread, losses: Unread, problem: Problem, names: Names) -> Counts:
    arms = len(problem.priors)
    seen = [
        tuple(
            values.whole(name, n)
            for n in arm_lists.matched(name, [0] * arms if given is None else given, names, arms)
        )
        for name, given in (("wins", wins), ("losses", losses))
    ]
    if (state := Counts(*seen)).t >= problem.horizon:
        raise BanditError(f"{state.t} pulls leave none to choose; give a horizon above that")
    return state


def action_values(
    problem: Problem, state: Counts, numbers: NumberSystem, threads: int
) -> tuple[list[Estimate], list[int]]:
    """The reward from `state` on of pulling each arm and then acting optimally, discounted from
    now; and the arms that are best, or in floats cannot be told from the best."""
    rest, arms = problem.after(state), range(len(problem.priors))
    if not isinstance(numbers, Floats):
        options = solve_exactly(rest)
        return [_exactly(x, numbers) for x in options], [
            k for k in arms if options[k] == max(options)
        ]
    found: dict[Any, np.ndarray] = {}
    for arm in arms:
        if (prior := rest.priors[arm]) not in found:
            pulled, nothing = tuple(int(k == arm) for k in arms), (0,) * len(arms)
            won, lost = (
                np.array(optimal_value(rest.after(outcome), 0.9 * numbers.tolerance, threads))
                for outcome in (Counts(pulled, nothing), Counts(nothing, pulled))
            )
            p = float(prior[0] / sum(prior))
            value = p + float(problem.discount) * (p * won + (1 - p) * lost)
            found[prior] = value * (1 + np.array([0, -1, 1]) * 2.0**-50)
    each = [found[prior].tolist() for prior in rest.priors]
    return [Estimate(*x) for x in each], [k for k in arms if each[k][2] >= max(x[1] for x in each)]


def optimal_row(
    problem: Problem, numbers: NumberSystem, threads: int, state: Counts | None, names: Names = ()
) -> OptimalRow:
    if isinstance(numbers, Floats):
        found = Estimate(*optimal_value(problem, numbers.tolerance, threads))
    else:
        found = _exactly(max(solve_exactly(problem)), numbers)
    reward, low, high = found[:3]
    assert reward is not None and low is not None and high is not None
    if isinstance(numbers, Floats):
        warn_if_wide("the optimum", high - low, numbers.tolerance, ROUNDING)
    world = BetaPrior(problem.priors, names=names)
    most = float(problem.weight(np.array(problem.horizon))) * world.best_mean(Floats())
    options, best = action_values(problem, state, numbers, threads) if state else ([], None)
    return OptimalRow(
        world,
        problem.horizon,
        float(problem.discount),
        reward,
        low,
        high,
        found.exact,
        most - reward,
        [option.number or 0.0 for option in options] or None,
        best,
        found.value,
        problem,
    )
