"""How kernels for two arms read `reward_words`: from a window onto each arm's next 64 rewards.

A run keeps the last two words of each arm. After every 64 pulls it makes one more, for the arm with
fewer rewards in stock. The two stocks then add up to 192 and each lies from 64 to 128, so the
windows are always full, and every run has the same work to do.

A tilted arm's rewards depend only on its own earlier ones, so they are written into its words too,
with a note of the run's weight before each.
"""

from typing import NamedTuple

import numpy as np

from banditproof.model.compiled.jit import jitable, outlined
from banditproof.model.compiled.loops import each_lane, lanes_for, pad
from banditproof.model.compiled.primitives import (
    as_integer,
    bits_of,
    float_with,
    read,
    read_tuple,
    where,
    write,
    write_tuple,
)
from banditproof.model.compiled.randomness import rotated
from banditproof.model.rules.contracts import PairCounts
from banditproof.model.rules.pairs import counts_of
from banditproof.montecarlo import rare_starts
from banditproof.montecarlo.lanes import STRIDE, next_luck
from banditproof.montecarlo.rare_starts import Tilt
from banditproof.montecarlo.reward_words import (
    ALL_BITS,
    NO_BITS,
    WORD,
    Draft,
    blank,
    first_digit,
    with_digit,
)

# A tape is rows of floats, some of which only hold bits. First come those with a row for each arm.
_MEANS, _HEADS, _WINDOWS, _OLDER, _NEWER, _MADE = (row * STRIDE for row in range(0, 12, 2))
# The run's key; then the arm, and the four rows of the `Draft`, of the word that is being made.
_KEY, _ARM, _DRAFT = (row * STRIDE for row in range(12, 15))
# The best arm's wins and losses, the weight and the pessimist's share, as far as the words go. Then
# the weight before each pull in its two words, at that pull's number modulo 128.
_TILT, _WEIGHT, _WEIGHTS = (row * STRIDE for row in (18, 20, 22))
_REGRET = _DRAFT  # two rows, which are free between words
ROWS = 22 + 2 * WORD

_HEAD_DIGITS = 12  # of a mean. All runs use these, after which one word in 64 is still open.
_ONE, _LAST_BIT = np.uint64(1), np.uint64(WORD - 1)
_TWO, _FOUR = (0.0, 0.0), (0.0, 0.0, 0.0, 0.0)


class Progress(NamedTuple):
    """Where a kernel keeps its counts, and the counts at the start."""

    counts: np.ndarray  # it begins with the wins of arm 0
    to_losses: int
    to_second_arm: int
    start: PairCounts


@jitable
def paired(start: np.ndarray) -> PairCounts:
    """From a row of wins and a row of losses."""
    return start[0, 0], start[1, 0], start[0, 1], start[1, 1]


@jitable
def wins_next(tape: np.ndarray, run: int, second: bool, pulls: float) -> bool:
    """Whether the next pull of an arm wins, after that many in all."""
    first_window, second_window = read_tuple(tape, _WINDOWS + run, STRIDE, _TWO)
    window = bits_of(where(second, second_window, first_window))
    return bool(np.int64(window << (np.uint64(as_integer(pulls)) & _LAST_BIT)) < 0)


@jitable
def _pulls_before(start: PairCounts, arm: int) -> float:
    wins, losses = counts_of(start, arm == 1)
    return wins + losses


@jitable
def _pulls(progress: Progress, run: int, arm: int) -> float:
    """Since the start."""
    counts, to_losses, to_second_arm, start = progress
    wins, losses = read_tuple(counts, run + arm * to_second_arm, to_losses, _TWO)
    return wins + losses - _pulls_before(start, arm)


@jitable
def _best(tape: np.ndarray, run: int) -> tuple[bool, float]:
    """Whether that is the second arm, and its mean."""
    first, second = read_tuple(tape, _MEANS + run, STRIDE, _TWO)
    return second > first, where(second > first, second, first)


@jitable
def _head(mean: float) -> float:
    """The first digits, as a whole number."""
    head = np.floor(mean * 2**_HEAD_DIGITS)
    return where(mean < 1, head, head - 1)


@jitable
def _begin_word(run: int, tape: np.ndarray, progress: Progress, depth: float) -> bool:
    """Returns whether some of the word is to be tilted."""
    made = read_tuple(tape, _MADE + run, STRIDE, _TWO)
    heads = read_tuple(tape, _HEADS + run, STRIDE, _TWO)
    second = made[1] - _pulls(progress, run, 1) < made[0] - _pulls(progress, run, 0)
    arm, earlier, head = where(second, (1.0, made[1], heads[1]), (0.0, made[0], heads[0]))
    draft, digits = blank(bits_of(read(tape, _KEY + run)), arm, earlier), bits_of(head)
    for _ in range(_HEAD_DIGITS):
        draft, digits = with_digit(draft, np.int64(digits) < 0), digits << _ONE
    wins, still_open, (word, hidden) = draft
    as_floats = (float_with(wins), float_with(still_open), float_with(word), float_with(hidden))
    write_tuple(tape, _ARM + run, STRIDE, (arm, *as_floats))
    return _is_tilting(tape, run, depth)


@jitable
def _finish_word(run: int, tape: np.ndarray) -> None:
    wins, still_open, word, hidden = read_tuple(tape, _DRAFT + run, STRIDE, _FOUR)
    draft = Draft(bits_of(wins), bits_of(still_open), (bits_of(word), bits_of(hidden)))
    mean = read(tape, _MEANS + int(read(tape, _ARM + run)) * STRIDE + run)
    rest = mean * 2**_HEAD_DIGITS - _head(mean)
    while draft.open:
        one, rest = first_digit(rest)
        draft = with_digit(draft, one)
    write(tape, _DRAFT + run, float_with(draft.wins))


@jitable
def _is_tilting(tape: np.ndarray, run: int, depth: float) -> bool:
    second, mean = _best(tape, run)
    wins, losses = read_tuple(tape, _TILT + run, STRIDE, _TWO)
    tilted = rare_starts.is_tilted(mean, mean, wins + losses, depth)
    return tilted & (second == (read(tape, _ARM + run) == 1))


@jitable
def _tilt_bit(run: int, tape: np.ndarray, bit: int, depth: float) -> bool:
    """Draw one reward of the new word again, if it is tilted. Returns whether it was."""
    (second, mean), tilting = _best(tape, run), _is_tilting(tape, run, depth)
    wins, losses, weight, share = before = read_tuple(tape, _TILT + run, STRIDE, _FOUR)
    luck = next_luck(bits_of(read(tape, _KEY + run)), second, wins + losses)
    reward, new_weight, new_share = rare_starts.tilted_pull(luck, mean, wins, losses, weight, share)
    after = (wins + reward, losses + (1 - reward), new_weight, new_share)
    write_tuple(tape, _TILT + run, STRIDE, where(tilting, after, before))

    word, place = bits_of(read(tape, _DRAFT + run)), _ONE << (_LAST_BIT - np.uint64(bit))
    tilted = where(reward == 1, word | place, word & ~place)
    write(tape, _DRAFT + run, float_with(where(tilting, tilted, word)))

    made, at = read_tuple(tape, _MADE + run, STRIDE, _TWO), _WEIGHTS + bit * STRIDE + run
    even, odd = noted = read_tuple(tape, at, WORD * STRIDE, _TWO)
    fresh = where(as_integer(where(second, made[1], made[0])) & WORD, (even, weight), (weight, odd))
    write_tuple(tape, at, WORD * STRIDE, where(tilting, fresh, noted))
    return tilting


@jitable
def _keep_word(run: int, tape: np.ndarray, progress: Progress, arm: int, turn: np.uint64) -> None:
    """In a window, the reward after n pulls in all is n modulo 64 places from the highest bit. So
    it must `turn` by the pulls before the start."""
    at, own = arm * STRIDE + run, read(tape, _ARM + run) == arm
    older, newer, made = kept = read_tuple(tape, _OLDER + at, 2 * STRIDE, (0.0, 0.0, 0.0))
    older, newer, made = where(own, (newer, read(tape, _DRAFT + run), made + WORD), kept)
    write_tuple(tape, _OLDER + at, 2 * STRIDE, (older, newer, made))

    spent = np.uint64(as_integer(2 * WORD - (made - _pulls(progress, run, arm))))
    unspent = where(spent <= _LAST_BIT, ALL_BITS >> (spent & _LAST_BIT), NO_BITS)
    window = (bits_of(older) & unspent) | (bits_of(newer) & ~unspent)
    write(tape, _WINDOWS + at, float_with(rotated(window, turn)))


@outlined
def _wind(tape: np.ndarray, runs: int, progress: Progress, depth: float) -> None:
    """Make one more word for each run, and move its windows on."""
    tilting = each_lane(_begin_word, runs, 2, (tape, progress, depth))
    for run in range(lanes_for(runs)):
        if bits_of(read(tape, _DRAFT + STRIDE + run)):
            _finish_word(run, tape)
    bit = 0
    while tilting and bit < WORD:
        tilting, bit = each_lane(_tilt_bit, runs, 2, (tape, bit, depth)), bit + 1
    for arm in range(2):
        turn = np.uint64(-int(_pulls_before(progress.start, arm)) % WORD)
        each_lane(_keep_word, runs, 1, (tape, progress, arm, turn))


@jitable
def _open_lane(run: int, tape: np.ndarray, start: PairCounts) -> None:
    seen = counts_of(start, _best(tape, run)[0])
    write_tuple(tape, _TILT + run, STRIDE, (*seen, 1.0, rare_starts.SHARE))
    write_tuple(tape, _MADE + run, STRIDE, _TWO)
    for at in (run, STRIDE + run):
        digits = as_integer(_head(read(tape, _MEANS + at))) << (WORD - _HEAD_DIGITS)
        write(tape, _HEADS + at, float_with(digits))


@outlined
def open_tape(
    tape: np.ndarray, keys: np.ndarray, means: np.ndarray, first: int, runs: int, start: PairCounts
) -> None:
    """The runs' means begin in column `first`."""
    for run in range(runs):
        write(tape, _KEY + run, float_with(keys[run]))
    pad(tape[_KEY:], runs)
    for arm in range(2):
        for run in range(runs):
            write(
                tape, _MEANS + arm * STRIDE + run, read(means, arm * means.shape[1] + first + run)
            )
        pad(tape[_MEANS + arm * STRIDE :], runs)
    each_lane(_open_lane, runs, 1, (tape, start))


@jitable
def keep_wound(tape: np.ndarray, runs: int, progress: Progress, depth: float, pulls: int) -> int:
    """To be called after that many pulls since the start. Returns how many more can then be made
    before the next call."""
    if pulls % WORD == 0:
        for _ in range(1 if pulls else 3):
            _wind(tape, runs, progress, depth)
    return WORD - pulls % WORD


@jitable
def _assess(run: int, tape: np.ndarray, progress: Progress) -> None:
    """Note the run's regret, and where its weight is."""
    first_mean, second_mean = read_tuple(tape, _MEANS + run, STRIDE, _TWO)
    second = second_mean > first_mean
    pulls = (_pulls(progress, run, 0), _pulls(progress, run, 1))
    best, other = where(second, (pulls[1], pulls[0]), pulls)
    before = where(second, _pulls_before(progress.start, 1), _pulls_before(progress.start, 0))
    wins, losses = read_tuple(tape, _TILT + run, STRIDE, _TWO)
    noted = _WEIGHTS + (as_integer(best) & (2 * WORD - 1)) * STRIDE
    place = where(before + best < wins + losses, noted, _WEIGHT) + run
    regret = abs(first_mean - second_mean) * other
    write_tuple(tape, _REGRET + run, STRIDE, (regret, float_with(place)))


@outlined
def report(
    tape: np.ndarray, progress: Progress, tilt: Tilt, checkpoint: int, out: np.ndarray
) -> None:
    """What each run counts as: its regret, weighted if there is a tilt."""
    each_lane(_assess, len(out), 1, (tape, progress))
    if not tilt.depth:
        for run in range(len(out)):
            write(out, run, read(tape, _REGRET + run))
        return
    centre = tilt.centres[checkpoint]
    for run in range(len(out)):
        regret, place = read_tuple(tape, _REGRET + run, STRIDE, _TWO)
        write(out, run, rare_starts.weighted(regret, read(tape, bits_of(place)), centre))
