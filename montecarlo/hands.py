"""How standings_kernel.py keeps a group of runs.

Each run has one arm in hand, whose counts are in rows that vectors can reach. Its other arms are in
records, which are read and written only as it puts one arm down and takes up another.
"""

from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.primitives import (
    read,
    read_tuple,
    write,
    write_tuple,
)
from banditproof.model.compiled.vectors import (
    MARKED_PLACES,
    WIDTH,
    count_marks,
    load,
    marks_at_most,
    store,
)
from banditproof.montecarlo import rare_starts, run_rows
from banditproof.montecarlo.contracts import Block
from banditproof.montecarlo.lanes import (
    LANES,
    STRIDE,
    open_streams,
)
from banditproof.montecarlo.run_rows import ARM, BEST, LOSSES, WINS

# After the run rows come a commitment's three; the true mean of the arm in hand, its pulls when it
# was taken up, and the regret until then; what the run does next; the queue; and the note.
HELD = run_rows.ROWS * STRIDE
TRUE_MEAN, _TAKEN_AT, _REGRET, NEXT, _QUEUE, NOTE = (HELD + row * STRIDE for row in range(3, 9))
STAYS, CHOOSES, EXPLORES = 0.0, 1.0, 2.0
ROWS = NOTE // STRIDE
RECORD = 4  # an arm's wins, losses and mean, and whether it is on the run's list of unseen arms
_TWO, _THREE = (0.0, 0.0), (0.0, 0.0, 0.0)


class Group(NamedTuple):
    """Runs that go side by side."""

    rows: np.ndarray
    keys: np.ndarray
    records: np.ndarray  # (runs, arms, RECORD)
    tables: np.ndarray  # (runs, size)
    unseen: np.ndarray  # (runs, 1 + arms): how many arms a batch has pulled, and which


class Space(NamedTuple):
    """The first five are as in `Group`, with one more axis in front, for the groups."""

    rows: np.ndarray
    keys: np.ndarray
    records: np.ndarray
    tables: np.ndarray
    unseen: np.ndarray
    opening: np.ndarray  # the table that every run begins with
    failure: np.ndarray


def counts_in(space: Space) -> np.ndarray:
    """Wins and losses, each of shape (arms, runs)."""
    _, lanes, arms, _ = space.records.shape
    counts = space.records.reshape(-1, arms, RECORD)[:, :, :2].copy()
    held, wins, losses = (space.rows[:, at : at + lanes].ravel() for at in (ARM, WINS, LOSSES))
    counts[np.arange(len(counts)), held.astype(int)] = np.stack([wins, losses], axis=1)
    return counts.T


@jitable
def record_at(group: Group, run: int, arm: int) -> int:
    return (run * group.records.shape[1] + arm) * RECORD


@jitable
def queued(rows: np.ndarray, place: int) -> int:
    return int(read(rows, _QUEUE + place)) % LANES  # which the compiler knows is not negative


@jitable
def regret(rows: np.ndarray, run: int) -> float:
    wins, losses = read_tuple(rows, WINS + run, STRIDE, _TWO)
    mean, taken_at, before = read_tuple(rows, TRUE_MEAN + run, STRIDE, _THREE)
    return before + (read(rows, BEST + run) - mean) * (wins + losses - taken_at)


@jitable
def take_up(group: Group, run: int, arm: int) -> None:
    wins, losses, mean = read_tuple(group.records, record_at(group, run, arm), 1, _THREE)
    write_tuple(group.rows, ARM + run, STRIDE, (float(arm), wins, losses, mean))
    write_tuple(group.rows, TRUE_MEAN + run, STRIDE, (mean, wins + losses))


@jitable
def put_down(group: Group, run: int) -> tuple[int, float, float]:
    """Returns the arm and its counts. It stays in hand until another is taken up."""
    arm, wins, losses = read_tuple(group.rows, ARM + run, STRIDE, _THREE)
    write_tuple(group.records, record_at(group, run, int(arm)), 1, (wins, losses))
    write_tuple(group.rows, _TAKEN_AT + run, STRIDE, (wins + losses, regret(group.rows, run)))
    return int(arm), wins, losses


@jitable
def mark_unseen(group: Group, run: int, arm: int) -> None:
    mark = record_at(group, run, arm) + RECORD - 1
    if not read(group.records, mark):
        write(group.records, mark, 1.0)
        group.unseen[run, 0] += 1
        group.unseen[run, group.unseen[run, 0]] = arm


@jitable
def enqueue(rows: np.ndarray, runs: int, step: float, count: int) -> int:
    """Add the runs whose next step is this, with no branch to guess. Returns the new count."""
    for first in range(0, runs, WIDTH):
        steps = load(rows, NEXT + first)
        marks = marks_at_most(steps, step) & marks_at_most(step, steps)
        store(rows, _QUEUE + count, load(MARKED_PLACES, WIDTH * marks) + first)
        count += count_marks(marks)
    return count


@outlined
def open_runs(
    group: Group, block: Block, offset: int, runs: int, opening: np.ndarray, cap: float
) -> None:
    rows, means = group.rows, block.means
    open_streams(group.keys, block.seed, block.first_run + offset, runs)
    rows[:] = 0.0
    for run in range(runs):
        column, best, table = (offset + run) % means.shape[1], 0.0, group.tables[run]
        for arm in range(len(means)):
            record = (block.start[0, arm], block.start[1, arm], means[arm, column], 0.0)
            write_tuple(group.records, record_at(group, run, arm), 1, record)
            best = max(best, means[arm, column])
        for at in range(len(opening)):
            write(table, at, read(opening, at))
        write_tuple(rows, BEST + run, STRIDE, (best, 1.0, rare_starts.SHARE))
        rows[HELD + 2 * STRIDE + run], group.unseen[run, 0] = cap, 0
        take_up(group, run, 0)
