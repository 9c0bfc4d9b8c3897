"""The player of a policy that declares a `Shape`, on the kernel tuned for its number of arms."""

import numpy as np

from banditproof.model.counts import Counts
from banditproof.model.machines.shape import Shape
from banditproof.model.rules import stateless
from banditproof.model.rules.pairs import vectors_for
from banditproof.model.rules.rule import Pair, Rule
from banditproof.montecarlo import chunks, many_arms, two_arms
from banditproof.montecarlo.contracts import Block, Slice
from banditproof.montecarlo.failures import length_failure, rule_failure
from banditproof.montecarlo.lanes import FINE, LANES, first_carry, new_keys, new_rows, slice_span
from banditproof.montecarlo.shaped import BAD_LENGTH, Space, Wrapping
from banditproof.montecarlo.watching import Watch, watched


class TunedPlayer:
    lanes = LANES

    def __init__(self, rule: Rule, shape: Shape, start: Counts, watch: Watch | None) -> None:
        self.rule, self.arms, self.wrapping = rule, len(start.wins), Wrapping(shape)
        self.span, wrapper = slice_span(self.arms), self.wrapping.parts
        pair, together = rule.pair() if self.arms == 2 else None, None
        if self.arms == 2 and (at_once := rule.first_chances()):
            pair, together = (
                Pair(*stateless.pair_parts(stateless.unasked), at_once.params),
                at_once.fill,
            )
        if pair:
            pair = watched(pair, watch) if watch else pair
            staged = shape.batch > 1 or not rule.trusted or together is not None
            parts, vectors = (pair.chance, pair.advance, pair.tidy), vectors_for(rule)
            self.kernel = two_arms.two_arm_kernel(
                *parts, wrapper, staged, bool(watch), together, vectors
            )
            params, carry = pair.params, first_carry(pair, start)
            self.rows, self.counts_in = two_arms.ROWS + len(carry), two_arms.counts_in
        else:
            scores = rule.scores()
            assert scores and not watch
            self.kernel = many_arms.many_arm_kernel(
                scores._replace(params=None, scratch_rows=0),
                wrapper,
                not rule.trusted,
                chunks.pays(self.arms),
                taped=self.arms == 2,
            )
            params, carry = scores.params, ()
            self.rows, self.counts_in = (
                many_arms.rows_needed(self.arms, scores),
                many_arms.counts_in,
            )
        self.setting = self.wrapping.setting(params, carry)

    def space(self, block: Block) -> Space:
        return Space(new_rows(self.rows), new_keys(), np.zeros((2, self.arms)))

    def counts(self, space: Space) -> np.ndarray:
        return self.counts_in(space.state, self.arms)

    def play(self, space: Space, block: Block, part: Slice) -> None:
        outcome = self.kernel(space, block, part, self.setting)
        if outcome == BAD_LENGTH and self.wrapping.length:
            raise length_failure(self.wrapping.length, space.failure)
        if outcome != FINE:
            raise rule_failure(self.rule, space.failure)
