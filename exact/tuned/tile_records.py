"""What the tile kernel is handed."""

from typing import NamedTuple

import numpy as np

from banditproof.model.rules.contracts import RuleParams


class Frame(NamedTuple):
    """Where each flow of a tile lies in memory."""

    top: int  # wins of arm 1 in the first row
    left: int  # wins of arm 0 in the first column
    stride: int  # from row to row
    size: int  # from slot to slot
    slots: int


class Log(NamedTuple):
    """Copies of the blocks that an observer wants."""

    since: int  # pulls from the tile's corner
    cells: np.ndarray
    boxes: np.ndarray


class TileSpace(NamedTuple):
    frames: np.ndarray
    leaving: np.ndarray  # the flows out, packed
    work: np.ndarray
    scratch: np.ndarray  # the rule's
    origins: np.ndarray  # where each flow's cell (top, left) lies now
    totals: np.ndarray
    doubts: np.ndarray
    log: Log


class Bandit(NamedTuple):
    weights: tuple[tuple[float, ...], ...]  # as `World.weights` gives them, for each arm
    params: RuleParams
