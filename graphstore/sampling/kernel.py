"""How sampling kernels are compiled, and how they fail.

Kernels index with unsigned numbers where it counts, which spares Numba's check for negative ones.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import xxhash
from filelock import FileLock
from numba import njit, types
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from graphstore import intrinsics
from graphstore.cache import cache_folder
from graphstore.progress import note

_SOURCES = [Path(intrinsics.__file__), *sorted(Path(__file__).parent.glob("*.py"))]
_VERSION = xxhash.xxh32_hexdigest(b"".join(file.read_bytes() for file in _SOURCES))
_COMPILE_SECONDS = 600

jit: Any = partial(njit, error_model="numpy", no_cfunc_wrapper=True)
# For helpers that allocate nothing. Without Numba's runtime they count no references to arrays,
# which would take two atomic operations for each array in each call.
INLINE: Any = {"forceinline": True, "_nrt": False}


def inline(function: Callable[..., Any]) -> Any:
    return _without_literals(jit(**INLINE, no_cpython_wrapper=True)(function))


def kernel(function: Callable[..., Any]) -> Any:
    """Runs without the GIL, and is compiled once for each version of these sources."""
    # Numba names the cache after the function, and would miss a change to another file's callee.
    function.__qualname__ += f"_{_VERSION}"
    dispatcher = jit(nogil=True, cache=True, forceinline=False, _nrt=True)(function)
    load_or_compile = dispatcher.compile

    def in_turn(signature: Any) -> Any:
        # Actors start together: one compiles, and the others then find its work on disk.
        with global_compiler_lock, _turn(), event.install_listener("numba:compile", _Announcer()):
            return load_or_compile(signature)

    dispatcher.compile = in_turn
    return _without_literals(dispatcher)


def _without_literals(dispatcher: Any) -> Any:
    """Numba would compile a callee anew for each constant, and each counter that starts as one."""
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: resolve(
        tuple(map(types.unliteral, kinds)), named
    )
    return dispatcher


def _turn() -> AbstractContextManager:
    try:
        return FileLock(
            cache_folder("locks") / "kernels", _COMPILE_SECONDS, is_singleton=True
        ).acquire()
    except OSError:  # With no cache to write to, or after the deadline, it goes ahead anyway.
        return nullcontext()


class _Announcer(event.Listener):
    said = False

    def on_start(self, _: event.Event) -> None:
        if not _Announcer.said:
            note("Compiling kernels, once for this installation")
        _Announcer.said = True

    def on_end(self, _: event.Event) -> None:
        pass


class DamagedGraphError(Exception):
    """An offset or an id in the store points outside the graph."""


class NegativeWeightError(Exception):
    """A weighted draw met a weight below zero."""


class BadSeedsError(Exception):
    """A seed is repeated, or is no node of the graph."""
