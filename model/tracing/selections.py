"""Lists and arrays whose length depends on the state, such as the arms that tie for best."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, NoReturn

import numpy as np

from banditproof.model.tracing.kinds import Held, Quantity, Truth
from banditproof.model.tracing.paths import Paths, Route, Varying, are_sides
from banditproof.model.tracing.stand_ins.operators import Function, binary, objects
from banditproof.model.tracing.stand_ins.table import STAND_INS
from banditproof.model.tracing.tape import Traced, UntraceableError, both, select, truth


class Entry(NamedTuple):
    route: Route  # of the states that have it
    value: Held


class Selection(Varying):
    """It is no sequence to Python, so whatever is not provided for here fails to be recorded."""

    def __init__(self, paths: Paths, entries: Iterable[Entry], kind: type = list) -> None:
        """`kind` is what it stands for: `list`, `np.ndarray` or `Iterator`."""
        self.paths, self._entries, self.kind = paths, list(entries), kind
        self._sources: list[Selection] = []  # it stands for one of these, which have other names
        self._joined = self._spent = self.iterated = False
        self._changes = paths.changes

    @classmethod
    def masked(cls, paths: Paths, mask: np.ndarray, values: Iterable[Held]) -> "Selection":
        entries = [
            Entry((paths.turn(chosen, True),) if isinstance(chosen, Traced) else (), value)
            for chosen, value in zip(map(truth, mask), values, strict=True)
            if chosen is not False
        ]
        return cls(paths, entries, np.ndarray)

    @property
    def entries(self) -> list[Entry]:
        if self.kind is Iterator:
            self.require_current()
        if self._spent:
            raise UntraceableError
        self._spent = self.kind is Iterator
        return self._entries

    def require_current(self) -> None:
        """A generator is recorded at once, so what it reads must not change before its use."""
        if self.paths.changes != self._changes:
            raise UntraceableError

    def _one_by_one(self, values: list[Held]) -> Iterator[Held]:
        for value in values:
            self.require_current()
            yield value

    def members(self) -> list[tuple[Truth, Held]]:
        """Each value, after the condition on which the states being followed have it."""
        known = set(self.paths.route)
        return [
            (self.paths.condition(tuple(turn for turn in route if turn not in known)), value)
            for route, value in self.entries
        ]

    def append(self, value: Held) -> None:
        """Both sides of a branch may append, which makes one entry."""
        if self._joined or self._spent or self.iterated:
            raise UntraceableError
        self._spend_sources()
        entries, route = self._entries, self.paths.route
        while entries and are_sides(entries[-1].route, route):
            value = self.paths.chosen(self.paths.condition(route[-1:]), value, entries[-1].value)
            route = entries.pop().route[:-1]
        entries.append(Entry(route, value))

    def extend(self, values: Iterable[Held]) -> None:
        for value in values:
            self.append(value)

    def spend(self) -> None:
        """Nothing may read it again."""
        if self._joined:
            raise UntraceableError
        self._spent = True
        self._spend_sources()

    def _spend_sources(self) -> None:
        while self._sources:
            source = self._sources.pop()
            source._spent = True
            source._spend_sources()

    def joined(self, condition: Traced, other: Held) -> "Selection":
        if not isinstance(other, Selection) or other.kind is not self.kind:
            raise UntraceableError
        entries = [
            Entry((self.paths.turn(condition, taken), *route), value)
            for source, taken in ((self, True), (other, False))
            for route, value in source.entries
        ]
        both_sides = Selection(self.paths, entries, self.kind)
        both_sides._sources, self._joined, other._joined = [self, other], True, True
        return both_sides

    def copied(self) -> Held:
        """An ordinary list, array or iterator, if all states have every entry; else itself."""
        spent, members = self._spent, self.members()
        if not all(present is True for present, _ in members):
            self._spent = spent
            return self
        values = [value for _, value in members]
        if self.kind is Iterator:
            return self._one_by_one(values)
        return values if self.kind is list else objects(values)

    def fixed(self) -> Held:
        """Like `copied`, to take its place."""
        if (copy := self.copied()) is not self:
            self.spend()
        return copy

    def __eq__(self, other: object = None) -> NoReturn:
        raise UntraceableError

    __bool__ = __eq__


Members = list[tuple[Truth, Held]]


def length(members: Members) -> Quantity:
    return STAND_INS[sum](select(present, 1, 0) for present, _ in members)


def item(paths: Paths, members: Members, place: Quantity) -> Held:
    """For a place from 0 up to the length."""
    found, before = members[0][1], 0
    for present, value in members:
        found = paths.chosen(both(present, before == place), value, found)
        before = before + select(present, 1, 0)
    return found


def mapped(function: Callable[..., Held], *operands: Held) -> Selection:
    """For single numbers, and arrays that were selected alike."""
    first = next(x for x in operands if isinstance(x, Selection))
    routes = [entry.route for entry in first.entries]
    columns = [values_on(routes, operand) for operand in operands]
    return Selection(first.paths, map(Entry, routes, map(function, *columns)), np.ndarray)


def values_on(routes: list[Route], operand: Held) -> list[Held]:
    if isinstance(operand, np.ndarray | list | tuple):
        raise UntraceableError
    if not isinstance(operand, Selection):
        return [operand] * len(routes)
    if operand.kind is not np.ndarray or [entry.route for entry in operand.entries] != routes:
        raise UntraceableError
    return [entry.value for entry in operand.entries]


def contains(members: Members, sought: Held) -> Truth:
    return STAND_INS[any](both(x, binary(operator.eq, value, sought)) for x, value in members)


def _filled(function: Function, neutral: Held) -> Callable[[Members], Held]:
    return lambda members: function([select(x, value, neutral) for x, value in members])


_total = _filled(STAND_INS[sum], 0)
# Functions of a selection that may be empty.
SUMMARIES: dict[object, Callable[[Members], Held]] = {
    len: length,
    np.size: length,
    bool: lambda members: STAND_INS[any](present for present, _ in members),
    np.mean: lambda members: binary(operator.truediv, _total(members), length(members)),
    **dict.fromkeys((sum, np.sum), _total),
    **dict.fromkeys((any, np.any), _filled(STAND_INS[any], False)),
    **dict.fromkeys((all, np.all), _filled(STAND_INS[all], True)),
}
