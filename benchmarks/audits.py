"""How soon `audit` catches each usual fault, and how often it fails correct code.

    python benchmarks/audits.py [AUDITS]

Each correct implementation is audited AUDITS times (default 600) with default settings, seeds 0, 1,
2 and so on, and 2 and 5 arms by turns.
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


def audited(case, seed):
    began = time.process_time()
    found = bp.audit(*case, arms=(2, 5)[seed % 2], seed=seed)
    return found.passed, found.p_value, time.process_time() - began, len(found.history or ())


def results(pool, case, seeds):
    return np.array(list(pool.map(partial(audited, case), range(seeds)))).T


if __name__ == "__main__":
    audits = int(sys.argv[1]) if len(sys.argv) > 1 else 600
    with ProcessPoolExecutor() as pool:
        print(
            "| Fault | Caught | Median time | Longest time | Median history |\n" + "|---" * 5 + "|"
        )
        for name, case in FAULTY.items():
            passed, _, seconds, lengths = results(pool, case, FAULT_SEEDS)
            times = f"{np.median(seconds):.1f} s | {seconds.max():.1f} s"
            caught = f"{int((1 - passed).sum())} of {FAULT_SEEDS}"
            print(f"| {name} | {caught} | {times} | {np.median(lengths):g} pulls |", flush=True)
        print("\n| Correct code | Failed | Least p-value | Median time |\n" + "|---" * 4 + "|")
        for name, case in RIGHT.items():
            passed, p_values, seconds, _ = results(pool, case, audits)
            failed = f"{int((1 - passed).sum())} of {audits}"
            figures = f"{p_values.min():.2g} | {np.median(seconds):.1f} s"
            print(f"| {name} | {failed} | {figures} |", flush=True)
