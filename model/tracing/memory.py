"""Reading and changing the arrays and lists of a rule, for all the states being followed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from banditproof.model.numbers.real import Real
from banditproof.model.tracing import selections
from banditproof.model.tracing.kinds import Held, Quantity, Truth
from banditproof.model.tracing.paths import Paths
from banditproof.model.tracing.selections import Selection
from banditproof.model.tracing.stand_ins.of_numbers import conversion
from banditproof.model.tracing.stand_ins.operators import elementwise, is_mask, is_open, objects
from banditproof.model.tracing.tape import (
    Tape,
    Traced,
    UntraceableError,
    both,
    either,
    is_truth,
    select,
)

_SMALL_TABLE = 32  # entries, which are chosen among one by one


@dataclass(eq=False)
class _Rows:
    """Part of a user's table: entries of this `shape` from `start`, counted flat."""

    table: np.ndarray
    start: Held
    shape: tuple[int, ...]


class Memory:
    """A rule's own arrays hold objects. One that holds numbers is the user's data, only read."""

    def __init__(self, tape: Tape | None) -> None:
        self.tape, self.paths = tape, Paths()
        self.lost: Truth = False  # true for the states that the tape does not cover
        self._types: dict[int, tuple[np.ndarray, np.dtype]] = {}
        self._globals: set[int] = set()
        self._drawn_on: dict[int, object] = {}

    def lose(self, condition: Truth) -> None:
        self.lost = either(self.lost, both(self.paths.condition(self.paths.route), condition))

    def typed(self, array: np.ndarray, dtype: DTypeLike) -> np.ndarray:
        if np.dtype(dtype).kind in "biu":
            self._types[id(array)] = (array, np.dtype(dtype))
        return array

    def type_of(self, array: object, otherwise: DTypeLike) -> Held:
        return self._types.get(id(array), (None, otherwise))[1]

    def held(self, value: Held) -> Held:
        """`value` with no numbers of numpy's, which would round and overflow."""
        if isinstance(value, np.generic):
            return value.item()
        if is_data(value):
            value = self.typed(value.astype(object), value.dtype)
        if self.tape:
            self.paths.note(value)
        return value

    def read(self, value: Held) -> Held:
        """Like `held`, without copying what may be a large table."""
        return value if is_data(value) else self.held(value)

    def read_global(self, value: Held) -> Held:
        self._globals.add(id(value))
        return self.read(value)

    def draw_on(self, members: object, last_use: bool = True) -> None:
        """States share an iterator, though they may take different numbers of its members."""
        if self.tape and isinstance(members, Iterator):
            if id(members) in self._drawn_on:
                raise UntraceableError
            if last_use:
                self._drawn_on[id(members)] = members

    def require_local(self, target: object) -> None:
        if is_data(target) or (
            isinstance(target, list | dict | set) and id(target) in self._globals
        ):
            raise TypeError("it changes data from outside itself; change a copy instead")

    def item(self, members: Held, index: Held) -> Held:
        if self.tape and (_is_open(index) or isinstance(members, Selection | _Rows)):
            return self.held(self._open_item(members, index))
        found = members[_index(index)]
        is_part = is_data(found) and np.may_share_memory(found, members)
        return found if is_part else self.held(found)

    def _open_item(self, members: Held, index: Held) -> Held:
        if isinstance(index, Selection):
            return selections.mapped(lambda place: self._item_if_there(members, place), index)
        if isinstance(index, np.ndarray):
            if is_mask(index):
                return Selection.masked(self.paths, index, self.held(members))
            return elementwise(lambda place: self.item(members, place))(index)
        if isinstance(index, tuple):
            for place in index:
                if isinstance(place, slice | np.ndarray | list | Selection):
                    raise UntraceableError
                members = self.item(members, place)
            return members
        if isinstance(members, Selection):
            present = members.members()
            return selections.item(
                self.paths, present, self._place(index, selections.length(present))
            )
        if is_data(members) and members.size > _SMALL_TABLE:
            members = _Rows(members, 0, members.shape)
        if isinstance(members, _Rows):
            shape = members.shape[1:]
            start = members.start + self._place(index, members.shape[0]) * math.prod(shape)
            return _Rows(members.table, start, shape) if shape else start.looked_up(members.table)
        if not isinstance(members, np.ndarray | list | tuple | range):
            raise UntraceableError
        members, index = self.held(members), self._place(index, len(members))
        found = members[0]
        for place in range(1, len(members)):
            found = self.paths.chosen(index == place, members[place], found)
        return found

    def _item_if_there(self, members: Held, place: Quantity) -> Held:
        if is_truth(place):  # a mask of varying length
            raise UntraceableError
        return self.item(members, place)

    def _place(self, index: Held, length: Quantity) -> Quantity:
        """Counted from the start. States where there is no such place are lost."""
        self.lose(either(either(index < -length, index >= length), index != index // 1))
        return select(index < 0, index + length, index)

    def store(self, target: Held, index: Held, value: Held, condition: Truth = True) -> None:
        self.require_local(target)
        self.paths.changes += 1
        if isinstance(target, np.ndarray) and not isinstance(value, Selection):
            dtype = self.type_of(target, bool if is_mask(target) else float)
            value = conversion(dtype)(value)
        if not self.tape:
            target[_index(index)] = value
        elif isinstance(index, Selection):
            routes = [entry.route for entry in index.entries]
            if index.kind is list and isinstance(value, Selection):
                raise UntraceableError
            values = selections.values_on(routes, value)
            for (present, place), member in zip(index.members(), values, strict=True):
                if is_truth(place):
                    raise UntraceableError
                self.store(target, place, member, present)
        elif isinstance(index, Traced):
            if isinstance(target, dict):
                raise UntraceableError
            index = self._place(index, len(target))
            for place in range(len(target)):
                self.paths.store(target, place, value, both(condition, index == place))
        elif _is_open(index) and is_mask(index):
            self.store(target, Selection.masked(self.paths, index, range(len(target))), value)
        elif _is_open(index) and isinstance(index, np.ndarray):
            values = [*np.broadcast_to(objects(value), index.shape)]
            for place, member in zip(index, values, strict=True):
                self.store(target, place, member)
        else:
            self.paths.store(target, _index(index), value, condition)


def is_data(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf"


def _is_open(index: object) -> bool:
    return isinstance(index, Selection) or is_open(index)


def _index(index: Held) -> Held:
    """As numpy wants it."""
    if isinstance(index, tuple):
        return tuple(map(_index, index))
    if isinstance(index, np.ndarray) and index.dtype == object:
        return index.astype(bool if is_mask(index) else int)
    return int(index) if isinstance(index, Real) and index == int(index) else index
