"""What floats can do to the forward recursion. docs/float-interval.md derives each term."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from banditproof.model.numbers.accuracy import UNIT, Accuracy, Form, add_exactly
from banditproof.model.policy import Policy
from banditproof.model.world import BetaPrior, World

MARGIN = 1 + 2.0**-10  # for products of errors, and for rounding in the allowance itself
_UNDERFLOW = 2.0**-100  # more than all the mass that one pull can lose below the smallest float
_SUM_DEPTH = 64  # roundings of a term in numpy's pairwise sum, or in the fixed part of a kernel's


class Trace(NamedTuple):
    """What a float run notes about itself. Arrays have an entry for each pull."""

    form: Form  # in which the rule gave its chances
    pull_roundings: float  # of any one share of mass in a pull, besides adding the `arrivals`
    sum_roundings: np.ndarray | int = 0  # further ones of a term, where a kernel makes a total
    contested: np.ndarray | float = 1.0  # at least the mean of the contested chance
    arrivals: np.ndarray | int = 0  # in the chain, the most flows that met in one state
    batch: int = 1  # pulls that are drawn together
    # Of the chances at given pulls, if that is not just what the policy's rule declares.
    accuracy: Callable[[Form, np.ndarray], Accuracy] | None = None


class Allowance(NamedTuple):
    """Entry i is for pull i + 1. A total over the states, such as the chance of an arm, is within
    `relative` of its value in a process that differs from the true one on `misplaced` mass."""

    relative: np.ndarray
    misplaced: np.ndarray


def allowance(
    policy: Policy, world: World, horizon: int, trace: Trace, first: int = 0
) -> Allowance:
    """For the pulls from `first` to the horizon. Dropped and doubted mass come on top."""
    since = np.arange(horizon - first)
    each_pull = _outcome_roundings(world) + (trace.pull_roundings + trace.arrivals)
    steps, sums = np.cumsum(np.full(len(since), each_pull)), _SUM_DEPTH + trace.sum_roundings

    size = min(trace.batch, max(len(since), 1))
    batch_start = since - since % size
    declared = trace.accuracy or policy.plan(world.arms, horizon).accuracy
    accuracy = declared(trace.form, first + batch_start)
    errors = np.full(len(since), _UNDERFLOW) + accuracy.absolute
    errors += accuracy.relative * trace.contested
    if size > 1:
        errors += _multinomial_error(world.arms, trace.contested)
    # A batch is drawn when it begins, so all its errors count from then on.
    misplaced = np.cumsum(errors)[np.minimum(batch_start + size, len(since)) - 1]
    return Allowance(MARGIN * UNIT * (steps + sums), MARGIN * misplaced)


def _outcome_roundings(world: World) -> int:
    """In the chance of a win or a loss."""
    if not isinstance(world, BetaPrior):
        return 1
    return 2 if add_exactly(world.priors) else 6


def _multinomial_error(arms: int, contested: np.ndarray | float) -> np.ndarray | float:
    """A batch's chances come from their logarithms, whose mean size is the entropy of each draw.
    Fano's inequality bounds that."""
    share = np.clip(contested, _UNDERFLOW, 1 - 1 / arms)
    entropy = share * np.log((arms - 1) / share) - (1 - share) * np.log1p(-share)
    return UNIT * (10 + arms) * entropy
