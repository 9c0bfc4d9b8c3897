"""Gittins indices with an enclosure, and the policy that follows them.

For a charge c on each pull, let f(c) be the best expected discounted profit of pulling at least
once and then stopping at will. The index is the root of f, which is convex with slope at most -1.
Any stopping rule's reward over its discounted time is a lower bound on the index, and Newton's
method improves it. An upper bound g on f(c) puts the index below c + max(g, 0).

The recursion is cut off at some depth. There, stopping or pulling for ever gives the lower bound,
and being told the arm's mean gives the upper one.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from flint import arb
from numba import types
from numba.extending import overload

from banditproof.model import limits, values
from banditproof.model.compiled.jit import jitable, kernel, outlined
from banditproof.model.compiled.vectors import WIDTH, at_most, counting, larger, load, store
from banditproof.model.errors import BanditError, TooLargeError
from banditproof.model.kinds import Value
from banditproof.model.policy import Policy, call_text
from banditproof.model.rules.index import IndexRule
from banditproof.model.rules.index_compiled import Index
from banditproof.model.rules.rule import Effort
from banditproof.model.rules.ties import read_ties
from banditproof.model.values import BetaParameters, Number, Priors
from banditproof.model.work import Workers, allowed_threads, task

_POLICY_TOLERANCE = 1e-9
_MOST_CELLS = 2e13  # about an hour


def read_discount(given: Number) -> Fraction:
    discount = values.probability("the discount", given)
    if not 0 < discount <= Fraction(limits.GITTINS_DISCOUNT):
        raise BanditError(
            f"a Gittins index needs a discount above 0 and at most {limits.GITTINS_DISCOUNT}"
        )
    return discount


def rounding(discount: float) -> float:
    return 2.0**-51 / (1 - discount) ** 2 + 2.0**-49


def _depth(discount: float, tolerance: float) -> int:
    """At this depth the two endings differ by too little to matter, whatever the state."""
    return max(1, math.ceil(math.log(min(tolerance, 0.1) * (1 - discount)) / math.log(discount)))


class _Arm(NamedTuple):
    alpha: float
    beta: float
    discount: float


@outlined
def _profit(
    state: _Arm, charge: float, depth: int, told: bool, space: np.ndarray
) -> tuple[float, float]:
    """f(charge) with one of the endings, and the discounted time for which that rule pulls."""
    (alpha, beta, discount), profits, times = state, space[0], space[1]
    size, forever = alpha + beta + depth, 1 / (1 - discount)
    for wins in range(depth + 1 + 2 * WIDTH):
        p = min((alpha + wins) / size, 1.0)
        # E[(mean - charge)+] is at most half of its mean plus its root mean square.
        excess = math.sqrt((p - charge) ** 2 + told * p * (1 - p) / (size + 1))
        profits[wins], times[wins] = (p - charge + excess) / 2 * forever, (p > charge) * forever
    start = 0
    for pulls in range(depth - 1, 0, -1):
        while start < pulls and profits[start + 1] == 0:  # no profit ahead, and none now
            start += 1
        share = 1 / (alpha + beta + pulls)
        start = max(0, min(start, int(charge / share - alpha)))
        for wins in range(start, pulls + 1, WIDTH):
            p = (counting() + (alpha + wins)) * share
            profit, time = load(profits, wins), load(times, wins)
            profit = (p - charge) + (profit + p * (load(profits, wins + 1) - profit)) * discount
            time = (time + p * (load(times, wins + 1) - time)) * discount + 1.0
            store(profits, wins, larger(profit, 0.0))
            store(times, wins, time * (1.0 - at_most(profit, 0.0)))
        start = max(start - 1, 0)
    p = alpha / (alpha + beta)
    profit = p - charge + discount * (p * profits[1] + (1 - p) * profits[0])
    return profit, 1 + discount * (p * times[1] + (1 - p) * times[0])


@kernel
def _enclose(
    states: np.ndarray,
    discount: float,
    tolerance: float,
    deepest: int,
    space: np.ndarray,
    out: np.ndarray,
) -> None:
    for at in range(len(states)):
        state = _Arm(states[at, 0], states[at, 1], discount)
        low, depth = state.alpha / (state.alpha + state.beta), max(deepest // 27, 1)
        for _ in range(200):
            profit, time = _profit(state, low, depth, False, space)
            low += profit / time
            if abs(profit / time) > max(tolerance, discount**depth) ** 0.75 / 8:
                continue
            if 2 * depth > deepest:
                # Probing just above the root, where f is negative, allows a shallower cut.
                probe = low + tolerance / 2
                out[at, 0], out[at, 1] = (
                    low,
                    probe + max(_profit(state, probe, depth, True, space)[0], 0),
                )
                if out[at, 1] - low <= tolerance:
                    break
            depth = min(
                deepest,
                max(3 * depth if 2 * depth <= deepest else 5 * depth // 4, depth + 1),
                depth + deepest * 4 // 9 + 1,
            )


def enclosures(
    states: np.ndarray, discount: Fraction, tolerance: float, threads: int
) -> np.ndarray:
    """A row (low, high) for each row (alpha, beta)."""
    factor = float(discount)
    allowance = rounding(factor)
    tolerance = max(tolerance - 2 * allowance, allowance)
    deepest = _depth(factor, tolerance)
    _require_time(len(states), deepest)
    out, count = np.tile([0.0, 1.0], (len(states), 1)), max(1, 10**8 // (deepest + 30) ** 2)
    with task("Gittins indices", len(states)) as advance, Workers(threads) as workers:

        def run(first: int) -> None:
            part, space = slice(first, first + count), np.zeros((2, deepest + 4 * WIDTH))
            _enclose(states[part], factor, tolerance, deepest, space, out[part])
            advance(len(out[part]))

        list(workers.map(run, range(0, len(states), count)))
    return np.clip(out + np.array([-allowance, allowance]), 0, 1)


def _require_time(count: int, deepest: int) -> None:
    if count > limits.GITTINS_STATES or count * deepest**2 / 4 > _MOST_CELLS:
        raise TooLargeError(
            f"{count:,} Gittins indices at this discount are too many; ask for fewer pulls"
        )


def states_up_to(prior: BetaParameters, pulls: int) -> np.ndarray:
    """(alpha, beta) after up to `pulls` pulls: by pulls, and then by wins."""
    _require_time((pulls + 1) * (pulls + 2) // 2, 0)
    made, wins = np.tril_indices(pulls + 1)
    return np.column_stack([wins + float(prior[0]), made - wins + float(prior[1])])


@lru_cache(maxsize=8)
def _table(prior: BetaParameters, discount: Fraction, pulls: int) -> np.ndarray:
    return enclosures(states_up_to(prior, pulls), discount, _POLICY_TOLERANCE, allowed_threads())


@jitable
def _place(wins: Value, losses: Value, beliefs: Sequence[Value]) -> tuple[Value]:
    start, more_wins, more_losses = beliefs
    pulls = wins + losses + more_wins + more_losses
    return (start + pulls * (pulls + 1) / 2 + wins + more_wins,)


def _entry(table: np.ndarray, place: Value) -> Value:
    return arb(table[int(place), 0]).union(arb(table[int(place), 1]))


@overload(_entry, jit_options={"forceinline": True}, strict=False)
def _entry_in_floats(table: types.Type, place: types.Type) -> Any:
    return lambda table, place: table[np.uint64(place), 0]


@jitable
def _index(own: Sequence[Value], rival: Sequence[Value], context: Value) -> Value:
    return _entry(context[1][0], own[0]) + 1  # so that a relative slack covers an absolute error


def _origins(
    priors: Iterable[BetaParameters], horizon: int
) -> dict[BetaParameters, BetaParameters]:
    """Arms that can reach the same posterior share one table, so that they then tie exactly."""
    families: dict[BetaParameters, list[BetaParameters]] = {}
    for alpha, beta in dict.fromkeys(priors):
        families.setdefault((alpha % 1, beta % 1), []).append((alpha, beta))
    origins: dict[BetaParameters, BetaParameters] = {}
    for kin in families.values():
        least = min(a for a, _ in kin), min(b for _, b in kin)
        near = max(map(sum, kin)) - sum(least) <= 2 * horizon
        origins |= {prior: least if near else prior for prior in kin}
    return origins


def gittins(discount: Number, prior: Priors = (1, 1), ties: str = "even") -> Policy:
    """Pull the arm with the largest Gittins index."""
    priors, factor, ties = values.beta_priors(prior), read_discount(discount), read_ties(ties)
    text = call_text(gittins, discount=factor, prior=priors, ties=ties)
    width = _POLICY_TOLERANCE + 3 * rounding(float(factor))
    index = Index(
        _place,
        value=_index,
        even_ties=ties == "even",
        slack=2 * width,
        rounding_hides_ties=False,
        effort=Effort(pair=1.8, arm=0.9),
    )

    def plan(arms: int, horizon: int) -> IndexRule:
        origins = _origins(priors, horizon)
        shifts = {
            own: (int(own[0] - base[0]), int(own[1] - base[1])) for own, base in origins.items()
        }
        reach = horizon + max(map(sum, shifts.values()))
        tables = {base: _table(base, factor, reach) for base in dict.fromkeys(origins.values())}
        starts = {base: at * len(table) for at, (base, table) in enumerate(tables.items())}
        each = values.for_each_arm(priors, arms)
        beliefs = tuple((starts[origins[own]], *shifts[own]) for own in each)
        return IndexRule(text, index, beliefs, (np.concatenate(list(tables.values())),))

    return Policy(text, plan)
