"""A policy's chances in the states of a chain."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from flint import fmpq

from banditproof.exact import prices, urns
from banditproof.model.counts import Counts
from banditproof.model.errors import BanditError
from banditproof.model.kinds import Scalar
from banditproof.model.machines.carry import Carry, advanced, begun, two_chances
from banditproof.model.machines.layer import Kind, magnify
from banditproof.model.machines.machine import Machine, Shown, States
from banditproof.model.numbers.accuracy import UNIT, VAGUE, Accuracy, Form
from banditproof.model.numbers.arrays import Enclosures, Exact
from banditproof.model.numbers.systems import Floats, NumberSystem, Precise
from banditproof.model.policy import Policy
from banditproof.model.rules.rule import Decisions

_NEGLIGIBLE = 1e-13  # a chance that may be 0, and is surely below this, makes no states
_WORTH_REFINING = 1e-13  # a magnified doubt about a state's chances


class Choices(NamedTuple):
    chances: np.ndarray  # (arms, states), in the number system
    unsure: np.ndarray  # the share of each state's mass that these may send the wrong way


def doubted_mass(mass: np.ndarray, unsure: np.ndarray, uses: int) -> Scalar:
    """If each state's chances are drawn from `uses` times."""
    doubtful = np.flatnonzero(unsure) if mass.dtype == object else slice(None)
    return (
        mass[doubtful] * np.minimum(uses * unsure[doubtful], 1).astype(mass.dtype, copy=False)
    ).sum()


class Chooser:
    """Layers that compute with chances do so on enclosures, so floats lose nothing unnoticed."""

    enclosures = Enclosures

    def __init__(self, policy: Policy, start: Counts, horizon: int, numbers: NumberSystem) -> None:
        self.arms, self.start, self.numbers = len(start.wins), start, numbers
        self.rule = policy.plan(self.arms, horizon)
        self.recurrence = self.rule.recurrence(numbers)
        layers, self.urn = urns.in_place_of_held_chances(policy.layers(self.arms, horizon), horizon)
        self.floats = isinstance(numbers, Floats)
        self.form = Form.RECURRENCE if self.recurrence else Form.FLOATS
        self.decide: Callable[[np.ndarray, np.ndarray], Decisions]
        self.decide = self.rule.floats if self.floats else self.rule.exact
        self.enclosed = self.floats and policy.shape is None
        arrays = self.enclosures if self.enclosed else None if self.floats else Exact
        self.machine = Machine(layers, start, horizon, numbers, arrays)
        kinds = [field.kind for layer in layers for field in layer.fields]
        self.extra_bytes = (
            0
            if policy.shape
            else prices.MOST_ENCLOSURE_BYTES * (self.arms + kinds.count(Kind.REAL))
        )
        self.extra_bytes += 4 * kinds.count(Kind.WHOLE) * self.machine.dtype.itemsize

    def first_carry(self) -> Carry:
        return begun(self.recurrence, self.start, 1) if self.recurrence else []

    def next_carry(self, carry: Carry, parents: States, shown: Shown) -> Carry:
        assert self.recurrence
        return advanced(self.recurrence, carry, self.machine.rule_counts(parents), shown)

    def chances(self, states: States, carry: Carry, t: int, depths: range | None) -> Choices:
        """Outside the layers at `depths`."""
        if not self.machine.layers:
            return self.of_rule(*self.machine.rule_counts(states), carry, t)
        inner, unsure = self.even(len(states))
        if len(asked := np.flatnonzero(self.asked(states, t, depths))):
            counts = self.machine.rule_counts(states.take(asked))
            inner[:, asked], unsure[asked] = self.of_rule(*counts, [x[asked] for x in carry], t)
        return self.through_layers(states, t, depths, Choices(inner, unsure))

    def asked(self, states: States, t: int, depths: range | None) -> np.ndarray:
        """Where the rule must give its chances. An urn that was just filled does not ask again."""
        just_drawn = bool(self.urn and depths and self.urn.depth in depths)
        return self.machine.asked(states, t) & (not just_drawn)

    def through_layers(
        self, states: States, t: int, depths: range | None, inner: Choices
    ) -> Choices:
        if self.enclosed:
            return self._enclosed(states, t, depths, inner)
        if self.floats:
            outer = self.machine.act(states, t, inner.chances, depths)
            return Choices(np.array(outer, float), inner.unsure)
        outer = self.machine.act(states, t, [Exact(row) for row in inner.chances], depths)
        return Choices(self._in_system(np.array([Exact.of(x).values for x in outer])), inner.unsure)

    def even(self, count: int) -> Choices:
        share = 1 / self.arms if self.floats else fmpq(1, self.arms)
        return Choices(np.full((self.arms, count), share, self.numbers.dtype), np.zeros(count))

    def _in_system(self, chances: np.ndarray) -> np.ndarray:
        if isinstance(self.numbers, Floats | Precise):
            return chances
        return self.numbers.array(chances.ravel()).reshape(chances.shape)  # refuses irrationals

    def of_rule(self, wins: np.ndarray, losses: np.ndarray, carry: Carry, t: int) -> Choices:
        if self.recurrence:
            chances = two_chances(self.recurrence, carry, (wins, losses), self.machine.clock(t))
            return Choices(chances, np.zeros(wins.shape[1]))
        chances, doubtful = self.decide(wins, losses)
        if self.floats and doubtful.any():
            check = np.flatnonzero(doubtful)
            chances[:, check], doubtful[check] = self.rule.settled(wins[:, check], losses[:, check])
        if doubtful.any() and not isinstance(self.numbers, Floats | Precise):
            state = Counts.column(wins, losses, int(doubtful.argmax()))
            raise BanditError(
                f"the rule {self.rule.name} has a tie between irrational numbers at {state} "
                "that cannot be settled exactly; use --numbers precise"
            )
        return Choices(chances if self.machine.layers else self._in_system(chances), 1.0 * doubtful)

    def accuracy(self, t: int) -> Accuracy:
        return self.rule.accuracy(self.form, np.array([self.machine.clock(t)]))

    def _enclosed(self, states: States, t: int, depths: range | None, inner: Choices) -> Choices:
        by_rows, accuracy = self.form is Form.ROWS, self.accuracy(t)
        contested = 1 - (inner.chances[0] if by_rows else inner.chances.max(axis=0))
        error = accuracy.absolute + accuracy.relative * contested + 2 * UNIT * inner.chances
        if not (self.rule.least_sure_chance or by_rows):
            error = np.where(inner.chances == 0, 0.0, error)
        ends = _between_0_and_1(np.array([inner.chances - error, inner.chances + error]))
        chances, wrong = self._on_ends(states, t, depths, ends)
        if magnify(self.machine.layers):
            rough = (wrong > _WORTH_REFINING) & self.machine.asked(states, t) & (inner.unsure == 0)
            if len(rough := np.flatnonzero(rough)):
                self._refine(ends, states, rough)
                chances, wrong = self._on_ends(states, t, depths, ends)
        return Choices(chances, np.minimum(inner.unsure + wrong, 1))

    def _refine(self, ends: np.ndarray, states: States, at: np.ndarray) -> None:
        """Narrow the enclosures of the rule's chances, so that the smallest are accurate too."""
        chances, error = self.rule.small_chances(*self.machine.rule_counts(states.take(at)))
        low = np.where(chances < VAGUE, 0.0, chances * (1 - error))
        ends[0][:, at] = np.maximum(ends[0][:, at], low)
        ends[1][:, at] = np.minimum(ends[1][:, at], np.maximum(chances, VAGUE) * (1 + error))

    def _on_ends(self, states: States, t: int, depths: range | None, ends: np.ndarray) -> Choices:
        """`ends` are the lows and then the highs of the inner chances."""
        inner = [self.enclosures(low, high) for low, high in zip(*ends, strict=True)]
        outer = self.machine.act(states, t, inner, depths)
        by_end = zip(*(self.enclosures.of(x).parts for x in outer), strict=True)
        low, high = _between_0_and_1(np.array([*by_end]))
        chances = (low + high) / 2
        chances[(low == 0) & (high < _NEGLIGIBLE)] = 0
        chances /= np.maximum(chances.sum(axis=0), 1)  # wide enclosures must not make new mass
        # The chance of a set of arms is too low by at most the one sum, and too high by the other.
        misses = (_between_0_and_1(x).sum(axis=0) for x in (high - chances, chances - low))
        return Choices(chances, np.maximum(*misses))


def _between_0_and_1(floats: np.ndarray) -> np.ndarray:
    return floats.clip(0.0, 1.0, out=floats)
