"""The kernel for a rule with `Standings`, in which a pull costs little more on many arms.

For a group of runs, vectors find those that surely stay with the arm in hand, and make every pull.
Only the others, one at a time, put their arm down, consult their tables and take up another.
"""

from functools import cache
from typing import Protocol

import numpy as np

from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.compiled.loops import each_lane
from banditproof.model.compiled.primitives import (
    as_integer,
    read,
    read_tuple,
    where,
    write,
    write_tuple,
)
from banditproof.model.compiled.randomness import subkey
from banditproof.model.rules import contracts
from banditproof.model.rules.contracts import NO_ARM, Context, Luck
from banditproof.model.rules.rule import Part
from banditproof.montecarlo import rare_starts, run_rows
from banditproof.montecarlo.contracts import Block, Slice
from banditproof.montecarlo.hands import (
    CHOOSES,
    EXPLORES,
    HELD,
    NEXT,
    NOTE,
    RECORD,
    STAYS,
    TRUE_MEAN,
    Group,
    Space,
    enqueue,
    mark_unseen,
    open_runs,
    put_down,
    queued,
    record_at,
    regret,
    take_up,
)
from banditproof.montecarlo.lanes import (
    FINE,
    STRIDE,
    anywhere,
    choice_luck,
    next_reward,
    unexplored,
)
from banditproof.montecarlo.run_rows import ARM, LOSSES, MEAN, TILT, WINS
from banditproof.montecarlo.shaped import BAD_LENGTH, Setting, committer, length_failed, no_length

_TWO, _THREE = (0.0, 0.0), (0.0, 0.0, 0.0)


class StandingsKernel(Protocol):
    def __call__(self, space: Space, block: Block, part: Slice, setting: Setting, /) -> int: ...


@jitable
def _unexplored(luck: Luck, explore: float) -> Luck:
    return Luck(unexplored(luck.uniform, explore), luck.key)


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
    vectors: int,
) -> StandingsKernel:
    """A setting's carry is the rule's blank note. `vectors` is for `each_lane`."""
    settle, commits = committer(*wrapper)[1], wrapper[0] is not None
    measure, measured = wrapper[1] or no_length, wrapper[1] is not None

    @jitable
    def is_free(rows: np.ndarray, run: int) -> bool:
        return read(rows, HELD + STRIDE + run) == 0 if commits else True

    @jitable
    def luck_of(group: Group, run: int, seed: np.uint64, t: int) -> Luck:
        key = read(group.keys, STRIDE + run)
        return Luck(choice_luck(key, seed, t), subkey(key, t))

    @jitable
    def end_batch(group: Group, runs: int, setting: Setting) -> None:
        for run in range(runs):
            mark_unseen(group, run, put_down(group, run)[0])
            for arm in group.unseen[run, 1 : 1 + group.unseen[run, 0]]:
                wins, losses = read_tuple(group.records, record_at(group, run, arm), 1, _TWO)
                learn(group.tables[run], arm, wins, losses, setting.rule_params)
                group.records[run, arm, RECORD - 1] = 0.0
            group.unseen[run, 0] = 0
            write_tuple(group.rows, NOTE + run, STRIDE, setting.carry)

    @jitable
    def plan(
        run: int,
        group: Group,
        runs: int,
        seed: np.uint64,
        t: int,
        seen: float,
        explore: float,
        context: Context,
        setting: Setting,
    ) -> None:
        luck = luck_of(group, run, seed, t)
        note = read_tuple(group.rows, NOTE + run, STRIDE, setting.carry)
        step = where(stays(note, seen, context, _unexplored(luck, explore)), STAYS, CHOOSES)
        step = where(luck.uniform < explore, EXPLORES, step)
        write(group.rows, NEXT + run, where(is_free(group.rows, run) & (run < runs), step, STAYS))

    @jitable
    def decide(
        group: Group, runs: int, seed: np.uint64, t: int, seen: float, setting: Setting
    ) -> int:
        """Leave in each run's hand the arm that it pulls. The rule has `seen` that many pulls.
        Returns a run in which it failed, or FINE."""
        rows, params, arms = group.rows, setting.rule_params, group.records.shape[1]
        explore, context = schedule(seen, params)
        each_lane(plan, runs, vectors, (group, runs, seed, t, seen, explore, context, setting))
        exploring = enqueue(rows, runs, EXPLORES, 0) if explore else 0
        unsure = enqueue(rows, runs, CHOOSES, exploring)
        for place in range(unsure):  # short loops, so that the runs' steps overlap
            run = queued(rows, place)
            arm, wins, losses = put_down(group, run)
            if batched:
                mark_unseen(group, run, arm)
            else:
                learn(group.tables[run], arm, wins, losses, params)
        for place in range(exploring):
            run = queued(rows, place)
            take_up(group, run, int(anywhere(luck_of(group, run, seed, t).uniform, explore, arms)))
            write_tuple(rows, NOTE + run, STRIDE, setting.carry)
        for place in range(exploring, unsure):
            run = queued(rows, place)
            luck = _unexplored(luck_of(group, run, seed, t), explore)
            arm, note = choose(group.tables[run], seen, context, luck, params)
            if arm == NO_ARM:
                return run
            take_up(group, run, arm)
            write_tuple(rows, NOTE + run, STRIDE, note)
        return FINE

    @jitable
    def pull_one(run: int, rows: np.ndarray, keys: np.ndarray, t: float, setting: Setting) -> None:
        arm = read(rows, ARM + run)
        wins, losses, mean = read_tuple(rows, WINS + run, STRIDE, _THREE)
        reward = next_reward(read(keys, run), arm, wins + losses, mean)
        settle(rows, HELD + run, arm, reward == 1, (wins, losses, t), setting.terms)
        wins, losses, params = wins + reward, losses + (1 - reward), setting.rule_params
        write_tuple(rows, WINS + run, STRIDE, (wins, losses))
        if not batched:
            note = read_tuple(rows, NOTE + run, STRIDE, setting.carry)
            note = advance(note, int(as_integer(arm)), wins, losses, reward == 1, params)
            write_tuple(rows, NOTE + run, STRIDE, note)

    @jitable
    def pull(group: Group, runs: int, t: int, depth: float, setting: Setting) -> None:
        rows, keys = group.rows, group.keys
        if depth:
            for run in range(runs):
                write(rows, MEAN + run, read(rows, TRUE_MEAN + run))
            run_rows.tilt_rewards(rows, keys, runs, depth)
        lengths = rows[HELD + 2 * STRIDE :]
        measure(rows[WINS:], rows[LOSSES:], float(t), runs, lengths, setting.length_params)
        each_lane(pull_one, runs, vectors, (rows, keys, float(t), setting))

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
                open_runs(group, block, offset, runs, space.opening, setting.cap)
                for run in range(runs):
                    write_tuple(rows, NOTE + run, STRIDE, setting.carry)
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
                if measured and length_failed(rows, HELD, runs, t, space.failure):
                    return BAD_LENGTH
                if reported < len(part.checkpoints) and part.checkpoints[reported] == t + 1:
                    values = part.values[reported, offset : offset + runs]
                    for run in range(runs):
                        values[run] = regret(rows, run)
                    if tilt.depth:
                        rare_starts.weigh(values, rows[TILT:], tilt.centres[reported])
                    reported += 1
        return FINE

    return simulate
