# Written by `python -m banditproof.public`. Do not edit.
from banditproof.model.errors import BanditError as BanditError
from banditproof.model.errors import TooLargeError as TooLargeError
from banditproof.model.numbers.maths import exp as exp
from banditproof.model.numbers.maths import kl as kl
from banditproof.model.numbers.maths import log as log
from banditproof.model.numbers.maths import sqrt as sqrt
from banditproof.model.policies.binary_thompson import binary_thompson as binary_thompson
from banditproof.model.policies.discrete_thompson import discrete_thompson as discrete_thompson
from banditproof.model.policies.egreedy import egreedy as egreedy
from banditproof.model.policies.elimination import elimination as elimination
from banditproof.model.policies.exp3 import exp3 as exp3
from banditproof.model.policies.greedy import edecay as edecay
from banditproof.model.policies.greedy import greedy as greedy
from banditproof.model.policies.kg import kg as kg
from banditproof.model.policies.klucb import klucb as klucb
from banditproof.model.policies.thompson import thompson as thompson
from banditproof.model.policies.ucb1 import ucb1 as ucb1
from banditproof.model.policies.uniform import uniform as uniform
from banditproof.model.policy import Policy as Policy
from banditproof.model.user.decorators import choice_rule as choice_rule
from banditproof.model.user.decorators import index_rule as index_rule
from banditproof.model.user.decorators import length_rule as length_rule
from banditproof.model.wrappers.batch import batch as _batch
from banditproof.model.wrappers.burn_in import burn_in as _burn_in
from banditproof.model.wrappers.clip import clip as _clip
from banditproof.model.wrappers.delay import delay as _delay
from banditproof.model.wrappers.mix import mix as _mix
from banditproof.model.wrappers.open_loop import open_loop as _open_loop
from banditproof.model.wrappers.persistent import persistent as _persistent
from banditproof.model.wrappers.temper import temper as _temper
from banditproof.questions.auditing import audit as audit
from banditproof.questions.beyond_the_mean import outcomes as outcomes
from banditproof.questions.beyond_the_mean import worst_case as worst_case
from banditproof.questions.checking import bounds as bounds
from banditproof.questions.checking import verify as verify
from banditproof.questions.long_run import limit as limit
from banditproof.questions.regrets import compare as compare
from banditproof.questions.regrets import regret as regret
from banditproof.questions.solvers import gittins as gittins
from banditproof.questions.solvers import optimal as optimal
from banditproof.questions.tuning import tune as tune
from banditproof.results.audits import Audit as Audit
from banditproof.results.bounds import Bounds as Bounds
from banditproof.results.comparison import Comparison as Comparison
from banditproof.results.limits import Limits as Limits
from banditproof.results.maps import ComparisonMap as ComparisonMap
from banditproof.results.maps import WorstCases as WorstCases
from banditproof.results.optimum import Indices as Indices
from banditproof.results.optimum import Optimum as Optimum
from banditproof.results.outcomes import Outcomes as Outcomes
from banditproof.results.regrets import Regrets as Regrets
from banditproof.results.tuning import Tuning as Tuning
from banditproof.results.verdicts import Verdicts as Verdicts
from banditproof.studies.reproduce import reproduce as reproduce
from banditproof.studies.run import load_study as load_study
from banditproof.studies.run import run as run
from banditproof.wrapping import reading_text

persistent = reading_text(_persistent)
batch = reading_text(_batch)
open_loop = reading_text(_open_loop)
delay = reading_text(_delay)
burn_in = reading_text(_burn_in)
clip = reading_text(_clip)
mix = reading_text(_mix)
temper = reading_text(_temper)
