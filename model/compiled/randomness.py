"""Random numbers as a hash of (key, counter), so that no result depends on the order of work.

The hash is SplitMix64's: a Weyl sequence through two rounds of shift and multiply.
"""

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import bits_of, float_with
from banditproof.model.kinds import Value

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_ROMU, _MANTISSA = np.uint64(15241094284759029579), np.uint64(2**52 - 1)

Burst = tuple[np.uint64, np.uint64]


@jitable
def _scramble(key: Value, counter: Value) -> Value:
    bits = key + np.uint64(counter) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    return (bits ^ (bits >> np.uint64(27))) * _SECOND


@jitable
def subkey(key: Value, counter: Value) -> Value:
    """The key of an independent stream."""
    bits = _scramble(key, counter)
    return bits ^ (bits >> np.uint64(31))


@jitable
def _fraction(bits: Value) -> float:
    """One of the 2^52 multiples of 2^-52 in [0, 1). The weak low bits are dropped."""
    return float_with((bits >> np.uint64(12)) | bits_of(1.0)) - 1


@jitable
def uniform(key: Value, counter: Value) -> float:
    return _fraction(_scramble(key, counter))


@jitable
def crossed(odd_key: Value, other_key: Value) -> float:
    """A uniform draw from two random keys, for a single multiplication.

    Multiplying by an odd number permutes the numbers modulo 2^52, so each odd key turns a sequence
    of independent keys into independent draws. Two odd keys give a random lattice of 2^52 pairs.
    """
    return float_with((odd_key * other_key & _MANTISSA) | bits_of(1.0)) - 1


@jitable
def rotated(bits: np.uint64, places: np.uint64) -> np.uint64:
    """To the left, by 0 to 63 places."""
    return (bits << places) | (bits >> ((np.uint64(64) - places) & np.uint64(63)))


@jitable
def burst(key: np.uint64, counter: int) -> Burst:
    """The start of a short run of random words, which cost less than a hash each. It uses this
    counter and the next."""
    return subkey(key, counter), subkey(key, counter + 1)


@jitable
def next_burst(state: Burst) -> Burst:
    """Overton's generator RomuDuoJr. The first of the two words is the one to use."""
    word, hidden = state
    return _ROMU * hidden, rotated(hidden - word, np.uint64(27))
