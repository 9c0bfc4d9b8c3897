"""Rules that state the chance of each arm outright."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from banditmodel.compiled.jit import allocating, jitable, kernel
from banditmodel.compiled.randomness import uniform
from banditmodel.counts import Counts
from banditmodel.numbers.real import LenientReal, Real
from banditmodel.rules import stateless
from banditmodel.rules.failure import evaluated
from banditmodel.rules.rule import (
    Decisions,
    Effort,
    Pair,
    Part,
    Rows,
    Rule,
    Scores,
    converted,
    pulls_made,
)

_SUM_SLACK = 1e-12


@dataclass
class ChoiceRule(Rule):
    name: str
    chances: Part  # ((wins, losses, pulls, t, horizon, arms, *parameters)) -> chances
    params: tuple[Any, ...]  # the horizon, then the parameters
    prepare: Callable[[], None]

    @property
    def trusted(self) -> bool:
        return False

    @property
    def effort(self) -> Effort:
        return Effort(cell=100, pair=100, arm=15)

    def exact(self, wins: np.ndarray, losses: np.ndarray, real: type[Real] = Real) -> Decisions:
        chances = np.empty(wins.shape, object)
        for state in range(wins.shape[1]):
            counts = Counts.column(wins, losses, state)
            chances[:, state] = evaluated(
                self.name, counts.__str__, partial(self._at, counts, real)
            )
        return Decisions(chances, np.zeros(wins.shape[1], bool))

    def _at(self, counts: Counts, real: type[Real]) -> list[Any]:
        wins, losses = (np.fromiter(map(real, x), object) for x in (counts.wins, counts.losses))
        horizon, *parameters = converted(self.params, real)
        given = (wins, losses, wins + losses, real(counts.t), horizon, real(len(wins)), *parameters)
        chances = [real(chance).value for chance in self.chances(given)]
        if len(chances) != len(wins):
            raise ValueError(f"it gave {len(chances)} chances for {len(wins)} arms")
        shown = ", ".join(f"{float(chance):.6g}" for chance in chances)
        if any(isinstance(chance, float) or chance < 0 for chance in chances):
            raise ValueError(f"its chances ({shown}) must each be from 0 to 1")
        excess = arb(sum(chances) - 1)
        if not (abs(excess) < _SUM_SLACK if real is LenientReal else excess.contains(0)):
            raise ValueError(f"its chances ({shown}) do not sum to 1")
        return chances

    def _compiled(self) -> tuple["_Compiled", Any]:
        self.prepare()
        return _compile(self.chances), converted(self.params, float)

    def floats(self, wins: np.ndarray, losses: np.ndarray) -> Decisions:
        parts, params = self._compiled()
        chances, t = np.empty(wins.shape), float(pulls_made(wins, losses))
        parts.of_states(
            wins.astype(float, order="C"), losses.astype(float, order="C"), t, chances, params
        )
        return Decisions(chances, np.isnan(chances[0]))

    def scores(self) -> Scores:
        parts, params = self._compiled()
        return Scores(parts.score, params, even_ties=False)

    def pair(self) -> Pair:
        parts, params = self._compiled()
        return Pair(*stateless.pair_parts(parts.first), params)

    def rows(self) -> Rows:
        parts, params = self._compiled()
        return Rows(*stateless.row_parts(parts.first), params)


class _Compiled(NamedTuple):
    first: Part
    score: Part
    of_states: Part


@cache
def _compile(chances: Part) -> _Compiled:
    @allocating
    def checked(seen: np.ndarray, t: float, params: Any) -> None:
        """From wins and losses in rows 0 and 1, put the chances in row 0: NaN if they are wrong."""
        arms, whole = seen.shape[1], 0.0
        for arm in range(arms):
            seen[2, arm] = seen[0, arm] + seen[1, arm]
        try:
            found = chances((seen[0], seen[1], seen[2], t, params[0], arms) + params[1:])  # noqa: RUF005
            for arm in range(arms if len(found) == arms else 0):
                seen[0, arm] = found[arm]
                whole += found[arm] if found[arm] >= 0 else math.nan
        except Exception:  # Python runs the rule again, and reports the line
            whole = math.nan
        for arm in range(arms):
            seen[0, arm] = seen[0, arm] / whole if abs(whole - 1) < _SUM_SLACK else math.nan

    @allocating
    def first(counts: Any, t: float, params: Any) -> float:
        seen = np.empty((3, 2))
        seen[0, 0], seen[1, 0], seen[0, 1], seen[1, 1] = counts
        checked(seen, t, params)
        return seen[0, 0]

    @allocating
    def fill(wins: Any, losses: Any, t: float, states: int, out: Any, params: Any) -> None:
        seen = np.empty((3, len(wins)))
        for state in range(states):
            for arm in range(len(wins)):
                seen[0, arm], seen[1, arm] = wins[arm, state], losses[arm, state]
            checked(seen, t, params)
            for arm in range(len(wins)):
                out[arm, state] = seen[0, arm]

    @jitable
    def score(
        wins: Any,
        losses: Any,
        t: float,
        keys: Any,
        runs: int,
        scores: Any,
        scratch: Any,
        params: Any,
    ) -> float:
        """The arm drawn is the first with a score of 1."""
        fill(wins, losses, t, runs, scores, params)
        for run in range(runs):
            rest = uniform(keys[run], 0)
            for arm in range(len(wins)):
                rest -= scores[arm, run]
                scores[arm, run] = (rest < 0) + 0 * rest  # NaN stays NaN
        return 0.0

    @kernel
    def of_states(wins: Any, losses: Any, t: float, out: Any, params: Any) -> None:
        fill(wins, losses, t, wins.shape[1], out, params)

    return _Compiled(first, score, of_states)
