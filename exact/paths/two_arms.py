"""What the tuned paths share: two arms, floats, a declared shape, and totals for each pull."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from banditproof.exact import pilots, prices
from banditproof.exact.allowance import Trace, allowance
from banditproof.exact.flows import Faults, Final
from banditproof.exact.paths.path import ExactJob, See
from banditproof.exact.prices import Cost
from banditproof.exact.pulls import Pulls, Reached, unheeded
from banditproof.exact.state_counts import state_counts
from banditproof.exact.tuned import blocks
from banditproof.model import memory


class TunedPath(ABC):
    """A start for a `Path` that counts its work in cells."""

    @abstractmethod
    def ceiling(self, job: ExactJob) -> Cost: ...

    @abstractmethod
    def pulls(self, job: ExactJob, threads: int, reached: Reached) -> Pulls: ...

    @abstractmethod
    def cell_seconds(self, job: ExactJob) -> float: ...

    def final(self, job: ExactJob, threads: int) -> tuple[Final, Faults]:
        raise NotImplementedError("this path supports no job that wants the final counts")

    def flows(self, job: ExactJob, threads: int, since: int, see: See) -> Faults:
        raise NotImplementedError("this path supports no job that wants the flows")

    def overshoot(self, job: ExactJob) -> Cost:
        return prices.TUNED_OVERSHOOT

    def estimate(self, job: ExactJob) -> Cost:
        return pilots.scaled_up(self, job)

    def pilot(self, job: ExactJob) -> Cost:
        pulls = self.pulls(job, 1, unheeded)
        return self.priced(job, pulls.work, pulls.peak)

    def priced(self, job: ExactJob, cells: float, size: float) -> Cost:
        return Cost(cells * self.cell_seconds(job), size + 1)  # never 0, since pilots divide


def is_tunable(job: ExactJob) -> bool:
    return job.world.arms == 2 and job.in_floats and job.policy.shape is not None


def widest_stage(job: ExactJob) -> float:
    return state_counts(job.world, max(job.horizon - 1, 0), trimmed=True).at_last


def pulls_from(totals: np.ndarray, peak_bytes: int, trace: Trace) -> Pulls:
    """`totals` has a row of `blocks.TOTALS` for each pull."""
    return Pulls(
        totals[:, [blocks.FIRST_ARM, blocks.SECOND_ARM]],
        totals[:, blocks.REWARD],
        np.cumsum(totals[:, blocks.DROPPED]) - totals[:, blocks.DROPPED],
        np.cumsum(totals[:, blocks.DOUBTED]),
        totals[:, blocks.CELLS].sum(),
        peak_bytes,
        trace._replace(contested=totals[:, blocks.CONTESTED]),
    )


def faults_from(job: ExactJob, totals: np.ndarray, trace: Trace) -> Faults:
    lost = float(totals[:, [blocks.DROPPED, blocks.DOUBTED]].sum())
    return Faults(lost, allowance(job.policy, job.world, job.horizon, trace))


class Patch(NamedTuple):
    """Some of a block's final mass."""

    left: int  # wins of arm 0 in its first column
    top: int  # wins of arm 1 in its first row
    cells: np.ndarray


def final_from(patches: Sequence[list[Patch]], faults: Faults) -> tuple[Final, Faults]:
    """`patches[n]` are those with n pulls of arm 0, for every n up to the horizon."""
    memory.require(prices.FINAL_CELL_BYTES * sum(x.cells.size for block in patches for x in block))
    horizon = len(patches) - 1
    merged = [_merged(block, (n, horizon - n)) for n, block in enumerate(patches) if block]
    wins, losses, chance = (np.concatenate(x, axis=-1) for x in zip(*merged, strict=True))
    return Final(wins, losses, chance, faults.of_a_chance()), faults


def _merged(patches: list[Patch], pulls: tuple[int, int]) -> tuple[np.ndarray, ...]:
    left, top = min(patch.left for patch in patches), min(patch.top for patch in patches)
    height = max(patch.top - top + patch.cells.shape[0] for patch in patches)
    mass = np.zeros((height, max(patch.left - left + patch.cells.shape[1] for patch in patches)))
    for column, row, cells in patches:
        mass[row - top :, column - left :][: cells.shape[0], : cells.shape[1]] += cells
    rows, columns = np.nonzero(mass)
    wins = np.stack([columns + left, rows + top]).astype(np.int32)
    return wins, np.array(pulls, np.int32)[:, None] - wins, mass[rows, columns]
