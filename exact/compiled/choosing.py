"""A policy's chances in the cells of blocks."""

from collections.abc import Iterator, Sequence

import numpy as np

from banditproof.exact import urns
from banditproof.exact.choices import Choices, Chooser, doubted_mass
from banditproof.exact.compiled import by_rows
from banditproof.exact.compiled.cells import Cells
from banditproof.model.counts import Counts
from banditproof.model.machines.layer import Layer, Use
from banditproof.model.numbers.accuracy import Form
from banditproof.model.numbers.bulk_enclosures import BulkEnclosures
from banditproof.model.numbers.systems import Floats
from banditproof.model.policy import Policy


def computes(layer: Layer) -> bool:
    """Whether it may do more with chances than pass them on, replace them, or draw a batch."""
    return layer.use is not Use.OVERRIDES and layer.period == 1


class CellChooser(Chooser):
    """The layers run once for each group, and once for each cell only if they must change the
    rule's chances there."""

    enclosures = BulkEnclosures

    def __init__(self, policy: Policy, start: Counts, horizon: int, numbers: Floats) -> None:
        super().__init__(policy, start, horizon, numbers)
        self.recurrence = None  # cells carry no cache
        if self.arms == 2 and (rows := self.rule.rows()):
            self.form, self.decide = Form.ROWS, by_rows.decider(rows)
        else:
            self.form, self.decide = Form.FLOATS, self.rule.bulk_floats()

    def of_cells(
        self, cells: Cells, t: int, depths: range | None = None, uses: int = 1
    ) -> tuple[np.ndarray, float]:
        """The chances outside the layers at `depths`, and the mass that they may send astray."""
        if self.machine.layers:
            chances, unsure = self._layered(cells, t, depths)
        else:
            chances, unsure = self.of_rule(*cells.true_counts, [], t)
        return chances, doubted_mass(cells.mass, unsure, uses) if unsure.any() else 0.0

    def _layered(self, cells: Cells, t: int, depths: range | None) -> Choices:
        machine, asked = self.machine, self.asked(cells.firsts, t, depths)
        groups, sizes = np.flatnonzero(asked), cells.sizes[asked]
        of_firsts, inner = self.even(len(asked)), self.even(0)
        if len(groups):
            inner = self.of_rule(*cells.counts(groups, len(machine.layers)), [], t)
            firsts = np.cumsum(sizes) - sizes
            of_firsts.chances[:, groups] = inner.chances[:, firsts]
            of_firsts.unsure[groups] = inner.unsure[firsts]
        single = len(asked) == len(cells)
        passes = single or machine.passes_chances(cells.firsts.take(groups), t, depths)
        of_firsts = self.through_layers(cells.firsts, t, depths, of_firsts)  # and their states move
        if single:
            return of_firsts
        if len(groups) and not passes:
            inner = self.through_layers(cells.states(groups), t, depths, inner)
        elif self.enclosed:  # what the enclosures would have charged, at the rule's own clock
            inner = Choices(inner.chances, inner.unsure + sum(self.accuracy(t)))
        chances = cells.spread(of_firsts.chances, asked, inner.chances)
        return Choices(chances, cells.spread(of_firsts.unsure[None], asked, inner.unsure[None])[0])

    def with_urns(self, cells: Cells, chances: np.ndarray, size: int, most: int) -> Iterator[Cells]:
        """Split each cell by how many of a batch's pulls go to each arm, about `most` at a time."""
        drawn, count = [], 0
        for each in urns.filled(chances, size, self.numbers):
            drawn.append(each)
            if (count := count + len(each[1])) >= most:
                yield self._filled(cells, drawn)
                drawn, count = [], 0
        if drawn:
            yield self._filled(cells, drawn)

    def _filled(self, cells: Cells, drawn: Sequence[tuple[np.ndarray, ...]]) -> Cells:
        assert self.urn
        balls, parents, shares = zip(*drawn, strict=True)
        chosen, urn_of = np.concatenate(parents), np.repeat(range(len(balls)), [*map(len, parents)])
        group_of = np.repeat(np.arange(len(cells.firsts)), cells.sizes)[chosen]
        begins = np.diff(urn_of * len(cells.firsts) + group_of, prepend=-1) != 0
        split = cells.regrouped(chosen, begins, cells.mass[chosen] * np.concatenate(shares))
        held, urn_of = self.machine.fields(split.firsts, self.urn.depth), urn_of[begins]
        for arm, of_arm in enumerate(np.transpose(balls)):
            held[arm] = of_arm[urn_of]
        split.blocks = np.cumsum(np.diff(urn_of * len(cells) + split.blocks, prepend=-1) != 0) - 1
        return split
