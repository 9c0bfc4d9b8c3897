"""A two-armed rule's `Rows`, for any list of states.

Many blocks have the same pulls and differ in what the layers remember. Their chances are found
once, for a box of wins that holds them all.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from banditproof.model.compiled.jit import kernel
from banditproof.model.compiled.primitives import read
from banditproof.model.compiled.vectors import aligned_zeros, padded
from banditproof.model.rules import contracts
from banditproof.model.rules.contracts import RuleParams, StateBlock
from banditproof.model.rules.rule import CHANCE, DOUBT, Decisions, Part, Rows, pulls_made


def decider(rows: Rows) -> Callable[[np.ndarray, np.ndarray], Decisions]:
    return partial(_decide, rows, _tabulator(rows.open, rows.fill))


def _decide(rows: Rows, tabulate: Part, wins: np.ndarray, losses: np.ndarray) -> Decisions:
    """There is a box for each number of pulls of arm 0."""
    t = pulls_made(wins, losses)
    least, most = np.full((2, t + 1), t + 1), np.full((2, t + 1), -1)
    _find_boxes(wins, losses, least, most)
    sides = (most - least + 1).clip(0)
    starts = np.append(0, np.cumsum(sides.prod(axis=0)))
    table, marks = np.empty(starts[-1]), np.zeros(starts[-1], bool)
    pitch = padded(max(int(sides.sum(axis=0).max()) + 32, rows.scratch[1]))
    tabulate(least, sides, starts, aligned_zeros(rows.scratch[0], pitch), rows.params, table, marks)
    chances, doubtful = np.empty(wins.shape), np.empty(wins.shape[1], bool)
    corners = starts[:-1] - least[1] * sides[0] - least[0]
    _look_up(wins, losses, corners, sides[0], table, marks, chances, doubtful)
    return Decisions(chances, doubtful)


@kernel
def _find_boxes(wins: np.ndarray, losses: np.ndarray, least: np.ndarray, most: np.ndarray) -> None:
    for state in range(wins.shape[1]):
        pulls = np.uint64(wins[0, state] + losses[0, state])
        for arm in range(2):
            if wins[arm, state] < least[arm, pulls]:
                least[arm, pulls] = wins[arm, state]
            if wins[arm, state] > most[arm, pulls]:
                most[arm, pulls] = wins[arm, state]


@cache
def _tabulator(open_block: contracts.OpenBlock, fill: contracts.FillRow) -> Part:
    @kernel
    def tabulate(
        least: np.ndarray,
        sides: np.ndarray,
        starts: np.ndarray,
        scratch: np.ndarray,
        params: RuleParams,
        table: np.ndarray,
        marks: np.ndarray,
    ) -> None:
        t = least.shape[1] - 1
        for pulls in range(t + 1):
            columns, rows = sides[0, pulls], sides[1, pulls]
            if columns:
                block = StateBlock(
                    pulls, t - pulls, least[0, pulls], padded(columns), least[1, pulls]
                )
                open_block(block, rows, scratch, params)
                for row in range(rows):
                    doubts, at = fill(block, row, scratch, params), starts[pulls] + row * columns
                    for column in range(columns):
                        table[np.uint64(at + column)] = scratch[CHANCE, column]
                    if doubts:
                        for column in range(columns):
                            marks[np.uint64(at + column)] = scratch[DOUBT, column] != 0

    return tabulate


@kernel
def _look_up(
    wins: np.ndarray,
    losses: np.ndarray,
    corners: np.ndarray,
    columns: np.ndarray,
    table: np.ndarray,
    marks: np.ndarray,
    chances: np.ndarray,
    doubtful: np.ndarray,
) -> None:
    for state in range(wins.shape[1]):
        pulls = wins[0, state] + losses[0, state]
        at = read(corners, pulls) + wins[1, state] * read(columns, pulls) + wins[0, state]
        chances[0, state], chances[1, state] = read(table, at), 1 - read(table, at)
        doubtful[state] = marks[np.uint64(at)]
