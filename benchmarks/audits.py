"""How soon `audit` catches each usual fault, and how often it fails correct code.

    python benchmarks/audits.py [AUDITS]

Each correct implementation is audited AUDITS times (default 100) with default settings, and ten
times as often with 30 runs. Seeds are 0, 1, 2 and so on, with 2 and 5 arms by turns.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import banditproof as bp

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from implementations import FAULTY, RIGHT

FAULT_SEEDS = 20


def audited(case, runs, seed):
    began = time.process_time()
    found = bp.audit(*case, arms=(2, 5)[seed % 2], runs=runs, seed=seed)
    return found.passed, found.p_value, time.process_time() - began, len(found.history or ())


def results(pool, case, seeds, runs=None):
    return np.array(list(pool.map(partial(audited, case, runs), range(seeds)))).T


if __name__ == "__main__":
    audits = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    with ProcessPoolExecutor() as pool:
        print(
            "| Fault | Caught | Median time | Longest time | Median pulls in the history |\n"
            + "|---" * 5
            + "|"
        )
        for name, case in FAULTY.items():
            passed, _, seconds, lengths = results(pool, case, FAULT_SEEDS)
            times = f"{np.median(seconds):.1f} s | {seconds.max():.1f} s"
            caught = f"{int((1 - passed).sum())} of {FAULT_SEEDS}"
            print(f"| {name} | {caught} | {times} | {np.median(lengths):g} |", flush=True)
        print("\n| Correct code | Failed | Median time | Failed with 30 runs | Least p-value |")
        print("|---" * 5 + "|")
        for name, case in RIGHT.items():
            full, short = results(pool, case, audits), results(pool, case, 10 * audits, 30)
            failed = [f"{int((1 - x[0]).sum())} of {len(x[0]):,}" for x in (full, short)]
            time_taken, least = np.median(full[2]), min(full[1].min(), short[1].min())
            figures = f"{failed[0]} | {time_taken:.1f} s | {failed[1]} | {least:.2g}"
            print(f"| {name} | {figures} |", flush=True)
