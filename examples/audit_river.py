"""Adapters for river's bandits (pip install river). Try:

banditproof audit examples/audit_river.py:thompson thompson
"""

from river import bandit, proba


class Adapter:
    def __init__(self, policy, arms):
        self.policy, self.arms = policy, list(range(arms))

    def select(self):
        return self.policy.pull(self.arms)

    def update(self, arm, reward):
        self.policy.update(arm, reward)


def thompson(arms, seed):
    return Adapter(bandit.ThompsonSampling(proba.Beta(), seed=seed), arms)


def egreedy(arms, seed):
    return Adapter(bandit.EpsilonGreedy(epsilon=0.05, seed=seed), arms)


def ucb1(arms, seed):
    return Adapter(bandit.UCB(delta=1, seed=seed), arms)
