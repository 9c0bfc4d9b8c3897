"""Python's containers, read as their owners mean them.

Looping over a mapping gives its keys, over a frame its headings, and over a set an order of its
own. Each would answer another question than the one asked.
"""

from collections.abc import ItemsView, Iterable, Iterator, Mapping
from itertools import islice

from banditproof.model import limits
from banditproof.model.errors import BanditError, TooLargeError
from banditproof.model.kinds import Unread


def is_list(value: object) -> bool:
    return (
        isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    )


def is_unordered(value: object) -> bool:
    return isinstance(value, set | frozenset) and len(value) > 1


def is_frame(value: object) -> bool:
    return hasattr(value, "iloc") and hasattr(value, "columns")


def at_most_cells(name: str, members: Iterable[Unread]) -> list[Unread]:
    listed = list(islice(members, limits.CELLS + 1))
    if len(listed) > limits.CELLS:
        raise TooLargeError(f"{name} can list at most {limits.CELLS:,} values")
    return listed


def keyed(value: Unread) -> list[tuple[Unread, Unread]] | None:
    """The keys and values of a mapping, or of a pandas Series or the rows of a DataFrame whose
    index is more than a count. None for anything else."""
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, ItemsView):
        return list(value)
    if hasattr(value, "iloc") and not _is_count(value.index):
        return list(zip(value.index, rows(value) if is_frame(value) else value.array, strict=True))
    return None


def _is_count(keys: Unread) -> bool:
    return list(keys) == list(range(len(keys)))


def rows(frame: Unread) -> Iterator[Unread]:
    """Each row of a DataFrame: a mapping from the headings, or a list if they only count."""
    if not frame.columns.is_unique:
        raise BanditError("the frame has two columns of the same name; rename one")
    # By columns, since a row would turn a 32-bit 0.8 into 0.800000011920929.
    cells = zip(*(column.array for _, column in frame.items()), strict=True)
    if _is_count(frame.columns):
        return map(list, cells)
    return (dict(zip(frame.columns, row, strict=True)) for row in cells)


def members(name: str, value: Unread) -> list[Unread]:
    """What a container holds, where keys would mean nothing. A set is sorted."""
    if isinstance(value, Mapping | ItemsView):
        raise BanditError(f"{name} cannot be a mapping; give a list")
    if isinstance(value, bytes | bytearray | memoryview):
        raise BanditError(f"{name} cannot be bytes; give text or a list")
    if is_frame(value):
        if len(value.columns) != 1:
            raise BanditError(f"{name} cannot be a whole frame; give one of its columns")
        value = value.iloc[:, 0]
    elif hasattr(value, "columns"):
        raise BanditError(f"{name} is a table of a kind that is not read; give a pandas DataFrame")
    if isinstance(value, set | frozenset):
        try:
            value = sorted(value)
        except TypeError:
            value = sorted(value, key=str)
    elif hasattr(value, "iloc"):
        value = value.array
    elif hasattr(value, "getA"):  # the rows of a numpy matrix are matrices again
        value = value.getA()
    return at_most_cells(name, value)


def in_order(name: str, value: Unread) -> Unread:
    """`value`, where each member's place matters."""
    if is_unordered(value):
        raise BanditError(f"{name} cannot be a set, which has no order or repeats; give a list")
    return value
