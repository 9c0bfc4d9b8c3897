"""The player of a rule with `Standings`, what it costs, and when that beats scoring every arm."""

import math

import numpy as np

from banditproof.model.compiled.loops import MOST_VECTORS, ONE_BY_ONE, lanes_for
from banditproof.model.compiled.vectors import aligned_zeros, padded
from banditproof.model.counts import Counts
from banditproof.model.machines.shape import Shape
from banditproof.model.rules.index import IndexRule
from banditproof.model.rules.rule import Rule
from banditproof.model.world import FixedMeans, World
from banditproof.montecarlo import chunks, prices
from banditproof.montecarlo.contracts import Block, Slice
from banditproof.montecarlo.failures import length_failure, rule_failure
from banditproof.montecarlo.hands import RECORD, ROWS, Space, counts_in
from banditproof.montecarlo.lanes import FINE, LANES, STRIDE
from banditproof.montecarlo.shaped import BAD_LENGTH, Wrapping
from banditproof.montecarlo.standings_kernel import standings_kernel

_CACHED_FLOATS, _MOST_FLOATS = 600_000, 2**22  # of a group, and of a space
_SLICE_NANOSECONDS = 1e8
_MARGIN = 0.22


def scoring_nanoseconds(rule: Rule, arms: int) -> float:
    return prices.CHOOSING_NS + rule.effort.arm * arms


def _without_standings(rule: Rule, arms: int) -> float:
    if several := rule.several(Counts.none(arms)):
        return several.nanoseconds
    # Other rules may first have tables to make or code to compile.
    scores = rule.scores() if isinstance(rule, IndexRule) else None
    if scores and scores.kept and scores.kept.quick and chunks.pays(arms):
        return prices.CHOOSING_NS + prices.CHUNKED_SHARE * scoring_nanoseconds(rule, arms)
    return scoring_nanoseconds(rule, arms)


def tuned_nanoseconds(rule: Rule, arms: int, horizon: int, contested: float) -> float:
    """Of a pull on three or more arms, on the kernel that a policy with a shape gets."""
    if pays(rule, arms, horizon, contested):
        return nanoseconds(rule, arms, horizon, contested)
    return _without_standings(rule, arms)


def nanoseconds(rule: Rule, arms: int, horizon: int, contested: float = math.inf) -> float:
    """Of a pull, as a mean over a run in which so many are `contested`."""
    cost, pulls = rule.standings_cost(), max(horizon, 1)
    assert cost
    more = cost.contested * min(contested, pulls) + cost.opening * min(3 * arms + 100, pulls)
    return cost.staying + more / pulls


def contested_pulls(world: World, horizon: int) -> float:
    """A rule needs about ln T / KL pulls to tell an arm from the best, and hesitates as often."""
    if not isinstance(world, FixedMeans):
        return 30 * math.sqrt(world.arms * horizon)
    *others, best = np.sort(world.in_floats)
    gaps, middles = best - np.array(others), (best + np.array(others)) / 2
    inverse_kls = (2 * middles * (1 - middles) + 1e-100) / np.maximum(gaps, 1e-100) ** 2
    return 2 * math.log(horizon + 2) * float(inverse_kls.sum())


def pays(rule: Rule, arms: int, horizon: int, contested: float) -> bool:
    """Even if every pull is contested; and with a margin on those that are known to be, since
    scores get cheaper as counts grow and contests do not."""
    if arms == 2 or not rule.standings_cost():
        return False
    worst, likely = (nanoseconds(rule, arms, horizon, x) for x in (math.inf, contested))
    margin = _MARGIN * (likely - nanoseconds(rule, arms, horizon, 0))
    return max(worst, likely + margin) < _without_standings(rule, arms)


class StandingsPlayer:
    """Its lanes are split into groups, so that the tables in use stay in the cache."""

    def __init__(self, rule: Rule, shape: Shape, arms: int, horizon: int) -> None:
        form, self.wrapping, batched = rule.standings(), Wrapping(shape), shape.batch > 1
        cost, self.rule = rule.standings_cost(), rule
        assert form and cost
        self.arms, self.horizon, self.size = arms, horizon, padded(form.size)
        self.own_rows, self.unseen = ROWS + len(form.blank), 1 + (arms if batched else 0)
        self.rows = self.own_rows + self.size + RECORD * arms + self.unseen
        # Long vector loops pay only if few runs need their tables.
        wanted = LANES if cost.contested < 20 else 32
        self.group = min(wanted, _power_of_two(_CACHED_FLOATS // self.rows))
        self.lanes = min(LANES, _power_of_two(_MOST_FLOATS // self.rows))
        self.span = math.ceil(_SLICE_NANOSECONDS / self.lanes / nanoseconds(rule, arms, horizon))
        vectors = MOST_VECTORS if self.group >= lanes_for(1) else ONE_BY_ONE
        self.kernel = standings_kernel(*form[:6], self.wrapping.parts, batched, vectors)
        self.setting = self.wrapping.setting(form.params, form.blank)

    def space(self, block: Block) -> Space:
        groups = -(-min(block.runs, self.lanes) // self.group)
        return Space(
            aligned_zeros(groups, self.own_rows * STRIDE),
            aligned_zeros(groups, 2, STRIDE).view(np.uint64),
            aligned_zeros(groups, self.group, self.arms, RECORD),
            aligned_zeros(groups, self.group, self.size, make=np.empty),
            np.zeros((groups, self.group, self.unseen), np.int64),
            aligned_zeros(self.size),
            np.zeros((2, self.arms)),
        )

    def counts(self, space: Space) -> np.ndarray:
        return counts_in(space)

    def play(self, space: Space, block: Block, part: Slice) -> None:
        if (part.begin, part.end) == (block.first_pull, self.horizon):
            space = space._replace(tables=space.tables[:1])  # the groups take turns with these
        outcome = self.kernel(space, block, part, self.setting)
        if outcome == BAD_LENGTH and self.wrapping.length:
            raise length_failure(self.wrapping.length, space.failure)
        if outcome != FINE:
            raise rule_failure(self.rule, space.failure)


def _power_of_two(most: int) -> int:
    """The largest that is no larger, or 1."""
    return 1 << max(most.bit_length() - 1, 0)
