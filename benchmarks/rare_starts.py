"""What importance sampling finds that plain runs miss, for persistent Thompson on (0.99, 0.98).

python benchmarks/rare_starts.py
"""

from fractions import Fraction

import numpy as np

import banditproof as bp
from banditmodel.work import Workers, all_cores
from banditmodel.world import FixedMeans
from montecarlo.skipping import Skipper

SEEDS, RUNS, HORIZON, STUCK = 16, 10_000, 10**12, 10**5
WORLD = FixedMeans((Fraction("0.99"), Fraction("0.98")))


def estimate(seed: int, tilt: bool) -> tuple[float, float]:
    """The mean regret, and the part of it from runs whose regret exceeds STUCK."""
    skipper = Skipper(bp.persistent(bp.thompson), WORLD, np.array([HORIZON]), seed, tilt)
    block = skipper.block(0, RUNS, lambda work: True)
    weighted = block.weights * block.regrets
    return weighted.mean(), (weighted * (block.regrets > STUCK)).mean()


print("| Sampling | Median estimate | Seeds that saw a stuck run | Median regret from those runs |")
print("|---|---|---|---|")
for name, tilt in (("plain", False), ("importance", True)):
    with Workers(all_cores()) as workers:
        means, stuck = np.array(list(workers.map(lambda s, t=tilt: estimate(s, t), range(SEEDS)))).T
    print(
        f"| {name} | {np.median(means):.1f} | {(stuck > 0).sum()} of {SEEDS} | "
        f"{np.median(stuck):.1f} |"
    )
