"""Batches in the general chain.

A batch draws all its arms when it begins. The state carries an urn of how many of each are left,
and pulls take them in random order, which gives the law of independent draws.
"""

import math
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from banditproof.model.machines.layer import (
    ONE,
    Column,
    Field,
    Kind,
    Layer,
    Params,
    Seen,
    Use,
    Value,
    always_blind,
    fields_follow_arms,
)
from banditproof.model.numbers.systems import Floats, NumberSystem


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


class Urn(NamedTuple):
    depth: int  # of its layer
    size: int


def in_place_of_held_chances(layers: list[Layer], horizon: int) -> tuple[list[Layer], Urn | None]:
    """An urn has far fewer states than the chances that it was drawn from. It has the same law if
    the layers outside, when they want a draw, take it as it comes."""
    for depth, layer in enumerate(layers):
        if layer.use is Use.HOLDS:
            urn = _layer(len(layer.fields), layer.period, horizon)
            return [*layers[:depth], urn, *layers[depth + 1 :]], Urn(depth, layer.period)
        if layer.use is not Use.OVERRIDES or layer.lag:
            break
    return layers, None


def _layer(arms: int, size: int, horizon: int) -> Layer:
    def variety(t: int) -> int:
        return count(arms, max(min(size - t % size, horizon - t, 999), 1))

    fields = (*[Field(Kind.WHOLE, most=min(size, horizon))] * arms, Field(Kind.WHOLE, most=1))
    return Layer(
        _act,
        _observe,
        _asks,
        (size, ONE),
        fields,
        period=size,
        variety=variety,
        blind=always_blind,
        rename=fields_follow_arms,
    )


def _asks(asked: Value, urn: Column, seen: Seen, params: Params) -> Value:
    """The last field notes whether this pull takes a ball."""
    urn[len(urn) - 1] = asked
    return seen.t % params[0] == 0


def _act(chances: Column, urn: Column, seen: Seen, params: Params) -> None:
    balls = sum(urn[arm] for arm in range(len(chances)))
    for arm in range(len(chances)):
        chances[arm] = params[1] * urn[arm] / balls


def _observe(
    arm: Value, reward: Value, urn: Column, seen: Seen, params: Params
) -> tuple[Value, Value]:
    arms, spent = len(urn) - 1, (seen.t + 1) % params[0] == 0
    for other in range(arms):
        urn[other] = 0 if spent else urn[other] - urn[arms] * (arm == other)
    urn[arms] = 0
    return arm, reward
