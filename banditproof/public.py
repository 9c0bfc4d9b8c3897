"""Every name that `import banditproof` offers."""

from banditmodel.errors import BanditError, TooLargeError
from banditmodel.numbers.maths import exp, kl, log, sqrt
from banditmodel.policies.binary_thompson import binary_thompson
from banditmodel.policies.discrete_thompson import discrete_thompson
from banditmodel.policies.egreedy import egreedy
from banditmodel.policies.greedy import edecay, greedy
from banditmodel.policies.kg import kg
from banditmodel.policies.klucb import klucb
from banditmodel.policies.thompson import thompson
from banditmodel.policies.ucb1 import ucb1
from banditmodel.policies.uniform import uniform
from banditmodel.policy import Policy
from banditmodel.user.decorators import choice_rule, index_rule, length_rule
from banditproof.api import bounds, compare, limit, regret, tune, verify
from banditproof.auditing import audit
from banditproof.beyond_the_mean import outcomes, worst_case
from banditproof.results.audits import Audit
from banditproof.results.bounds import Bounds
from banditproof.results.comparison import Comparison
from banditproof.results.limits import Limits
from banditproof.results.maps import ComparisonMap, WorstCases
from banditproof.results.optimum import Indices, Optimum
from banditproof.results.outcomes import Outcomes
from banditproof.results.regrets import Regrets
from banditproof.results.tuning import Tuning
from banditproof.results.verdicts import Verdicts
from banditproof.solvers import gittins, optimal
from banditproof.studies.reproduce import reproduce
from banditproof.studies.run import load_study, run
from banditproof.wrappers import batch, open_loop, persistent

__all__ = [
    "Audit",
    "BanditError",
    "Bounds",
    "Comparison",
    "ComparisonMap",
    "Indices",
    "Limits",
    "Optimum",
    "Outcomes",
    "Policy",
    "Regrets",
    "TooLargeError",
    "Tuning",
    "Verdicts",
    "WorstCases",
    "audit",
    "batch",
    "binary_thompson",
    "bounds",
    "choice_rule",
    "compare",
    "discrete_thompson",
    "edecay",
    "egreedy",
    "exp",
    "gittins",
    "greedy",
    "index_rule",
    "kg",
    "kl",
    "klucb",
    "length_rule",
    "limit",
    "load_study",
    "log",
    "open_loop",
    "optimal",
    "outcomes",
    "persistent",
    "regret",
    "reproduce",
    "run",
    "sqrt",
    "thompson",
    "tune",
    "ucb1",
    "uniform",
    "verify",
    "worst_case",
]
