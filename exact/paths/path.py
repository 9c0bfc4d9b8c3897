"""An exact job, and what a path that may run it must offer."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Protocol

from banditproof.exact.flows import Faults, Final
from banditproof.exact.prices import Cost
from banditproof.exact.pulls import Pulls, Reached
from banditproof.exact.tuned.blocks import Flows
from banditproof.model.counts import Counts
from banditproof.model.numbers.systems import Floats, NumberSystem
from banditproof.model.policy import Policy
from banditproof.model.rules.rule import Rule
from banditproof.model.world import World

See = Callable[[Flows], None]


class Wanted(Enum):
    """Each names the method of a path that gives it."""

    PULLS = "what each pull does on average"
    FINAL = "the distribution of the final counts, in floats"
    FLOWS = "every state's flow on each of two arms, in floats"


@dataclass(frozen=True)
class ExactJob:
    """All that may decide the path. A path must refuse whatever it does not know how to honour."""

    policy: Policy
    world: World
    horizon: int
    numbers: NumberSystem
    wanted: Wanted = Wanted.PULLS
    seen: Counts | None = None  # before the first pull

    @property
    def start(self) -> Counts:
        return self.seen or Counts.none(self.world.arms)

    @property
    def in_floats(self) -> bool:
        return isinstance(self.numbers, Floats)

    @property
    def floats(self) -> Floats:
        assert isinstance(self.numbers, Floats)
        return self.numbers

    @property
    def batch(self) -> int:
        """As declared; else 1."""
        return self.policy.scheme.shape.batch if self.policy.scheme else 1

    @property
    def merging(self) -> Policy:
        """The policy, `reducible` only if what is wanted lets states merge."""
        return self.policy if self.wanted is Wanted.PULLS else replace(self.policy, reducible=False)

    @cached_property
    def outline(self) -> Rule:
        """The rule without its tables for the horizon, to read what it declares."""
        return self.policy.plan(self.world.arms, 0)

    def rule(self) -> Rule:
        return self.policy.plan(self.world.arms, self.horizon)


class Path(Hashable, Protocol):
    """Costs come from counts of states and never from a clock, so every machine agrees. The
    planner runs a job inside `numbers.working()`."""

    def supports(self, job: ExactJob) -> bool:
        """From declarations alone, at once for any horizon."""

    def ceiling(self, job: ExactJob) -> Cost:
        """Of `pulls`, if the policy reached every state that it might."""

    def overshoot(self, job: ExactJob) -> Cost:
        """How many times the true cost that ceiling may be."""

    def estimate(self, job: ExactJob) -> Cost:
        """Nearer the truth than the ceiling, for at most about a second of work."""

    def pulls(self, job: ExactJob, threads: int, reached: Reached) -> Pulls: ...

    def final(self, job: ExactJob, threads: int) -> tuple[Final, Faults]: ...

    def flows(self, job: ExactJob, threads: int, since: int, see: See) -> Faults:
        """Show `see` every block from pull `since` on, in a fixed order."""
