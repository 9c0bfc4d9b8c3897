import json
from functools import partial
from pathlib import Path

import naive
import net
import numpy as np
import oracle
import pytest
from implementations import FAULTY, RIGHT, EpsilonGreedy, Naive, Persistent, Thompson, Ucb

import banditproof as bp
from banditproof.analysis.audit.evidence import Evidence
from banditproof.analysis.audit.replay import Hypothesis, Step, replay
from banditproof.analysis.audit.subject import Runs
from banditproof.cli.main import run

FILE = Path(__file__).with_name("implementations.py")


@pytest.mark.parametrize("arms", [2, 4])
@pytest.mark.parametrize("name", RIGHT)
def test_right_code_passes_and_is_told_what_could_be_missed(name, arms):
    found = bp.audit(*RIGHT[name], arms=arms, runs=150)
    found.assert_passed()
    assert found and found.p_value > 0.001 and found.history is None
    assert 0 < found.missed_shift < found.missed_stage_shift < 0.3
    assert f"{found.choices:,} choices" in str(found)


@pytest.mark.parametrize("arms", [2, 3])
@pytest.mark.parametrize("name", FAULTY)
@pytest.mark.heavy(keep_every=9)
def test_each_usual_fault_is_caught_by_default(name, arms):
    found = bp.audit(*FAULTY[name], arms=arms)
    assert not found and found.p_value <= 0.001
    assert len(found.history) <= 20
    expected, observed = np.array([found.expected, found.observed])
    assert (abs(observed - expected) > 4 * np.sqrt(expected * (1 - expected) / found.tries)).any()
    with pytest.raises(AssertionError, match=r"expected .* observed"):
        found.assert_passed()


def test_the_history_shows_the_true_chances_of_both():
    found = bp.audit(partial(Thompson, prior=2), "thompson")
    history = tuple(map(tuple, found.history))
    assert found.expected == pytest.approx(oracle.thompson()(history, 2))
    theirs = oracle.thompson([(2, 2)] * 2)(history, 2)
    assert found.observed == pytest.approx(theirs, abs=2.5 / found.tries**0.5)


def test_a_fault_of_the_size_that_a_pass_rules_out_is_caught():
    shift = bp.audit(Thompson, "thompson", runs=60).missed_shift

    class Leaning(Thompson):
        def select(self):  # arm 1 gets about half of the pulls, so this moves `shift` of them
            return 0 if self.random.random() < 2 * shift else super().select()

    assert not bp.audit(Leaning, "thompson", runs=60)


def test_indices_need_only_be_right_to_the_tolerance():
    class Rough(Ucb):
        def score(self, arm):
            return round(super().score(arm), 4)

    assert bp.audit(Rough, "ucb1", arms=3, runs=300)
    assert not bp.audit(Rough, "ucb1", arms=3, runs=300, tolerance=0)


def test_the_tolerance_of_klucb_is_on_its_bound():
    wins, losses = np.array([[9], [1]]), np.array([[0], [1]])  # bounds of 1 and 0.977
    near = [bp.klucb().plan(2, 99).contenders(wins, losses, x)[0].all() for x in (0.02, 0.03)]
    assert near == [False, True]


def test_a_near_tie_excuses_only_the_split_between_its_arms():
    class Careless(EpsilonGreedy):
        def select(self):  # leaves out exploring when two pulled arms have the same mean
            means = sorted(s / n for s, n in zip(self.wins, self.pulls, strict=True) if s)
            uneven = len(means) > 1 and means[-1] == means[-2] and len(set(self.pulls)) == 3
            return self.leader() if uneven else super().select()

    class MostPulled(EpsilonGreedy):
        def score(self, arm):
            return super().score(arm) + 1e-9 * self.pulls[arm]

    assert not bp.audit(partial(Careless, epsilon=0.5), "egreedy(0.5)", arms=3)
    assert not bp.audit(MostPulled, "egreedy")
    assert bp.audit(partial(EpsilonGreedy, epsilon=1), "uniform", runs=50).unjudged == 0


def test_code_that_remembers_its_selection_is_shown_its_real_fault():
    class Remembering(Thompson):
        def select(self):
            self.chosen = super().select()
            return self.chosen

        def update(self, arm, reward):
            super().update(self.chosen, reward)

    found = bp.audit(partial(Remembering, prior=2), "thompson")
    theirs = oracle.thompson([(2, 2)] * 2)(tuple(map(tuple, found.history)), 2)
    assert found.observed == pytest.approx(theirs, abs=2.5 / found.tries**0.5)


def test_the_seed_is_given_by_name_where_it_has_one():
    def make(arms, epsilon=0.05, seed=None):
        return EpsilonGreedy(arms, seed, epsilon=epsilon)

    assert bp.audit(make, "egreedy", runs=50)


def test_the_p_value_is_valid():
    """Chances that depend on the past, with many looks. P(p <= 0.2) must be at most 0.2."""
    generator, small, runs = np.random.default_rng(0), 0, 50
    for _ in range(100):
        evidence, last, least = Evidence(3, 8), np.zeros((2, runs), int), 1.0
        for t in range(8):
            chances = np.array([[0.9, 0.3, 0.01], [0.07, 0.3, 0.5], [0.03, 0.4, 0.49]])[:, last[0]]
            chosen = (generator.random(runs) > chances.cumsum(axis=0)[:2]).sum(axis=0)
            none, history = np.zeros((3, runs), int), last[0].astype(np.uint64)
            step = Step(t, none, none, history, chances, none > 0)
            evidence.add(step, chosen, last)
            last[0], least = chosen, min(least, evidence.weighed()[0])
        small += least <= 0.2
    assert small <= 20


@pytest.mark.parametrize(
    "text", [*net.RULES, *(form.format("egreedy(epsilon=1/4)") for form in net.FORMS)]
)
def test_every_policy_can_be_audited_against(text):
    """The oracle passes. It fails if it is told each reward the wrong way round, or, where rewards
    make no difference, if it leans towards one arm."""

    class Faulty(Naive):
        def select(self):
            return super().select() if text != "uniform" or self.random.random() < 0.8 else 0

        def update(self, arm, reward):
            self.history += ((arm, 1 - reward),)

    algorithm, job = naive.algorithm(text, 7), {"horizon": 7, "runs": 150}
    assert bp.audit(partial(Naive, algorithm), net.read(text), **job)
    assert not bp.audit(partial(Faulty, algorithm), net.read(text), **job | {"runs": 2000})


def test_a_floor_does_not_hide_a_near_tie():
    """The indices fall from arm to arm, and all are within the tolerance of each other."""
    played = Runs(np.array([[0, 1, 1, 2, 2, 2, 0]]).T, np.zeros((7, 1), int), [0])
    policy = net.read("clip(ucb1, 0.3)")
    *_, last = replay(Hypothesis(policy, policy.plan(3, 7), 3, 1, 7), played)
    assert last.chances[:, 0] == pytest.approx([0.4, 0.3, 0.3]) and last.loose.all()


def test_a_wrapped_policy_is_told_only_of_its_own_pulls():
    strangers = []

    class Strict(Persistent):
        def select(self):
            self.chosen = super().select()
            return self.chosen

        def update(self, arm, reward):
            strangers.append(arm != self.chosen)
            super().update(arm, reward)

    found = bp.audit(partial(Strict, records_repeats=False), "persistent(thompson)")
    assert found.tries and strangers and not any(strangers)


def test_a_crash_comes_with_a_history_and_seed_that_repeat_it():
    class Fragile(Thompson):
        def update(self, arm, reward):
            super().update(arm, reward)
            return 1 / (self.wins[1] - 2)

    found = bp.audit(Fragile, "thompson")
    assert (found.passed, found.p_value, found.history) == (False, 0, [[1, 1], [1, 1]])
    assert "update() raised ZeroDivisionError" in found.fault and "test_audit.py" in found.fault
    again = Fragile(2, found.factory_seed)
    assert again.select() == 1
    again.update(1, 1)
    assert again.select() == 1


@pytest.mark.parametrize("answer", [None, -1, 2, 1.0, "0", [0], np.array([0, 1])])
def test_an_answer_that_is_no_arm_is_reported(answer):
    class Confused(EpsilonGreedy):
        def select(self):
            return answer if self.wins[0] else np.int8(super().select())

    found = bp.audit(Confused, "egreedy")
    assert found.history == [[0, 1]] and "no arm" in found.fault


def test_a_factory_that_fails_is_reported_and_one_that_is_none_is_refused():
    assert bp.audit(lambda arms, seed: None, "ucb1").history == []
    for factory in (Thompson(2, 0), lambda arms: None):
        with pytest.raises(bp.BanditError, match=r"takes \(arms, seed\)"):
            bp.audit(factory, "ucb1")


@pytest.mark.parametrize(("name", "status"), [("EpsilonGreedy", 0), ("Sums", 1)])
def test_the_command(capsys, tmp_path, name, status):
    noisy, plot = tmp_path / "noisy.py", tmp_path / "audit.png"
    noisy.write_text(FILE.read_text() + "\nprint('loaded')\n")
    options = ["--runs", "100", "--format", "json", "--plot", str(plot)]
    assert run(["audit", f"{noisy}:{name}", "egreedy", *options]) == status
    (row,) = json.loads(capsys.readouterr().out)["rows"]
    assert (row["passed"], row["history"] is None) == (not status, not status)
    assert plot.stat().st_size


@pytest.mark.parametrize(
    ("factory", "cause"),
    [(str(FILE), "mine.py:make"), (f"{FILE}:Thomson", "Thompson"), ("no.py:make", "no such file")],
)
def test_a_misnamed_factory_is_bad_input(capsys, factory, cause):
    assert run(["audit", factory, "thompson"]) == 2
    assert cause in capsys.readouterr().err
