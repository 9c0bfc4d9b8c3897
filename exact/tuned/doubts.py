"""Near ties on the tuned paths: listed as they are met, and checked exactly afterwards."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from banditproof.exact.tuned.blocks import DOUBTED, Space
from banditproof.model.compiled.jit import outlined
from banditproof.model.rules.contracts import StateBlock
from banditproof.model.rules.rule import CHANCE, DOUBT, Rule

Done = TypeVar("Done")
# Columns of a list of doubts: each arm's wins and pulls, the chance of arm 0 as used, and mass.
_WINS, _PULLS, _USED, _MASS, _COLUMNS = 0, 2, 4, 5, 6
NO_DOUBTS = np.empty((0, _COLUMNS))


@outlined
def note_doubts(
    doubts: np.ndarray,
    block: StateBlock,
    wins: int,
    flows: tuple[np.ndarray, ...],
    scratch: np.ndarray,
    negligible: float,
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
            entry[_WINS], entry[_WINS + 1] = least + column, wins
            entry[_PULLS], entry[_PULLS + 1] = pulls, other_pulls
            entry[_USED], entry[_MASS] = scratch[CHANCE, column], mass
    return unlisted


def with_doubts(space: Space, attempt: Callable[[np.ndarray], Done]) -> tuple[Done, np.ndarray]:
    """The result of `attempt(list)`, repeated if the list was too short, and what it listed."""
    found = 0
    while True:
        doubts = space.zeros("doubts", _COLUMNS * (found + 1)).reshape(-1, _COLUMNS)
        doubts[0, 0] = 0
        result = attempt(doubts)
        if (found := int(doubts[0, 0])) < len(doubts):
            return result, doubts[1 : found + 1].copy()


def settle(rule: Rule, doubts: np.ndarray, totals: np.ndarray, first: int, uses: int = 1) -> None:
    """Count as doubted whatever mass an exact decision would have sent elsewhere. `totals` begins
    at pull `first`, and each decision's chances are drawn from `uses` times."""
    if not len(doubts):
        return
    wins, pulls = (doubts[:, at : at + 2].T.astype(np.int64) for at in (_WINS, _PULLS))
    used, mass = doubts[:, _USED], doubts[:, _MASS]
    times = pulls.sum(axis=0)
    order = np.argsort(times, kind="stable")
    for at in np.split(order, np.flatnonzero(np.diff(times[order])) + 1):
        chances, unsettled = rule.settled(wins[:, at], pulls[:, at] - wins[:, at])
        wrong = np.where(unsettled, 1, np.abs(chances[0] - used[at]))
        totals[times[at[0]] - first, DOUBTED] += mass[at] @ np.minimum(
            uses * wrong * (wrong > 1e-15), 1
        )
