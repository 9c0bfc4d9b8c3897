"""The limits of Thompson sampling on (1, q), and the verdicts that rest on them."""

import math
from fractions import Fraction

import numpy as np
import pytest

import banditproof as bp
from banditproof.exact.sure_arm import persistent, plain
from banditproof.exact.sure_arm.enclosure import Enclosure
from banditproof.exact.sure_arm.variants import Variant, enclose
from banditproof.model.numbers.systems import Floats
from banditproof.proofs import theorems
from banditproof.proofs.claims import conjecture
from banditproof.proofs.verdicts import Rigour

BOTH = ("thompson", "persistent(thompson)")


@pytest.fixture
def little_work(monkeypatch):
    enclose.cache_clear()
    monkeypatch.setattr(plain, "MOST_CELLS", 10**7)
    monkeypatch.setattr(persistent, "MOST_CELLS", dict.fromkeys(persistent.MOST_CELLS, 10**5))
    yield
    enclose.cache_clear()


@pytest.mark.parametrize(
    ("q", "low", "high", "with_persistence"),
    [
        (0.5, 1.68526, 1.68537, 0.965972),
        (0.7851, 1.72517, 1.7253, 1.724723),
        (0.9, 1.741, 1.7522, 3.53188),
    ],
)
def test_known_limits(q, low, high, with_persistence):
    found = bp.limit("thompson", means=[q, 1], tolerance=1e-3 if q == 0.9 else 3e-5)
    assert low <= found.low < found.high <= high
    found = bp.limit("persistent(thompson)", means=[1, q])
    assert found.regret == pytest.approx(with_persistence, abs=1e-6)
    assert found.high - found.low <= 1e-9


def test_a_tiny_mean_meets_the_closed_forms():
    for near, at in zip(*(bp.limit(*BOTH, means=[1, q]) for q in ("1e-290", 0)), strict=True):
        assert near.low <= at.regret <= near.high <= near.low + 1e-9


@pytest.mark.parametrize("q", ["0.2", "0.9"])
@pytest.mark.parametrize("variant", Variant)
def test_coarse_enclosures_hold_fine_ones(variant, q):
    fine = enclose(variant, Fraction(q), Fraction(1, 10**4))
    for tolerance in (100, 1, Fraction(1, 30)):
        coarse = enclose(variant, Fraction(q), Fraction(tolerance))
        assert coarse.low <= fine.low <= fine.high <= coarse.high <= coarse.low + tolerance


def test_the_chain_rises_to_the_limits():
    slow, quick = bp.regret(*BOTH, means=[1, 0.5], horizon=400, method="exact")
    assert 0 < bp.limit(BOTH[0], means=[1, 0.5], tolerance=1e-5).low - slow.high < 0.03
    assert bp.limit(BOTH[1], means=[1, 0.5]).regret == pytest.approx(quick.regret, abs=2e-9)


@pytest.mark.parametrize("q", [0.1, 0.6])
def test_the_bounds_on_what_is_left_hold_a_naive_recursion(q):
    p, last = 1 - q, 3000
    f, s = np.indices((14, 30))
    value = (f == 0) * 1.0  # what follows the last level is left out, but for a first loss
    for a in range(last, -1, -1):
        wrong = np.cumprod((s + f + 1) / (s + f + a + 2), axis=0)
        stay, value = (1 - wrong) * value, np.pad(value, (0, 1))
        for _ in range(8 if a > 100 else 44):  # each round allows one more wrong pull
            value[:-1, :-1] = stay + wrong * (p + q * value[:-1, 1:] + p * value[1:, :-1])
        value = value[:-1, :-1]
        if a in (0, 3, 30):
            least, most = plain.regret_left(value.shape, a, q, p)
            assert (value <= most).all()
            assert (0.9 * least[:5, :5] <= value[:5, :5]).all()


@pytest.mark.parametrize("q", ["0.001", "0.5", "0.9", "0.98"])
def test_the_formulas_hold_the_computed_persistent_limit(q):
    formula = persistent.by_formula(Fraction(q))
    computed = persistent._by_losses(Fraction(q), 25, Floats())
    assert formula.low <= computed.low <= computed.high <= formula.high


def test_floats_hold_what_balls_find():
    floats = bp.limit(BOTH[1], means=[1, 0.6])
    balls = bp.limit(BOTH[1], means=[1, 0.6], digits=25)
    assert floats.low <= balls.value <= floats.high
    assert len(balls.exact) == 26
    assert bp.limit(BOTH[1], means=[1, 0.6], digits=40).exact.startswith(balls.exact[:-2])


@pytest.mark.parametrize("q", ["0.99", "0.999", "0." + "9" * 290], ids=len)
@pytest.mark.parametrize("policy", BOTH)
def test_means_near_one_get_wide_finite_enclosures(policy, q, little_work):
    with pytest.warns(UserWarning, match="more than the tolerance"):
        found = bp.limit(policy, means=[1, q])
    assert 1 <= found.low < found.high < math.inf
    assert " to " in str(found)
    if q == "0.99":
        assert found.low <= (1.7566 if policy == "thompson" else 44.02997) <= found.high


def test_only_supported_digits_are_shown(little_work):
    assert bp.limit("thompson", means=[1, 0.5], digits=4).exact == "1.685"
    with pytest.warns(UserWarning, match="of the 30 digits"):
        found = bp.limit("thompson", means=[1, 0.5], digits=30)
    for text in (found.exact, found.shown()[0]["limit of regret"]):
        unit = 10.0 ** (2 - len(text))
        assert found.high - unit <= float(text) <= found.low + unit


@pytest.mark.parametrize("q", [0, 0.5])
@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("thompson(ties=first)", BOTH[0]),
        ("thompson(prior=[(1, 1), (1, 1)])", BOTH[0]),
        ("persistent(thompson, cap=1)", BOTH[0]),
        ("batch(thompson, 1)", BOTH[0]),
        ("persistent(thompson(ties=first))", BOTH[1]),
    ],
)
def test_a_policy_is_known_by_what_it_does(text, same, q):
    first, second = bp.limit(text, same, means=[1, q], tolerance=0.01)
    assert (first.low, first.high) == (second.low, second.high)


@pytest.mark.parametrize(
    ("text", "means"),
    [
        ("thompson(prior=(2, 1))", [1, 0.5]),
        ("thompson(prior=[(1, 1), (1, 2)])", [1, 0.5]),
        ("persistent(thompson, cap=2)", [1, 0.5]),
        ("persistent(thompson, cap=1, add=1)", [1, 0.5]),
        ("batch(thompson, 2)", [1, 0.5]),
        ("open_loop(thompson)", [1, 0.5]),
        ("thompson", [0.99, 0.5]),
        ("thompson", [1, 0.5, 0.5]),
    ],
)
def test_other_policies_and_worlds_get_no_limit(text, means):
    with pytest.raises(bp.BanditError, match="no finite limit"):
        bp.limit(text, means=means)


def test_there_is_no_fraction():
    with pytest.raises(bp.BanditError, match="no rational form"):
        bp.limit("thompson", means=[1, 0.5], numbers="rational")


def test_plots_are_against_q_or_against_the_horizon():
    many = bp.limit(*BOTH, means=[(1, 0.6), (0.2, 1), (1, 0.4)], tolerance=0.01).figure().axes[0]
    assert [list(line.get_xdata()) for line in many.lines] == [[0.2, 0.4, 0.6]] * 2
    one = bp.limit(*BOTH, means=[1, 0.6], tolerance=0.01).figure().axes[0]
    assert "Horizon" in one.get_xlabel()


def test_the_verdicts():
    conjectured, crossing = bp.verify(["thompson-eventually-better", "thompson-winner-changes"])
    assert (conjectured.verdict, conjectured.repair["verdict"]) == ("refuted", "open")
    assert crossing.verdict == "proved"
    assert conjectured.statement.startswith('"We hypothesize that, for any bandit instance')
    assert conjectured.cited == crossing.cited == [theorems.VILLE]  # both tail bounds rest on it


@pytest.mark.parametrize("fault", ["wide plain limit", "low persistent limit", "another rule"])
def test_a_planted_fault_leaves_the_claims_open(fault, monkeypatch):
    def faulty(variant, q, tolerance):
        found = enclose(variant, q, tolerance)
        if (fault, variant) == ("wide plain limit", Variant.PLAIN):
            return Enclosure(found.low, found.high + 2)
        if (fault, variant) == ("low persistent limit", Variant.PERSISTENT):
            return Enclosure(found.low - 2, found.high)
        return found

    monkeypatch.setattr(conjecture, "enclose", faulty)
    if fault == "another rule":
        monkeypatch.setattr(conjecture, "PLAIN", "thompson(prior=(2, 1))")
    assert conjecture.thompson_eventually_better(Rigour()).verdict == "open"
    assert conjecture.thompson_winner_changes(Rigour()).verdict == "open"
