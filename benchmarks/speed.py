"""Times jobs beside the yardsticks, and prints each against its target.

    python benchmarks/speed.py [WORD ...]

With words, only the jobs whose names contain one of them run. Keep the machine otherwise idle.
A job and its yardstick are timed by turns, and the figure is the median of three such pairs. Jobs
whose names start with "long" take minutes, so they run once, and only if a word picks them.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import yardsticks

import banditproof

RULES = Path(__file__).with_name("rules.py")
TWO_ARMS = "--means 0.8,0.6"
PAIRS = 3
SIMULATION_SECONDS = float(os.environ.get("SIMULATION_SECONDS", 1))
# A child's peak memory starts at its parent's, so a small process starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Reading(NamedTuple):
    size: float  # by which the readings of one job are ordered
    figure: str
    meets_target: bool


class Job(NamedTuple):
    name: str
    target: str
    measure: Callable[[], Reading]  # one turn of ours, and one of the yardstick
    turns: int = PAIRS


def command(line: str, **environment: str) -> tuple[float, float]:
    """The seconds and peak gigabytes of one command."""
    arguments = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "banditproof", *line.split()]
    printed = subprocess.check_output(arguments, env=os.environ | environment)
    seconds, kilobytes = map(float, printed.split())
    return seconds, kilobytes / 1e6


@cache
def _compile(line: str) -> tuple[float, float]:
    return command(line)


def warm(line: str) -> tuple[float, float]:
    _compile(line)
    return command(line)


class Simulated(NamedTuple):
    policy: str
    horizon: int = 10_000
    means: str = "0.8,0.6"
    threads: int = 1

    def seconds(self, runs: int) -> float:
        """Of a whole call from Python."""
        options = self._asdict()
        began = time.perf_counter()
        banditproof.regret(options.pop("policy"), method="simulate", runs=runs, **options)
        return time.perf_counter() - began

    def pulls_per_second(self) -> float:
        runs = _runs_that_fill_the_time(self)
        return runs * self.horizon / self.seconds(runs)


@cache
def _runs_that_fill_the_time(job: Simulated) -> int:
    runs = 256
    job.seconds(runs)  # compiles
    while (seconds := job.seconds(runs)) < SIMULATION_SECONDS / 8:
        runs *= 4
    return math.ceil(runs * SIMULATION_SECONDS / seconds / 256) * 256


def simulation(policy: str, yardstick: str, ratio: float, horizon: int) -> Job:
    def measure() -> Reading:
        ours = Simulated(policy, horizon).pulls_per_second()
        reached = ours / yardsticks.pulls_per_second(yardstick)
        rate = f"{ours / 1e6:,.0f} M pulls/s"
        return Reading(reached, f"{reached:.1f} x {yardstick} ({rate})", reached >= ratio)

    return Job(f"simulate {policy}, horizon {horizon}", f"{ratio} x", measure)


def skipping(policy: str, yardstick: str, ratio: int, means: str) -> Job:
    def measure() -> Reading:
        ours = Simulated(policy, 10**8, means).pulls_per_second()
        reached = ours / yardsticks.pulls_per_second(yardstick)
        figure = f"{reached:,.0f} x {yardstick} ({1e11 / ours:.2f} ms a run)"
        return Reading(reached, figure, reached >= ratio)

    return Job(f"skip {policy}, means {means}, horizon 10^8", f"{ratio:,} x", measure)


def against(name: str, ratio: float, ours: Simulated, theirs: Simulated) -> Job:
    def measure() -> Reading:
        reached = ours.pulls_per_second() / theirs.pulls_per_second()
        return Reading(reached, f"{reached:.2f} x", reached >= ratio)

    return Job(name, f"{ratio} x", measure)


def dense(name: str, line: str, horizon: int, ratio: float) -> Job:
    def measure() -> Reading:
        seconds, size = warm(f"{line} --horizon {horizon} --threads 2")
        reached = yardsticks.dense_seconds(horizon) / seconds
        figure = f"{reached:.1f} x dense ({seconds:.2f} s, {size:.2f} GB)"
        return Reading(reached, figure, reached >= ratio)

    return Job(f"{name}, horizon {horizon}", f"{ratio} x", measure)


def timed(name: str, line: str, limit: float, cold: bool = False) -> Job:
    def measure() -> Reading:
        with tempfile.TemporaryDirectory() as empty:
            seconds, size = command(line, NUMBA_CACHE_DIR=empty) if cold else warm(line)
        memory = f" ({size:.1f} GB)" if size > 0.5 else ""
        return Reading(seconds, f"{seconds:.2f} s{memory}", seconds <= limit)

    return Job(name, f"{limit} s", measure)


def exact(policy: str, means: str, horizon: int, limit: float, options: str = "") -> Job:
    line = f"regret {policy} --means {means} --horizon {horizon} --method exact {options}"
    return timed(f"exact {policy} on ({means}), horizon {horizon}", line, limit)


def long(name: str, line: str, limit: float) -> Job:
    """Timed as it comes, since any compiling is a small part."""

    def measure() -> Reading:
        seconds, size = command(line)
        return Reading(seconds, f"{seconds:.0f} s ({size:.1f} GB)", seconds <= limit)

    return Job(f"long: {name}", f"{limit} s", measure, turns=1)


def in_process(name: str, limit: Callable[[], float], target: str, **question: object) -> Job:
    def measure() -> Reading:
        seconds = min(timeit.repeat(lambda: banditproof.optimal(**question), number=1, repeat=2))
        most = limit()
        return Reading(seconds / most, f"{seconds:.2f} s", seconds <= most)

    return Job(f"optimal, {name}, in process", target, measure)


def jobs() -> Iterator[Job]:
    for policy, yardstick, ratio in (
        ("thompson", "thompson", 50),
        ("persistent(thompson)", "thompson", 40),
        ("egreedy", "egreedy", 10),
        ("ucb1", "ucb1", 10),
    ):
        for horizon in (100, 10_000):
            yield simulation(policy, yardstick, ratio, horizon)
    plain = Simulated("thompson")
    yield against("two threads against one", 1.7, plain._replace(threads=2), plain)
    for policy in ("thompson", "egreedy", "persistent(thompson)", "persistent(egreedy)"):
        ratio = {"thompson": 25, "egreedy": 20}.get(policy, 10)
        yield dense(f"exact {policy}", f"regret {policy} {TWO_ARMS} --method exact", 1000, ratio)
    yield dense(
        "exact batch(thompson,10)", f"regret batch(thompson,10) {TWO_ARMS} --method exact", 1000, 10
    )
    for policy, yardstick, ratio in (
        ("klucb", "klucb", 10),
        ("greedy", "egreedy", 5),
        ("edecay", "egreedy", 5),
        ("kg", "egreedy", 5),
        ("binary_thompson(0.8,0.6)", "thompson", 50),
        ("discrete_thompson", "thompson", 2),
    ):
        yield simulation(policy, yardstick, ratio, 10_000)
    for form in (
        "persistent({},cap=1,add=1)",
        "batch({},10)",
        "open_loop({})",
        "delay({},10)",
        "burn_in({},10)",
        "clip({},0.1)",
        "mix({},0.1)",
        "temper({},0.5)",
    ):
        for policy in ("thompson", "egreedy"):
            wrapped = form.format(policy)
            yield against(f"wrapper {wrapped}", 0.5, Simulated(wrapped), Simulated(policy))
    for policy in ("greedy", "edecay", "kg", "thompson"):
        yield dense(
            f"Bayes regret of {policy}", f"regret {policy} --prior 1,1 --method exact", 450, 1
        )
    binary = f"regret binary_thompson(0.8,0.6) {TWO_ARMS} --horizon 1e4 --method exact"
    yield timed("binary bandit, horizon 10000", binary, 10)
    thompson = "regret thompson --method exact"
    yield timed(
        "rational, horizon 50", f"{thompson} {TWO_ARMS} --horizon 50 --numbers rational", 10
    )
    yield timed(
        "symbolic, horizon 30", f"{thompson} --means p,q --horizon 30 --numbers symbolic", 10
    )
    yield timed("50 digits, horizon 100", f"{thompson} {TWO_ARMS} --horizon 100 --digits 50", 60)
    for policy in ("thompson", "egreedy"):
        yield exact(policy, "0.2,0.7,0.45", 100, 15)
    yield exact("persistent(thompson,cap=1,add=1)", "0.8,0.6", 100, 2)
    yield exact("delay(thompson,8)", "0.8,0.6", 100, 10)
    yield exact("imed", "0.8,0.6", 300, 2, f"--load {RULES}")
    for form in ("clip({},0.1)", "mix({},0.1)", "temper({},0.5)", "burn_in({},10)"):
        wrapped = form.format("thompson")
        yield dense(f"exact {wrapped}", f"regret {wrapped} {TWO_ARMS} --method exact", 1000, 1)
    yield dense("optimal, two uniform arms", "optimal", 1000, 30)
    yield dense("optimal, unequal priors", "optimal --prior 2,3 --prior 1,1", 1000, 15)
    yield in_process(
        "horizon 450", lambda: yardsticks.dense_seconds(450) / 15, "15 x dense", horizon=450
    )
    # Storm's and OptPol's times were recorded earlier, not in this run.
    yield timed("optimal, rational, horizon 60", "optimal --horizon 60 --numbers rational", 1.66)
    for arms, horizon, limit in ((3, 80, 2.1), (4, 40, 0.75), (10, 15, 0.7)):
        yield in_process(
            f"{arms} arms, horizon {horizon}",
            partial(float, limit),
            f"{limit} s",
            arms=arms,
            horizon=horizon,
        )
    yield timed(
        "optimal as a policy, horizon 1000", f"regret optimal {TWO_ARMS} --horizon 1000", 30
    )
    yield timed("gittins table", "gittins --discount 0.99 --table 100 --tolerance 1e-6", 10)
    yield timed(
        "outcomes, horizon 300", f"outcomes thompson {TWO_ARMS} --horizon 300 --test fisher", 10
    )
    grid = "compare thompson persistent(thompson) --grid 101 --horizon 200"
    yield timed("101 x 101 map, horizon 200", grid, 10)
    for means in ("0.99,0.89", "0.8,0.6"):
        for plain_policy, ratio in (("thompson", 10_000), ("egreedy", 1000)):
            for policy in (plain_policy, f"persistent({plain_policy})"):
                yield skipping(policy, plain_policy, ratio, means)
        yield skipping("ucb1", "ucb1", 100, means)
        yield skipping("klucb", "klucb", 3000, means)
        far, near = (Simulated("thompson", horizon, means) for horizon in (10**12, 10**8))
        yield against(
            f"skip thompson, means {means}, pulls/s at 10^12 against 10^8", 2000, far, near
        )
    small = f"compare thompson persistent(thompson) {TWO_ARMS} --horizon 100"
    yield timed("small job", small, 1.5)
    yield timed("small job, cold cache", small, 15, cold=True)
    yield timed("--help", "--help", 0.3)


def long_jobs() -> Iterator[Job]:
    def regret(policy: str, means: str, horizon: int, tolerance: float, limit: int) -> Job:
        options = f"--means {means} --horizon {horizon} --tolerance {tolerance} --method exact"
        name = f"{policy} on ({means}), horizon {horizon}, to {tolerance}"
        return long(name, f"regret {policy} {options}", limit)

    for policy, instances in (
        ("thompson", ("0.8,0.6", "0.7,0.2", "0.99,0.79")),
        ("egreedy", ("0.3,0.1", "0.8,0.6", "0.99,0.98")),
    ):
        for means, text in product(instances, (policy, f"persistent({policy})")):
            limit = 60 if (text, means) == ("thompson", "0.8,0.6") else 300
            yield regret(text, means, 10_000, 1e-3, limit)
    for means in ("0.7,0.2", "0.99,0.79"):
        yield regret("thompson", means, 100_000, 1e-2, 600)
    for policy in ("thompson", "egreedy"):
        yield regret(policy, "0.2,0.7,0.45", 150, 1e-9, 300)
    yield regret("thompson", "0.2,0.7,0.45,0.6", 50, 1e-9, 60)
    yield long("optimal, 3 arms, horizon 200", "optimal --arms 3 --horizon 200", 600)
    yield long("verify", "verify", 120)


if __name__ == "__main__":
    words = sys.argv[1:]
    every = [*jobs(), *long_jobs()]
    chosen = [job for job in every if any(word in job.name for word in words)] if words else jobs()
    print("| Job | Measured | Target | Met |\n|---|---|---|---|")
    for job in chosen:
        _, figure, met = sorted(job.measure() for _ in range(job.turns))[job.turns // 2]
        print(f"| {job.name} | {figure} | {job.target} | {'yes' if met else 'no'} |", flush=True)
