from fractions import Fraction

import oracle
import pytest

import banditproof as bp

PLAIN = {
    "thompson": oracle.thompson(),
    "egreedy(epsilon=1/4)": oracle.egreedy(Fraction(1, 4)),
    "egreedy(unpulled=zero, ties=first)": oracle.egreedy(unpulled=0, first=True),
    "ucb1": oracle.ucb1,
    "uniform": lambda history, arms: [Fraction(1, arms)] * arms,
}
WRAPPERS = {
    "{}": lambda inner: inner,
    "persistent({})": oracle.persistent,
    "persistent({}, cap=2)": lambda inner: oracle.persistent(inner, 2),
    "persistent({}, cap=1, add=1)": lambda inner: oracle.persistent(inner, 1, add=1),
    "persistent({}, cap=1, multiply=3)": lambda inner: oracle.persistent(inner, 1, multiply=3),
    "batch({}, size=2)": lambda inner: oracle.batch(inner, 2),
    "persistent(batch({}, size=3))": lambda inner: oracle.persistent(oracle.batch(inner, 3)),
}
TWO, THREE = [Fraction(3, 10), Fraction(4, 5)], [Fraction(1, 2), Fraction(9, 10), Fraction(1, 5)]


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("name", PLAIN)
def test_the_chain_matches_whole_histories(name, wrapper):
    text, algorithm = wrapper.format(name), WRAPPERS[wrapper](PLAIN[name])
    for means, horizon in ((TWO, 5), (THREE, 4)):
        found = bp.regret(text, means=means, horizon=horizon, numbers="rational")
        assert found.value == oracle.regret(algorithm, means, horizon)
    found = bp.regret(text, prior=(1, 1), horizon=5, numbers="rational")
    assert found.value == oracle.uniform_prior_regret(algorithm, 2, 5)


def test_each_arm_may_have_its_own_prior():
    priors = [(2, 3), (1, 1), (4, 1)]
    for means in (TWO, THREE):
        policy, naive = bp.thompson(priors[: len(means)]), oracle.thompson(priors[: len(means)])
        found = bp.regret(policy, means=means, horizon=4, numbers="rational")
        assert found.value == oracle.regret(naive, means, 4)
