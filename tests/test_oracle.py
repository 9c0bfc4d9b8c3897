from fractions import Fraction
from itertools import product

import oracle
import pytest

import banditproof as bp

SUPPORT = [Fraction(0), Fraction(1, 3), Fraction(3, 4)]
PLAIN = {
    "thompson": oracle.thompson(),
    "egreedy(epsilon=1/4)": oracle.egreedy(Fraction(1, 4)),
    "egreedy(unpulled=zero, ties=first)": oracle.egreedy(unpulled=0, first=True),
    "ucb1": oracle.ucb1,
    "klucb": oracle.klucb,
    "greedy": oracle.edecay(lambda t: Fraction(0)),
    "edecay(c=3, power=2, ratio=1/2)": oracle.edecay(lambda t: Fraction(3, 2**t * (t + 1) ** 2)),
    "discrete_thompson(support=[0, 1/3, 3/4])": oracle.over_hypotheses(
        lambda arms: list(product(SUPPORT, repeat=arms))
    ),
    "discrete_thompson(support=[1/3, 3/4], ties=first)": oracle.over_hypotheses(
        lambda arms: list(product(SUPPORT[1:], repeat=arms)), first=True
    ),
    "uniform": lambda history, arms: [Fraction(1, arms)] * arms,
}
WRAPPERS = {
    "{}": lambda inner: inner,
    "persistent({})": oracle.persistent,
    "persistent({}, cap=2)": lambda inner: oracle.persistent(inner, 2),
    "persistent({}, cap=1, add=1)": lambda inner: oracle.persistent(inner, 1, add=1),
    "persistent({}, cap=1, multiply=3)": lambda inner: oracle.persistent(inner, 1, multiply=3),
    "open_loop({})": lambda inner: oracle.open_loop(inner, lambda s, f, t: (s + f + 2) // (f + 1)),
    "open_loop({}, doubling)": lambda inner: oracle.open_loop(inner, lambda s, f, t: max(1, s + f)),
    "open_loop(batch({}, 2), 3)": lambda inner: oracle.open_loop(
        oracle.batch(inner, 2), lambda *_: 3
    ),
    "batch({}, size=2)": lambda inner: oracle.batch(inner, 2),
    "persistent(batch({}, size=3))": lambda inner: oracle.persistent(oracle.batch(inner, 3)),
}
TWO, THREE = [Fraction(3, 10), Fraction(4, 5)], [Fraction(1, 2), Fraction(9, 10), Fraction(1, 5)]


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("name", PLAIN)
def test_the_chain_matches_whole_histories(name, wrapper):
    text, algorithm = wrapper.format(name), WRAPPERS[wrapper](PLAIN[name])
    for means, horizon in ((TWO, 5), (THREE, 3 if "discrete" in name else 4)):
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


@pytest.mark.parametrize(("remaining", "spare"), [("after", 1), ("including", 0)])
def test_the_knowledge_gradient_matches_its_definition(remaining, spare):
    for means, horizon in ((TWO, 10), (THREE, 7)):
        found = bp.regret(
            bp.kg(remaining=remaining), means=means, horizon=horizon, numbers="rational"
        )
        assert found.value == oracle.regret(oracle.kg(horizon - spare), means, horizon)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_binary_thompson(wrapper):
    naive = WRAPPERS[wrapper](oracle.over_hypotheses(lambda arms: [SUPPORT[1:], SUPPORT[:0:-1]]))
    found = bp.regret(
        wrapper.format("binary_thompson(3/4, 1/3)"), means=TWO, horizon=6, numbers="rational"
    )
    assert found.value == oracle.regret(naive, TWO, 6)


def test_a_users_cap():
    policy = bp.persistent(bp.thompson, cap=lambda wins, t: 1 + wins + t / 2)
    naive = oracle.open_loop(oracle.thompson(), lambda s, f, t: 1 + s + t // 2, ends_on_loss=True)
    assert bp.regret(policy, means=TWO, horizon=6, numbers="rational").value == oracle.regret(
        naive, TWO, 6
    )
