"""What exact work costs. `python benchmarks/estimates.py` sets these beside real times."""

from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float  # in floats, on two cores
    size: float  # bytes

    def within(self, limit: "Cost") -> bool:
        return self.seconds <= limit.seconds and self.size <= limit.size

    def with_curve(self, arms: int, horizon: int) -> "Cost":
        return Cost(self.seconds, self.size + curve_bytes(arms, horizon))


# The tuned paths count their work in cells.
TILE_CELL_SECONDS = 3.2e-10
CURVE_PULL_SECONDS = 6e-7  # for the answer itself, which is all that is left once states retire
BATCH_CELL_SECONDS = 1.4e-10
QUEUE_SECONDS = 1e-9  # for each queue of pending arms that a state can have
WORTH_COMPILING = 1.0  # seconds on the general chain, from which a job gets kernels of its own
TILE_STATE_BYTES, BATCH_STATE_BYTES, DIFFERENCE_STATE_BYTES = 32, 60, 64
FINAL_CELL_BYTES = 40
BLOCK_OVERHEAD = (40, 10)  # a block costs as much as if it had this many more columns and rows
TILE_CELLS, STRIP_CELLS = 2e5, 600  # handing out a tile, and retiring a strip, in cells of a tile
DIFFERENCE_CELLS = 4  # a state of a rule that sees only differences, likewise
BATCH_TERM_CELLS, BATCH_DECISION_CELLS = 4, 8  # in pulls of one cell of a batch
DELAY_CELL_QUEUES = 20  # a cell besides its queues, in queues

# The general chain counts moves. One is a pull of one arm from one state, under a simple rule.
MOVE_SECONDS = 1.05e-7
ASKING_MOVES = 0.25  # for the chance of one arm in one state
LAST_MOVE_SHARE = 0.2  # at the last pull, whose states are never made
LAYER_MOVES = 0.5  # what each of a policy's layers adds to a move
PULL_SECONDS, PULL_SECONDS_AN_ARM = 3e-4, 3.75e-5  # however few the states

# Without a shape, layers compute on enclosures. These come on top.
REAL_FIELD_MOVES = 1.5  # for telling states apart by it
ENCLOSED_PULL_SECONDS = 2e-4  # for each layer and arm
ENCLOSURE_BYTES, WHOLE_FIELD_BYTES = 70, 4  # in a state: for a chance or a real field; a whole one
# The compiled chain counts moves too, and a group of cells counts as this many cells more.
CELL_MOVE_SECONDS = 4.2e-9
GROUP_CELLS, GROUP_CELLS_AN_ARM, GROUP_CELLS_A_LAYER = 10, 5, 5  # a real field counts as 3 layers
PULLS_A_QUADRATURE_MOVE = 500  # of the horizon, for each move that the nodes add
ENCLOSED_CELL_MOVES = 6  # what a layer that computes with the chances adds to a move
CELL_BYTES, FLOW_BYTES = 14, 16  # for a stored cell; and for each arm, for one whose flows wait
COMPILED_PULL_SECONDS, COMPILED_PULL_SECONDS_AN_ARM = 5e-4, 4e-5
ENDING_SECONDS, ENDING_BYTES = 4e-8, 60  # for each arm of a final state, and the work on it
# Nothing is compiled to estimate a job that the general chain's pilots put at more than this.
HOPELESS_SECONDS = 300

MOST_ENCLOSURE_BYTES = 150  # with the arrays in use, for the guard during a run
PIECE_FLOWS = 16  # in the compiled chain, a piece costs as much as this many flows more

# How many times the true cost a path's ceiling is taken to be, at worst.
OVERSHOOT = Cost(1e3, 1e3)
SPARSE_OVERSHOOT = Cost(1e6, 1e6)  # for a policy that may reach few of the states
TUNED_OVERSHOOT = Cost(1e3, 100)  # the boxes of blocks are never very sparse

PILOT_SECONDS = 0.1  # pilots grow until one takes this long
DEAREST_PILOT = Cost(1.0, 5e8)
# The start of a job without a shape is watched for this share of the time that it foresees, unless
# that time is so many seconds that only its order matters.
WATCHED_SHARE, NOT_WORTH_WATCHING = 0.1, 60
DEAREST_WATCH = Cost(1.5, 5e8)
USUAL_BYTES = 3e9  # the most for a job that nobody insisted on


def curve_bytes(arms: int, horizon: int) -> float:
    """For the answer itself, on any path."""
    return 8.0 * (arms + 30) * horizon
