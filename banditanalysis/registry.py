"""The names that policy text may use."""

from collections.abc import Callable

from banditmodel.policies.egreedy import egreedy
from banditmodel.policies.thompson import thompson
from banditmodel.policies.ucb1 import ucb1
from banditmodel.policies.uniform import uniform
from banditmodel.policy import Policy
from banditmodel.wrappers.batch import batch
from banditmodel.wrappers.persistent import persistent

Maker = Callable[..., Policy]

POLICIES: tuple[Maker, ...] = (
    thompson,
    egreedy,
    ucb1,
    uniform,
)
WRAPPERS: tuple[Maker, ...] = (persistent, batch)

BUILT_IN = {maker.__name__: maker for maker in POLICIES + WRAPPERS}

# One working text for each policy and each form of wrapper, for checks that cover them all.
_ARGUMENTS: dict[Maker, str] = {}
EXAMPLES = tuple(maker.__name__ + _ARGUMENTS.get(maker, "") for maker in POLICIES)
WRAPPED = (
    "persistent({})",
    "persistent({}, cap=3)",
    "persistent({}, cap=1, add=1, multiply=2)",
    "batch({}, size=3)",
    "persistent(batch({}, size=2))",
)
