"""From a program's enclosures to decisions: in floats where they are sure, and else exactly.

Each `decide(given, t, out, setting)` takes a column of `given` for each state, with every arm's
wins and then their losses, and fills that column of `out`. They are kernels, which the engines' own
call by address, so that each is compiled only once.
"""

import math

import numpy as np

from banditproof.model.compiled.addresses import address_of, caller
from banditproof.model.compiled.jit import allocating, allocating_kernel, jitable, outlined
from banditproof.model.compiled.primitives import read_tuple, where, write, write_tuple
from banditproof.model.rules.rule import Part
from banditproof.model.tracing.enclosures import HIGH, LOW, Enclosure, tied
from banditproof.model.tracing.programs import NO_NUMBER, Program
from banditproof.model.tracing.running import enclose, estimate
from banditproof.model.user.definitions import ABSOLUTE_ERROR
from banditproof.model.user.settling import Setting, count_doubts, settle

_SIMULATED_ERROR = 2.0**-32  # in a chance, which no number of runs could show


@jitable
def twins(first: Enclosure, second: Enclosure) -> bool:
    """For rows of (low, high, wins, losses): the same counts give the same index."""
    return (first[2] == second[2]) & (first[3] == second[3]) & (first[LOW] <= first[HIGH])


@jitable
def first_share(first: Enclosure, second: Enclosure, level: bool, even_ties: bool) -> float:
    """The chance of the first of two arms, or NaN if their indices are in doubt."""
    tie = where(level, where(even_ties, 0.5, 1.0), math.nan)
    return where(first[LOW] > second[HIGH], 1.0, where(first[HIGH] < second[LOW], 0.0, tie))


@jitable
def _claim(own: Enclosure, best: Enclosure, level: bool, earlier: float, even_ties: bool) -> float:
    """1 if an arm shares the pull, 0 if not, NaN in doubt. `earlier` sums those before it."""
    tie = where(even_ties | (earlier == 0), 1.0, 0.0)
    return where(own[HIGH] < best[LOW], 0.0, where(level, tie, math.nan))


def _sharer(run: Part, tied: Part) -> Part:
    """Like a `decide`, but it leaves NaN in the states that `run` and `tied` do not settle."""

    @allocating
    def share(given: np.ndarray, t: float, out: np.ndarray, setting: Setting) -> None:
        arms, states = out.shape
        every = arms * states
        found = np.empty((4, every))
        run(setting.program, given.reshape(2, every), t, found)
        if arms == 2:
            for state in range(states):
                first = read_tuple(found, state, every, NO_NUMBER)
                second = read_tuple(found, states + state, every, NO_NUMBER)
                chance = first_share(first, second, tied(first, second), setting.even_ties)
                write_tuple(out, state, states, (chance, 1 - chance))
            return
        leader, ties = np.empty((4, states)), np.empty(states)
        for state in range(states):
            write_tuple(leader, state, states, read_tuple(found, state, every, NO_NUMBER))
            ties[state] = 0.0
        for arm in range(1, arms):
            for state in range(states):
                own = read_tuple(found, arm * states + state, every, NO_NUMBER)
                best = read_tuple(leader, state, states, NO_NUMBER)
                write_tuple(leader, state, states, where(own[LOW] > best[LOW], own, best))
        for arm in range(arms):
            for state in range(states):
                own = read_tuple(found, arm * states + state, every, NO_NUMBER)
                best = read_tuple(leader, state, states, NO_NUMBER)
                mine = _claim(own, best, tied(own, best), ties[state], setting.even_ties)
                out[arm, state] = mine
                ties[state] += mine
        for state in range(states):
            ties[state] = 1 / ties[state]
        for arm in range(arms):
            for state in range(states):
                out[arm, state] *= ties[state]

    return share


# Over a state's arms so far: the sums of the chances and of their errors, the largest error of a
# chance that is not small and its arm, and the largest chance.
Tally = tuple[float, float, float, float, float]
_NO_TALLY = (0.0, 0.0, 0.0, 0.0, 0.0)


@jitable
def _counted(tally: Tally, low: float, high: float, arm: int, arms: int) -> tuple[float, Tally]:
    total, errors, worst, loosest, largest = tally
    chance = where(low > 0, (low + high) / 2, where(high >= 0, 0.0, math.nan))
    error = max(high - chance, chance - low)
    worst, loosest = where(
        (error > worst) & (low > 0.25 / arms), (error, 1.0 * arm), (worst, loosest)
    )
    return chance, (total + chance, errors + error, worst, loosest, max(largest, chance))


@jitable
def _judged(chance: float, arm: int, tally: Tally, setting: Setting) -> float:
    """The least certain chance is taken to be what the others leave. NaN if those are unsure."""
    total, errors, worst, loosest, largest = tally
    allowed = where(setting.certain, ABSOLUTE_ERROR, _SIMULATED_ERROR)
    allowed += setting.relative_error * max(1 - largest, 0.0)
    sure = (errors - worst <= allowed) & (worst < _SIMULATED_ERROR)
    sure &= abs(total - 1) <= errors + ABSOLUTE_ERROR
    chance += where((loosest == arm) & (worst > 0), 1 - total, 0.0)
    return where(sure, where(chance > 1, 1.0, chance), math.nan)


@outlined
def _judge(found: np.ndarray, tallies: np.ndarray, out: np.ndarray, setting: Setting) -> None:
    """Chances from their ends. `tallies` is space for five rows."""
    arms, states = out.shape
    if arms == 2:  # then a tally can stay in registers
        for state in range(states):
            first, tally = _counted(_NO_TALLY, found[LOW, state], found[HIGH, state], 0, 2)
            second, tally = _counted(tally, found[4 + LOW, state], found[4 + HIGH, state], 1, 2)
            chances = (_judged(first, 0, tally, setting), _judged(second, 1, tally, setting))
            write_tuple(out, state, states, chances)
        return
    for place in range(5 * states):
        write(tallies, place, 0.0)
    for arm in range(arms):
        for state in range(states):
            low, high = found[4 * arm + LOW, state], found[4 * arm + HIGH, state]
            tally = read_tuple(tallies, state, states, _NO_TALLY)
            out[arm, state], tally = _counted(tally, low, high, arm, arms)
            write_tuple(tallies, state, states, tally)
    for arm in range(arms):
        for state in range(states):
            tally = read_tuple(tallies, state, states, _NO_TALLY)
            out[arm, state] = _judged(out[arm, state], arm, tally, setting)


def _chooser(run: Part) -> Part:
    """Like a `decide`, but it leaves NaN in the states that `run` does not settle."""

    @allocating
    def choose(given: np.ndarray, t: float, out: np.ndarray, setting: Setting) -> None:
        arms, states = out.shape
        found = np.empty((4 * arms + 5, states))
        run(setting.program, given, t, found)
        _judge(found, found[4 * arms :], out, setting)

    return choose


@jitable
def _move_doubts(marked: np.ndarray, every: np.ndarray, some: np.ndarray, back: bool) -> None:
    """Copy the columns that are NaN in `marked` from `every` to `some`, or `back`."""
    listed = 0
    for state in range(marked.shape[1]):
        if math.isnan(marked[0, state]):
            for row in range(len(every)):
                if back:
                    every[row, state] = some[row, listed]
                else:
                    some[row, listed] = every[row, state]
            listed += 1


def _decider(roughly: Part, closely: Part) -> Part:
    """`roughly` says whether it had a first pass to make, which leaves NaN in doubt."""

    @allocating_kernel
    def decide(given: np.ndarray, t: float, out: np.ndarray, setting: Setting) -> None:
        some, found, only_doubts = given, out, roughly(given, t, out, setting)
        if only_doubts:
            doubts = count_doubts(out)
            if doubts == 0:
                return
            some, found = np.empty((len(given), doubts)), np.empty((len(out), doubts))
            _move_doubts(out, given, some, False)
        closely(some, t, found, setting)
        settle(some, t, found, setting)
        if only_doubts:
            _move_doubts(out, out, found, True)

    return decide


def _if_linked(first_pass: Part) -> Part:
    @jitable
    def roughly(given: np.ndarray, t: float, out: np.ndarray, setting: Setting) -> bool:
        if setting.program.estimator:
            first_pass(given, t, out, setting)
        return setting.program.estimator != 0

    return roughly


@jitable
def _already_made(given: np.ndarray, t: float, out: np.ndarray, setting: Setting) -> bool:
    return True


_share_closely = _sharer(enclose, tied)
by_index = _decider(_if_linked(_sharer(estimate, twins)), _share_closely)
by_index_in_doubt = _decider(_already_made, _share_closely)
by_chances = _decider(_if_linked(_chooser(estimate)), _chooser(enclose))

_ROWS = np.zeros((2, 2))
_ANY_SETTING = Setting(Program(_ROWS.astype(np.int64), _ROWS, 0), 0, True, 0.0, True)
_LIKE_THEIR_ARGUMENTS = (_ROWS, 0.0, _ROWS, _ANY_SETTING)
_call = caller(_LIKE_THEIR_ARGUMENTS)


def decided_by(decider: Part, setting: Setting) -> Setting:
    return setting._replace(decider=address_of(decider, _LIKE_THEIR_ARGUMENTS))


@jitable
def decide(given: np.ndarray, t: float, out: np.ndarray, setting: Setting) -> None:
    """For a setting that came from `decided_by`."""
    _call(setting.decider, (given, t, out, setting))


@allocating
def by_length(
    wins: np.ndarray,
    losses: np.ndarray,
    t: float,
    states: int,
    lengths: np.ndarray,
    setting: Setting,
) -> None:
    given, found, out = np.empty((2, states)), np.empty((4, states)), np.empty((1, states))
    for state in range(states):
        given[0, state], given[1, state] = wins[state], losses[state]
    enclose(setting.program, given, t, found)
    for state in range(states):
        low = found[LOW, state]
        out[0, state] = where(low == found[HIGH, state], low, math.nan)
    settle(given, t, out, setting)
    for state in range(states):
        lengths[state] = out[0, state]
