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
