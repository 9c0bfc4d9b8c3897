"""Verdicts, and that they follow the formulas and policies."""

import json
import re
import runpy
import shlex
from pathlib import Path

import pytest
import sympy

import banditproof as bp
from banditproof.analysis import registry
from banditproof.cli.main import run
from banditproof.model.policies import binary_thompson, kg
from banditproof.proofs import formulas as f
from banditproof.proofs import repaired_bound
from banditproof.proofs.claims import bad_states, slump
from banditproof.proofs.contests import Contest
from banditproof.proofs.verdicts import Rigour
from banditproof.proofs.verify import CLAIMS

EXPECTED = {
    "proved": "run-length good-state-rate good-state-rate-persistent rate-gap one-zero-regret "
    "egreedy-eventually-better binary-submartingale kg-closed-form greedy-can-stick "
    "thompson-never-sticks thompson-winner-changes",
    "cited": "hoeffding ucb1-bound thompson-bound thompson-matches-lower-bound",
    "refuted": "kg-falls-behind bad-state-sum bad-state-sum-persistent lai-robbins "
    "ucb1-matches-lower-bound slump-is-slight thompson-eventually-better",
    "supported": "simulator-matches-exact bad-state-probability bad-state-probability-persistent "
    "egreedy-always-better optimal-beats-heuristics bellman-impossible "
    "thompson-better thompson-slump slump-widens slump-cause slump-ends two-arms-generalise "
    "batches-promising open-loop-promising kg-starts-well kg-weak-at-high-means "
    "decay-beats-constant edecay-worst-early more-arms-more-exploration "
    "best-epsilon-depends-on-horizon thompson-starts-slowly thompson-learns-five-arms",
    "open": "discrete-beats-beta persistence-helps",
}
ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", list(CLAIMS))
@pytest.mark.heavy(keep_every=16)
def test_each_claim_alone(name, capsys):
    (row,) = bp.verify(name)
    assert name in EXPECTED[row.verdict].split()
    for section in re.findall(r'"([^"]+)" in docs/proofs.md', str(row.record())):
        assert f"## {section}\n" in (ROOT / "docs" / "proofs.md").read_text(encoding="utf-8")
    if row.verdict == "refuted":
        assert run(shlex.split(row.command)[1:]) == 0
        if name.startswith("bad-state"):
            assert "violated" in capsys.readouterr().out
    if name.startswith("bad-state"):
        assert row.repair["verdict"] == "proved"
    for found in filter(None, (row.record(), row.repair)):
        assert found["derived"] or found["verdict"] != "proved"
        assert found["cited"] or found["verdict"] != "cited"
        assert not any("for counts up to" in step for step in found["derived"])


@pytest.mark.parametrize(
    ("claim", "formula", "changed", "verdict"),
    [
        ("run-length", "RUN_LENGTH", f.mu / (1 - f.mu), "open"),
        ("good-state-rate", "RATE", 2 * f.RATE, "refuted"),
        ("good-state-rate-persistent", "RATE_PERSISTENT", f.RATE, "refuted"),
        ("rate-gap", "RATE_PERSISTENT", 2 * f.RATE, "open"),
        ("bad-state-probability", "BAD_CHANCE", f.BAD_CHANCE / 10, "refuted"),
        ("bad-state-sum", "BAD_TIME", f.BAD_TIME_REPAIRED, "supported"),
        ("egreedy-eventually-better", "BAD_TIME_REPAIRED", sympy.S.One, "open"),
        ("ucb1-bound", "UCB1", f.UCB1 / 20, "refuted"),
        ("thompson-bound", "THOMPSON", f.C + sympy.log(f.T) / 100, "open"),
        ("lai-robbins", "LAI_ROBBINS", -f.LAI_ROBBINS, "open"),
        ("one-zero-regret", "ONE_ZERO_LIMIT", sympy.Rational("1.62288702"), "refuted"),
    ],
)
def test_a_changed_formula_changes_the_verdict(monkeypatch, claim, formula, changed, verdict):
    monkeypatch.setattr(f, formula, changed)
    assert bp.verify(claim).verdict == verdict


def test_a_repair_that_is_too_tight_is_refuted(monkeypatch):
    monkeypatch.setattr(f, "BAD_CHANCE_REPAIRED", f.DECAY**f.T / 2)
    assert bp.verify("bad-state-probability").repair["verdict"] == "refuted"


def test_a_repair_that_holds_but_was_not_derived_is_open(monkeypatch):
    monkeypatch.setattr(f, "BAD_CHANCE_REPAIRED", 3 * f.DECAY**f.T)
    assert bp.verify("bad-state-probability").repair["verdict"] == "open"


def test_a_figure_after_at_most_is_rounded_up(monkeypatch):
    grid, _ = bad_states._grid(False, Rigour())
    largest = max(case.chances[bad_states._BAD].max() for case in grid)
    monkeypatch.setattr(f, "BAD_CHANCE", sympy.Rational(largest / 0.504) + f.T / 10**9)
    assert "at most 0.51 of the bound" in bp.verify("bad-state-probability").evidence


def test_too_strong_a_lemma_is_not_derived(monkeypatch):
    monkeypatch.setattr(repaired_bound, "_MOST_CURVATURE", sympy.Rational(1, 5))
    assert not any(repaired_bound.derived_steps().values())


def test_the_grounds_are_apart_in_every_format():
    result = bp.verify("greedy-can-stick", "bad-state-sum")
    greedy, bad = json.loads(result.to_text("json"))["rows"]
    for found in (greedy, bad["repair"]):
        assert all(found[key] for key in ("derived", "spot_checked", "written", "cited"))
    for format in ("table", "markdown"):
        for heading in ("Derived by machine", "Spot-checked", "Written argument", "Cited theorem"):
            assert result.to_text(format).count(heading) >= 2
    assert bp.verify("hoeffding", "rate-gap").figure().axes


@pytest.mark.parametrize(
    ("signs", "verdict", "bracketed"),
    [((-1, -1, 0, 0, 1, 1), "supported", True), ((-1,) * 6, "open", False)],
)
def test_the_slumps_end_is_bracketed_by_sure_signs(monkeypatch, signs, verdict, bracketed):
    monkeypatch.setattr(slump, "at_horizons", lambda *_: [Contest(sign, "", "") for sign in signs])
    (row,) = bp.verify("slump-ends")
    assert (row.verdict, "between 10^8 and 10^11" in row.evidence) == (verdict, bracketed)


def test_a_policy_that_sticks_is_not_proved_to_escape(monkeypatch):
    monkeypatch.setitem(registry.BUILT_IN, "thompson", bp.greedy)
    assert bp.verify("thompson-never-sticks").verdict == "open"


def test_the_experiments_follow_the_policies(monkeypatch):
    monkeypatch.setitem(registry.BUILT_IN, "thompson", bp.uniform)
    claims = "thompson-slump edecay-worst-early thompson-learns-five-arms"
    assert [row.verdict for row in bp.verify(claims.split())] == ["refuted", "refuted", "open"]


def test_a_changed_policy_changes_the_verdict(monkeypatch):
    monkeypatch.setitem(
        registry.BUILT_IN, "egreedy", lambda epsilon: bp.egreedy(sympy.Rational(epsilon) / 2)
    )
    monkeypatch.setitem(registry.BUILT_IN, "greedy", bp.thompson)
    monkeypatch.setitem(registry.BUILT_IN, "persistent", lambda policy: bp.open_loop(policy, 1))
    monkeypatch.setattr(kg, "index_with_gradient", lambda own, rival, context: own[0])
    monkeypatch.setattr(binary_thompson, "first_hypothesis", lambda high, *rest: high)
    claims = "good-state-rate greedy-can-stick run-length kg-closed-form binary-submartingale"
    assert [row.verdict for row in bp.verify(claims.split())] == ["refuted"] + ["open"] * 4


@pytest.mark.parametrize(
    "script", sorted({p.stem for p in ROOT.glob("proofs/scripts/[a-z]*.py")} - {"walk"})
)
@pytest.mark.heavy(keep_every=6)
def test_the_scripts_reach_their_verdicts(script, capsys):
    runpy.run_module(f"banditproof.proofs.scripts.{script}", run_name="__main__")
    out = capsys.readouterr().out
    assert re.search("PROVED|SUPPORTED", out)
    assert "OPEN" not in out
