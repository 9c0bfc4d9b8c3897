"""`auto` trades width for time where that still beats a simulation, and slow jobs say so."""

import csv
import re
import warnings

import pytest

import banditproof as bp
from banditproof.analysis import planner, tolerances
from banditproof.analysis.policy_text import read_policy
from banditproof.analysis.question import read_question
from banditproof.exact import cost
from banditproof.exact.paths.long_tiles import LongTiles
from banditproof.model import memory
from banditproof.model.numbers.systems import Floats
from banditproof.studies import experiments
from banditproof.studies.pieces import Piece

JOB = {"means": [0.8, 0.6], "horizon": 300}


@pytest.fixture
def little_time(monkeypatch):
    """Enough for JOB at some wider tolerances, but not at the usual one."""
    (world,) = read_question(300, {"means": JOB["means"]}).worlds
    seconds = cost.estimate(read_policy("thompson"), world, 300, Floats(1e-5)).seconds
    monkeypatch.setattr(planner, "EXACT_SECONDS", seconds)


def test_auto_widens_to_an_enclosure_that_beats_the_simulation(little_time):
    short, long = bp.regret("thompson", means=JOB["means"], horizon=[20, 300])
    truth = bp.regret("thompson", **JOB, method="exact")
    simulated = bp.regret("thompson", **JOB, method="simulate")
    assert (short.method, long.method) == ("exact", "exact")
    assert short.high - short.low < 1e-9 < long.high - long.low < simulated.high - simulated.low
    assert long.low <= truth.low <= truth.high <= long.high


def test_the_digits_shown_are_those_that_the_width_supports(little_time):
    found = bp.regret("thompson", **JOB)
    shown = found.cells(found.rows[0])["regret"]
    assert (found.high - found.low) / 100 < 10.0 ** -len(shown.partition(".")[2])


@pytest.mark.parametrize("asked", [{"tolerance": 1e-9}, {"precision": 1e-7}])
def test_auto_simulates_if_a_tolerance_is_given_or_the_simulation_is_narrower(little_time, asked):
    question = read_question(300, {"means": JOB["means"], **asked})
    (job,) = planner.passes([read_policy("thompson")], question.worlds[0], question, False)
    assert not job.exact


def test_the_settings_repeat_a_widened_answer_and_so_does_a_study(little_time, tmp_path):
    found = bp.regret("thompson", **JOB)
    again = bp.regret("thompson", **JOB, tolerance=found.settings["tolerance"])
    study = bp.run({"policies": "thompson", "means": JOB["means"], "horizons": 300}, tmp_path)
    assert (found.low, found.high) == (again.low, again.high) == (study.low, study.high)


def plan_exactly(horizon, **options):
    question = read_question(horizon, {"means": [0.8, 0.6], "method": "exact", **options})
    planner.passes([read_policy("thompson")], question.worlds[0], question, False)


def test_a_slow_job_names_a_tolerance_that_is_quick(little_time, monkeypatch):
    for limit in ("_SLOW_SECONDS", "_QUICK_SECONDS"):
        monkeypatch.setattr(tolerances, limit, planner.EXACT_SECONDS)
    with pytest.warns(UserWarning, match="will take about .*; with --tolerance") as said:
        plan_exactly(300)
    with warnings.catch_warnings(action="error"):
        plan_exactly(300, tolerance=re.search(r"--tolerance (\S+)", str(said[0].message))[1])


def test_a_job_of_hours_says_so_before_any_work(monkeypatch):
    monkeypatch.setattr(cost, "require_memory", lambda *job: None)
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match=r"(hour|day)s;"):
        bp.regret("thompson", prior=(1, 1), horizon=10_000, method="exact")


@pytest.mark.heavy
def test_the_thorough_report_is_exact_and_resumes(tmp_path, short_report, monkeypatch):
    monkeypatch.setattr(planner, "EXACT_SECONDS", 0)  # so that `auto` would simulate
    monkeypatch.setattr(experiments, "LONGEST_AT_USUAL_TOLERANCE", 100)
    monkeypatch.setattr(
        "banditproof.studies.reproduce.verify", lambda *_, **__: bp.verify("rate-gap")
    )
    compute, done = Piece.compute, []

    def interrupted_once(piece):
        done.append((piece.policy.text, *piece.question.horizons))
        if len(done) == 4:
            raise KeyboardInterrupt
        return compute(piece)

    monkeypatch.setattr(Piece, "compute", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        bp.reproduce(tmp_path, thorough=True)
    bp.reproduce(tmp_path, thorough=True)
    assert done[4] == done[3] == ("persistent(thompson)", 50)
    with open(tmp_path / "table-6.csv") as file:
        rows = list(csv.DictReader(file))
    assert [row["method"] for row in rows] == ["exact"] * 6
    for row in rows:
        width = float(row["high"]) - float(row["low"])
        assert width <= (1e-3 if row["horizon"] == "500" else 1e-9)


def test_a_report_cannot_be_both_quick_and_thorough(tmp_path):
    with pytest.raises(bp.BanditError, match="either"):
        bp.reproduce(tmp_path, quick=True, thorough=True)


@pytest.mark.heavy
def test_rounding_draws_a_warning_only_if_the_tolerance_was_not_left_open():
    job = {"means": [0.9, 0.1], "horizon": 20_000}
    with warnings.catch_warnings(action="error"):
        found = bp.regret("egreedy", **job)
    assert found.method == "exact" and 1e-9 < found.high - found.low < 1e-7
    for asked in ({"tolerance": 1e-9}, {"method": "exact"}):
        with pytest.warns(UserWarning, match="the rounding of floats"):
            bp.regret("egreedy", **job, **asked)


SLUMP = ("thompson", "persistent(thompson)")


@pytest.mark.heavy
def test_a_widened_comparison_places_early_crossings_exactly(monkeypatch):
    monkeypatch.setattr(planner, "regret_is_exact", lambda *job, seconds: False)
    monkeypatch.setattr(tolerances, "narrower_than_simulating", lambda *job: 1.0)
    found = bp.compare(*SLUMP, means=[0.99, 0.79], horizon=2000)
    assert found.high - found.low > 0.1
    assert (found.worse, found.lead_changes) == ([[56, 234]], [[55, 56], [234, 235]])
    for curve in found.curves[:2]:
        assert (curve.low <= curve.values).all() and (curve.values <= curve.high).all()
        assert (curve.values[1:] >= curve.values[:-1]).all()


@pytest.mark.heavy
def test_a_narrow_start_joins_a_curve_that_has_only_checkpoints(monkeypatch):
    job = {"means": [0.8, 0.2], "horizon": 10**6, "curve": True}
    truth = bp.regret("binary_thompson(0.8, 0.2)", **job).rows[0].curve
    monkeypatch.setattr(planner, "regret_is_exact", lambda *job, seconds: False)
    monkeypatch.setattr(tolerances, "narrower_than_simulating", lambda *job: 1e-3)
    found = bp.regret("binary_thompson(0.8, 0.2)", **job).rows[0].curve
    assert len(found.pulls) == len(found.values) and set(truth.pulls) <= set(found.pulls)
    assert found.only(truth.pulls).values == pytest.approx(truth.values, abs=1e-3)


def test_a_comparison_names_the_horizons_that_its_width_leaves_undecided():
    job = {"means": [0.99, 0.79], "horizon": 300}
    assert "too wide" not in str(bp.compare(*SLUMP, **job))
    wide = bp.compare(*SLUMP, **job, tolerance=10)
    assert wide.worse != [[56, 234]] and "too wide to say which is better" in str(wide)


@pytest.mark.heavy
def test_a_refusal_for_memory_names_a_tolerance_that_fits(monkeypatch):
    monkeypatch.setattr(memory, "capacity", lambda: 5e8)
    with pytest.raises(bp.TooLargeError, match="or --tolerance") as refusal:
        plan_exactly(10_000)
    plan_exactly(10_000, tolerance=str(refusal.value).split()[-1])


@pytest.mark.parametrize(("horizon", "exact"), [(10**6, True), (10**8, False), (10**9, False)])
@pytest.mark.parametrize(("text", "means"), [("egreedy", [1, 0.5]), ("greedy", [0.8, 0.6])])
@pytest.mark.heavy
def test_a_job_that_soon_retires_is_planned_from_short_pilots(
    monkeypatch, text, means, horizon, exact
):
    pilot = LongTiles.pilot

    def short_pilot(path, job):
        assert job.horizon < 10**6
        return pilot(path, job)

    monkeypatch.setattr(LongTiles, "pilot", short_pilot)
    question = read_question(horizon, {"means": means})
    (job,) = planner.passes([read_policy(text)], question.worlds[0], question, False)
    assert job.exact == exact


def test_chances_are_withheld_if_the_tolerance_dropped_much_of_the_mass():
    job = {"means": [0.4, 0.4], "horizon": 200, "method": "exact"}
    assert bp.regret("thompson", **job).arm_chances == pytest.approx([0.5, 0.5])
    assert bp.regret("thompson", **job, tolerance=1000).arm_chances is None


def test_means_that_both_round_to_one_can_be_planned():
    question = read_question(600, {"means": ["1", "0." + "9" * 20]})
    (job,) = planner.passes([read_policy("egreedy")], question.worlds[0], question, False)
    assert job.exact
