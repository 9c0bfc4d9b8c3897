"""Random numbers as a hash of (key, counter), so that no result depends on the order of work.

The hash is SplitMix64's: a Weyl sequence through two rounds of shift and multiply.
"""

from typing import Any

import numpy as np

from banditproof.model.compiled.jit import jitable
from banditproof.model.compiled.primitives import bits_of, float_with

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@jitable
def _scramble(key: Any, counter: Any) -> Any:
    bits = key + np.uint64(counter) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    return (bits ^ (bits >> np.uint64(27))) * _SECOND


@jitable
def subkey(key: Any, counter: Any) -> Any:
    """The key of an independent stream."""
    bits = _scramble(key, counter)
    return bits ^ (bits >> np.uint64(31))


@jitable
def _fraction(bits: Any) -> float:
    """One of the 2^52 multiples of 2^-52 in [0, 1). The weak low bits are dropped."""
    return float_with((bits >> np.uint64(12)) | bits_of(1.0)) - 1


@jitable
def uniform(key: Any, counter: Any) -> float:
    return _fraction(_scramble(key, counter))


@jitable
def crossed(odd_key: Any, other_key: Any) -> float:
    """A uniform draw from two random keys, for a single multiplication.

    Multiplying by an odd number permutes the 64-bit words, so each odd key turns a sequence of
    independent keys into independent draws. Two odd keys give a random lattice of 2^64 pairs.
    """
    return _fraction(odd_key * other_key)
