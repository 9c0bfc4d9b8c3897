"""The general chain: the recursion for any machine, any number of arms and any number system.

It lists a stage's states in arrays, and finds the flows that meet by hashing.
"""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from banditproof.exact import urns
from banditproof.exact.budget import droppable_mass
from banditproof.exact.choices import Chooser, doubted_mass
from banditproof.exact.recursion import lightest, move
from banditproof.exact.stages import Move, Stage
from banditproof.exact.state_table import StateTable, keys_of, state_bytes
from banditproof.model import memory
from banditproof.model.counts import Counts
from banditproof.model.machines.machine import Shown, States
from banditproof.model.numbers.systems import Floats, NumberSystem
from banditproof.model.policy import Policy
from banditproof.model.world import FixedMeans, World


def merges_counts(policy: Policy, world: World) -> bool:
    """Whether only the differences between two arms' counts matter, so that states can merge."""
    shape = policy.shape
    if not (shape and policy.reducible and isinstance(world, FixedMeans)):
        return False
    measures_length = shape.commitment and shape.commitment.length
    return not measures_length and policy.plan(world.arms, 0).differences_only


class Chain:
    """Iterating gives the stages from `start` to the horizon, inside `numbers.working()`."""

    def __init__(
        self,
        policy: Policy,
        world: World,
        horizon: int,
        numbers: NumberSystem,
        start: Counts | None = None,
    ) -> None:
        self.policy, self.world, self.horizon, self.numbers = policy, world, horizon, numbers
        self.arms = world.arms
        self.start = start or Counts.none(world.arms)
        self.chooser = Chooser(policy, self.start, horizon, numbers)
        self.machine, self.merges = self.chooser.machine, merges_counts(policy, world)
        self.states, self.mass = self.machine.start(), numbers.array([1])
        self.carry = self.chooser.first_carry()  # the rule's cache, which its counts decide
        self.stopped: np.ndarray | None = None
        self.dropped, self.doubted = 0.0, numbers.of(0)
        self.arrivals: list[int] = []  # for each pull made, the most flows that met in one state

    def __iter__(self) -> Iterator[Stage]:
        first = self.start.t
        numbers = self.numbers
        if isinstance(numbers, Floats):
            droppable = droppable_mass(self.world, self.horizon - first, numbers)
        for t in range(first, self.horizon):
            stage = self._stage(t, self._moves(t))
            yield stage
            self._advance(t, [each.without(self.stopped) for each in stage.moves])
            self.stopped = None
            if isinstance(numbers, Floats):
                self._trim(droppable[t - first])
        yield self._stage(self.horizon, [])

    def stop(self, states: np.ndarray) -> None:
        """Follow these states of the current stage no further."""
        self.stopped = states

    def deciding(self, t: int) -> np.ndarray:
        """The states of the current stage in which the rule is asked."""
        return self.machine.asked(self.states, t)

    def _keep(self, states: np.ndarray) -> None:
        self.states, self.mass = self.states.take(states), self.mass[states]
        self.carry = [part[states] for part in self.carry]

    def _require_memory(self, t: int, states: int) -> None:
        each = state_bytes(self.arms, self.numbers, t, self.chooser.rule.denominators_grow)
        memory.require(min(states, 10**200) * (each + self.chooser.extra_bytes))

    def _stage(self, t: int, moves: list[Move]) -> Stage:
        wins, losses = self.machine.counts(self.states)
        return Stage(t, wins, losses, self.mass, moves, self.dropped, self.doubted)

    def _chances(self, t: int, depths: range | None = None, uses: int = 1) -> np.ndarray:
        chances, unsure = self.chooser.chances(self.states, self.carry, t, depths)
        if unsure.any():
            self.doubted += doubted_mass(self.mass, unsure, uses)
        return chances

    def _draw_urns(self, t: int, urn: urns.Urn) -> None:
        """Split each state by how many of the batch's pulls go to each arm: a multinomial."""
        size = min(urn.size, self.horizon - t)
        self._require_memory(t, len(self.states) * urns.count(self.arms, size))
        chances = self._chances(t, range(urn.depth + 1, len(self.machine.layers)), size)
        drawn, parents, shares = zip(*urns.filled(chances, size, self.numbers), strict=True)
        self._keep(np.concatenate(parents))
        self.mass = self.mass * np.concatenate(shares)
        held = self.machine.fields(self.states, urn.depth)
        for arm, balls in enumerate(np.repeat(drawn, [*map(len, parents)], axis=0).T):
            held[arm] = balls

    def _moves(self, t: int) -> list[Move]:
        urn = self.chooser.urn
        if urn and t % urn.size == 0:
            self._draw_urns(t, urn)
            chances = self._chances(t, range(urn.depth + 1))
        else:
            chances = self._chances(t)
        before = self._stage(t, [])
        return [
            move(before, arm, np.flatnonzero(~(chance == 0)), chance, self.world, self.numbers)
            for arm, chance in enumerate(chances)
        ]

    def _advance(self, t: int, moves: list[Move]) -> None:
        self._require_memory(t, len(self.states))
        labels: dict[Hashable, int] = {}
        table = StateTable(keys_of(self.states.take(np.zeros(1, int)), labels), len(self.states))
        arrivals, carries, reals = [], [], []
        for arm, pull in enumerate(moves):
            parents = pull.states
            assert isinstance(parents, np.ndarray)
            for reward, flow in ((1, pull.won), (0, pull.lost)):
                if len(flow):
                    children, shown = self._children(parents, t, arm, reward)
                    places, firsts = table.add(keys_of(children, labels))
                    self._require_memory(t, table.size)  # many arms multiply the states at once
                    arrivals.append((places, firsts, flow))
                    carries.append(self._carried(parents, firsts, shown))
                    reals.append([field[firsts] for field in children.real])
        if isinstance(self.numbers, Floats):
            self.mass = np.zeros(table.size)
        else:  # exact sums are dear, so the first arrival is stored and not added to zero
            self.mass = np.concatenate([flow[firsts] for _, firsts, flow in arrivals])
            arrivals = [
                (np.delete(at, firsts), firsts, np.delete(flow, firsts))
                for at, firsts, flow in arrivals
            ]
        for places, _, flow in arrivals:
            np.add.at(self.mass, places, flow)
        self.arrivals.append(self._most_arrivals([places for places, _, _ in arrivals]))
        whole = np.ascontiguousarray(table.rows[:, : self.states.whole.shape[1]])
        self.states = States(whole, [np.concatenate(x) for x in zip(*reals, strict=True)])
        self.carry = [np.concatenate(parts) for parts in zip(*carries, strict=True)]

    def _most_arrivals(self, places: list[np.ndarray]) -> int:
        """Without layers, an arm and its outcome tell which state a flow came from."""
        if self.machine.layers and places:
            return int(np.bincount(np.concatenate(places)).max(initial=0))
        return len(places)

    def _children(
        self, parents: np.ndarray, t: int, arm: int, reward: int
    ) -> tuple[States, Shown | None]:
        children = self.states.take(parents)
        shown = self.machine.observe(children, t, arm, reward)
        if self.merges:
            for counts in self.machine.counts(children):
                counts -= counts.min(axis=0)
        return children, shown

    def _carried(self, parents: np.ndarray, firsts: np.ndarray, shown: Shown | None) -> Any:
        """The cache of each new state, from the first state to reach it."""
        at = parents[firsts]
        carry = [part[at] for part in self.carry]
        if not (carry and shown):
            return carry
        lesson = Shown(*(x[firsts] if np.ndim(x) else x for x in shown))
        return self.chooser.next_carry(carry, self.states.take(at), lesson)

    def _trim(self, droppable: float) -> None:
        cut = lightest(np.bincount(self.mass.view(np.int64) >> 52, self.mass), droppable)
        if cut.least_kept:
            self.dropped += cut.dropped
            self._keep(np.flatnonzero(self.mass >= cut.least_kept))
