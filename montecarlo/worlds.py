"""The means that each run meets."""

import numpy as np

from banditproof.model.compiled import beta_draws
from banditproof.model.compiled.functions import fast_exp
from banditproof.model.compiled.jit import kernel
from banditproof.model.compiled.randomness import subkey
from banditproof.model.world import BetaPrior, FixedMeans, World
from banditproof.montecarlo.lanes import LANES


def keys_of(seed: int) -> tuple[np.uint64, np.uint64]:
    """The key of the runs' rewards and choices, and that of their means."""
    pulls, means = np.random.SeedSequence(seed).generate_state(2, np.uint64)
    return pulls, means


def means_of_runs(world: World, seed: np.uint64, first_run: int, runs: int) -> np.ndarray:
    """Shape (arms, runs), or one group's worth if all runs are alike."""
    if isinstance(first := world.at(0), FixedMeans):
        return np.repeat(first.in_floats[:, None], LANES, axis=1)
    assert isinstance(world, BetaPrior)
    means, scratch = np.empty((world.arms, runs)), np.zeros((beta_draws.SCRATCH_ROWS + 1, runs))
    _draw(world.in_floats, seed, first_run, np.empty(runs, np.uint64), means, scratch)
    return means


@kernel
def _draw(
    priors: np.ndarray,
    seed: np.uint64,
    first_run: int,
    keys: np.ndarray,
    means: np.ndarray,
    scratch: np.ndarray,
) -> None:
    for run in range(len(keys)):
        keys[run] = subkey(seed, first_run + run)
    nothing_seen = (scratch[-1], scratch[-1])
    for arm in range(len(means)):
        prior, small = (priors[arm, 0], priors[arm, 1]), min(priors[arm, 0], priors[arm, 1]) < 1
        odds = means[arm]
        beta_draws.draw_odds(
            nothing_seen, prior, keys, arm * beta_draws.COUNTERS, small, odds, scratch
        )
        if small:
            for run in range(len(keys)):
                odds[run] = fast_exp(odds[run])
        for run in range(len(keys)):
            odds[run] /= 1 + odds[run]
