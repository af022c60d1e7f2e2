"""Random numbers as a pure function of (seed, hop, node).

Each node has a stream of its own, so the order and the company in which nodes are processed
cannot change what it draws. A stream starts from a hash, and goes on as a multiplicative
congruential generator of which only the high bits are used.
"""

from typing import Any

import numpy as np

from graphstore.intrinsics import mix, multiply_high
from graphstore.sampling.kernel import inline

# The constants of wyrand, a hash of a counter that takes two multiplications.
_STEP, _TWIST = np.uint64(0xA0761D6478BD642F), np.uint64(0xE7037ED1A0B428DB)
# Steele and Vigna's multiplier, chosen for its spectral test.
_MULTIPLIER = np.uint64(0xF1357AEA2E62A9C5)


@inline
def branch(stream: np.uint64, number: int) -> Any:
    """An independent stream for a node or an edge type."""
    state = stream + np.uint64(number) * _STEP
    return multiply_high(state, state ^ _TWIST) ^ (state * (state ^ _TWIST)) | np.uint64(1)


@inline
def hop_stream(seed: np.uint64, hop: int) -> Any:
    return mix(mix(seed + _STEP) + np.uint64(hop) * _STEP)


@inline
def advance(stream: np.uint64) -> Any:
    return stream * _MULTIPLIER


@inline
def below(stream: np.uint64, bound: int) -> Any:
    """The stream's present number, uniform in [0, bound)."""
    return np.int64(multiply_high(stream, np.uint64(bound)))


@inline
def fraction(stream: np.uint64) -> Any:
    """The stream's present number, uniform in [0, 1)."""
    return np.int64(stream >> np.uint64(11)) * 2.0**-53
