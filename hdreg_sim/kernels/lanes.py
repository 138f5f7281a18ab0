"""Eight doubles or sixteen singles at a time, and pointers into arrays.

The loops here are 2 to 200 long. BLAS spends that long on its dispatch, and the compiler's own
vectoriser leaves most of such a loop to a scalar remainder. Masked lanes have no remainder, and
they fix the order of every sum, so results do not depend on the processor's vector width.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

Pointer = Any
WIDTH = 8  # doubles; twice as many singles
_INT32 = ir.IntType(32)
# Without AVX-512 there are registers for only eight sets of lanes, and masked stores are slow.
# This may change how a loop is cut up, but never the order of a sum.
HAS_AVX512 = "+avx512f" in (config.CPU_FEATURES or get_host_cpu_features())


class _Lanes(types.Type):
    def __init__(self, number: Any, element: Any) -> None:
        self.number, self.bytes = number, number.bitwidth // 8
        self.vector = ir.VectorType(element, 8 * WIDTH // self.bytes)
        self.suffix = f"v{self.vector.count}f{number.bitwidth}"
        super().__init__(name=f"Lanes({number})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.vector)


_OF = {
    types.float64: _Lanes(types.float64, ir.DoubleType()),
    types.float32: _Lanes(types.float32, ir.FloatType()),
}


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(order))(order))


def _repeat(builder: Any, value: Any, count: int) -> Any:
    blank = ir.VectorType(value.type, count)(ir.Undefined)
    return _shuffle(builder, builder.insert_element(blank, value, _INT32(0)), [0] * count)


def _address(builder: Any, kind: _Lanes, pointer: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), kind.vector.as_pointer())


def _mask(builder: Any, kind: _Lanes, index: Any, stop: Any) -> Any:
    """Its integers are as wide as the numbers, so that it takes one vector too."""
    count, left = kind.vector.count, builder.sub(stop, index)
    if kind.bytes == 4:
        left = builder.trunc(left, _INT32)
    lanes = ir.VectorType(left.type, count)(list(range(count)))
    return builder.icmp_signed("<", lanes, _repeat(builder, left, count))


@intrinsic
def at(_: Any, array: Any, index: Any) -> Any:
    """The address of `array[index]` along the first axis, or of `pointer[index]`.

    An address does not keep its array alive: numba frees an array after the last use of its name.
    """
    is_pointer = isinstance(array, types.CPointer)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if is_pointer:
            return builder.gep(arguments[0], [arguments[1]])
        view = context.make_array(array)(context, builder, arguments[0])
        offset = arguments[1]
        for length in cgutils.unpack_tuple(builder, view.shape)[1:]:
            offset = builder.mul(offset, length)
        return builder.gep(view.data, [offset])

    if is_pointer or array.layout == "C":
        return types.CPointer(array.dtype)(array, types.intp), build
    return None


@intrinsic
def load(_: Any, pointer: Any, index: Any) -> Any:
    kind = _OF[pointer.dtype]

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(builder, kind, *arguments), align=kind.bytes)

    return kind(pointer, types.intp), build


@intrinsic
def load_until(_: Any, pointer: Any, index: Any, stop: Any) -> Any:
    """Like `load`, with zeros from `stop` on; that memory is not touched."""
    kind = _OF[pointer.dtype]

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, mask = _address(builder, kind, *arguments[:2]), _mask(builder, kind, *arguments[1:])
        # Since LLVM 22 a masked move takes no alignment, but its parser upgrades the older form.
        name, alignment = f"llvm.masked.load.{kind.suffix}.p0", _INT32(kind.bytes)
        return _call(builder, name, kind.vector, source, alignment, mask, kind.vector(None))

    return kind(pointer, types.intp, types.intp), build


@intrinsic
def prefetch(_: Any, pointer: Any, index: Any) -> Any:
    """A hint that this address will be read soon. It may lie outside the array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(arguments[0], [arguments[1]])
        for_reading, nearest_cache, as_data = _INT32(0), _INT32(3), _INT32(1)
        name = "llvm.prefetch.p0"
        _call(builder, name, ir.VoidType(), address, for_reading, nearest_cache, as_data)

    return types.void(pointer, types.intp), build


@intrinsic
def store(_: Any, lanes: Any, pointer: Any, index: Any) -> Any:
    kind = _OF[pointer.dtype]

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[0], _address(builder, kind, *arguments[1:]), align=kind.bytes)

    return types.void(kind, pointer, types.intp), build


@intrinsic
def store_until(_: Any, lanes: Any, pointer: Any, index: Any, stop: Any) -> Any:
    kind = _OF[pointer.dtype]

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, mask = (
            _address(builder, kind, *arguments[1:3]),
            _mask(builder, kind, *arguments[2:]),
        )
        name, alignment = f"llvm.masked.store.{kind.suffix}.p0", _INT32(kind.bytes)
        room = builder.sub(arguments[3], arguments[2])
        is_whole = builder.icmp_signed(">=", room, room.type(kind.vector.count))
        with builder.if_else(cgutils.false_bit if HAS_AVX512 else is_whole) as (whole, part):
            with whole:
                builder.store(arguments[0], target, align=kind.bytes)
            with part:
                _call(builder, name, ir.VoidType(), arguments[0], target, alignment, mask)

    return types.void(kind, pointer, types.intp, types.intp), build


@intrinsic
def splat(_: Any, value: Any) -> Any:
    kind = _OF.get(value, _OF[types.float64])

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, arguments[0], kind.vector.count)

    return kind(kind.number), build


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.{a.suffix}", a.vector, *arguments)

    return a(a, a, a), build


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, count = arguments[0], lanes.vector.count
        for half in (own for own in (8, 4, 2, 1) if own < count):
            partners = [lane ^ half for lane in range(count)]
            vector = builder.fadd(vector, _shuffle(builder, vector, partners))
        return builder.extract_element(vector, _INT32(0))

    return lanes.number(lanes), build


def whole_lanes(n: int) -> int:
    return math.ceil(n / WIDTH) * WIDTH


def aligned(shape: tuple[int, ...], kind: type = np.float64, make: Any = np.empty) -> Any:
    """An array that starts on a cache line, which is as long as the lanes."""
    size, line = math.prod(shape) * np.dtype(kind).itemsize, 8 * WIDTH
    memory = make(size + line, np.uint8)
    first = -memory.ctypes.data % line
    return memory[first : first + size].view(kind).reshape(shape)


def aligned_zeros(shape: tuple[int, ...], kind: type = np.float64) -> Any:
    return aligned(shape, kind, np.zeros)
