"""Calls from several threads, and the number of threads that a call uses."""

import contextlib
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import mpmath
import pytest
from flint import ctx

import banditproof as bp
from banditproof.model import work
from banditproof.model.numbers.precision import precision

PATIENCE = 30  # seconds, reached only by a deadlock


def digits_of_regret(digits):
    result = bp.regret("thompson(prior=(0.5,0.5))", means=[0.8, 0.6], horizon=8, digits=digits)
    return result.exact, result.value, result.to_text()


def test_threads_get_the_digits_that_they_ask_for():
    before, asked = (ctx.prec, mpmath.mp.prec), [200, 5, 200, 30] * 2
    alone = {digits: digits_of_regret(digits) for digits in set(asked)}
    assert len(alone[200][0]) > 200
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(digits_of_regret, asked)) == [alone[digits] for digits in asked]
    assert (ctx.prec, mpmath.mp.prec) == before


FIRST_USE = """
import sys
from concurrent.futures import ThreadPoolExecutor
import banditproof as bp
sys.setswitchinterval(1e-5)
with ThreadPoolExecutor(len(bp.__all__)) as pool:
    list(pool.map(lambda name: getattr(bp, name), bp.__all__))
"""


def test_threads_can_be_the_first_to_use_the_public_names():
    done = subprocess.run([sys.executable, "-c", FIRST_USE], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_thread_waits_for_its_turn():
    entered = threading.Event()

    def enter():
        with precision(100):
            entered.set()

    with precision(500):
        threading.Thread(target=enter, daemon=True).start()
        assert not entered.wait(0.3)
        assert ctx.prec == 500
    assert entered.wait(PATIENCE)


def test_workers_take_turns_while_their_caller_waits():
    def bits_inside(bits):
        with precision(bits):
            return ctx.prec

    def call():
        with precision(500), precision(600), work.Workers(2) as workers:
            seen.extend((bits, ctx.prec) for bits in workers.map(bits_inside, range(100, 120)))

    seen = []
    caller = threading.Thread(target=call, daemon=True)
    caller.start()
    caller.join(PATIENCE)
    assert seen == [(bits, 600) for bits in range(100, 120)]


def test_an_interrupted_wait_leaves_another_threads_turn_alone(monkeypatch):
    inside, release, before = threading.Event(), threading.Event(), ctx.prec

    def hold(_):
        with precision(100):
            inside.set()
            release.wait(PATIENCE)

    def interrupt(*given):
        inside.wait(PATIENCE)
        raise KeyboardInterrupt

    monkeypatch.setattr(work, "wait", interrupt)
    with pytest.raises(KeyboardInterrupt), precision(500), precision(600), work.Workers(1) as crew:
        list(crew.map(hold, [0]))
    assert ctx.prec == 100
    release.set()
    with precision(200):
        assert ctx.prec == 200
    assert ctx.prec == before


def test_each_thread_and_its_workers_report_to_their_own_reporter():
    heard, together = [], threading.Barrier(2, timeout=PATIENCE)

    def call(name):
        def reporter(label, total):
            heard.append((name, label))
            return contextlib.nullcontext()

        with work.reporting(reporter), work.Workers(1) as workers:
            together.wait()
            list(workers.map(work.task, [name]))
            together.wait()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(call, "ab"))
    assert sorted(heard) == [("a", "a"), ("b", "b")]


@pytest.mark.parametrize(
    ("policy", "means"),
    [("optimal(prior=(3,4))", 2), ("optimal(prior=(3,4))", 3), ("gittins(0.41)", 2)],
)
def test_a_policys_own_tables_obey_threads(policy, means, monkeypatch):
    sizes = set()

    def pool(threads):
        sizes.add(threads)
        return ThreadPoolExecutor(threads)

    monkeypatch.setattr(work, "ThreadPoolExecutor", pool)
    bp.regret(policy, means=[0.8, 0.6, 0.5][:means], horizon=4, numbers="rational", threads=7)
    assert sizes == {7}


def test_questions_about_an_optimum_obey_its_threads(monkeypatch):
    sizes, found = set(), bp.optimal(horizon=6, threads=7)

    def pool(threads):
        sizes.add(threads)
        return ThreadPoolExecutor(threads)

    monkeypatch.setattr(work, "ThreadPoolExecutor", pool)
    assert found.best_at([1, 0], [0, 1]) == [0] and len(found.values_at([0, 1], [0, 0])) == 2
    assert sizes == {7}
    assert found == bp.optimal(horizon=6, threads=1)
