"""Open loop: choose an arm and a number of pulls, then pull whatever comes.

The report names the idea but gives no rule for the number. These readings are ours.
"""

import math

from banditproof.model import values
from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import where
from banditproof.model.kinds import Unread, Value
from banditproof.model.policy import Policy, PolicyLike, as_policy, call_text
from banditproof.model.user.lengths import as_length
from banditproof.model.wrappers.commitment import Commitment, Ratio


@jitable
def _after(left: Value, cap: Value, won: Value, terms: tuple[float, float]) -> tuple[Value, Value]:
    return left - 1, cap


@jitable
def _expected_run(wins: Value, losses: Value) -> Value:
    """1 / (1 - posterior mean), under a uniform prior."""
    return (wins + losses + 2) / (losses + 1)


@jitable
def _doubling(wins: Value, losses: Value) -> Value:
    return where(wins + losses > 0, wins + losses, 1)


_LENGTHS = {"expected_run": _expected_run, "doubling": _doubling}


def open_loop(policy: PolicyLike, length: Unread = "expected_run") -> Policy:
    """`policy` picks the arm, which is then pulled a set number of times.

    With the arm's wins s and losses f, that is floor((s + f + 2)/(f + 1)) for "expected_run" and
    max(1, s + f) for "doubling". It can also be a whole number, or a user's rule.
    """
    inner, rule = as_policy(policy), as_length(length)
    if not rule and isinstance(length, str) and length.strip()[:1].isalpha():
        length = values.word("length", length, list(_LENGTHS))
        rule = Ratio(length, _LENGTHS[length])
    else:
        length = rule or values.whole("length", length, 1)
    return inner.committed(
        call_text(open_loop, inner, length=length),
        Commitment(math.inf if rule else float(length), _after, length=rule),
    )
