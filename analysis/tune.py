"""The value of one parameter with the least regret."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from banditproof.analysis import engines, planner
from banditproof.analysis.estimates import Curve
from banditproof.analysis.policy_text import read_policy
from banditproof.analysis.question import Question
from banditproof.analysis.rows import WorldRow
from banditproof.model import limits, values
from banditproof.model.errors import BanditError, TooLargeError
from banditproof.model.kinds import Scalar, Unread
from banditproof.model.numbers.systems import Symbolic
from banditproof.model.policy import Policy
from banditproof.model.work import task
from banditproof.model.world import World

Family = Callable[[Scalar], Policy]
_GRID, _ROUNDS, _ALL_WHOLE = 13, 4, 32


@dataclass(frozen=True)
class TuneRow(WorldRow):
    policy: str
    horizon: int
    value: float | int | str
    regret: float | None
    low: float | None
    high: float | None
    exact: str | None
    method: str
    runs: int | None
    stderr: float | None
    approximate: bool
    best: bool


@dataclass(frozen=True)
class Search:
    """Values to try. A range is then narrowed around its best value."""

    first: list[Scalar]
    narrows: bool = False
    whole: bool = False

    def between(self, left: Fraction, right: Fraction) -> Fraction:
        geometric = left > 0 and right > 2 * left
        return self.tidy((left * right) ** 0.5 if geometric else (left + right) / 2, right - left)

    def tidy(self, value: Scalar, spacing: Scalar) -> Fraction:
        """`value` with no more digits than its distance from its neighbours needs."""
        places = (
            0
            if self.whole
            else 1 - int(np.floor(np.log10(float(min(spacing, abs(value) or spacing)))))
        )
        return round(Fraction(value), places)


def read_family(given: Unread, question: Question) -> Family:
    if callable(given):
        return lambda value: read_policy(given(value), question.names)
    if str(given).count("?") != 1:
        raise BanditError('mark the one parameter to tune with ?, as in "edecay(c=?)"')
    return lambda value: read_policy(given.replace("?", _text(value)), question.names)


def _text(value: Scalar) -> str:
    return value if isinstance(value, str) else values.show(value)


def read_search(over: Unread, family: Family) -> Search:
    """`a:b` is a range, `a..b` its whole numbers, and anything else a list."""
    ends = re.fullmatch(r"(.+?)\s*(:|\.\.)\s*(.+)", over.strip()) if isinstance(over, str) else None
    if not ends:
        members = values.items("--over", over)
        if len(members) > limits.VALUES:
            raise TooLargeError(f"tune can try at most {limits.VALUES:,} listed values")
        listed = [_member(member) for member in members]
        if not listed or listed == [""]:
            raise BanditError("give values to try, such as 0.1:100, 1..20 or 0.01,0.05,0.1")
        return Search(list(dict.fromkeys(listed)))
    low, high = (values.number("an end of the range", end) for end in (ends[1], ends[3]))
    if low >= high:
        raise BanditError(f"the range {over!r} must rise, as in 0.1:100")
    whole = ends[2] == ".." or (
        low.denominator == high.denominator == 1 and _needs_whole(family, low)
    )
    if whole and (low.denominator, high.denominator) != (1, 1):
        raise BanditError(f"the range {over!r} needs whole ends; write a:b for all numbers between")
    if whole and high - low < _ALL_WHOLE:
        return Search([Fraction(n) for n in range(int(low), int(high) + 1)])
    spacing = np.geomspace if low > 0 and high >= 50 * low else np.linspace
    search = Search([], True, whole)
    inner = (
        search.tidy(x, (high - low) / _GRID) for x in spacing(float(low), float(high), _GRID)[1:-1]
    )
    return replace(search, first=sorted({low, *inner, high}))


def _member(given: Unread) -> Scalar:
    is_word = isinstance(given, str) and not re.match(r"\s*[-+.\d]", given)
    return given.strip() if is_word else values.number("a value to try", given)


def _needs_whole(family: Family, low: Fraction) -> bool:
    family(low)
    try:
        family(low + Fraction(1, 2))
    except BanditError:
        return True
    return False


def tune_rows(family: Family, search: Search, question: Question) -> Iterable[TuneRow]:
    if isinstance(question.numbers, Symbolic):
        raise BanditError("symbolic regrets cannot be ranked; give the means as numbers")
    policies = [policy for _, policy in question.policies(map(family, search.first))]
    for world in question.worlds:
        for horizon in question.horizons:
            exact = planner.regret_is_exact(
                policies, world, question, horizon, planner.TUNING_SECONDS
            )
            asked = replace(question, horizons=[horizon], method="exact" if exact else "simulate")
            yield from _search(family, search, world, asked)


def _search(family: Family, search: Search, world: World, question: Question) -> list[TuneRow]:
    """Every value meets the same rewards and draws, since they share the seed."""
    (horizon,) = question.horizons
    curves: dict[Scalar, Curve] = {}
    pending, rounds = search.first, _ROUNDS * search.narrows
    with task("Tuning", len(pending) + 2 * rounds) as advance:
        while pending:
            for value in pending:
                (job,) = planner.passes([family(value)], world, question, False)
                curves[value] = engines.run(job, question)[0]
                advance(1)
            tried = sorted(curves) if search.narrows else list(curves)
            best = min(tried, key=lambda value: _rank(curves[value]))
            at, pending = tried.index(best), []
            if rounds > 0 or (search.narrows and search.whole):
                sides = zip(
                    tried[max(at - 1, 0) : at + 1], tried[max(at, 1) : at + 2], strict=False
                )
                pending = sorted({search.between(*side) for side in sides} - curves.keys())
            rounds -= 1
    return [
        TuneRow(
            world,
            family(value).text,
            horizon,
            value
            if isinstance(value, str)
            else int(value)
            if value.denominator == 1
            else float(value),
            *curves[value].at(horizon)[:4],
            curves[value].method,
            curves[value].runs,
            curves[value].error_at(horizon),
            curves[value].approximate_at(horizon),
            value == best,
        )
        for value in tried
    ]


def _rank(curve: Curve) -> Scalar:
    last = curve.values[-1]
    return last.mid() if hasattr(last, "mid") else last
