"""One forward pass that serves every pair of means.

A state's chance is a weight, which the policy alone decides, times p^s0 (1-p)^f0 q^s1 (1-q)^f1.
Under uniform priors that product integrates to 1 / ((n0 + 1) C(n0, s0) (n1 + 1) C(n1, s1)). So the
state's mass there, times (n0 + 1)(n1 + 1), is its coefficient in the Bernstein basis. The same
factor bounds what dropped mass can amount to at any means.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from banditmodel import memory
from banditmodel.numbers.systems import Floats
from banditmodel.policy import Policy
from banditmodel.world import BetaPrior
from exact import bernstein, cost
from exact.flows import Final, final_counts, watch_flows
from exact.tuned.blocks import Flows

UNIFORM = BetaPrior(((Fraction(1), Fraction(1)),) * 2)
_MEND = "shorten the horizon"


def _prepared(policy: Policy, horizon: int) -> tuple[Floats, float]:
    """Floats that drop next to nothing, and the factor by which dropped mass can grow."""
    policy.check(UNIFORM, horizon)
    memory.require(20.0 * horizon**3, _MEND)
    numbers = Floats(1e-13 / (horizon + 1) ** 2)
    cost.require_memory(policy, UNIFORM, horizon, numbers)
    return numbers, (horizon / 2 + 1) ** 2


def coefficients(policy: Policy, horizon: int, threads: int) -> Final:
    """Each final state with its Bernstein coefficient in place of a chance."""
    numbers, growth = _prepared(policy, horizon)
    wins, losses, mass, error = final_counts(policy, UNIFORM, horizon, numbers, threads)
    rounding = 2.0**-50 * horizon  # relative, so it does not grow
    return Final(
        wins,
        losses,
        mass * (wins + losses + 1).prod(axis=0),
        (error - rounding) * growth + 2 * rounding,
    )


class Surface(NamedTuple):
    """Regret at one horizon: the larger of two polynomials in the means (p, q)."""

    sides: list[np.ndarray]  # (p - q) E[pulls of arm 1] and (q - p) E[pulls of arm 0]
    error: float

    def on_grid(self, means: np.ndarray) -> np.ndarray:
        basis = bernstein.basis(len(self.sides[0]) - 1, means)[-1]
        return np.maximum(*(basis @ side @ basis.T for side in self.sides))


def regret_surface(policy: Policy, horizon: int, threads: int) -> Surface:
    wins, losses, weight, error = coefficients(policy, horizon, threads)
    first_pulls = wins[0] + losses[0]
    order = np.argsort(first_pulls, kind="stable")
    lifts = [np.eye(horizon + 1)]  # from degree T, T - 1 and so on, to degree T
    for degree in range(horizon - 1, -1, -1):
        k = np.arange(degree + 1) / (degree + 1)
        lifts.append(lifts[-1][:, :-1] * (1 - k) + lifts[-1][:, 1:] * (k + 1 / (degree + 1)))
    seconds = np.zeros((horizon + 1, horizon + 1))
    for pulls, at in enumerate(np.split(order, np.cumsum(np.bincount(first_pulls))[:-1])):
        block = np.zeros((pulls + 1, horizon - pulls + 1))
        np.add.at(block, (wins[0, at], wins[1, at]), weight[at])
        seconds += (horizon - pulls) * (lifts[horizon - pulls] @ block @ lifts[pulls].T)

    def times_gap(pulls: np.ndarray) -> np.ndarray:
        with_p, with_q = (
            bernstein.elevated(bernstein.times_x(pulls, axis), 1 - axis) for axis in (0, 1)
        )
        return with_p - with_q

    return Surface([times_gap(seconds), -times_gap(horizon - seconds)], horizon * error)


def regret_curves(
    policy: Policy, horizon: int, means: np.ndarray, threads: int
) -> tuple[np.ndarray, float]:
    """Regret after each pull at each pair of `means`, of shape (horizon + 1, p, q); and its error
    for each pull and unit of gap."""
    numbers, growth = _prepared(policy, horizon)
    memory.require(40.0 * horizon * len(means) ** 2, "use a coarser grid")
    basis = [table * (n + 1) for n, table in enumerate(bernstein.basis(horizon, means))]
    second = np.zeros((horizon + 1, len(means), len(means)))

    def see(flows: Flows) -> None:
        flow = flows.on_arm[1]
        across, down = (
            basis[flows.pulls[k]][:, flows.least[k] :][:, : flow.shape[1 - k]] for k in (0, 1)
        )
        second[sum(flows.pulls) + 1] += np.linalg.multi_dot([across, flow.T, down.T])

    error = watch_flows(policy, UNIFORM, horizon, numbers, threads, 0, see)
    seconds, gap = np.cumsum(second, axis=0), means[:, None] - means
    wrong = np.where(gap > 0, seconds, np.arange(horizon + 1)[:, None, None] - seconds)
    return np.abs(gap) * wrong, error * growth + 2.0**-49 * horizon
