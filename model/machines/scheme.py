"""A wider declaration than a `Shape`, which only the tuned exact paths for two arms read.

A policy that needs one has no shape, so every other fast path turns it down.
"""

from typing import NamedTuple

from banditproof.model.machines.shape import Shape
from banditproof.model.wrappers.commitment import Commitment


class Filter(NamedTuple):
    """A layer's declaration that it remembers nothing: its chances follow from the inner ones and
    the counts, for all arms alike. On two arms, an arm's chance must not fall as its inner one
    rises."""

    # How many times it can enlarge a relative error in the smaller of two chances; and, unless it
    # `MAGNIFIES`, an absolute one.
    gain: float = 1.0
    # What floats add to the error of the smaller chance: absolutely, and relatively.
    rounding: float = 0.0
    relative_rounding: float = 0.0
    reads_counts: bool = False  # or t
    cell: float = 0.15  # what it adds to `Effort.cell`


class Scheme(NamedTuple):
    """From the inside out, the layers amount to no more than these.

    Each method gives the scheme inside one more layer, or None if no scheme describes that.
    """

    filters: tuple[tuple[int, Filter], ...] = ()  # each with the count of layers inside it
    shape: Shape = Shape()
    delay: int = 0  # the rule learns this many pulls late; only with the plain shape
    balanced: int = 0  # at first, pulls go to an arm with the fewest until each has this many

    @property
    def only_filters(self) -> bool:
        return self == Scheme(self.filters)

    def filtered(self, inside: int, declared: Filter) -> "Scheme | None":
        """It makes no difference to a filter that reads no counts when the rule learns of them."""
        passes_through = not (declared.reads_counts or self.shape.commitment or self.balanced)
        if not (self.only_filters or passes_through):
            return None
        return self._replace(filters=(*self.filters, (inside, declared)))

    def batched(self, size: int) -> "Scheme | None":
        return self._replace(shape=Shape(batch=size)) if self.only_filters else None

    def committed(self, commitment: Commitment) -> "Scheme | None":
        if self.shape.commitment or self.delay or self.balanced:
            return None
        return self._replace(shape=self.shape._replace(commitment=commitment))

    def delayed(self, pulls: int) -> "Scheme | None":
        if self.shape != Shape() or self.balanced:
            return None
        return self._replace(delay=self.delay + pulls)

    def balancing(self, pulls: int) -> "Scheme | None":
        """A decision that began in the balanced pulls could outlast them."""
        return None if self.shape.commitment else self._replace(balanced=max(self.balanced, pulls))
