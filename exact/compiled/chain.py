"""The compiled chain's stages.

A stage is a list of blocks in order of rank, which a pull never lowers. So it is worked through in
rounds, and a block of the next stage is made as soon as this one has passed its rank. Flows are
kept only that long, and states for little more than one stage. How the work is cut into tasks
depends on counts alone, never on the threads.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from banditproof.exact.budget import droppable_mass
from banditproof.exact.compiled import meeting
from banditproof.exact.compiled.cells import Blocks, Cells
from banditproof.exact.compiled.choosing import CellChooser, computes
from banditproof.exact.compiled.meeting import Met
from banditproof.exact.compiled.pieces import Pieces, pieces_of, ranks_of
from banditproof.exact.compiled.symmetry import Symmetry
from banditproof.exact.recursion import Cut, lightest, move
from banditproof.exact.stages import Stage
from banditproof.exact.tuned.blocks import Space
from banditproof.model import memory
from banditproof.model.counts import Counts
from banditproof.model.machines.layer import always_blind
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy
from banditproof.model.work import Workers
from banditproof.model.world import World

Found = TypeVar("Found")
Item = TypeVar("Item")

FLOWS_A_TASK = 2**19
TASKS_A_ROUND = 32
_PAST_ALL = 2**62  # ranks


class Size(NamedTuple):
    cells: int
    groups: int


@dataclass
class _Moved(Generic[Found]):
    """What became of some cells."""

    found: list[Found] = field(default_factory=list)
    pieces: list[Pieces] = field(default_factory=list)
    doubted: float = 0.0
    cells: int = 0
    groups: int = 0

    def take_in(self, more: "_Moved[Found]") -> None:
        self.found += more.found
        self.pieces += more.pieces
        self.doubted += more.doubted
        self.cells += more.cells
        self.groups += more.groups


class CompiledChain:
    """To be used inside `numbers.working()`. Arms are merged if the policy is `reducible`, and
    then a stage's arms are places in `Symmetry.order`."""

    def __init__(
        self, policy: Policy, world: World, horizon: int, numbers: Floats, start: Counts
    ) -> None:
        self.policy, self.world, self.horizon, self.numbers = policy, world, horizon, numbers
        self.start, self.chooser = start, CellChooser(policy, start, horizon, numbers)
        self.machine = self.chooser.machine
        self.symmetry = Symmetry.of(policy, world, start)
        self.stored, self.cut = deque([Blocks.first(self.machine)]), Cut(0.0, 0.0)
        self.dropped = self.doubted = 0.0
        self.arrivals: list[int] = []  # for each pull made, the most flows that met in one state
        self.sizes: list[Size] = []  # of each stage that has moved
        # Layers that run for each cell make many arrays, which are faster if they fit in cache.
        by_cells = any(computes(x) or x.blind is not always_blind for x in self.machine.layers)
        self.flows_a_task = FLOWS_A_TASK // 4 if by_cells else FLOWS_A_TASK
        self._space, self._held = Space(), 0

    def pulls(
        self, see: Callable[[Stage], Found], threads: int, to_the_end: bool = False
    ) -> Iterator[list[Found]]:
        """For each pull, what `see` finds in each part of its stage. Any thread may call `see`.

        At each, `doubted` includes that pull, and `dropped` is what its stage lacks. The states
        after the last are made only if they are wanted.
        """
        first = self.start.t
        droppable = droppable_mass(self.world, self.horizon - first, self.numbers)
        with Workers(threads) as self._workers:
            for t in range(first, self.horizon):
                self.dropped += self.cut.dropped
                yield self._pull(t, see, to_the_end or t + 1 < self.horizon, droppable[t - first])
        self.dropped += self.cut.dropped

    def cells_left(self) -> Iterator[Cells]:
        """Those of the present stage, which this uses up."""
        while self.stored:
            yield self.stored.popleft().cells(self.machine, self.cut.least_kept)

    def _pull(
        self, t: int, see: Callable[[Stage], Found], leads_on: bool, droppable: float
    ) -> list[Found]:
        whole, made = _Moved[Found](), list[Met]()
        while self.stored:
            self._held = sum(x.size for x in self.stored) + sum(x.size for x in whole.pieces)
            self._held += sum(met.blocks.size for met in made)
            tasks = min(len(self.stored), TASKS_A_ROUND)
            taken = [self.stored.popleft() for _ in range(tasks)]
            for moved in self._map(partial(self._moved, t, see, leads_on), taken):
                whole.take_in(moved)
            made += self._made(whole.pieces)
        self.doubted += whole.doubted
        self.sizes.append(Size(whole.cells, whole.groups))
        self._store(t, made, droppable)
        return whole.found

    def _made(self, waiting: list[Pieces]) -> list[Met]:
        """The blocks that can get no more flows. Their pieces are taken out of `waiting`."""
        passed = self._first_rank()
        due = [part for part in waiting if part.ranks[0] < passed]
        waiting[:] = [
            part if part.ranks[0] >= passed else part.between(passed, _PAST_ALL)
            for part in waiting
            if part.ranks[-1] >= passed
        ]
        portions = meeting.portions(due, passed, self.flows_a_task)
        return list(self._map(partial(meeting.add_up, due, self._space), portions))

    def _store(self, t: int, made: list[Met], droppable: float) -> None:
        self.stored.extend(met.blocks for met in made)
        by_exponent = sum((met.by_exponent for met in made), np.zeros(meeting.EXPONENTS))
        self.cut = lightest(by_exponent, droppable)
        # Where wins are put in order, a piece can bring a cell one flow for each tied arm.
        each = min(self.symmetry.largest, t + 1) if self.symmetry.orders_wins else 1
        self.arrivals.append(each * max((met.arrivals for met in made), default=0))

    def _map(self, job: Callable[[Item], Found], items: Sequence[Item]) -> Iterable[Found]:
        return self._workers.map(job, items) if len(items) > 1 else map(job, items)

    def _first_rank(self) -> int:
        """Of the blocks that have not moved yet."""
        if not self.stored:
            return _PAST_ALL
        return int(ranks_of(self.machine.counts(self.stored[0].keys)[1][:, :1])[0])

    def _moved(
        self, t: int, see: Callable[[Stage], Found], leads_on: bool, blocks: Blocks
    ) -> _Moved[Found]:
        moved = _Moved[Found]()
        for cells, chances in self._chosen(blocks, t, moved):
            stage = Stage(t, *cells.true_counts, cells.mass, [], self.dropped, self.doubted)
            moves = [
                move(stage, arm, slice(None), chance, self.world, self.numbers)
                for arm, chance in enumerate(chances)
            ]
            moved.found.append(see(replace(stage, moves=moves)))
            moved.cells, moved.groups = moved.cells + len(cells), moved.groups + len(cells.firsts)
            if leads_on:
                forget = t + 1 == self.horizon and not self.symmetry.sets
                pieces = pieces_of(cells, moves, t, self.symmetry, forget)
                if len(pieces.ranks):
                    moved.pieces.append(pieces)
                self._held += pieces.size
                memory.require(self._held)
            if self._workers.stopping.is_set():
                break
        return moved

    def _chosen(
        self, blocks: Blocks, t: int, moved: _Moved[Found]
    ) -> Iterator[tuple[Cells, np.ndarray]]:
        """The cells, split by a batch's draws if one begins, with their chances of each arm."""
        chooser, urn = self.chooser, self.chooser.urn
        cells = blocks.cells(self.machine, self.cut.least_kept)
        if not len(cells):
            return
        cells = cells.split(~self.machine.blind(cells.firsts, t))
        parts, depths = iter([cells]), None
        if urn and t % urn.size == 0:
            size = min(urn.size, self.horizon - t)
            inside = range(urn.depth + 1, len(self.machine.layers))
            chances, doubt = chooser.of_cells(cells, t, inside, size)
            moved.doubted += doubt
            parts = chooser.with_urns(cells, chances, size, self.flows_a_task // self.world.arms)
            depths = range(urn.depth + 1)
        for part in parts:
            chances, doubt = chooser.of_cells(part, t, depths)
            moved.doubted += doubt
            yield part, chances
