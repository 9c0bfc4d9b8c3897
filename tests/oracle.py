"""A deliberately naive regret: the report's Algorithm 1, over whole histories, in fractions.

It shares no code with the product. An algorithm maps a history of (arm, reward) to chances.
"""

from fractions import Fraction
from functools import cache
from math import inf, log, sqrt


def counts(history, arms):
    return [(history.count((k, 1)), history.count((k, 0))) for k in range(arms)]


def best_of(scores, first=False):
    top = [k for k, score in enumerate(scores) if score == max(scores)][: 1 if first else None]
    return [Fraction(k in top, len(top)) for k in range(len(scores))]


def exploring(chance, chances):
    return [chance / len(chances) + (1 - chance) * c for c in chances]


def only(arm, arms):
    return [Fraction(k == arm) for k in range(arms)]


@cache
def _largest(shapes, arm):
    """Beta(a, b) is the a-th smallest of a + b - 1 uniforms: deal them from the top down."""

    @cache
    def chance(dealt):
        left = [a + b - 1 - n for (a, b), n in zip(shapes, dealt, strict=True)]
        total = Fraction(0)
        for k, (_, b) in enumerate(shapes):
            after = (*dealt[:k], dealt[k] + 1, *dealt[k + 1 :])
            total += Fraction(left[k], sum(left)) * (k == arm if after[k] == b else chance(after))
        return total

    return chance((0,) * len(shapes))


def thompson(priors=None):
    def algorithm(history, arms):
        seen = zip(counts(history, arms), priors or [(1, 1)] * arms, strict=True)
        shapes = tuple((s + a, f + b) for (s, f), (a, b) in seen)
        return [_largest(shapes, k) for k in range(arms)]

    return algorithm


def egreedy(epsilon=Fraction(1, 20), unpulled=inf, first=False):
    def algorithm(history, arms):
        means = [Fraction(s, s + f) if s + f else unpulled for s, f in counts(history, arms)]
        return exploring(epsilon, best_of(means, first))

    return algorithm


def ucb1(history, arms):
    def index(s, n):
        return s / n + sqrt(2 * log(len(history)) / n) if n else inf

    return best_of([index(s, s + f) for s, f in counts(history, arms)])


def batch(inner, size):
    return lambda history, arms: inner(history[: len(history) // size * size], arms)


def persistent(inner, cap=inf, add=0, multiply=1):
    def algorithm(history, arms):
        limit, used = cap, 0
        for _, reward in history:
            used += 1
            if reward and used == limit:
                limit, used = limit * multiply + add, 0
            elif not reward:
                used = 0
        return only(history[-1][0], arms) if used else inner(history, arms)

    return algorithm


def histories(algorithm, arms, horizon, win_chance, history=(), chance=Fraction(1)):
    """Every whole history with its chance."""
    if len(history) == horizon:
        yield history, chance
        return
    for arm, pulled in enumerate(algorithm(history, arms)):
        win = win_chance(arm, history)
        for reward, likelihood in ((1, win), (0, 1 - win)):
            if pulled * likelihood:
                longer = (*history, (arm, reward))
                yield from histories(
                    algorithm, arms, horizon, win_chance, longer, chance * pulled * likelihood
                )


def regret(algorithm, means, horizon):
    every = histories(algorithm, len(means), horizon, lambda arm, history: means[arm])
    return sum(chance * sum(max(means) - means[arm] for arm, _ in h) for h, chance in every)


def uniform_prior_regret(algorithm, arms, horizon):
    def posterior_mean(arm, history):
        s, f = counts(history, arms)[arm]
        return Fraction(s + 1, s + f + 2)

    every = histories(algorithm, arms, horizon, posterior_mean)
    return Fraction(horizon * arms, arms + 1) - sum(c * sum(r for _, r in h) for h, c in every)
