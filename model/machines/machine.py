"""A policy's layers, run by Python on many states at once.

The general chain, the audit and the plainest path of the simulator all use this. Each finds the
rule's own chances in its own way, for the states that `asked` names.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from flint import arb

from banditproof.model.counts import Counts
from banditproof.model.errors import BanditError
from banditproof.model.machines.layer import Field, Kind, Layer, Params, Seen, Use, Value
from banditproof.model.numbers.arrays import Numbers
from banditproof.model.numbers.systems import NumberSystem


@dataclass
class States:
    whole: np.ndarray  # a row for each state: the true counts, then the layers' WHOLE fields
    real: list[Numbers | np.ndarray]  # the REAL fields

    def __len__(self) -> int:
        return len(self.whole)

    def take(self, at: np.ndarray) -> "States":
        return States(self.whole.take(at, axis=0), [field[at] for field in self.real])


class Shown(NamedTuple):
    """What the rule learns after a pull."""

    arm: Value
    reward: Value


class _Place(NamedTuple):
    """Where the states keep one layer's fields, and the counts that it sees."""

    slots: list[int]  # of each field, in `whole` or in `real`
    counts: int  # the first column of the wins, which the losses follow
    lag: int  # of the layers outside, in all


class Machine:
    """`layers` come outermost first. `arrays` is the type of their numbers; by default, floats."""

    def __init__(
        self,
        layers: Sequence[Layer],
        start: Counts,
        horizon: int,
        numbers: NumberSystem,
        arrays: type[Numbers] | None = None,
    ) -> None:
        self.layers, self.first, self.arms = list(layers), start.t, len(start.wins)
        for layer in layers:
            if start.t % layer.period:
                raise BanditError(
                    f"this policy can start only after a multiple of {layer.period} pulls, "
                    f"and {start.t} is none"
                )
        self.number: Callable[[Value], Value] = arrays.of if arrays else _as_floats
        with numbers.working():
            self.params = [numbered(layer.params, numbers, self.number) for layer in layers]
        self.places: list[_Place] = []
        self._whole, self._real = [*start.wins, *start.losses], list[int]()
        counts = 0
        for layer, lag in zip(layers, accumulate((x.lag for x in layers), initial=0), strict=False):
            self.places.append(_Place([self._add(x) for x in layer.fields], counts, lag))
            if layer.lag:
                counts = len(self._whole)
                self._whole += [*start.wins, *start.losses]
        self.places.append(_Place([], counts, sum(layer.lag for layer in layers)))  # the rule's
        most = max([horizon, *(field.most for layer in layers for field in layer.fields)])
        self.dtype = np.min_scalar_type(most)

    def _add(self, field: Field) -> int:
        starts = {Kind.WHOLE: self._whole, Kind.REAL: self._real, Kind.SCRATCH: []}[field.kind]
        starts.append(field.start)
        return len(starts) - 1

    def start(self, count: int = 1) -> States:
        """Rows are padded to whole 64-bit words, so that they can be hashed."""
        per_word = 8 // self.dtype.itemsize
        whole = np.zeros((count, -(-len(self._whole) // per_word) * per_word), self.dtype)
        whole[:, : len(self._whole)] = self._whole
        return States(whole, [self.number(np.full(count, start)) for start in self._real])

    def counts(self, states: States, depth: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The wins and losses inside that many layers, each of shape (arms, states)."""
        first = self.places[depth].counts
        both = states.whole[:, first : first + 2 * self.arms].T
        return both[: self.arms], both[self.arms :]

    def rule_counts(self, states: States) -> tuple[np.ndarray, np.ndarray]:
        return self.counts(states, len(self.layers))

    def clock(self, t: int, depth: int = -1) -> int:
        """The pulls that have been seen inside that many layers; by default, by the rule."""
        return max(t - self.places[depth].lag, self.first)

    def _views(self, states: States, t: int, depth: int) -> tuple["Fields", Seen, Params]:
        wins, losses = (x.astype(np.int64) for x in self.counts(states, depth))
        fields = Fields(states, self.layers[depth].fields, self.places[depth].slots, self.number)
        return fields, Seen(wins, losses, self.clock(t, depth)), self.params[depth]

    def fields(self, states: States, depth: int) -> "Fields":
        return self._views(states, self.first, depth)[0]

    def asked(self, states: States, t: int) -> np.ndarray:
        """The states in which the rule must give its chances."""
        asked = np.ones(len(states), bool)
        for depth, layer in enumerate(self.layers):
            asked = np.broadcast_to(layer.asks(asked, *self._views(states, t, depth)), len(states))
        return asked

    def blind(self, states: States, t: int) -> np.ndarray:
        """The states in which every layer declares that the wins do not matter to it."""
        blind = np.ones(len(states), bool)
        for depth, layer in enumerate(self.layers):
            blind &= layer.blind(*self._views(states, t, depth))
        return blind

    def passes_chances(self, states: States, t: int, depths: range | None = None) -> bool:
        """Whether in all these states the layers declare that they leave the inner chances be."""
        asked, states = np.ones(len(states), bool), States(states.whole.copy(), [*states.real])
        return all(
            self.layers[depth].use is Use.OVERRIDES
            and np.all(self.layers[depth].asks(asked, *self._views(states, t, depth)))
            for depth in (range(len(self.layers)) if depths is None else depths)
        )

    def _tallies(self, states: States) -> list[tuple[np.ndarray, np.ndarray]]:
        """The true counts, and those inside each layer that lags."""
        depths = {place.counts: depth for depth, place in enumerate(self.places)}
        return [self.counts(states, depth) for depth in depths.values()]

    def set_wins(self, states: States, wins: Value) -> None:
        """Turn losses into wins, or back, in every tally alike, until the true wins are these.
        A count that would be negative wraps around, and comes back unharmed."""
        true_wins, tallies = self.counts(states)[0], self._tallies(states)
        for arm, wanted in enumerate(
            np.broadcast_to(np.asarray(wins).astype(self.dtype), true_wins.shape)
        ):
            gained = wanted - true_wins[arm]  # by arms, since numpy is slow along short rows
            for won, lost in tallies:
                won[arm] += gained
                lost[arm] -= gained

    def rename(self, states: States, order: np.ndarray) -> None:
        """Make arm `order[k]` of each state its arm k, in place."""
        for tally in self._tallies(states):
            for counts in tally:
                counts[:] = np.take_along_axis(counts, order, axis=0)
        for depth, layer in enumerate(self.layers):
            assert layer.rename
            layer.rename(np.argsort(order, axis=0), self.fields(states, depth))

    def act(
        self, states: States, t: int, chances: Iterable[Value], depths: range | None = None
    ) -> list[Value]:
        """From each arm's chance under the rule, or inside `depths`, to its chance outside."""
        column = list(chances)
        for depth in reversed(range(len(self.layers)) if depths is None else depths):
            with np.errstate(all="ignore"):
                self.layers[depth].act(column, *self._views(states, t, depth))
        return column

    def observe(self, states: States, t: int, arm: Value, reward: Value) -> Shown | None:
        """Move `states` past pull t, in place. The arm and reward are arrays, or shared by all."""
        counted = {0: Shown(arm, reward)}
        reaches_the_rule = True
        for depth, layer in enumerate(self.layers):
            arms, rewards = (np.broadcast_to(x, len(states)) for x in (arm, reward))
            with np.errstate(all="ignore"):
                arm, reward = layer.observe(arms, rewards, *self._views(states, t, depth))
            if not layer.lag and not (_same(arm, arms) and _same(reward, rewards)):
                raise BanditError("a layer without a lag must pass on its own arm and reward")
            if self.clock(t + 1, depth + 1) == self.clock(t, depth + 1):
                reaches_the_rule = False
                break
            counted.setdefault(self.places[depth + 1].counts, Shown(arm, reward))
        for first, shown in counted.items():
            columns = first + shown.arm + self.arms * (1 - shown.reward)
            rows = np.arange(len(states)) if np.ndim(columns) else slice(None)
            states.whole[rows, columns] += 1
        return Shown(arm, reward) if reaches_the_rule else None


class Fields:
    """One layer's state, as the `Column` that its functions read and write."""

    def __init__(
        self,
        states: States,
        fields: Sequence[Field],
        slots: Sequence[int],
        number: Callable[[Value], Value],
    ) -> None:
        self.states, self.fields, self.slots, self.number = states, fields, slots, number
        self.scratch: dict[int, Value] = {}

    def __len__(self) -> int:
        return len(self.fields)

    def __getitem__(self, at: int) -> Value:
        if self.fields[at].kind is Kind.WHOLE:
            return self.states.whole[:, self.slots[at]].astype(np.int64)
        if self.fields[at].kind is Kind.REAL:
            return self.states.real[self.slots[at]]
        return self.scratch[at]

    def __setitem__(self, at: int, value: Value) -> None:
        field = self.fields[at]
        if field.kind is Kind.WHOLE:
            column = self.states.whole[:, self.slots[at]]
            column[:] = np.clip(value, 0, field.most)
            if (column != value).any():
                raise BanditError(
                    f"field {at} of a policy's state must be a whole number from 0 to {field.most}"
                )
        elif field.kind is Kind.REAL:
            everywhere = np.ones(len(self.states), bool)
            self.states.real[self.slots[at]] = np.where(everywhere, self.number(value), 0)
        else:
            self.scratch[at] = value


def numbered(params: Params, numbers: NumberSystem, number: Callable[[Value], Value]) -> Params:
    """A layer's params as its functions get them."""
    given = (param(numbers) if callable(param) else param for param in params)
    return tuple(number(x) if isinstance(x, Fraction | arb) else x for x in given)


def _same(returned: Value, given: np.ndarray) -> bool:
    return returned is given or bool(np.all(returned == given))


def _as_floats(value: Value) -> Value:
    return float(value) if isinstance(value, Fraction | arb) else np.asarray(value, float)
