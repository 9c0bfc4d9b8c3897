"""Thompson sampling on a few arms, without Beta draws.

Let arm k have the posterior Beta(a, b), with distribution function F and height
D = x^a (1 - x)^b / B(a, b). For a set S of arms, let W(S) be the integral of D over the arms in S,
times F over the others, over x (1 - x). For a single arm, that is its chance of being best.

A win of an arm outside S takes D/a from its F, and so W(S and that arm)/a from W(S). A win of an
arm in S multiplies its D by x (a + b)/a, and integrating by parts turns W(S) into

    (a + b)/a (A W(S) + the sum of W(S and one more arm)) / (A + B),

where A and B add a and b over S. A loss does the same with b and B, and the opposite signs.

A W that underflows stays 0. It then stands for odds of e^500 against equal means, from which
rewards with fixed means do not come back. A strong prior could, so it gets no such form.
"""

import math
from functools import cache, lru_cache

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import read, read_tuple, where, write, write_tuple
from banditproof.model.compiled.unrolling import scan
from banditproof.model.numbers.beta_exact import beta_function, chance_largest
from banditproof.model.numbers.precision import precision
from banditproof.model.rules.contracts import Context, Lane
from banditproof.model.rules.rule import Part, Several
from banditproof.model.values import BetaParameters

_MOST_ARMS, _STRONGEST, _NEGLIGIBLE = 6, 12, 1e-250
Floats = tuple[float, ...]


def form(posteriors: tuple[BetaParameters, ...]) -> Several | None:
    arms = len(posteriors)
    if arms > _MOST_ARMS or max(map(sum, posteriors)) > _STRONGEST:
        return None
    first = _first_lane(posteriors)
    return Several(*_parts(arms), first, len(first), nanoseconds=0.3 * 2**arms)


@lru_cache(maxsize=64)
def _first_lane(posteriors: tuple[BetaParameters, ...]) -> np.ndarray:
    """A lane holds each arm's a, each arm's b, and then W of each set, whose bits are its arms."""
    arms, known, integrals = range(len(posteriors)), {}, []
    for bits in range(1, 2 ** len(posteriors)):
        inside = tuple(sorted(posteriors[arm] for arm in arms if bits >> arm & 1))
        if inside not in known:
            known[inside] = _integral(inside, [posteriors[k] for k in arms if not bits >> k & 1])
        integrals.append(known[inside])
    return np.array([*np.array(posteriors, float).T.ravel(), *integrals])


def _integral(inside: tuple[BetaParameters, ...], outside: list[BetaParameters]) -> float:
    a, b = (sum(shapes[1:], shapes[0]) for shapes in zip(*inside, strict=True))
    with precision(110):
        scale = beta_function(a, b) / math.prod(beta_function(*shapes) for shapes in inside)
        return float(scale * chance_largest([(a, b), *outside], 0))


@jitable
def _open(lane: Lane, start: np.ndarray, first: np.ndarray) -> None:
    for row in range(len(first)):
        write(lane.rows, lane.at + row * lane.stride, first[row])


@jitable
def _schedule(t: float, first: np.ndarray) -> tuple[float, Context]:
    return 0.0, t


@jitable
def _entry(lane: Lane, row: int) -> float:
    return read(lane.rows, lane.at + row * lane.stride)


@cache
def _parts(arms: int) -> tuple[Part, Part, Part, Part]:
    sets, before_sets = 2**arms - 1, 2 * arms - 1

    @jitable
    def chance(arm: int, _: float, lane: Lane) -> float:
        return _entry(lane, before_sets + (1 << arm))

    @jitable
    def weights(lane: Lane, context: Context, first: np.ndarray) -> Floats:
        return scan(chance, arms, 0.0, (lane,))

    @jitable
    def gather(arm: int, so_far: Floats, bits: int, lane: Lane, pulled: float, won: bool) -> Floats:
        """Over the set: A or B, and A + B. Over the other arms: the sum of W of the set with each,
        and that with the arm pulled. Sums start from -0.0, since adding it compiles to nothing."""
        raised, size, wider, with_pulled = so_far
        if bits >> arm & 1:
            a, b = _entry(lane, arm), _entry(lane, arms + arm)
            return raised + where(won, a, b), size + (a + b), wider, with_pulled
        integral = _entry(lane, before_sets + (bits | 1 << arm))
        return raised, size, wider + integral, where(pulled == arm, integral, with_pulled)

    @jitable
    def holds(arm: int, found: bool, bits: int, pulled: float) -> bool:
        return found | ((bits >> arm & 1 == 1) & (pulled == arm))

    @jitable
    def renew(
        place: int, _: float, lane: Lane, pulled: float, won: bool, unit: float, growth: float
    ) -> float:
        """Smaller sets come first, so each meets the larger ones as they were. `unit` is 1/a or
        -1/b of the arm pulled, and `growth` is (a + b)/a or (a + b)/b."""
        bits, sums = place + 1, (-0.0, -0.0, -0.0, 0.0)
        raised, size, wider, with_pulled = scan(gather, arms, sums, (bits, lane, pulled, won))[-1]
        old, inside = _entry(lane, before_sets + bits), scan(holds, arms, False, (bits, pulled))[-1]
        if bits & (bits - 1):
            new = (raised * old + where(won, wider, -wider)) * (growth / size)
            new = where(inside, new, old - unit * with_pulled)
            new = where(abs(new) < _NEGLIGIBLE, 0.0, new)  # floats slow down as they underflow
        else:
            new = old + unit * where(inside, wider, -with_pulled)
        write(lane.rows, lane.at + (before_sets + bits) * lane.stride, new)
        return 0.0

    @jitable
    def shapes_of(arm: int, found: Floats, lane: Lane, pulled: float) -> Floats:
        return where(pulled == arm, (_entry(lane, arm), _entry(lane, arms + arm)), found)

    @jitable
    def count(arm: int, new: Floats, lane: Lane, pulled: float) -> Floats:
        at, stride = lane.at + arm * lane.stride, arms * lane.stride
        old = read_tuple(lane.rows, at, stride, new)
        write_tuple(lane.rows, at, stride, where(pulled == arm, new, old))
        return new

    @jitable
    def advance(
        lane: Lane, arm: float, wins: float, losses: float, won: bool, first: np.ndarray
    ) -> None:
        a, b = scan(shapes_of, arms, (1.0, 1.0), (lane, arm))[-1]
        unit = 1 / where(won, a, b)
        scan(renew, sets, 0.0, (lane, arm, won, where(won, unit, -unit), (a + b) * unit))
        scan(count, arms, where(won, (a + 1, b), (a, b + 1)), (lane, arm))

    return _open, _schedule, weights, advance
