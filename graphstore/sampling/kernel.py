"""How sampling kernels are compiled, and how they fail.

Kernels index with unsigned numbers where it counts, which spares Numba's check for negative ones.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import xxhash
from numba import njit
from numba.core import event

from graphstore import intrinsics
from graphstore.progress import note

_SOURCES = [Path(intrinsics.__file__), *sorted(Path(__file__).parent.glob("*.py"))]
_VERSION = xxhash.xxh32_hexdigest(b"".join(file.read_bytes() for file in _SOURCES))
_OPTIONS: Any = {"error_model": "numpy", "no_cfunc_wrapper": True}

# For helpers that allocate nothing. Without Numba's runtime they count no references to arrays,
# which would take two atomic operations for each array in each call.
inline: Any = njit(forceinline=True, _nrt=False, no_cpython_wrapper=True, **_OPTIONS)


def kernel(function: Callable[..., Any]) -> Any:
    """Runs without the GIL, and is compiled once for each version of these sources."""
    # Numba names the cache after the function, and would miss a change to another file's callee.
    function.__qualname__ += f"_{_VERSION}"
    return njit(nogil=True, cache=True, forceinline=False, _nrt=True, **_OPTIONS)(function)


class _Announcer(event.Listener):
    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            note("Compiling the sampler, once for this installation")
        self.said = True

    def on_end(self, _: event.Event) -> None:
        pass


def announcing_compilation() -> AbstractContextManager:
    """Explains the wait if a kernel has to be compiled, and not merely loaded."""
    return event.install_listener("numba:compile", _Announcer())


class DamagedGraphError(Exception):
    """An offset or an id in the store points outside the graph."""


class NegativeWeightError(Exception):
    """A weighted draw met a weight below zero."""


class BadSeedsError(Exception):
    """A seed is repeated, or is no node of the graph."""
