"""From a program's enclosures to decisions: in floats where they are sure, and else exactly.

Each `decide(given, t, out, setting)` takes a column of `given` for each state, with every arm's
wins and then their losses, and fills that column of `out`. They are kernels, which the engines' own
call by address, so that each is compiled only once.
"""

import math
from functools import cache

import numpy as np

from banditproof.model.compiled.addresses import address_of, caller
from banditproof.model.compiled.jit import allocating, jitable, kernel, outlined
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


@outlined
def _judge(found: np.ndarray, sums: np.ndarray, out: np.ndarray, setting: Setting) -> None:
    """Chances from their ends, or NaN where those are too far apart. The least certain chance is
    taken to be what the others leave. `sums` is space for five rows."""
    arms, states = out.shape
    for place in range(5 * states):
        write(sums, place, 0.0)
    total, errors, worst, loosest, largest = sums[0], sums[1], sums[2], sums[3], sums[4]
    for arm in range(arms):
        for state in range(states):
            low, high = found[4 * arm + LOW, state], found[4 * arm + HIGH, state]
            chance = where(low > 0, (low + high) / 2, where(high >= 0, 0.0, math.nan))
            error = max(high - chance, chance - low)
            out[arm, state], largest[state] = chance, max(largest[state], chance)
            total[state] += chance
            errors[state] += error
            looser = (error > worst[state]) & (low > 0.25 / arms)
            loosest[state] = where(looser, arm, loosest[state])
            worst[state] = where(looser, error, worst[state])
    least = ABSOLUTE_ERROR if setting.certain else _SIMULATED_ERROR
    for state in range(states):
        allowed = least + setting.relative_error * max(1 - largest[state], 0.0)
        sure = (errors[state] - worst[state] <= allowed) & (worst[state] < _SIMULATED_ERROR)
        sure &= abs(total[state] - 1) <= errors[state] + ABSOLUTE_ERROR
        total[state] = where(sure, total[state], math.nan)
    for arm in range(arms):
        for state in range(states):
            takes_rest = where((loosest[state] == arm) & (worst[state] > 0), 1.0, 0.0)
            chance = out[arm, state] + takes_rest * (1 - total[state])  # NaN stays NaN
            out[arm, state] = where(chance > 1, 1.0, chance)


def _chooser(run: Part) -> Part:
    """Like a `decide`, but it leaves NaN in the states that `run` does not settle."""

    @allocating
    def choose(given: np.ndarray, t: float, out: np.ndarray, setting: Setting) -> None:
        arms, states = out.shape
        found = np.empty((4 * arms + 5, states))
        run(setting.program, given, t, found)
        _judge(found, found[4 * arms :], out, setting)

    return choose


@cache
def _of_doubts(closely: Part) -> Part:
    @allocating
    def resolve(given: np.ndarray, t: float, out: np.ndarray, setting: Setting) -> None:
        """Decide the states that are NaN in `out`: on enclosures, and else exactly."""
        doubts = count_doubts(out)
        if not doubts:
            return
        places, some = np.empty(doubts + 1, np.int64), np.empty((len(given), doubts))
        found, listed = np.empty((len(out), doubts)), 0
        for state in range(out.shape[1]):
            write(places, listed, state)
            listed += math.isnan(out[0, state])
        for row in range(len(given)):
            for at in range(doubts):
                some[row, at] = given[row, places[at]]
        closely(some, t, found, setting)
        settle(some, t, found, setting)
        for arm in range(len(out)):
            for at in range(doubts):
                out[arm, places[at]] = found[arm, at]

    return resolve


def _decider(roughly: Part, closely: Part) -> Part:
    resolve = _of_doubts(closely)

    @kernel
    def decide(given: np.ndarray, t: float, out: np.ndarray, setting: Setting) -> None:
        if setting.program.estimator:
            roughly(given, t, out, setting)
            resolve(given, t, out, setting)
        else:
            closely(given, t, out, setting)
            settle(given, t, out, setting)

    return decide


_share_closely = _sharer(enclose, tied)
_resolve_indices = _of_doubts(_share_closely)
by_index = _decider(_sharer(estimate, twins), _share_closely)
by_chances = _decider(_chooser(estimate), _chooser(enclose))


@kernel
def by_index_in_doubt(given: np.ndarray, t: float, out: np.ndarray, setting: Setting) -> None:
    _resolve_indices(given, t, out, setting)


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
