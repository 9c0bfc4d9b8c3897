"""Looks for surprises: in small calls, in jobs made ten times larger, and in refusals.

python benchmarks/survey.py [small] [growth] [refusals]
"""

import resource
import statistics
import subprocess
import sys
import time
import warnings
from functools import partial

from numba.core import event
from speed import command, warm

import banditproof as bp
from banditproof.analysis.registry import EXAMPLES, WRAPPED

POLICIES = [*EXAMPLES, *(form.format(p) for p in ("thompson", "egreedy") for form in WRAPPED)]
MEMORY_CAP = 2 * 2**30


def means(arms, call=0):
    return [round(0.1 + 0.8 * ((arm * 37 + call) % 101) / 101, 3) for arm in range(arms)]


def small_calls(policy, arms):
    """Each takes the number of the call, and asks something new."""
    horizon = {2: 20, 5: 4, 100: 2}[arms]

    def asking(function, *policies, **fixed):
        return lambda call: function(*policies, means=means(arms, call), seed=call, **fixed)

    yield "regret, exact", asking(bp.regret, policy, horizon=horizon)
    yield (
        "regret, 256 runs",
        asking(bp.regret, policy, horizon=horizon, method="simulate", runs=256),
    )
    yield "compare", asking(bp.compare, policy, "uniform", horizon=horizon)
    yield "outcomes", asking(bp.outcomes, policy, horizon=horizon)
    yield "bounds", asking(bp.bounds, policy, horizon=horizon)
    if arms == 2:
        yield "worst_case", lambda call: bp.worst_case(policy, horizon=8 + call % 5)
    if policy == "egreedy":
        over = [0.01, 0.1, 0.3]
        yield "tune", asking(bp.tune, "egreedy(epsilon=?)", over=over, horizon=horizon)
        yield "optimal", lambda call: bp.optimal(prior=(1 + call, 1), arms=arms, horizon=horizon)
        yield "gittins", lambda call: bp.gittins(0.9, prior=(1 + call, 1))


def repeated(ask, calls):
    """Seconds for each call after the first, and whether any compiled."""
    ask(0)
    with event.install_recorder("numba:compile") as compiled:
        began = time.perf_counter()
        for call in range(1, calls + 1):
            ask(call)
    return (time.perf_counter() - began) / calls, bool(compiled.buffer)


def small():
    found = {}
    for policy in POLICIES:
        for arms in (2, 5, 100):
            for name, ask in small_calls(policy, arms):
                calls = 1000 if (policy, arms) == ("egreedy", 2) else 10
                try:
                    seconds, compiled = repeated(ask, calls)
                except bp.BanditError:  # the policy does not allow these arms
                    continue
                found.setdefault(name, {}).setdefault(arms, []).append((seconds, policy, compiled))
    print("| Call | 2 arms | 5 arms | 100 arms | Compiled again |\n" + "|---" * 5 + "|")
    for name, by_arms in found.items():
        cells = []
        for arms in (2, 5, 100):
            times = [1000 * seconds for seconds, _, _ in by_arms.get(arms, ())]
            slowest = f" ({max(times):.0f}, {max(by_arms[arms])[1]})" if len(times) > 1 else ""
            cells.append(f"{statistics.median(times):.1f} ms{slowest}" if times else "")
        again = sum(compiled for each in by_arms.values() for _, _, compiled in each)
        print(f"| {name} | {' | '.join(cells)} | {again} |", flush=True)


def listed(numbers):
    return ",".join(map(str, numbers))


def spread(arms):
    return "--means " + listed(round(0.1 + 0.8 * arm / arms, 5) for arm in range(arms))


def worlds(count):
    return " ".join(f"--means 0.9,{round(0.8 * at / count, 6)}" for at in range(count))


TWO, SIMULATE = "--means 0.7,0.55", "--method simulate --runs"
# What grows, by what factor the work grows, and the command for a scale of 1 or 10.
GROWTH = [
    ("runs", 10, lambda n: f"regret ucb1 {TWO} --horizon 1000 {SIMULATE} {n}e6"),
    ("runs of outcomes", 10, lambda n: f"outcomes ucb1 {TWO} --horizon 1000 {SIMULATE} {3 * n}e5"),
    (
        "arms, thompson",
        10,
        lambda n: f"regret thompson {spread(100 * n)} --horizon 2000 {SIMULATE} 2048",
    ),
    ("arms, ucb1", 10, lambda n: f"regret ucb1 {spread(100 * n)} --horizon 2000 {SIMULATE} 20480"),
    ("horizon, stepping", 10, lambda n: f"regret kg {TWO} --horizon {n}e6 {SIMULATE} 1024"),
    ("horizon, skipping", 1.3, lambda n: f"regret thompson {TWO} --horizon {n}e8 {SIMULATE} 8192"),
    ("horizon, exact", 10**4, lambda n: f"regret ucb1 {TWO} --horizon {150 * n} --method exact"),
    (
        "horizons listed",
        10,
        lambda n: f"regret ucb1 {TWO} --horizon {listed(range(1, 900 * n))} {SIMULATE} 20480",
    ),
    ("worlds", 10, lambda n: f"regret thompson {worlds(300 * n)} --horizon 20"),
    ("rows of a curve", 10, lambda n: f"regret thompson --means 1,0 --horizon {1000 * n} --curve"),
    (
        "cells of a map",
        10,
        lambda n: f"compare ucb1 thompson --horizon 50 --grid {round(100 * n**0.5)}",
    ),
    (
        "values to tune",
        10,
        lambda n: f"tune batch(ucb1,?) {TWO} --horizon 20 --over {listed(range(1, 300 * n))}",
    ),
    ("digits", 40, lambda n: f"regret thompson {TWO} --horizon 30 --digits {300 * n}"),
    ("indices", 10, lambda n: f"gittins --discount 0.95 --table {round(100 * n**0.5)}"),
]


def growth():
    idle, floor = warm(f"regret ucb1 {TWO} --horizon 1")
    print(f"Start-up takes {idle:.2f} s and {floor:.2f} GB, which the figures include.\n")
    print("| Ten times the | Work grows by | Time | Memory |\n" + "|---" * 4 + "|")
    for name, needed, line in GROWTH:
        usual, large = warm(line(1)), command(line(10))
        figures = f"{usual[0]:.1f} to {large[0]:.1f} s | {usual[1]:.2f} to {large[1]:.2f} GB"
        print(f"| {name} | {needed:,} | {figures} |", flush=True)


REFUSED = {
    "horizon": f"regret ucb1 {TWO} --horizon 1e13",
    "arms": "regret ucb1 --prior 1,1 --arms 1e9 --horizon 9",
    "listed arms": f"regret ucb1 {spread(10_001)} --horizon 9",
    "runs": f"regret ucb1 {TWO} --horizon 9 --runs 1e12",
    "digits": f"regret ucb1 {TWO} --horizon 9 --digits 1e9",
    "cells": f"regret ucb1 {worlds(2000)} --horizon {listed(range(1, 1000))}",
    "wrappers": f"regret {'persistent(' * 5000}ucb1{')' * 5000} {TWO} --horizon 9",
    "grid": "compare ucb1 thompson --horizon 9 --grid 1e5",
    "values to tune": f"tune batch(ucb1,?) {TWO} --horizon 9 --over {listed(range(1, 12_000))}",
    "audit": "audit mine.py:make thompson --arms 1e6",
    "exact, 2 arms": "regret thompson --prior 1,1 --horizon 1e5 --method exact",
    "exact, 5 arms": f"regret thompson {spread(5)} --horizon 100 --method exact",
    "exact, 100 arms": f"regret thompson {spread(100)} --horizon 100 --method exact",
    "fractions": f"regret thompson {TWO} --horizon 1000 --numbers rational",
    "symbols": "regret thompson --means p,q --horizon 1000 --numbers symbolic",
    "optimal": "optimal --horizon 5000 --tolerance 1e-8",
    "optimal, 5 arms": "optimal --arms 5 --horizon 1000",
    "optimal as a policy": f"regret optimal {TWO} --horizon 1e5",
    "gittins": "gittins --discount 0.99 --table 1e6",
    "outcomes": f"outcomes thompson {TWO} --horizon 1e9",
    "worst-case": "worst-case thompson --horizon 1e4",
}


def refusals():
    cap = partial(resource.setrlimit, resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    print("| Too large | Status | Time | Message |\n" + "|---" * 4 + "|")
    for name, line in REFUSED.items():
        began, arguments = time.perf_counter(), [sys.executable, "-m", "banditproof", *line.split()]
        done = subprocess.run(arguments, preexec_fn=cap, capture_output=True, text=True, timeout=99)
        figures = f"{done.returncode} | {time.perf_counter() - began:.2f} s"
        print(f"| {name} | {figures} | {done.stderr.strip()[-150:]} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (small, growth, refusals):
        if len(sys.argv) == 1 or part.__name__ in sys.argv[1:]:
            part()
            print()
