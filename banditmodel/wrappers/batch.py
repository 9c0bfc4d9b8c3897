"""Batches: the policy learns only between groups of pulls."""

from banditmodel import values
from banditmodel.errors import BanditError
from banditmodel.policy import Policy, PolicyLike, as_policy, call_text
from banditmodel.values import Number


def batch(policy: PolicyLike, size: Number) -> Policy:
    """Draw each pull independently from `policy` as it stood (counts and t) as its batch began."""
    inner = as_policy(policy)
    pulls = values.whole("size", size, 1)
    if pulls > 1 and inner.commitment:
        raise BanditError(
            f"batch cannot wrap {inner}: a batch draws its pulls independently, and that policy "
            "repeats them; put batch innermost, as in persistent(batch(thompson, size=10))"
        )
    if pulls > 1 and inner.batch > 1:
        raise BanditError(f"batch cannot wrap {inner}: both would say when it learns; use one size")
    return inner.wrapped(call_text(batch, inner, size=pulls), batch=max(pulls, inner.batch))
