import math
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from cases import THOROUGH
from sharing import shared_kernels  # noqa: F401

import banditproof as bp
from banditproof.model.rules.index import IndexRule

EXAMPLES = Path(__file__).parents[1] / "examples" / "my_rules.py"


@bp.index_rule
def shifted_mean(wins, pulls, shift=0.1):
    return (wins + shift) / (pulls + 3 * shift)


@pytest.mark.parametrize("means", [[0.5, 0.7, 0.6], [0.5, 0.7]][: 2 if THOROUGH else 1])
def test_a_users_index_is_the_built_in_one_ties_included(means, monkeypatch):
    # Runs are the very same only on one kernel, since each has its own draws for ties.
    monkeypatch.setattr(IndexRule, "several", lambda rule, start: None)
    world = {"means": means, "horizon": 12}
    built_in = bp.persistent(bp.greedy(prior=(0.1, 0.2)), cap=2)
    for options in ({"numbers": "rational"}, {"method": "simulate"}, {}):
        found = bp.compare(built_in, bp.persistent(shifted_mean, cap=2), **world, **options)
        assert abs(found.difference) < 1e-13
        assert found.runs or found.high - found.low < 1e-9


RULES = ["moss(c=2)", "batch(softmax, 2)", "persistent(softmax(0.5), cap=log_cap(scale=1))"]


@pytest.mark.parametrize(
    ("policy", "arms"),
    list(product(RULES, (2, 3)) if THOROUGH else product(RULES[:2], (2,))),
)
@pytest.mark.heavy
def test_the_examples_run_on_both_engines(policy, arms):
    world = {"means": [0.3, 0.7, 0.5][:arms], "horizon": 8, "load": EXAMPLES}
    precise, floats = (bp.regret(policy, numbers=n, **world) for n in ("precise", "float"))
    assert floats.low <= precise.low <= precise.high <= floats.high <= floats.low + 1e-9
    simulated = bp.regret(policy, method="simulate", **world)
    assert abs(simulated.regret - precise.regret) < 4.9 * simulated.stderr


def test_a_tie_that_floats_invent_is_settled():
    @bp.index_rule
    def nearly_tied(wins, pulls):
        return (wins + 1) / (pulls + 2) - pulls / 10**17

    truth = bp.regret(nearly_tied, means=[0.8, 0.4], horizon=8, numbers="rational").value
    found = bp.regret(nearly_tied, means=[0.8, 0.4], horizon=8)
    assert found.low <= truth <= found.high < found.low + 1e-9


@pytest.mark.parametrize("rule", [lambda wins: 0.5 * wins, lambda t, wins: wins + math.log(t + 1)])
def test_a_float_in_exact_arithmetic_is_refused(rule):
    with pytest.raises(bp.BanditError, match=r"test_user_rules.py, line \d+.*float.*slipped"):
        bp.regret(bp.index_rule(rule), means=[0.8, 0.6], horizon=3, numbers="rational")


def zero_over_zero(wins, pulls):
    return wins / pulls


def late_leak(t, arms):
    return [(t + 1) / (t + 1) / (arms + (1 if t > 2 else 0)) for _ in range(arms)]


def short(t):
    return 3 - t


FAULTY = {
    r"zero_over_zero failed at wins \[0, 0.*NaN": bp.index_rule(zero_over_zero),
    r"late_leak failed at .* t = 3.*sum to 1": bp.choice_rule(late_leak),
    r"short failed at .* t = 3.*1 pull or more": bp.open_loop(bp.ucb1, length=short),
}


@pytest.mark.parametrize("method", ["exact", "simulate"])
@pytest.mark.parametrize("means", [[0.8, 0.6], [0.8, 0.6, 0.1]][: 2 if THOROUGH else 1])
@pytest.mark.parametrize("message", FAULTY)
@pytest.mark.heavy(keep_every=6)
def test_a_faulty_rule_is_named_with_its_state(message, means, method):
    with pytest.raises(bp.BanditError, match=message):
        bp.regret(FAULTY[message], means=means, horizon=6, method=method)


def test_a_rule_that_cannot_be_recorded_runs_in_exact_arithmetic():
    @bp.index_rule
    def keyed(wins, pulls):
        return {won: won + 1 for won in range(9)}[wins] / (pulls + 2)

    world = {"means": [0.8, 0.6], "horizon": 8}
    found = bp.regret(keyed, **world)
    assert found.low <= bp.regret("greedy", **world, numbers="rational").value <= found.high
    assert bp.compare("greedy", keyed, **world, method="simulate", runs=500).difference == 0


def test_a_rule_that_draws_random_numbers_is_refused():
    with pytest.raises(bp.BanditError, match="random numbers"):
        bp.index_rule(lambda wins, losses: np.random.beta(wins + 1, losses + 1))


def posterior_means(wins, pulls):
    return (wins + 1) / (pulls + 2)


def lead(wins, pulls):
    means = posterior_means(wins, pulls)
    return means[0] - means[1]


def test_a_comparison_inside_a_rule_ties_in_floats_too():
    @bp.choice_rule
    def ahead(wins, pulls, margin=0.1):
        chances = np.zeros(2)
        chances[0 if lead(wins, pulls) >= margin else 1] = 1
        return chances

    exact, floats = (
        bp.regret(ahead, means=[0.8, 0.6], horizon=20, numbers=n) for n in ("rational", "float")
    )
    assert floats.low <= exact.value <= floats.high <= floats.low + 1e-9


def test_tiny_indices_are_told_apart():
    tiny = bp.index_rule(lambda wins, pulls, scale=1e-30: scale * (wins + 1) / (pulls + 2))
    assert (
        bp.compare("greedy", tiny, means=[0.8, 0.6], horizon=20, method="simulate").difference == 0
    )


def test_a_rule_is_not_mistaken_for_the_built_in_of_its_name():
    @bp.index_rule
    def thompson(pulls):
        return -pulls

    assert bp.regret(thompson, means=[1, 0], horizon=2100, tolerance=1e-6).regret == pytest.approx(
        1050
    )


def test_a_changed_global_is_noticed():
    weight = 1
    rule = bp.index_rule(lambda wins, losses: wins - weight * losses)
    bp.regret(rule, means=[0.8, 0.6], horizon=3)
    weight = 5
    with pytest.raises(bp.BanditError, match="weight has changed"):
        bp.regret(rule, means=[0.8, 0.6], horizon=3)
