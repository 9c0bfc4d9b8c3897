"""Wrappers as users get them, which take policy text as well as objects."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, Protocol

from banditproof.analysis.policy_text import read_policy
from banditproof.analysis.question import PolicyOrText
from banditproof.model.policy import Policy, PolicyLike

Rest = ParamSpec("Rest")


class Wrapper(Protocol[Rest]):
    def __call__(
        self, policy: PolicyOrText, *members: Rest.args, **keywords: Rest.kwargs
    ) -> Policy: ...


def reading_text(wrapper: Callable[Concatenate[PolicyLike, Rest], Policy]) -> Wrapper[Rest]:
    @wraps(wrapper)
    def wrap(policy: PolicyOrText, *members: Rest.args, **keywords: Rest.kwargs) -> Policy:
        return wrapper(read_policy(policy), *members, **keywords)

    return wrap
