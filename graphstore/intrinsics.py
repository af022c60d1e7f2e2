"""What kernels share: instructions that Numba does not expose, and a hash."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils

# Numba passes the first argument itself, which its annotations do not say.
intrinsic: Any = extending.intrinsic

LINE = 16


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _prefetcher(locality: int) -> Any:
    def typer(_: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _address(context, builder, array, *arguments)
            word = ir.IntType(32)
            kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            untyped = builder.bitcast(address, cgutils.voidptr_t)
            builder.call(function, [untyped, word(0), word(locality), word(1)])
            return context.get_dummy_value()

        return types.void(array, types.int64), generate

    return intrinsic(typer)


# Both start loading `array[index]`, and never fault, even out of bounds. The second is for what
# is read once, and leaves the larger caches to other data.
prefetch, prefetch_once = _prefetcher(3), _prefetcher(0)


@intrinsic
def select(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no` with no branch, for coin tosses that no processor predicts."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    kind = types.unliteral(yes)
    return kind(types.boolean, kind, kind), generate


@intrinsic
def multiply_high(_: Any, left: Any, right: Any) -> Any:
    """The upper 64 bits of an unsigned 128-bit product."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


@intrinsic
def trailing_zeros(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.uint64(types.uint64), generate


@intrinsic
def copy_line(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """`target[at : at + LINE] = source[start : start + LINE]`, unchecked, for one dtype."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = (
            _address(context, builder, target, *arguments[:2]),
            _address(context, builder, source, *arguments[2:]),
        )
        cgutils.raw_memcpy(builder, *places, ir.IntType(64)(LINE), target.dtype.bitwidth // 8)
        return context.get_dummy_value()

    return types.void(target, types.int64, source, types.int64), generate


@intrinsic
def count_from(_: Any, target: Any, at: Any, start: Any) -> Any:
    """`target[at : at + LINE] = range(start, start + LINE)`, unchecked, for int64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, word = ir.VectorType(ir.IntType(64), LINE), ir.IntType(32)
        first = builder.insert_element(vector(None), arguments[2], word(0))
        starts = builder.shuffle_vector(first, first, ir.VectorType(word, LINE)(None))
        address = _address(context, builder, target, *arguments[:2])
        values = builder.add(starts, vector(list(range(LINE))))
        builder.store(values, builder.bitcast(address, vector.as_pointer()), align=8)
        return context.get_dummy_value()

    return types.void(target, types.int64, types.int64), generate


@intrinsic
def changes(_: Any, array: Any, start: Any) -> Any:
    """Bit `i`: does `array[start + i]` differ from the next item? 65 are read, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _address(context, builder, array, *arguments)
        vector = ir.VectorType(ir.IntType(array.dtype.bitwidth), 64)
        ours, following = (
            builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
            for address in (first, builder.gep(first, [ir.IntType(64)(1)]))
        )
        return builder.bitcast(builder.icmp_unsigned("!=", ours, following), ir.IntType(64))

    return types.uint64(array, types.int64), generate


@intrinsic
def borrow(_: Any, array: Any) -> Any:
    """The same array with no reference counting. Something else must keep it alive."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.meminfo = cgutils.get_null_value(view.meminfo.type)
        view.parent = cgutils.get_null_value(view.parent.type)
        return view._getvalue()

    return array(array), generate


@njit(inline="always")
def mix(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
