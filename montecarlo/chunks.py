"""Choosing among dozens of arms by a cheap index, with no table of scores.

A chunk of eight arms is scored in registers, which leaves only its best score and the arms that
tie for it. The choice is then among the chunks. It is the one that `standings_kernel` makes.
"""

from functools import cache

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.loops import each_lane
from banditproof.model.compiled.primitives import (
    as_float,
    bits_of,
    float_with,
    read,
    read_tuple,
    where,
    write,
    write_tuple,
)
from banditproof.model.compiled.unrolling import scan
from banditproof.model.compiled.vectors import (
    MARKED_PLACES,
    WIDTH,
    at_most,
    count_marks,
    larger,
    load,
    smaller,
    spread,
    store,
)
from banditproof.model.rules.contracts import Context, Schedule
from banditproof.model.rules.rule import Part
from banditproof.model.rules.ties import lowest_tie
from banditproof.montecarlo.lanes import STRIDE, anywhere, choice_luck, unexplored

CHUNK = WIDTH  # arms, so that a chunk's ties fit in a byte
Floats = tuple[float, ...]
# The rows of `work`: each run's luck, its chunk and its place among that chunk's ties. Then, for
# each chunk, the best score, how many arms tie for it, and a bit for each of those.
_LUCK, _CHUNK, _PLACE, _BEST, _TIES, _MARKS = (row * STRIDE for row in range(6))
_NEXT_CHUNK = 3 * STRIDE


def pays(arms: int) -> bool:
    """With so many, `work` also needs less than a row for each arm."""
    return arms >= 13


@jitable
def _first_arm(chunk: int, arms: int) -> int:
    """The last chunk overlaps the one before it."""
    return min(chunk * CHUNK, arms - CHUNK)


@jitable
def _higher(place: int, best: float, scores: Floats) -> float:
    return where((place == 0) | (scores[place] > best), scores[place], best)


@jitable
def _mark(place: int, marks: int, scores: Floats, level: float) -> int:
    return marks | where(scores[place] >= level, 1 << place, 0)


@cache
def chunk_chooser(
    schedule: Schedule, value: Part, length: int, even_ties: bool, slack: float
) -> Part:
    like = (0.0,) * length

    @jitable
    def score(
        place: int, _: float, table: np.ndarray, at: int, arms: int, context: Context
    ) -> float:
        own = read_tuple(table, at + place * STRIDE, arms * STRIDE, like)
        return float(value(own, own, context))

    @jitable
    def sum_up(
        run: int, table: np.ndarray, arms: int, context: Context, fresh: int, out: np.ndarray
    ) -> None:
        scores = scan(score, CHUNK, 0.0, (table, run, arms, context))
        best = scan(_higher, CHUNK, 0.0, (scores,))[-1]
        marks = scan(_mark, CHUNK, 0, (scores, lowest_tie(best, slack)))[-1] & fresh
        ties = as_float(np.uint64(count_marks(marks)))
        write_tuple(out, _BEST + run, STRIDE, (best, ties, float_with(np.uint64(marks))))

    @jitable
    def find_chunk(work: np.ndarray, run: int, chunks: int, explore: float) -> None:
        """For a vector of runs."""
        end, best = run + chunks * _NEXT_CHUNK, load(work, _BEST + run)
        for at in range(run, end, _NEXT_CHUNK):
            best = larger(best, load(work, _BEST + at))
        level = smaller(best * (1 - slack), best * (1 + slack)) if slack else best
        ties = chunk = passed = so_far = spread(0.0)
        for at in range(run, end, _NEXT_CHUNK):
            own = at_most(level, load(work, _BEST + at)) * load(work, _TIES + at)
            store(work, _TIES + at, own)
            ties = ties + own
        luck = unexplored(load(work, _LUCK + run), explore)
        place = larger(smaller(luck * ties, ties - 0.5), 0.0) if even_ties else spread(0.0)
        for at in range(run, end, _NEXT_CHUNK):
            own = load(work, _TIES + at)
            so_far = so_far + own
            before = at_most(so_far, place)
            chunk, passed = chunk + before, passed + before * own
        store(work, _CHUNK + run, smaller(chunk, chunks - 1))  # in range, should scores be NaN
        store(work, _PLACE + run, place - passed)

    @jitable
    def choose(
        table: np.ndarray,
        keys: np.ndarray,
        seed: np.uint64,
        t: int,
        seen: float,
        runs: int,
        work: np.ndarray,
        chosen: np.ndarray,
        params: Context,
    ) -> None:
        """`table` and `work` are as for `Kept.score` and its scores, but flat. The rule has `seen`
        that many pulls."""
        arms, (explore, context) = len(work) // STRIDE, schedule(seen, params)
        chunks = -(-arms // CHUNK)
        for step in range(chunks):
            chunk = chunks - 1 - step if t & 1 else step  # to begin with what is still in the cache
            first = _first_arm(chunk, arms)
            fresh = -1 << (chunk * CHUNK - first)  # the bits of the arms that no other chunk has
            summed = (table[first * STRIDE :], arms, context, fresh, work[chunk * _NEXT_CHUNK :])
            each_lane(sum_up, runs, 1, summed)
        for run in range(runs):
            write(work, _LUCK + run, choice_luck(read(keys, run), seed, t))
        for run in range(0, runs, WIDTH):
            find_chunk(work, run, chunks, explore)
        for run in range(runs):
            chunk, place = int(read(work, _CHUNK + run)), int(read(work, _PLACE + run))
            marks = np.int64(bits_of(read(work, _MARKS + chunk * _NEXT_CHUNK + run)))
            write(chosen, run, _first_arm(chunk, arms) + read(MARKED_PLACES, WIDTH * marks + place))
        if explore:
            for run in range(runs):
                luck = read(work, _LUCK + run)
                arm = where(luck < explore, anywhere(luck, explore, arms), read(chosen, run))
                write(chosen, run, arm)

    return choose
