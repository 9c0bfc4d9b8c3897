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
