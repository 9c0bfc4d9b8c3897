"""Lists with an entry for each arm, which may be named (`new=0.05`) or repeated (`0.4*99`).

Names are only shown. Arms keep the order in which they were given.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from banditproof.model import containers, limits, values
from banditproof.model.errors import BanditError, TooLargeError
from banditproof.model.kinds import Unread

Names = tuple[str, ...]  # one for each arm, "" where it has none; or empty if none has
_REPEAT = re.compile(r"([^*]+(?:\*\*[^*]+)?)\*([^*]+)")  # 10**-2 is a power


class PerArm(NamedTuple):
    entries: list[Unread]
    names: Names


def read_per_arm(what: str, given: Unread) -> PerArm:
    """One number for each arm, still unread."""
    pairs = _keyed(given) or [
        _split(member) for member in values.items(what, containers.in_order(what, given))
    ]
    _check_distinct(name for name, _ in pairs)
    entries: list[Unread] = []
    names: list[str] = []
    for name, member in pairs:
        entry, count = member, 1
        if isinstance(member, str) and (repeat := _REPEAT.fullmatch(member)):
            entry = repeat[1]
            count = values.whole("the count in a repeat such as 0.4*99", repeat[2], 1, limits.ARMS)
        if len(entries) + count > limits.ARMS:
            raise TooLargeError(f"there can be at most {limits.ARMS:,} arms")
        entries += [entry] * count
        names += [name] * count
    return PerArm(entries, tuple(names) if any(names) else ())


def read_priors(given: Unread) -> tuple[tuple[values.BetaParameters, ...], Names]:
    """A world's priors: as `values.beta_priors`, or named as in `control=1,1` or by keys."""
    keyed = _keyed(given)
    if keyed and all(containers.is_list(pair) or "," in str(pair) for _, pair in keyed):
        pairs = keyed
    else:
        pairs = [
            _named_pair(pair) for pair in values.lists("prior", containers.in_order("prior", given))
        ]
    names = tuple(name for name, _ in pairs)
    _check_distinct(names)
    return values.beta_priors([pair for _, pair in pairs]), names if any(names) else ()


def _named_pair(given: Unread) -> tuple[str, Unread]:
    if containers.keyed(given):
        return "", given
    pair = values.items("prior", containers.in_order("a prior", given))
    split = [_split(member) for member in pair]
    if len(pair) != 2:
        return "", pair
    if split[1][0]:  # alpha=1,beta=2
        return "", dict(split)
    return split[0][0], [split[0][1], pair[1]]


def matched(what: str, given: Unread, names: Names, arms: int) -> list[Unread]:
    """An entry for each of a world's arms. Keys are its `names`, or else places from 0."""
    entries, keys = read_per_arm(what, given)
    if len(entries) != arms:
        raise BanditError(f"give {what} for each of the {arms} arms")
    if not keys:
        return entries
    wanted = names if set(keys) == set(names) else tuple(map(str, range(arms)))
    if sorted(keys) != sorted(wanted):
        known = ", ".join(names or wanted)[:80]
        raise BanditError(f"{what} must name the arms as the prior does ({known}), or be a list")
    by_key = dict(zip(keys, entries, strict=True))
    return [by_key[key] for key in wanted]


def written(texts: Sequence[str], names: Names) -> list[str]:
    """Members that `read_per_arm` reads back, with runs of equal arms as repeats."""
    members = []
    for (name, text), run in groupby(zip(names or [""] * len(texts), texts, strict=True)):
        count, member = len(list(run)), f"{name}={text}" if name else text
        is_short = count < (2 if name else 3)
        members += [member] * count if is_short else [f"{member}*{count}"]
    return members


def _keyed(given: Unread) -> list[tuple[str, Unread]]:
    return [(" ".join(str(key).split()), value) for key, value in containers.keyed(given) or ()]


def _split(member: Unread) -> tuple[str, Unread]:
    if not isinstance(member, str) or "=" not in member:
        return "", member
    name, _, entry = member.rpartition("=")
    if not name.strip():
        raise BanditError(f"{member[:60]!r} lacks a name before its =; write it like new=0.05")
    return " ".join(name.split()), entry


def _check_distinct(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if name and count > 1:
            raise BanditError(f"two arms are called {name[:60]!r}; give each its own name")
