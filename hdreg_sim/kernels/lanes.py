"""Eight doubles at a time, and pointers into arrays.

The loops here are 2 to 200 long. BLAS spends that long on its dispatch, and the compiler's own
vectoriser leaves most of such a loop to a scalar remainder. Masked lanes have no remainder, and
they fix the order of every sum, so results do not depend on the processor's vector width.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

Pointer = Any
WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INT32 = ir.IntType(32)
# Since LLVM 22 a masked move has no such argument, but its parser still upgrades the older form.
_ALIGNMENT = _INT32(8)
_POINTER = types.CPointer(types.float64)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _Lanes()


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, WIDTH)(order))


def _repeat(builder: Any, value: Any) -> Any:
    blank = ir.VectorType(value.type, WIDTH)(ir.Undefined)
    return _shuffle(builder, builder.insert_element(blank, value, _INT32(0)), [0] * WIDTH)


def _address(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), _VECTOR.as_pointer())


def _mask(builder: Any, index: Any, stop: Any) -> Any:
    lanes = ir.VectorType(index.type, WIDTH)(list(range(WIDTH)))
    return builder.icmp_signed("<", lanes, _repeat(builder, builder.sub(stop, index)))


@intrinsic
def at(_: Any, array: Any, index: Any) -> Any:
    """The address of `array[index]` along the first axis, or of `pointer[index]`.

    An address does not keep its array alive: numba frees an array after the last use of its name.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if array == _POINTER:
            return builder.gep(arguments[0], [arguments[1]])
        view = context.make_array(array)(context, builder, arguments[0])
        offset = arguments[1]
        for length in cgutils.unpack_tuple(builder, view.shape)[1:]:
            offset = builder.mul(offset, length)
        return builder.gep(view.data, [offset])

    if array == _POINTER or (array.layout == "C" and array.dtype == types.float64):
        return _POINTER(array, types.intp), build
    return None


@intrinsic
def load(_: Any, pointer: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(builder, *arguments), align=8)

    return _LANES(_POINTER, types.intp), build


@intrinsic
def load_until(_: Any, pointer: Any, index: Any, stop: Any) -> Any:
    """Like `load`, with zeros from `stop` on; that memory is not touched."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, mask = _address(builder, *arguments[:2]), _mask(builder, *arguments[1:])
        name = "llvm.masked.load.v8f64.p0"
        return _call(builder, name, _VECTOR, source, _ALIGNMENT, mask, _VECTOR(None))

    return _LANES(_POINTER, types.intp, types.intp), build


@intrinsic
def store(_: Any, lanes: Any, pointer: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[0], _address(builder, *arguments[1:]), align=8)

    return types.void(_LANES, _POINTER, types.intp), build


@intrinsic
def store_until(_: Any, lanes: Any, pointer: Any, index: Any, stop: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, mask = _address(builder, *arguments[1:3]), _mask(builder, *arguments[2:])
        name = "llvm.masked.store.v8f64.p0"
        _call(builder, name, ir.VoidType(), arguments[0], target, _ALIGNMENT, mask)

    return types.void(_LANES, _POINTER, types.intp, types.intp), build


@intrinsic
def splat(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, arguments[0])

    return _LANES(types.float64), build


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "llvm.fmuladd.v8f64", _VECTOR, *arguments)

    return _LANES(_LANES, _LANES, _LANES), build


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for half in (4, 2, 1):
            partners = [lane ^ half for lane in range(WIDTH)]
            vector = builder.fadd(vector, _shuffle(builder, vector, partners))
        return builder.extract_element(vector, _INT32(0))

    return types.float64(_LANES), build
