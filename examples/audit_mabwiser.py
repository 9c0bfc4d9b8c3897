"""Adapters for MABWiser (pip install mabwiser). Its calls are slow, so use fewer runs:

banditproof audit examples/audit_mabwiser.py:thompson thompson --runs 200
"""

from mabwiser.mab import MAB, LearningPolicy


class Adapter:
    def __init__(self, policy, arms, seed):
        self.model = MAB(list(range(arms)), policy, seed=seed)
        self.model.fit([], [])  # it refuses to predict before a first fit

    def select(self):
        return self.model.predict()

    def update(self, arm, reward):
        self.model.partial_fit([arm], [reward])


def thompson(arms, seed):
    return Adapter(LearningPolicy.ThompsonSampling(), arms, seed)


def egreedy(arms, seed):
    return Adapter(LearningPolicy.EpsilonGreedy(epsilon=0.05), arms, seed)


def ucb1(arms, seed):
    return Adapter(LearningPolicy.UCB1(alpha=1), arms, seed)
