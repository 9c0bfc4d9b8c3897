"""The Bellman policy, as read-only tables for both engines.

The tables list every arm whose value in floats is too near the best to rule out. Where those arms
are not interchangeable, the tie is settled in fractions if that is affordable.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from flint import fmpq

from banditproof.exact.bellman import band
from banditproof.exact.bellman.in_floats import solve_in_floats
from banditproof.exact.bellman.in_fractions import solve_exactly
from banditproof.exact.bellman.problem import Problem
from banditproof.exact.bellman.shapes import Shape, count_states
from banditproof.model import limits, values
from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.compiled.primitives import where
from banditproof.model.compiled.randomness import subkey
from banditproof.model.counts import Counts
from banditproof.model.errors import TooLargeError
from banditproof.model.numbers.real import Real
from banditproof.model.policy import Policy, call_text
from banditproof.model.rules import stateless
from banditproof.model.rules.contracts import PairCounts, StateBlock
from banditproof.model.rules.rule import CHANCE, DOUBT, Decisions, Effort, Pair, Rows, Rule, Scores
from banditproof.model.rules.ties import differ, first_only, read_ties
from banditproof.model.values import BetaParameters, Number, Priors
from banditproof.model.work import allowed_threads

_CUT = 1e-14  # so that trimming blurs no more than rounding does
_MOST_STATES = 10**6  # in a solution in fractions that settles one tie
_choice_row = jitable(band.choice_row)


@lru_cache(maxsize=1)
def _thresholds(problem: Problem) -> np.ndarray:
    solver = band.Band(problem, _CUT, choosing=True)
    solver.solve(allowed_threads())
    return solver.choices


class _Thresholds(NamedTuple):
    table: np.ndarray  # for each row, the columns between which the arms tie
    tie: float  # the chance of arm 0 there
    alike: bool  # whether arm 1's prior is arm 0's after some pulls
    more_wins: int  # in those pulls
    more_losses: int


class _Marks(NamedTuple):
    keys: np.ndarray  # of the blocks, in order
    starts: np.ndarray  # of each block's marks
    marks: np.ndarray
    kinds: np.ndarray  # of the arms


@jitable
def _first(counts: PairCounts, t: float, params: _Thresholds) -> float:
    table, tie = params.table, params.tie
    row = np.uint64(_choice_row(int(t), int(counts[2] + counts[3]), int(counts[2])))
    return where(counts[0] < table[row, 0], 0.0, where(counts[0] > table[row, 1], 1.0, tie))


@jitable
def _fill(block: StateBlock, row: int, scratch: np.ndarray, params: _Thresholds) -> bool:
    pulls, other_pulls, least, columns, other_least = block
    table, tie, alike, more_wins, more_losses = params
    ends = table[_choice_row(pulls + other_pulls, other_pulls, other_least + row)]
    first, last = ends[0] - least, ends[1] - least
    level = alike and pulls == other_pulls + more_wins + more_losses
    twin = other_least + row + more_wins - least if level else -1
    for column in range(columns):
        scratch[CHANCE, column] = where(column < first, 0.0, where(column > last, 1.0, tie))
    if first <= last:
        for column in range(columns):
            scratch[DOUBT, column] = (first <= column) & (column <= last) & (column != twin)
    return first <= last


@lru_cache(maxsize=1)
def _marks(problem: Problem) -> _Marks:
    choices: dict[Shape, np.ndarray] = {}
    solve_in_floats(problem, allowed_threads(), choices)
    keys = np.empty(len(choices), np.uint64)
    codes = [[pulls * limits.OPTIMAL_ARMS + kind for pulls, kind in shape] for shape in choices]
    _shape_keys(np.array(codes, np.int64).reshape(len(keys), len(problem.priors)), keys)
    order, starts = np.argsort(keys), np.cumsum([0, *map(len, choices.values())])
    assert len(np.unique(keys)) == len(keys)
    marks = np.concatenate([np.empty(0, np.uint8), *choices.values()])
    return _Marks(keys[order], starts[order], marks, np.array(problem.kinds))


@kernel
def _shape_keys(codes: np.ndarray, keys: np.ndarray) -> None:
    for block in range(len(keys)):
        keys[block] = 0
        for code in codes[block]:
            keys[block] = subkey(keys[block], code + 1)


@jitable
def _score(
    wins: np.ndarray,
    losses: np.ndarray,
    t: float,
    _: object,
    runs: int,
    scores: np.ndarray,
    scratch: np.ndarray,
    params: _Marks,
) -> float:
    """1 for each marked arm. The arms are sorted into the order of their block's axes."""
    (keys, starts, marks, kinds), arms = params, len(wins)
    for run in range(runs):
        for arm in range(arms):
            code = (wins[arm, run] + losses[arm, run]) * limits.OPTIMAL_ARMS + kinds[arm]
            axis = arm
            while axis and scratch[axis - 1, 0] < code:
                scratch[axis, 0], scratch[axis, 1] = scratch[axis - 1, 0], scratch[axis - 1, 1]
                axis -= 1
            scratch[axis, 0], scratch[axis, 1] = code, arm
        key, place, stride = np.uint64(0), 0, 1
        for axis in range(arms):
            code, arm = int(scratch[axis, 0]), int(scratch[axis, 1])
            key, place = subkey(key, code + 1), place + stride * int(wins[arm, run])
            stride *= code // limits.OPTIMAL_ARMS + 1
        mark = np.int64(marks[starts[np.searchsorted(keys, key)] + place])
        for axis in range(arms):
            scores[int(scratch[axis, 1]), run] = mark >> axis & 1
    return 0.0


@kernel
def _marked(
    wins: np.ndarray, losses: np.ndarray, scores: np.ndarray, scratch: np.ndarray, params: _Marks
) -> None:
    _score(wins, losses, 0.0, None, wins.shape[1], scores, scratch, params)


@lru_cache(maxsize=2**16)
def _best_arms(problem: Problem) -> list[bool] | None:
    if not problem.discount:  # only the next pull counts
        problem = replace(problem, horizon=1)
    if problem.horizon > 60 or count_states(problem)[1] > _MOST_STATES:
        return None
    options = solve_exactly(problem)
    return [option == max(options) for option in options]


def _by_kind(problem: Problem) -> tuple[BetaParameters, ...]:
    return tuple(problem.priors[kind] for kind in sorted(problem.kinds))


@dataclass
class BellmanRule(Rule):
    name: str
    problem: Problem
    even_ties: bool = True
    denominators_grow = False
    least_sure_chance = 0.0

    @property
    def symmetric(self) -> bool:
        return self.even_ties and len(set(self.problem.priors)) == 1

    @property
    def splits_ties(self) -> bool:
        return self.even_ties

    @property
    def effort(self) -> Effort:
        return Effort(move=2, pair=4, arm=16, sparse=True)

    def contenders(
        self, wins: np.ndarray, losses: np.ndarray, tolerance: float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        wins, losses = wins.astype(np.int64), losses.astype(np.int64)
        if len(wins) == 2:
            pulls = wins + losses
            first, last = _thresholds(self.problem)[
                band.choice_row(pulls.sum(axis=0), pulls[1], wins[1])
            ].T
            tied = np.stack([wins[0] >= first, wins[0] <= last])
        else:
            scores = np.empty(wins.shape)
            counts = (x.astype(float, order="C") for x in (wins, losses))
            _marked(*counts, scores, np.empty((len(wins), 2)), _marks(self.problem))
            tied = scores > 0
        classes, alphas, betas = self.problem.shifts()[:, :, None]
        features = (classes, wins + alphas, losses + betas)
        return tied, np.any([differ(tied, feature) for feature in features], axis=0)

    def _chosen(self, tied: np.ndarray) -> np.ndarray:
        return tied if self.even_ties else first_only(tied)

    def floats(self, wins: np.ndarray, losses: np.ndarray) -> Decisions:
        tied, doubtful = self.contenders(wins, losses)
        chosen = self._chosen(tied)
        return Decisions(chosen / chosen.sum(axis=0), doubtful)

    def exact(self, wins: np.ndarray, losses: np.ndarray, real: type[Real] = Real) -> Decisions:
        tied, doubtful = self.contenders(wins, losses)
        states = np.flatnonzero(doubtful)
        counts = np.stack([wins[:, states], losses[:, states]]).astype(np.int64)
        # States that differ only in the order of interchangeable arms are solved once.
        kinds = np.broadcast_to(np.array(self.problem.kinds)[:, None], counts[0].shape)
        order = np.lexsort((*counts, kinds), axis=0)
        ordered = np.take_along_axis(counts, order[None], axis=1)
        distinct, which = np.unique(ordered, axis=2, return_inverse=True)
        problem = replace(self.problem, priors=_by_kind(self.problem))
        for at in range(distinct.shape[2]):
            if best := _best_arms(problem.after(Counts.column(distinct[0], distinct[1], at))):
                alike = np.flatnonzero(which.ravel() == at)
                tied[order[:, alike], states[alike]] = np.array(best)[:, None]
                doubtful[states[alike]] = False
        chosen = self._chosen(tied)
        shares = np.fromiter((fmpq(n > 0, max(n, 1)) for n in range(len(wins) + 1)), object)
        return Decisions(shares[chosen * chosen.sum(axis=0)], doubtful)

    def _paired(self) -> _Thresholds:
        classes, wins, losses = np.diff(self.problem.shifts())[:, 0].tolist()
        tie = 0.5 if self.even_ties else 1.0
        return _Thresholds(_thresholds(self.problem), tie, classes == 0, wins, losses)

    def pair(self) -> Pair:
        return Pair(*stateless.pair_parts(_first), self._paired())

    def rows(self) -> Rows:
        return Rows(stateless.nothing_to_open, _fill, self._paired())

    def scores(self) -> Scores:
        return Scores(
            _score, _marks(self.problem), len(self.problem.priors), self.even_ties, random=False
        )


def read_problem(
    priors: tuple[BetaParameters, ...], arms: int, horizon: int, discount: Fraction
) -> Problem:
    if arms > limits.OPTIMAL_ARMS:
        raise TooLargeError(
            f"the optimal policy can have at most {limits.OPTIMAL_ARMS} arms, not {arms}"
        )
    return Problem(values.for_each_arm(priors, arms), horizon, discount)


def optimal(prior: Priors = (1, 1), discount: Number = 1, ties: str = "even") -> Policy:
    """The policy with the largest expected reward under `prior`; pull t weighs discount^t."""
    priors, factor = values.beta_priors(prior), values.probability("the discount", discount)
    text, even = (
        call_text(optimal, prior=priors, discount=factor, ties=read_ties(ties)),
        read_ties(ties) == "even",
    )
    return Policy(
        text,
        lambda arms, horizon: BellmanRule(text, read_problem(priors, arms, horizon, factor), even),
        True,
    )
