"""The wrappers, made to take policy text as well as objects."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from banditanalysis.policy_text import read_policy
from banditanalysis.question import PolicyOrText
from banditmodel.policy import Policy
from banditmodel.wrappers.batch import batch as _batch
from banditmodel.wrappers.open_loop import open_loop as _open_loop
from banditmodel.wrappers.persistent import persistent as _persistent


def _reading_text(wrapper: Callable[..., Policy]) -> Callable[..., Policy]:
    @wraps(wrapper)
    def wrap(policy: PolicyOrText, *members: Any, **keywords: Any) -> Policy:
        return wrapper(read_policy(policy), *members, **keywords)

    return wrap


batch, open_loop, persistent = map(_reading_text, (_batch, _open_loop, _persistent))
