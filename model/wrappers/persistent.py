"""Persistence: stay on an arm after a win."""

import math

from banditproof.model import values
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.errors import BanditError
from banditproof.model.kinds import Unread, Value
from banditproof.model.policy import Policy, PolicyLike, as_policy, call_text
from banditproof.model.user.lengths import as_length
from banditproof.model.values import Number
from banditproof.model.wrappers.commitment import Commitment


@jitable
def _after(left: Value, cap: Value, won: Value, terms: tuple[float, float]) -> tuple[Value, Value]:
    add, multiply = terms
    return where(won, left - 1, 0.0), where(won & (left == 1), cap * multiply + add, cap)


def persistent(
    policy: PolicyLike, cap: Unread = None, add: Number = 0, multiply: Number = 1
) -> Policy:
    """After a reward of 1, pull the same arm again without asking `policy`, which sees every pull.

    One decision covers at most `cap` pulls. When its last allowed pull is a 1, the cap becomes
    `cap * multiply + add` for all later decisions. `cap` can also be a user's `length_rule`.
    """
    inner, rule = as_policy(policy), as_length(cap)
    limit = None if cap is None or rule else values.whole("cap", cap, 1)
    step, factor = values.whole("add", add), values.whole("multiply", multiply, 1)
    if limit is None and (step, factor) != (0, 1):
        raise BanditError("add and multiply make a cap grow; give a number to start from, as cap=1")
    return inner.committed(
        call_text(persistent, inner, cap=rule or limit, add=step, multiply=factor),
        Commitment(
            float(limit or math.inf), _after, (float(step), float(factor)), rule, ends_on_loss=True
        ),
    )
