"""The kernel for a rule with `Standings`, in which a pull costs little more on many arms.

Each run has one arm in hand, whose counts are in the run's rows. For a group of runs, vectors find
those that surely stay with their arm, and make every pull. Only the others, one at a time, put
their arm down, consult their tables and take up another.
"""

from functools import cache
from typing import NamedTuple, Protocol

import numpy as np

from banditproof.model.compiled.jit import jitable, kernel, outlined
from banditproof.model.compiled.primitives import (
    as_integer,
    read,
    read_tuple,
    where,
    write,
    write_tuple,
)
from banditproof.model.compiled.randomness import subkey
from banditproof.model.compiled.vectors import (
    MARKED_PLACES,
    WIDTH,
    count_marks,
    load,
    marks_at_most,
    store,
)
from banditproof.model.rules import contracts
from banditproof.model.rules.contracts import NO_ARM, Luck
from banditproof.model.rules.rule import Part
from banditproof.montecarlo import rare_starts, run_rows
from banditproof.montecarlo.contracts import Block, Slice
from banditproof.montecarlo.lanes import (
    FINE,
    LANES,
    STRIDE,
    anywhere,
    choice_luck,
    next_reward,
    open_streams,
    unexplored,
)
from banditproof.montecarlo.run_rows import ARM, BEST, LOSSES, MEAN, TILT, WINS
from banditproof.montecarlo.shaped import BAD_LENGTH, Setting, committer, length_failed, no_length

# After the run rows come a commitment's three; the true mean of the arm in hand, its pulls when it
# was taken up, and the regret until then; what the run does next; the queue; and the note.
_HELD = run_rows.ROWS * STRIDE
_TRUE_MEAN, _TAKEN_AT, _REGRET, _NEXT, _QUEUE, _NOTE = (_HELD + row * STRIDE for row in range(3, 9))
_STAYS, _CHOOSES, _EXPLORES = 0.0, 1.0, 2.0
ROWS = _NOTE // STRIDE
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


class StandingsKernel(Protocol):
    def __call__(self, space: Space, block: Block, part: Slice, setting: Setting, /) -> int: ...


def counts_in(space: Space) -> np.ndarray:
    """Wins and losses, each of shape (arms, runs)."""
    _, lanes, arms, _ = space.records.shape
    counts = space.records.reshape(-1, arms, RECORD)[:, :, :2].copy()
    held, wins, losses = (space.rows[:, at : at + lanes].ravel() for at in (ARM, WINS, LOSSES))
    counts[np.arange(len(counts)), held.astype(int)] = np.stack([wins, losses], axis=1)
    return counts.T


@jitable
def _record_at(group: Group, run: int, arm: int) -> int:
    return (run * group.records.shape[1] + arm) * RECORD


@jitable
def _queued(rows: np.ndarray, place: int) -> int:
    return int(read(rows, _QUEUE + place)) % LANES  # which the compiler knows is not negative


@jitable
def _regret(rows: np.ndarray, run: int) -> float:
    wins, losses = read_tuple(rows, WINS + run, STRIDE, _TWO)
    mean, taken_at, before = read_tuple(rows, _TRUE_MEAN + run, STRIDE, _THREE)
    return before + (read(rows, BEST + run) - mean) * (wins + losses - taken_at)


@jitable
def _take_up(group: Group, run: int, arm: int) -> None:
    wins, losses, mean = read_tuple(group.records, _record_at(group, run, arm), 1, _THREE)
    write_tuple(group.rows, ARM + run, STRIDE, (float(arm), wins, losses, mean))
    write_tuple(group.rows, _TRUE_MEAN + run, STRIDE, (mean, wins + losses))


@jitable
def _put_down(group: Group, run: int) -> tuple[int, float, float]:
    """Returns the arm and its counts. It stays in hand until another is taken up."""
    arm, wins, losses = read_tuple(group.rows, ARM + run, STRIDE, _THREE)
    write_tuple(group.records, _record_at(group, run, int(arm)), 1, (wins, losses))
    write_tuple(group.rows, _TAKEN_AT + run, STRIDE, (wins + losses, _regret(group.rows, run)))
    return int(arm), wins, losses


@jitable
def _mark_unseen(group: Group, run: int, arm: int) -> None:
    mark = _record_at(group, run, arm) + RECORD - 1
    if not read(group.records, mark):
        write(group.records, mark, 1.0)
        group.unseen[run, 0] += 1
        group.unseen[run, group.unseen[run, 0]] = arm


@jitable
def _enqueue(rows: np.ndarray, runs: int, step: float, count: int) -> int:
    """Add the runs whose next step is this, with no branch to guess. Returns the new count."""
    for first in range(0, runs, WIDTH):
        steps = load(rows, _NEXT + first)
        marks = marks_at_most(steps, step) & marks_at_most(step, steps)
        store(rows, _QUEUE + count, load(MARKED_PLACES, WIDTH * marks) + first)
        count += count_marks(marks)
    return count


@jitable
def _unexplored(luck: Luck, explore: float) -> Luck:
    return Luck(unexplored(luck.uniform, explore), luck.key)


@outlined
def _open_runs(
    group: Group, block: Block, offset: int, runs: int, opening: np.ndarray, cap: float
) -> None:
    rows, means = group.rows, block.means
    open_streams(group.keys, block.seed, block.first_run + offset, runs)
    rows[:] = 0.0
    for run in range(runs):
        column, best, table = (offset + run) % means.shape[1], 0.0, group.tables[run]
        for arm in range(len(means)):
            record = (block.start[0, arm], block.start[1, arm], means[arm, column], 0.0)
            write_tuple(group.records, _record_at(group, run, arm), 1, record)
            best = max(best, means[arm, column])
        for at in range(len(opening)):
            write(table, at, read(opening, at))
        write_tuple(rows, BEST + run, STRIDE, (best, 1.0, rare_starts.SHARE))
        rows[_HELD + 2 * STRIDE + run], group.unseen[run, 0] = cap, 0
        _take_up(group, run, 0)


@cache
def standings_kernel(
    open_table: contracts.OpenTable,
    schedule: contracts.Schedule,
    stays: contracts.Stays,
    learn: contracts.LearnCounts,
    choose: contracts.ChooseArm,
    advance: contracts.AdvanceNote,
    wrapper: tuple[Part | None, Part | None],
    batched: bool,
) -> StandingsKernel:
    """A setting's carry is the rule's blank note."""
    settle, commits = committer(*wrapper)[1], wrapper[0] is not None
    measure, measured = wrapper[1] or no_length, wrapper[1] is not None

    @jitable
    def is_free(rows: np.ndarray, run: int) -> bool:
        return read(rows, _HELD + STRIDE + run) == 0 if commits else True

    @jitable
    def luck_of(group: Group, run: int, seed: np.uint64, t: int) -> Luck:
        key = read(group.keys, STRIDE + run)
        return Luck(choice_luck(key, seed, t), subkey(key, t))

    @jitable
    def end_batch(group: Group, runs: int, setting: Setting) -> None:
        for run in range(runs):
            _mark_unseen(group, run, _put_down(group, run)[0])
            for arm in group.unseen[run, 1 : 1 + group.unseen[run, 0]]:
                wins, losses = read_tuple(group.records, _record_at(group, run, arm), 1, _TWO)
                learn(group.tables[run], arm, wins, losses, setting.rule_params)
                group.records[run, arm, RECORD - 1] = 0.0
            group.unseen[run, 0] = 0
            write_tuple(group.rows, _NOTE + run, STRIDE, setting.carry)

    @jitable
    def decide(
        group: Group, runs: int, seed: np.uint64, t: int, seen: float, setting: Setting
    ) -> int:
        """Leave in each run's hand the arm that it pulls. The rule has `seen` that many pulls.
        Returns a run in which it failed, or FINE."""
        rows, params, arms = group.rows, setting.rule_params, group.records.shape[1]
        explore, context = schedule(seen, params)
        for run in range(runs):
            luck = luck_of(group, run, seed, t)
            note = read_tuple(rows, _NOTE + run, STRIDE, setting.carry)
            step = where(stays(note, seen, context, _unexplored(luck, explore)), _STAYS, _CHOOSES)
            step = where(luck.uniform < explore, _EXPLORES, step)
            write(rows, _NEXT + run, where(is_free(rows, run), step, _STAYS))
        exploring = _enqueue(rows, runs, _EXPLORES, 0) if explore else 0
        queued = _enqueue(rows, runs, _CHOOSES, exploring)
        for place in range(queued):  # short loops, so that the runs' steps overlap
            run = _queued(rows, place)
            arm, wins, losses = _put_down(group, run)
            if batched:
                _mark_unseen(group, run, arm)
            else:
                learn(group.tables[run], arm, wins, losses, params)
        for place in range(exploring):
            run = _queued(rows, place)
            _take_up(group, run, int(anywhere(luck_of(group, run, seed, t).uniform, explore, arms)))
            write_tuple(rows, _NOTE + run, STRIDE, setting.carry)
        for place in range(exploring, queued):
            run = _queued(rows, place)
            luck = _unexplored(luck_of(group, run, seed, t), explore)
            arm, note = choose(group.tables[run], seen, context, luck, params)
            if arm == NO_ARM:
                return run
            _take_up(group, run, arm)
            write_tuple(rows, _NOTE + run, STRIDE, note)
        return FINE

    @jitable
    def pull(group: Group, runs: int, t: int, depth: float, setting: Setting) -> None:
        rows, keys = group.rows, group.keys
        if depth:
            for run in range(runs):
                write(rows, MEAN + run, read(rows, _TRUE_MEAN + run))
            run_rows.tilt_rewards(rows, keys, runs, depth)
        lengths = rows[_HELD + 2 * STRIDE :]
        measure(rows[WINS:], rows[LOSSES:], float(t), runs, lengths, setting.length_params)
        for run in range(runs):
            arm = read(rows, ARM + run)
            wins, losses, mean = read_tuple(rows, WINS + run, STRIDE, _THREE)
            reward = next_reward(read(keys, run), arm, wins + losses, mean)
            settle(rows, _HELD + run, arm, reward == 1, (wins, losses, float(t)), setting.terms)
            wins, losses = wins + reward, losses + (1 - reward)
            write_tuple(rows, WINS + run, STRIDE, (wins, losses))
            if not batched:
                note = read_tuple(rows, _NOTE + run, STRIDE, setting.carry)
                note = advance(
                    note, int(as_integer(arm)), wins, losses, reward == 1, setting.rule_params
                )
                write_tuple(rows, _NOTE + run, STRIDE, note)

    @kernel
    def simulate(space: Space, block: Block, part: Slice, setting: Setting) -> int:
        (groups, lanes), first_pull, tilt = space.records.shape[:2], block.first_pull, part.tilt
        if part.begin == first_pull:
            open_table(space.opening, block.start, setting.rule_params)
        for offset in range(0, block.runs, lanes):
            at, runs = offset // lanes % groups, min(lanes, block.runs - offset)
            rows, tables = space.rows[at], space.tables[at % len(space.tables)]
            group = Group(rows, space.keys[at], space.records[at], tables, space.unseen[at])
            if part.begin == first_pull:
                _open_runs(group, block, offset, runs, space.opening, setting.cap)
                for run in range(runs):
                    write_tuple(rows, _NOTE + run, STRIDE, setting.carry)
            reported = 0
            for t in range(part.begin, part.end):
                age = (t - first_pull) % setting.batch if batched else 0
                if batched and age == 0:
                    end_batch(group, runs, setting)
                failed = decide(group, runs, block.seed, t, float(t - age), setting)
                if failed != FINE:
                    for arm, record in enumerate(group.records[failed]):
                        space.failure[0, arm], space.failure[1, arm] = record[0], record[1]
                    return failed
                pull(group, runs, t, tilt.depth, setting)
                if measured and length_failed(rows, _HELD, runs, t, space.failure):
                    return BAD_LENGTH
                if reported < len(part.checkpoints) and part.checkpoints[reported] == t + 1:
                    values = part.values[reported, offset : offset + runs]
                    for run in range(runs):
                        values[run] = _regret(rows, run)
                    if tilt.depth:
                        rare_starts.weigh(values, rows[TILT:], tilt.centres[reported])
                    reported += 1
        return FINE

    return simulate
