"""The plain path for a world whose means depend on t. Kernels read the means once."""

import numpy as np

from banditproof.model.counts import Counts
from banditproof.model.policy import Policy
from banditproof.model.world import FixedMeans, World
from banditproof.montecarlo.lanes import next_luck
from banditproof.montecarlo.plain import PlainPlayer, Runs
from banditproof.montecarlo.watching import Watch


class MovingPlayer(PlainPlayer):
    """It samples no bad starts, so every run keeps the weight 1."""

    def __init__(
        self, policy: Policy, start: Counts, horizon: int, watch: Watch | None, world: World
    ) -> None:
        super().__init__(policy, start, horizon, watch)
        self.world = world

    def _rewards(self, runs: Runs, t: int, arm: np.ndarray, depth: float) -> np.ndarray:
        present = self.world.at(t)
        assert isinstance(present, FixedMeans)
        means = present.in_floats
        runs.regrets += means.max() - means[arm]
        pulls = self._pulls(runs)[arm, np.arange(len(arm))]
        return (np.asarray(next_luck(runs.reward_keys, arm, pulls)) < means[arm]).astype(np.int64)

    def _regrets(self, runs: Runs) -> np.ndarray:
        return runs.regrets
