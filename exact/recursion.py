"""The forward recursion, which both chains follow.

A state is each arm's wins and losses, with all that the policy's layers remember. With m(x) the
chance of state x before a pull and c_k(x) the policy's chance of arm k,

    m(x after a win on k)  +=  m(x) c_k(x) P(win | k, x),   and likewise for a loss.

`Chooser` gives c, `move` gives the flows, and `Machine.observe` says where they lead. The chains
differ only in how they store states and find the flows that meet.
"""

from typing import NamedTuple

import numpy as np

from banditproof.exact.stages import Move, Stage
from banditproof.model.numbers.systems import NumberSystem
from banditproof.model.world import World


def move(
    stage: Stage,
    arm: int,
    states: np.ndarray | slice,
    chance: np.ndarray,
    world: World,
    numbers: NumberSystem,
) -> Move:
    """`states` must include all in which the arm's `chance` is not 0."""
    flow = stage.mass[states] * chance[states]
    wins, losses = stage.wins[arm][states], stage.losses[arm][states]
    return Move(states, flow, *world.at(stage.t).outcome_chances(arm, wins, losses, numbers))


class Cut(NamedTuple):
    least_kept: float  # the mass of a state
    dropped: float  # in all


def lightest(by_exponent: np.ndarray, droppable: float) -> Cut:
    """Drop the lightest states, by whole powers of two, while their sum is affordable.
    `by_exponent[e]` is the mass of the states whose floats have the stored exponent e."""
    lighter = np.cumsum(np.trim_zeros(by_exponent, "b"))
    cut = int(np.searchsorted(lighter[:-1], droppable, side="right"))
    return Cut(2.0 ** (cut - 1023), float(lighter[cut - 1])) if cut else Cut(0.0, 0.0)
