"""Following both sides of a branch, and joining them again."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import reduce
from types import CellType
from typing import NamedTuple

import numpy as np

from banditproof.model.tracing.kinds import Held, Truth
from banditproof.model.tracing.stand_ins.operators import elementwise, objects
from banditproof.model.tracing.tape import Traced, UntraceableError, both, either, negation, select

_CHANGEABLE = (np.ndarray, list, tuple, dict, set, Iterator, CellType)  # or holders of such


class Turn(NamedTuple):
    """One side of a branch."""

    place: int  # of its condition on the tape
    taken: bool


Route = tuple[Turn, ...]  # empty for all states


class Path(NamedTuple):
    route: Route
    variables: dict[str, Held]


class Varying(ABC):
    """A list or array whose length depends on the state."""

    @abstractmethod
    def joined(self, condition: Traced, other: Held) -> "Varying":
        """This one where `condition` holds, and else the other."""


class Paths:
    """Which states are being followed, and the arrays and lists that they may change."""

    def __init__(self) -> None:
        self.route: Route = ()
        self.places: dict[int, set[int]] = {}  # in the code, where each list may have been made
        self.varying: set[int] = set()  # those whose lists turned out to differ in length
        self.changes = 0  # to arrays and shared variables, which a generator may have read
        self._conditions: dict[int, Traced] = {}
        # Objects are kept along with their ids, so that no id is used twice.
        self._born: dict[int, tuple[object, Route]] = {}
        self._joined: dict[int, object] = {}
        self._sources: dict[int, tuple[Held, Traced, Held, Held]] = {}

    def turn(self, condition: Traced, taken: bool) -> Turn:
        if condition.negates is not None:
            condition, taken = condition.negates, not taken
        self._conditions[condition.place] = condition
        return Turn(condition.place, taken)

    def condition(self, route: Route) -> Truth:
        """True for the states that take `route`."""
        sides = ((self._conditions[turn.place], turn.taken) for turn in route)
        return reduce(both, (x if taken else negation(x) for x, taken in sides), True)

    def join(self, paths: list[Path]) -> Path:
        """Sides of the same branch go first, so that a finished branch leaves no trace."""
        waiting: list[Path] = []
        for path in sorted(paths, key=lambda path: path.route):
            while waiting and are_sides(waiting[-1].route, path.route):
                path = self._join_two(waiting.pop(), path)
            waiting.append(path)
        return reduce(self._join_two, sorted(waiting, key=lambda path: -len(path.route)))

    def _join_two(self, first: Path, second: Path) -> Path:
        pairs = enumerate(zip(first.route, second.route, strict=False))
        fork = next((at for at, (x, y) in pairs if x != y), 0)
        route, own, other = first.route[:fork], first.route[fork:], second.route[fork:]
        if not are_sides(own, other):
            route += (self.turn(either(self.condition(own), self.condition(other)), True),)
        is_first = self.condition(own[:1] if are_sides(own[:1], other[:1]) else own)
        variables = {
            name: self.chosen(is_first, value, second.variables[name])
            for name, value in first.variables.items()
            if name in second.variables
        }
        return Path(route, variables)

    def chosen(self, condition: Truth, yes: Held, no: Held) -> Held:
        """`select`, for arrays, lists and tuples too."""
        if yes is no:
            return yes
        if isinstance(condition, bool):
            return yes if condition else no
        if isinstance(yes, Varying) and isinstance(no, Varying):
            return yes.joined(condition, no)
        if not isinstance(yes, np.ndarray | list | tuple | Varying):
            return select(condition, yes, no)
        places = self.places.get(id(yes), set()) | self.places.get(id(no), set())
        if isinstance(yes, Varying) or isinstance(no, Varying) or len(yes) != len(no):
            self.varying |= places
            raise UntraceableError
        members = [self.chosen(condition, x, y) for x, y in zip(yes, no, strict=True)]
        if isinstance(yes, tuple):
            return tuple(members)
        joined = objects(members) if isinstance(yes, np.ndarray) else members
        self._joined |= {id(_owner(yes)): yes, id(_owner(no)): no}
        self._sources[id(joined)], self.places[id(joined)] = (joined, condition, yes, no), places
        return joined

    def note(self, made: object) -> None:
        """A view is as old as its array, and the lists in a list are no younger than it."""
        made = _owner(made)
        if isinstance(made, _CHANGEABLE) and id(made) not in self._born:
            self._born[id(made)] = (made, self.route)
            if isinstance(made, list | tuple | dict):
                for member in made.values() if isinstance(made, dict) else made:
                    self.note(member)

    def _is_own(self, target: object) -> bool:
        return self._born.get(id(_owner(target)), (None, ()))[1] == self.route

    def require_own(self, target: object) -> None:
        """For a change that cannot be made for only some states, such as to a list's length."""
        shared = id(target) in self._joined or id(target) in self._sources
        if shared or not self._is_own(target) or isinstance(target, Varying):
            self.varying |= self.places.get(id(target), set())
            raise UntraceableError

    def store(self, target: Held, index: Held, value: Held, condition: Truth = True) -> None:
        """`target[index] = value`, for the states on the route that meet `condition`."""
        if id(_owner(target)) in self._joined:  # a joined copy of it would be out of date
            raise UntraceableError
        if not self._is_own(target):
            condition = both(self.condition(self.route), condition)
        if condition is True:
            target[index] = value
        elif isinstance(target, np.ndarray):
            target[index] = elementwise(select)(condition, value, target[index])
        elif condition is not False:
            target[index] = self.chosen(condition, value, target[index])
        self._write_back(_owner(target))

    def _write_back(self, changed: Held) -> None:
        """A joined array stands for one of its sources, which may have other names."""
        if id(changed) in self._sources:
            _, condition, yes, no = self._sources[id(changed)]
            for source, side in ((yes, condition), (no, negation(condition))):
                source[:] = elementwise(select)(side, changed, source)
                self._write_back(_owner(source))


def _owner(target: Held) -> Held:
    is_view = isinstance(target, np.ndarray) and target.base is not None
    return target.base if is_view else target


def are_sides(first: Route, second: Route) -> bool:
    """Whether the routes differ only in the side that they took last."""
    if not first or not second or first[:-1] != second[:-1]:
        return False
    return first[-1].place == second[-1].place and first[-1].taken != second[-1].taken
