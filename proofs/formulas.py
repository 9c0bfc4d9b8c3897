"""Each formula once, as a sympy expression that serves the proofs, the numbers and the LaTeX.

Other modules read these as `formulas.NAME` when they run, so a change here changes the verdicts.
"""

import sympy
from sympy import exp, log, pi

T, best, C = sympy.symbols("T best C")
mu, gap, kl = sympy.symbols("mu gap kl")  # of each worse arm, inside arm_sum
arm_sum = sympy.Function("sum")
epsilon, mu1, mu2 = sympy.symbols("epsilon mu_1 mu_2")
delta = mu1 - mu2

# Regret, as the report quotes it. Thompson's bound has two unknowns; we fix its epsilon at 1/10.
LAI_ROBBINS = arm_sum(gap / kl) * log(T)
UCB1 = 8 * arm_sum(log(T) / gap) + (1 + pi**2 / 3) * arm_sum(gap)
THOMPSON = sympy.Rational(11, 10) * arm_sum(gap * (log(T) + log(log(T))) / kl) + C

# Epsilon-greedy on two arms, as the report prints it. Under persistence T counts decisions.
RUN_LENGTH = 1 / (1 - mu)
RATE = epsilon * delta / 2
_MEAN_DECISION = epsilon / (2 * (1 - mu2)) + (1 - epsilon / 2) / (1 - mu1)
RATE_PERSISTENT = epsilon * delta / (2 * (1 - mu2)) / _MEAN_DECISION
RATE_GAP = RATE * ((1 - epsilon / 2) / (1 - mu1) - (1 - epsilon / 2) / (1 - mu2)) / _MEAN_DECISION
EXPONENT = epsilon * delta**2 / 4
BAD_CHANCE = exp(-EXPONENT * T)
BAD_CHANCE_PERSISTENT = exp(-EXPONENT * T / (1 - mu2))
BAD_TIME = exp(-EXPONENT) / (1 - exp(EXPONENT))
BAD_TIME_PERSISTENT = BAD_TIME

# Our repairs, which hold with and without persistence. docs/proofs.md derives them.
DECAY = 1 - epsilon / 2 * (1 - exp(-(delta**2) / 2))
BAD_CHANCE_REPAIRED = 2 * DECAY**T
BAD_TIME_REPAIRED = 2 * DECAY / (1 - DECAY)
EGREEDY_REGRET = RATE * T + delta * (1 + BAD_TIME_REPAIRED)
# Cancelling 1 - mu_1 keeps this finite when the best mean is 1.
_SPAN = epsilon * (1 - mu1) + (2 - epsilon) * (1 - mu2)
EGREEDY_REGRET_PERSISTENT = epsilon * delta * ((1 - mu1) * T + 1) / _SPAN + delta * (
    1 + BAD_TIME_REPAIRED
) / (1 - mu2)

ONE_ZERO_LIMIT = sympy.Rational("1.6228870152")  # to the digits given
ONE_ZERO_LIMIT_PERSISTENT = sympy.E - 2
