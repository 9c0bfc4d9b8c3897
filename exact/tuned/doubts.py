"""Near ties on the tuned paths: listed as they are met, and checked exactly afterwards."""

from collections.abc import Callable
from typing import Any

import numpy as np

from banditproof.exact.tuned.blocks import DOUBTED, Space
from banditproof.model.compiled.jit import outlined
from banditproof.model.rules.contracts import StateBlock
from banditproof.model.rules.rule import CHANCE, DOUBT, Rule


@outlined
def note_doubts(
    doubts: Any, block: StateBlock, wins: int, flows: Any, scratch: Any, negligible: float
) -> float:
    """List the doubtful states of a row, and return the doubted mass of those not worth listing.

    `doubts[0, 0]` counts them, even past the end of the list.
    """
    pulls, other_pulls, least, columns, _ = block
    unlisted = 0.0
    for column in range(columns):
        mass = (flows[0][column] + flows[1][column]) * scratch[DOUBT, column]
        if mass <= negligible:
            unlisted += abs(mass)
            continue
        doubts[0, 0] += 1
        if doubts[0, 0] < len(doubts):
            entry = doubts[int(doubts[0, 0])]
            entry[0], entry[1], entry[2], entry[3] = least + column, wins, pulls, other_pulls
            entry[4], entry[5] = scratch[CHANCE, column], mass
    return unlisted


def with_doubts(space: Space, attempt: Callable[[np.ndarray], Any]) -> tuple[Any, np.ndarray]:
    """The result of `attempt(list)`, repeated if the list was too short, and what it listed."""
    found = 0
    while True:
        doubts = space.zeros("doubts", 6 * (found + 1)).reshape(-1, 6)
        doubts[0, 0] = 0
        result = attempt(doubts)
        if (found := int(doubts[0, 0])) < len(doubts):
            return result, doubts[1 : found + 1].copy()


def settle(rule: Rule, doubts: np.ndarray, totals: np.ndarray, first: int, uses: int = 1) -> None:
    """Count as doubted whatever mass an exact decision would have sent elsewhere. `totals` begins
    at pull `first`, and each decision's chances are drawn from `uses` times."""
    if not len(doubts):
        return
    states, used, mass = doubts[:, :4].astype(np.int64), doubts[:, 4], doubts[:, 5]
    wins, pulls = states.T[:2], states.T[2:]
    times = pulls.sum(axis=0)
    order = np.argsort(times, kind="stable")
    for at in np.split(order, np.flatnonzero(np.diff(times[order])) + 1):
        chances, unsettled = rule.settled(wins[:, at], pulls[:, at] - wins[:, at])
        wrong = np.where(unsettled, 1, np.abs(chances[0] - used[at]))
        totals[times[at[0]] - first, DOUBTED] += mass[at] @ np.minimum(
            uses * wrong * (wrong > 1e-15), 1
        )
