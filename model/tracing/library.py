"""A rule's calls to Python, `math` and numpy."""

import operator
from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np

from banditproof.model.numbers.real import Real
from banditproof.model.tracing import selections
from banditproof.model.tracing.kinds import Held, Quantity, Truth
from banditproof.model.tracing.memory import Memory
from banditproof.model.tracing.selections import Selection
from banditproof.model.tracing.stand_ins.of_arrays import OF_ARRAYS
from banditproof.model.tracing.stand_ins.of_numbers import conversion
from banditproof.model.tracing.stand_ins.operators import binary, objects
from banditproof.model.tracing.stand_ins.table import ELEMENTWISE, STAND_INS
from banditproof.model.tracing.tape import Traced, UntraceableError, negation, select

_CHANGING = {
    *("append", "extend", "insert", "pop", "remove", "reverse", "clear", "sort", "fill", "put"),
    *("add", "discard", "update", "setdefault", "popitem", "__setitem__"),
}
_CHANGING_FIRST = {"put", "putmask", "place", "copyto", "fill_diagonal", "heappush", "heappop"}
_EXTREMES = (max, min, np.max, np.min, np.amax, np.amin)


class OpenLoop:
    """Its number of rounds depends on the state. `advance` gives a value, and who gets it."""

    def __init__(self, rounds: Iterator[tuple[Held, Truth]]) -> None:
        self.advance = partial(next, rounds, (None, False))

    @classmethod
    def of_range(cls, *ends: Quantity) -> "OpenLoop":
        start, stop, step = (0, *ends, 1) if len(ends) == 1 else (*ends, 1)[:3]
        values = (start + step * done for done in count())
        return cls((x, x < stop if step > 0 else x > stop) for x in values)

    @classmethod
    def of_selection(cls, selection: Selection) -> "OpenLoop":
        members, selection.iterated = selection.members(), True
        length, item = selections.length(members), partial(selections.item, selection.paths)

        def rounds() -> Iterator[tuple[Held, Truth]]:
            for place in range(len(members)):
                if selection.kind is Iterator:
                    selection.require_current()
                yield item(members, place), place < length

        return cls(rounds())


class OpenRange:
    """A range whose ends depend on the state."""

    def __init__(self, *ends: Quantity) -> None:
        self.ends = ends


def call(memory: Memory, function: Held, members: list[Held], keywords: dict[str, Held]) -> Held:
    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if isinstance(owner, Selection):
        return function(*members, **keywords)
    for member in members:
        memory.draw_on(member, last_use=function is not next)
    if function is type and isinstance(members[0], Traced | Selection):
        raise UntraceableError
    if function is not len:
        members = [*map(memory.held, members)]
    if memory.tape and members and name in _CHANGING_FIRST and not isinstance(owner, np.ndarray):
        memory.paths.require_own(members[0])
    members = [x.copied() if isinstance(x, Selection) else x for x in members]
    if any(isinstance(x, Selection) for x in members):
        return _of_selection(memory, function, members, keywords)
    if isinstance(function, np.ufunc) and {"out", "where"} & set(keywords):
        return _into(memory, function, members, **keywords)
    if function is range and any(isinstance(x, Traced) for x in members):
        return OpenRange(*members)
    if function in (np.flatnonzero, np.nonzero, np.where) and len(members) == 1:
        mask = objects(members[0])
        if mask.ndim == 1 and any(isinstance(x, Traced) for x in mask):
            places = Selection.masked(memory.paths, mask, range(len(mask)))
            return places if function is np.flatnonzero else (places,)
    if function in (np.arange, np.linspace):
        members = [int(x) if isinstance(x, Real) and x == int(x) else x for x in members]
    if function in (np.array, np.asarray, np.full, np.full_like):
        return _array(memory, function, members, keywords)
    if function in (np.empty_like, np.zeros_like, np.ones_like) and not (members[1:] or keywords):
        keywords["dtype"] = memory.type_of(members[0], float)
    if isinstance(owner, np.ndarray) and name in ("fill", "sort"):
        return memory.store(owner, ..., members[0] if members else STAND_INS[np.sort](owner))
    if isinstance(owner, np.ndarray) and name in ("astype", "copy"):
        kept = memory.type_of(owner := memory.held(owner), object)
        return _array(memory, np.array, [owner, *members], {"dtype": kept} | keywords)
    if isinstance(owner, list) and name == "sort":
        for place, member in enumerate(STAND_INS[sorted](owner, **keywords)):
            memory.store(owner, place, member)
        return None
    if isinstance(owner, np.ndarray) and name in OF_ARRAYS:
        return OF_ARRAYS[name](memory.held(owner), *members, **keywords)
    if memory.tape and isinstance(owner, list | tuple) and name in ("index", "count"):
        found = objects([binary(operator.eq, member, *members) for member in owner])
        if name == "count":
            return STAND_INS[np.count_nonzero](found)
        memory.lose(negation(STAND_INS[any](found)))
        return STAND_INS[np.argmax](found)
    if name in _CHANGING and isinstance(owner, list | dict | set | np.ndarray):
        memory.require_local(owner)
    changes = name in _CHANGING and function not in STAND_INS
    if memory.tape and (changes or "out" in keywords or function is next):
        memory.paths.require_own(members[0] if function is next else owner)
    stand_in: Held = STAND_INS.get(function, function)
    return stand_in(*members, **keywords)


def _array(memory: Memory, function: Held, members: list[Held], keywords: dict[str, Held]) -> Held:
    if function is np.full:  # numpy would take the type from the value
        members[1] = objects(members[1])
    plain_count = 1 if function in (np.array, np.asarray) else 2
    dtype = members[plain_count] if members[plain_count:] else keywords.get("dtype", object)
    array = function(*members[:plain_count], dtype=object)
    if dtype is not object:
        array = objects(conversion(dtype)(array))
    return memory.typed(array, dtype)


def _into(
    memory: Memory, function: np.ufunc, members: list[Held], out: Held, where: Held = True
) -> np.ndarray:
    """As in `np.divide(wins, pulls, out=np.zeros(arms), where=pulls > 0)`."""
    found = STAND_INS.get(function, function)(*members)
    memory.store(out, ..., STAND_INS[np.where](where, found, out))
    return out


def _of_selection(
    memory: Memory, function: Held, members: list[Held], keywords: dict[str, Held]
) -> Held:
    selection = members[0]
    if function in ELEMENTWISE and not keywords:
        return selections.mapped(STAND_INS[function], *members)
    if members[1:]:
        raise UntraceableError
    if function in (list, np.array) and not keywords:
        return Selection(memory.paths, selection.entries, list if function is list else np.ndarray)
    if function in _EXTREMES or (function is next and selection.kind is Iterator):
        present = selection.members()
        memory.lose(selections.length(present) == 0)
        first = selections.item(memory.paths, present, 0)
        if function is next:
            return first
        filled = [memory.paths.chosen(there, value, first) for there, value in present]
        return STAND_INS[function](filled, **keywords)
    if function in (np.argmax, np.argmin) and not keywords:
        present = selection.members()
        length, item = selections.length(present), partial(selections.item, memory.paths, present)
        memory.lose(length == 0)
        places = (select(place < length, place, 0) for place in range(len(present)))
        return STAND_INS[function](objects([*map(item, places)]))
    if keywords or (function is bool and selection.kind is not list):
        raise UntraceableError
    return selections.SUMMARIES[function](selection.members())
