"""Times the simulator on 2 to 1,000 arms, as ratios to the yardsticks, against each target.

    python benchmarks/arms.py [avx2] [WORD ...]

One thread, horizon 10,000, means spread evenly from 0.1 to 0.9. A job and its yardstick are timed
by turns, and the figure is the median of three such pairs. With `avx2`, both are compiled as for a
processor without AVX-512. With words, only the jobs whose names contain one of them run.
"""

import os
import sys
import time
from collections.abc import Callable
from statistics import median

AS_AVX2 = "avx2" in sys.argv
if AS_AVX2:  # numba reads these as it is imported
    os.environ["NUMBA_CPU_NAME"] = "haswell"
    os.environ["NUMBA_CPU_FEATURES"] = "+avx2,+avx,+fma,+bmi,+bmi2,+sse4.2,+popcnt,+lzcnt,+f16c"

import numpy as np  # noqa: E402
import yardsticks  # noqa: E402

import banditproof  # noqa: E402

HORIZON, PAIRS, SECONDS = 10_000, 3, 0.4
POLICIES = ("thompson", "egreedy", "ucb1")
TARGETS = {
    2: (120, 20, 20),
    3: (20, 12, 12),
    10: (15, 10, 20),
    100: (40, 30, 30),
    1000: (200, 100, 100),
}
AVX2_TARGETS = {2: (50, 8, 8), 10: (10, 6, 12)}


def seconds(work: Callable[[int], object], runs: int) -> float:
    began = time.perf_counter()
    work(runs)
    return time.perf_counter() - began


def timer(work: Callable[[int], object], runs: int) -> Callable[[], float]:
    """For the seconds of one run, in a multiple of `runs` that takes about SECONDS."""
    work(runs)  # compiles
    while (taken := seconds(work, runs)) < SECONDS / 2:
        runs *= min(round(SECONDS / taken), 16)
    return lambda: seconds(work, runs) / runs


def ours(policy: str, means: np.ndarray, horizon: int) -> Callable[[int], object]:
    job = {"means": means.round(6).tolist(), "horizon": horizon, "method": "simulate", "threads": 1}
    return lambda runs: banditproof.regret(policy, runs=runs, **job)


def row(name: str, policy: str, arms: int, target: int) -> str:
    means = yardsticks.TWO_ARMS if arms == 2 else np.linspace(0.1, 0.9, arms)
    loop = yardsticks.simulator(policy)
    # The yardstick for klucb costs the same at every pull, and needs many runs at once.
    horizon, fewest = (3 * arms, 200) if policy == "klucb" else (HORIZON, 1)
    pulls = horizon - arms if policy == "klucb" else horizon
    theirs = timer(lambda runs: loop(means, horizon, runs), fewest)
    mine = timer(ours(policy, means, HORIZON), 256 if arms < 1000 else 128)
    pairs = [(mine() / HORIZON, theirs() / pulls) for _ in range(PAIRS)]
    ratio, each = median(y / x for x, y in pairs), median(x for x, _ in pairs)
    met = "yes" if ratio >= target else "no"
    return f"| {name} | {ratio:.1f} x ({each * 1e9:.2f} ns a pull) | {target} x | {met} |"


def long_row(name: str) -> str:
    work = ours("thompson", np.array([0.5] + [0.4] * 99), 10**7)
    work(1)
    each = seconds(work, 64) / 64
    return f"| {name} | {each:.3f} s a run | 0.1 s | {'yes' if each <= 0.1 else 'no'} |"


if __name__ == "__main__":
    words = [word for word in sys.argv[1:] if word != "avx2"]
    jobs = [
        (policy, arms, target)
        for arms, targets in (AVX2_TARGETS if AS_AVX2 else TARGETS).items()
        for policy, target in zip(POLICIES, targets, strict=True)
    ]
    print("| Job | Measured | Target | Met |\n|---|---|---|---|")
    for policy, arms, target in jobs if AS_AVX2 else [*jobs, ("klucb", 100, 30)]:
        name = f"{policy}, {arms} arms"
        if not words or any(word in name for word in words):
            print(row(name, policy, arms, target), flush=True)
    name = "thompson, means 0.5,0.4*99, horizon 10^7"
    if not AS_AVX2 and (not words or any(word in name for word in words)):
        print(long_row(name))
