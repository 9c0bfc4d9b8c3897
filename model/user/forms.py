"""The compiled forms that engines ask of a user's rule, from its `decide`."""

from functools import cache

import numpy as np

from banditproof.model.compiled.jit import allocating, jitable
from banditproof.model.compiled.primitives import read, read_tuple, where, write, write_tuple
from banditproof.model.compiled.randomness import uniform
from banditproof.model.rules.contracts import StateBlock
from banditproof.model.rules.rule import CHANCE, DOUBT, FREE_ROW, Part
from banditproof.model.tracing.enclosures import tied
from banditproof.model.tracing.first_pass import OneArm
from banditproof.model.tracing.programs import NO_NUMBER
from banditproof.model.tracing.running import enclose
from banditproof.model.user.deciding import decide, first_share, twins
from banditproof.model.user.settling import Setting, settle

_COLUMNS, _ROWS = FREE_ROW, FREE_ROW + 4  # rows of scratch that hold enclosures of indices
# A choice rule's scratch holds the count of its block's rows, and the chances of the next few.
_ROW_COUNT, _DECIDED, _AHEAD = FREE_ROW, FREE_ROW + 1, 8
CHOICE_SCRATCH = (_DECIDED + _AHEAD, 0)


@cache
def scorer(draws: bool) -> Part:
    """Scores are the chances. If the rule `draws`, the arm drawn is the first with a score of 1."""

    @allocating
    def score(
        wins: np.ndarray,
        losses: np.ndarray,
        t: float,
        keys: np.ndarray,
        runs: int,
        scores: np.ndarray,
        _: np.ndarray,
        setting: Setting,
    ) -> float:
        arms = len(scores)
        given, chances = np.empty((2 * arms, runs)), np.empty((arms, runs))
        for arm in range(arms):
            for run in range(runs):
                given[arm, run], given[arms + arm, run] = wins[arm, run], losses[arm, run]
        decide(given, t, chances, setting)
        if draws:
            rest = np.empty(runs)
            for run in range(runs):
                rest[run] = uniform(keys[run], 0)
            for arm in range(arms):
                for run in range(runs):
                    rest[run] -= chances[arm, run]
                    chances[arm, run] = (rest[run] < 0) + 0 * rest[run]  # NaN stays NaN
        for arm in range(arms):
            for run in range(runs):
                scores[arm, run] = chances[arm, run]
        return 0.0

    return score


@allocating
def first_chances(
    counts: np.ndarray, stride: int, t: float, runs: int, out: np.ndarray, setting: Setting
) -> None:
    """Each run's chance of arm 0. Its counts are `stride` apart, ordered as in `Pair`.
    `decide` is first shown the chances that `out` holds."""
    given, chances = np.empty((4, runs)), np.empty((2, runs))
    for run in range(runs):
        wins, losses, other_wins, other_losses = read_tuple(counts, run, stride, NO_NUMBER)
        write_tuple(given, run, runs, (wins, other_wins, losses, other_losses))
        write(chances, run, read(out, run))
    decide(given, t, chances, setting)
    for run in range(runs):
        out[run] = chances[0, run]


@cache
def first_chances_by_index(index: OneArm) -> Part:
    """As `first_chances`, straight from the simulator's counts. Only doubts reach `decide`."""
    constants_of, estimate = index

    @jitable
    def of_runs(
        counts: np.ndarray, stride: int, t: float, runs: int, out: np.ndarray, setting: Setting
    ) -> None:
        constants, doubts = constants_of(setting.program.constants), False
        for run in range(runs):
            own = read_tuple(counts, run, stride, NO_NUMBER)
            first = estimate(constants, own[0], own[1], t)
            second = estimate(constants, own[2], own[3], t)
            chance = out[run] = first_share(first, second, twins(first, second), setting.even_ties)
            doubts |= chance != chance
        if doubts:
            first_chances(counts, stride, t, runs, out, setting)

    return of_runs


@jitable
def _row_counts(block: StateBlock, first_row: int, given: np.ndarray) -> None:
    """Of as many rows as `given` has room for, end to end."""
    pulls, other_pulls, least, columns, other_least = block
    states = given.shape[1]
    for row in range(states // columns):
        other = float(other_least + first_row + row)
        for column in range(columns):
            wins = float(min(least + column, pulls))
            counts = (wins, other, pulls - wins, other_pulls - other)
            write_tuple(given, row * columns + column, states, counts)


@jitable
def _fill_row(chances: np.ndarray, columns: int, scratch: np.ndarray) -> bool:
    failures = False
    for column in range(columns):
        chance = chances[column]
        failed = scratch[DOUBT, column] = chance != chance
        scratch[CHANCE, column] = where(failed, 0.5, chance)
        failures |= failed
    return failures


@jitable
def note_rows(block: StateBlock, rows: int, scratch: np.ndarray, setting: Setting) -> None:
    scratch[_ROW_COUNT, 0] = rows


@allocating
def fill_by_chances(block: StateBlock, row: int, scratch: np.ndarray, setting: Setting) -> bool:
    """One row is too few states to pay for a call of `decide`, so some are decided ahead."""
    columns = block.columns
    if row % _AHEAD == 0:
        rows = min(_AHEAD, int(scratch[_ROW_COUNT, 0]) - row)
        given, chances = np.empty((4, rows * columns)), np.empty((2, rows * columns))
        _row_counts(block, row, given)
        decide(given, float(block.pulls + block.other_pulls), chances, setting)
        for ahead in range(rows):
            for column in range(columns):
                scratch[_DECIDED + ahead, column] = read(chances, ahead * columns + column)
    return _fill_row(scratch[_DECIDED + row % _AHEAD], columns, scratch)


@allocating
def tabulate_indices(block: StateBlock, rows: int, scratch: np.ndarray, setting: Setting) -> None:
    """Arm 0's index for each column, and arm 1's for each row."""
    pulls, other_pulls, least, columns, other_least = block
    given, found = np.empty((2, columns + rows)), np.empty((4, columns + rows))
    for column in range(columns):
        wins = min(least + column, pulls)
        given[0, column], given[1, column] = wins, pulls - wins
    for row in range(rows):
        wins = other_least + row
        given[0, columns + row], given[1, columns + row] = wins, other_pulls - wins
    enclose(setting.program, given, float(pulls + other_pulls), found)
    for part in range(4):
        for column in range(columns):
            scratch[_COLUMNS + part, column] = found[part, column]
        for row in range(rows):
            scratch[_ROWS + part, row] = found[part, columns + row]


@allocating
def _settle_row(block: StateBlock, row: int, scratch: np.ndarray, setting: Setting) -> bool:
    given, chances = np.empty((4, block.columns)), np.empty((2, block.columns))
    _row_counts(block, row, given)
    for column in range(block.columns):
        chances[0, column] = scratch[CHANCE, column]
    settle(given, float(block.pulls + block.other_pulls), chances, setting)
    return _fill_row(chances[0], block.columns, scratch)


@jitable
def fill_by_index(block: StateBlock, row: int, scratch: np.ndarray, setting: Setting) -> bool:
    stride, doubts = scratch.shape[1], False
    other = read_tuple(scratch, _ROWS * stride + row, stride, NO_NUMBER)
    for column in range(block.columns):
        own = read_tuple(scratch, _COLUMNS * stride + column, stride, NO_NUMBER)
        chance = first_share(own, other, tied(own, other), setting.even_ties)
        scratch[CHANCE, column] = chance
        doubts |= chance != chance
    return doubts and _settle_row(block, row, scratch, setting)
