"""Observing something other than regret in a two-armed simulation."""

from functools import cache
from typing import NamedTuple

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.rules.contracts import PairCarry, PairCounts, RuleParams
from banditproof.model.rules.rule import Pair, Part, unchanged


class Watch(NamedTuple):
    """One number for each run, which starts at 0 and is reported in place of its regret."""

    update: Part  # (the number, counts after a pull, its reward, params) -> the number
    params: RuleParams


def watched(pair: Pair, watch: Watch) -> Pair:
    """`pair`, with the number at the end of its carry."""
    assert pair.tidy is unchanged
    return Pair(*_parts(*pair[:3], watch.update), (pair.params, watch.params))


@cache
def _parts(begin: Part, chance: Part, advance: Part, update: Part) -> tuple[Part, Part, Part]:
    @jitable
    def begin_watched(counts: PairCounts, params: RuleParams) -> PairCarry:
        return (*begin(counts, params[0]), 0.0)

    @jitable
    def chance_watched(carry: PairCarry, counts: PairCounts, t: float, params: RuleParams) -> float:
        return chance(carry[:-1], counts, t, params[0])

    @jitable
    def advance_watched(
        carry: PairCarry, counts: PairCounts, second: bool, reward: float, params: RuleParams
    ) -> PairCarry:
        step = where(second, (0.0, 0.0, reward, 1 - reward), (reward, 1 - reward, 0.0, 0.0))
        after = (counts[0] + step[0], counts[1] + step[1], counts[2] + step[2], counts[3] + step[3])
        seen = update(carry[-1], after, reward, params[1])
        return (*advance(carry[:-1], counts, second, reward, params[0]), seen)

    return begin_watched, chance_watched, advance_watched
