"""Every name that `import banditproof` offers."""

from banditmodel.errors import BanditError, TooLargeError
from banditmodel.policies.egreedy import egreedy
from banditmodel.policies.thompson import thompson
from banditmodel.policies.ucb1 import ucb1
from banditmodel.policies.uniform import uniform
from banditmodel.policy import Policy
from banditmodel.wrappers.batch import batch
from banditmodel.wrappers.persistent import persistent
from banditproof.api import compare, regret
from banditproof.results.comparison import Comparison
from banditproof.results.regrets import Regrets

__all__ = [
    "BanditError",
    "Comparison",
    "Policy",
    "Regrets",
    "TooLargeError",
    "batch",
    "compare",
    "egreedy",
    "persistent",
    "regret",
    "thompson",
    "ucb1",
    "uniform",
]
