"""Batches in the general chain.

A batch draws all its arms when it begins. The state carries an urn of how many of each are left,
and pulls take them in random order, which gives the law of independent draws.
"""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np
from flint import fmpq

from banditmodel.numbers.systems import Floats, NumberSystem

_fractions = np.frompyfunc(fmpq, 2, 1)


def count(arms: int, size: int) -> int:
    return math.comb(size + arms - 1, size)


def filled(
    chances: np.ndarray, size: int, numbers: NumberSystem
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each urn, the states that can draw it, and their multinomial chances of doing so."""
    for arms in combinations_with_replacement(range(len(chances)), size):
        urn = np.bincount(arms, minlength=len(chances))
        held = chances[urn > 0]
        states = np.flatnonzero((held != 0).all(axis=0))
        if len(states):
            yield urn, states, _multinomial(urn[urn > 0].tolist(), held[:, states], numbers)


def _multinomial(counts: list[int], chances: np.ndarray, numbers: NumberSystem) -> np.ndarray:
    used = list(zip(counts, chances, strict=True))
    ways = math.factorial(sum(counts)) // math.prod(map(math.factorial, counts))
    if isinstance(numbers, Floats) and ways > 2**900:
        return np.exp(math.log(ways) + sum(n * np.log(chance) for n, chance in used))
    return math.prod((chance**n for n, chance in used), start=np.array([numbers.of(ways)]))


def next_chances(urns: np.ndarray, numbers: NumberSystem) -> np.ndarray:
    """Of each arm coming out next. Both arrays have the shape (arms, states)."""
    sizes = urns.sum(axis=0)
    return urns / sizes if isinstance(numbers, Floats) else _fractions(urns, sizes)
