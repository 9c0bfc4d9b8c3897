"""Decisions that cover several pulls: their layer, and the shape that fast paths read."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, kernel
from banditproof.model.compiled.primitives import where
from banditproof.model.counts import distinct_counts
from banditproof.model.machines.arithmetic import pick
from banditproof.model.machines.layer import (
    Column,
    Field,
    Kind,
    Layer,
    Observe,
    Params,
    Seen,
    Use,
    Value,
    always_blind,
)
from banditproof.model.numbers.real import LenientReal, Real
from banditproof.model.numbers.systems import Floats, NumberSystem
from banditproof.model.rules.contracts import RuleParams
from banditproof.model.rules.rule import Part


class Measure(NamedTuple):
    """A length in compiled code."""

    # (the chosen arms' wins, their losses, t, states, lengths, params) fills `lengths`. One that
    # is not 1 or more means that the rule failed.
    lengths: Part
    params: RuleParams = ()
    owner: object = None  # keeps alive what `params` point to


@cache
def _kernel(lengths: Part) -> Part:
    @kernel
    def measure(seen: tuple[float, ...], t: float, params: RuleParams, out: np.ndarray) -> None:
        lengths(seen[0], seen[1], t, len(out), out, params)

    return measure


class Length(ABC):
    """A rule for how many pulls a decision may cover. Its value is rounded down."""

    name: str
    users: tuple[Any, ...] = ()  # the user's function, if it is one

    @abstractmethod
    def exact(self, wins: int, losses: int, t: int, real: type[Real]) -> float: ...

    @abstractmethod
    def measure(self) -> Measure: ...

    def for_each(self, seen: np.ndarray, t: int, numbers: NumberSystem) -> np.ndarray:
        """For many states. The rows of `seen` are the chosen arm's wins and losses."""
        lengths = np.zeros(seen.shape[1])
        if isinstance(numbers, Floats):
            measure = self.measure()
            _kernel(measure.lengths)(
                seen.astype(float, order="C"), float(t), measure.params, lengths
            )
        if len(rest := np.flatnonzero(~(lengths >= 1))):  # in floats, this explains the failure
            real = LenientReal if isinstance(numbers, Floats) else Real
            present, (row_of,) = distinct_counts(np.zeros(1, int), *seen[:, None, rest])
            with numbers.working():
                exact = [self.exact(wins, losses, t, real) for _, wins, losses in present.tolist()]
            lengths[rest] = np.array(exact)[row_of]
        return lengths

    def __str__(self) -> str:
        return self.name


@cache
def _rounded_down(pulls: Part) -> Part:
    @jitable
    def lengths(
        wins: np.ndarray,
        losses: np.ndarray,
        t: float,
        states: int,
        out: np.ndarray,
        params: RuleParams,
    ) -> None:
        for state in range(states):
            out[state] = np.floor(pulls(wins[state], losses[state]))

    return lengths


@dataclass
class Ratio(Length):
    """One whole number over another, which floats round down correctly."""

    name: str
    pulls: Part  # (the chosen arm's wins, its losses) -> a number, 1 or more

    def exact(self, wins: int, losses: int, t: int, real: type[Real]) -> float:
        return math.floor(self.pulls(real(wins), real(losses)))

    def measure(self) -> Measure:
        return Measure(_rounded_down(self.pulls))


@dataclass(frozen=True)
class Commitment:
    """The state carried is (arm, left, cap). The rule is asked whenever `left` is 0.

    A decision starts with `left` set by `length`, or else to `cap`. After each pull,
    `after(left, cap, won, terms)` gives the new `left` and `cap`. It runs on scalars, on arrays
    and in kernels.
    """

    cap: float
    after: Callable[..., tuple[Value, Value]]
    terms: tuple[float, float] = (0.0, 1.0)  # what a cap that is reached gains, and its factor
    length: Length | None = None
    ends_on_loss: bool = False  # and a win never ends it before its allowance does

    @property
    def grows(self) -> bool:
        return self.terms != (0, 1)

    def layer(self, arms: int, horizon: int) -> Layer:
        """Allowances that outlast the horizon are stored as one number, so their states merge."""
        endless, length = horizon + 1, self.length
        cap, add, multiply = (int(min(x, endless)) for x in (self.cap, *self.terms))
        fields = (
            Field(Kind.WHOLE, most=arms - 1),
            Field(Kind.WHOLE, most=endless),
            Field(Kind.WHOLE, cap, endless),
        )
        params: Params = (horizon, add, multiply)
        if length is None or isinstance(length, Ratio):
            observe = _observer(self.after, _ratio(length.pulls) if length else _the_cap)
        else:
            observe, params = _observer(self.after, _measured), (*params, lambda x: (length, x))
        steady = length is None and not self.grows
        lengths = (cap if cap < endless else 1) if steady else horizon / 4
        return Layer(
            _act,
            observe,
            _asks,
            params,
            fields,
            use=Use.OVERRIDES,
            variety=lambda t: 1 + min(arms, horizon / 2) * min(lengths, horizon / 4),
            compiles=len(params) == 3,
            blind=_blind_while_held if length else always_blind,
            rename=_rename,
        )


_HELD, _LEFT, _CAP = range(3)


@jitable
def _asks(asked: Value, state: Column, seen: Seen, params: Params) -> Value:
    return asked & (state[_LEFT] == 0)


@jitable
def _act(chances: Column, state: Column, seen: Seen, params: Params) -> None:
    held, free = state[_HELD], state[_LEFT] == 0
    for arm in range(len(chances)):
        chances[arm] = where(free, chances[arm], where(held == arm, 1, 0))


def _blind_while_held(state: Column, seen: Seen, params: Params) -> Value:
    return state[_LEFT] > 0


def _rename(places: Column, state: Column) -> None:
    state[_HELD] = where(state[_LEFT] > 0, pick(places, state[_HELD]), 0)


@jitable
def _the_cap(arm: Value, state: Column, seen: Seen, params: Params) -> Value:
    return state[_CAP]


@cache
def _ratio(pulls: Part) -> Part:
    @jitable
    def allowance(arm: Value, state: Column, seen: Seen, params: Params) -> Value:
        return np.floor(pulls(pick(seen.wins, arm), pick(seen.losses, arm)))

    return allowance


def _measured(arm: Value, state: Column, seen: Seen, params: Params) -> Value:
    """A user's length is asked only where a decision begins."""
    (length, numbers), fresh = params[3], state[_LEFT] == 0
    counts = np.array([pick(seen.wins, arm), pick(seen.losses, arm)])
    allowances = np.zeros(len(fresh))
    allowances[fresh] = length.for_each(counts[:, fresh], seen.t, numbers)
    return allowances


@cache
def _observer(after: Part, allowance: Part) -> Observe:
    @jitable
    def observe(
        arm: Value, reward: Value, state: Column, seen: Seen, params: Params
    ) -> tuple[Value, Value]:
        horizon, add, multiply = params[:3]
        allowed = where(state[_LEFT] > 0, state[_LEFT], allowance(arm, state, seen, params))
        left, cap = after(allowed, state[_CAP], reward == 1, (add, multiply))
        state[_HELD] = where(left > 0, arm, 0)
        state[_LEFT] = where(left >= horizon - seen.t, horizon + 1, left)
        state[_CAP] = where(cap >= horizon - seen.t, horizon + 1, cap)
        return arm, reward

    return observe
