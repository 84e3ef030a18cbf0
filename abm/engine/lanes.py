"""A Numba type that holds one value for each replicate, and compiles to SIMD instructions.

Kernels do arithmetic on `Lanes` as on scalars. Every operation is exact IEEE arithmetic, lane by
lane, so a replicate's result depends on neither the number of lanes nor the processor. Functions
that make lanes take `like`: any lanes, or a tuple, of the wanted width.
"""

import math
import operator
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_jitable, register_model

from swaysim.abm.compiling import compiled

# Kernels allocate nothing, so they can skip reference counting, which would dominate inner loops.
_OPTIONS: Any = {"_nrt": False, "error_model": "numpy"}
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))

type Lanes = Any  # for annotations: only Numba knows what lanes can do
intrinsic: Callable[[Any], Any] = extending.intrinsic
inlined: Callable[[Any], Any] = register_jitable(forceinline=True, **_OPTIONS)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function once per install. It may not allocate, and it releases the GIL."""
    # Numba's cache watches only the function's own file, and not those of what it inlines.
    function.__qualname__ += f"_{_SOURCES:x}"
    return compiled(function, **_OPTIONS)


def aligned_zeros(*shape: int) -> np.ndarray:
    """Float32 zeros that start on a cache line, so that no `load` straddles two."""
    flat = np.zeros(math.prod(shape) + BLOCK, np.float32)
    start = -(flat.ctypes.data // flat.itemsize) % BLOCK
    return flat[start : start + len(flat) - BLOCK].reshape(shape)


BLOCK = 16  # floats in a cache line
SCRATCH = 512
MASK_REGISTERS = binding.get_host_cpu_features().get("avx512f", False)
FLOAT, UINT, BOOL = types.float32, types.uint32, types.boolean
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_ELEMENTS: dict[Any, ir.Type] = {FLOAT: ir.FloatType(), UINT: _I32, BOOL: ir.IntType(1)}


class LanesType(types.Type):
    """`count` values of float32, uint32 or bool."""

    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")

    @property
    def vector(self) -> ir.VectorType:
        return ir.VectorType(_ELEMENTS[self.dtype], self.count)


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _pick(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, places: list[int]) -> ir.Value:
    """The values at these places of `a` followed by `b`."""
    return builder.shuffle_vector(a, b, ir.VectorType(_I32, len(places))(places))


def _splat(builder: ir.IRBuilder, value: ir.Value, count: int) -> ir.Value:
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _I32(0))
    return _pick(builder, single, single, [0] * count)


def _define(result: types.Type, given: tuple, wanted: tuple, emit: Callable[..., Any]) -> tuple:
    """An intrinsic's signature and code. A scalar given where lanes are wanted fills all lanes."""

    def codegen(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> Any:
        operands = []
        for value, have, want in zip(values, signature.args, wanted, strict=True):
            if isinstance(have, types.Array):
                value = context.make_array(have)(context, builder, value).data
            elif isinstance(want, LanesType) and not isinstance(have, LanesType):
                value = _splat(builder, context.cast(builder, value, have, want.dtype), want.count)
            elif want is not None:
                value = context.cast(builder, value, have, want)
            operands.append(value)
        return emit(builder, *operands)

    return result(*given), codegen


def _overload_operator(python: list, on_floats: str, on_integers: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> tuple:
        lanes = a if isinstance(a, LanesType) else b
        name = on_floats if lanes.dtype == FLOAT else on_integers
        if name in ("<", "<=", ">", "!="):
            compare = "fcmp_ordered" if lanes.dtype == FLOAT else "icmp_unsigned"
            emit = lambda build, x, y: getattr(build, compare)(name, x, y)  # noqa: E731
            return _define(LanesType(BOOL, lanes.count), (a, b), (lanes, lanes), emit)
        return _define(lanes, (a, b), (lanes, lanes), getattr(ir.IRBuilder, name))

    def call(a: Any, b: Any) -> Any:
        return apply(a, b)

    def choose(a: Any, b: Any) -> Any:
        return call if LanesType in (type(a), type(b)) else None

    for function in python:
        overload(function, jit_options={"forceinline": True, **_OPTIONS})(choose)


for _operator in (
    ([operator.add, operator.iadd], "fadd", "add"),
    ([operator.sub], "fsub", "sub"),
    ([operator.mul, operator.imul], "fmul", "mul"),
    ([operator.truediv], "fdiv", "udiv"),
    ([operator.and_], "", "and_"),
    ([operator.or_], "", "or_"),
    ([operator.xor], "", "xor"),
    ([operator.lshift], "", "shl"),
    ([operator.rshift], "", "lshr"),
    ([operator.lt], "<", "<"),
    ([operator.le], "<=", "<="),
    ([operator.gt], ">", ">"),
    ([operator.ne], "!=", "!="),
):
    _overload_operator(*_operator)


@intrinsic
def fill(typing: Any, value: Any, like: Any) -> Any:
    """The same float in every lane."""
    lanes = LanesType(FLOAT, like.count)
    return _define(lanes, (value, like), (lanes, None), lambda build, value, _: value)


@intrinsic
def first(typing: Any, a: Any) -> Any:
    """Lane 0, as a scalar."""
    return _define(a.dtype, (a,), (a,), lambda build, a: build.extract_element(a, _I32(0)))


@intrinsic
def lowest(typing: Any, a: Any, word: Any) -> Any:
    """The lane of a word's lowest bit, as a scalar. The word may not be 0."""
    return _define(
        a.dtype,
        (a, word),
        (a, types.uint64),
        lambda build, a, word: build.extract_element(a, build.cttz(word, ir.IntType(1)(1))),
    )


@intrinsic
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    """`a` where `mask` holds, else `b`. Two scalars give floats."""
    lanes = next((x for x in (a, b) if isinstance(x, LanesType)), LanesType(FLOAT, mask.count))
    return _define(lanes, (mask, a, b), (mask, lanes, lanes), ir.IRBuilder.select)


@intrinsic
def unpack(typing: Any, word: Any, like: Any) -> Any:
    """A word's bits as a mask: bit r is lane r."""
    mask, integers = LanesType(BOOL, like.count), ir.VectorType(_I32, like.count)

    def emit(build: ir.IRBuilder, word: ir.Value, _: ir.Value) -> ir.Value:
        if MASK_REGISTERS:
            return build.bitcast(build.trunc(word, ir.IntType(mask.count)), mask.vector)
        # Without them LLVM goes by way of bytes. Shifting each lane's bit to its sign is quicker.
        halves = build.bitcast(word, ir.VectorType(_I32, 2))
        copies = _pick(build, halves, halves, [r // 32 for r in range(mask.count)])
        signs = build.shl(copies, integers([31 - r % 32 for r in range(mask.count)]))
        return build.icmp_signed("<", signs, integers(None))

    return _define(mask, (word, like), (types.uint64, None), emit)


@intrinsic
def pack(typing: Any, mask: Any) -> Any:
    """A mask as the bits of a word."""
    bits = ir.IntType(mask.count)
    return _define(
        types.uint64, (mask,), (mask,), lambda build, x: build.zext(build.bitcast(x, bits), _I64)
    )


def _conversion(instruction: str, dtype: types.Type) -> Any:
    @intrinsic
    def convert(typing: Any, a: Any) -> tuple:
        lanes = LanesType(dtype, a.count)
        return _define(
            lanes, (a,), (a,), lambda build, a: getattr(build, instruction)(a, lanes.vector)
        )

    return convert


# The numeric conversions are signed, which every processor does in one instruction.
to_float, to_integer = _conversion("sitofp", FLOAT), _conversion("fptosi", UINT)
from_bits, bits_of = _conversion("bitcast", FLOAT), _conversion("bitcast", UINT)


@intrinsic
def sqrt(typing: Any, a: Any) -> Any:
    """The square root."""

    def emit(build: ir.IRBuilder, value: ir.Value) -> ir.Value:
        shape, name = ir.FunctionType(a.vector, [a.vector]), f"llvm.sqrt.v{a.count}f32"
        return build.call(cgutils.get_or_insert_function(build.module, shape, name), [value])

    return _define(a, (a,), (a,), emit)


@intrinsic
def scratch(typing: Any) -> Any:
    """SCRATCH floats on the calling kernel's stack, for `load` and `store`."""

    def emit(build: ir.IRBuilder) -> ir.Value:
        floats = cgutils.alloca_once(build, ir.ArrayType(ir.FloatType(), SCRATCH), zfill=True)
        return build.bitcast(floats, ir.FloatType().as_pointer())

    return _define(types.CPointer(FLOAT), (), (), emit)


def _row(build: ir.IRBuilder, data: ir.Value, row: ir.Value, lanes: LanesType) -> ir.Value:
    start = build.gep(data, [build.mul(row, _I64(lanes.count))])
    return build.bitcast(start, lanes.vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, row: Any, like: Any) -> Any:
    """A row of a C-ordered array whose last axis is the lanes. Rows count over the other axes."""
    lanes = LanesType(array.dtype, like.count)
    return _define(
        lanes,
        (array, row, like),
        (None, types.int64, None),
        lambda build, data, row, _: build.load(_row(build, data, row, lanes), align=4),
    )


@intrinsic
def store(typing: Any, array: Any, row: Any, a: Any) -> Any:
    """Write a row, as `load` reads it."""

    def emit(build: ir.IRBuilder, data: ir.Value, row: ir.Value, value: ir.Value) -> ir.Value:
        build.store(value, _row(build, data, row, a), align=4)
        return value

    return _define(a, (array, row, a), (None, types.int64, a), emit)


def _addresses(build: ir.IRBuilder, data: ir.Value, indices: ir.Value) -> list[ir.Value]:
    places = (build.extract_element(indices, _I32(lane)) for lane in range(indices.type.count))
    return [build.gep(data, [build.zext(place, _I64)]) for place in places]


@intrinsic
def gather(typing: Any, table: Any, index: Any) -> Any:
    """`table.ravel()[index]`, lane by lane."""
    lanes = LanesType(table.dtype, index.count)

    def emit(build: ir.IRBuilder, data: ir.Value, indices: ir.Value) -> ir.Value:
        values = lanes.vector(None)
        for lane, address in enumerate(_addresses(build, data, indices)):
            values = build.insert_element(values, build.load(address), _I32(lane))
        return values

    return _define(lanes, (table, index), (None, index), emit)


@intrinsic
def gather_four(typing: Any, table: Any, index: Any) -> Any:
    """`gather` at `index` and the three places after it, with one load a lane and a transpose."""
    lanes, row = LanesType(FLOAT, index.count), LanesType(FLOAT, 4).vector.as_pointer()

    def emit(build: ir.IRBuilder, data: ir.Value, indices: ir.Value) -> ir.Value:
        def join(parts: list[ir.Value]) -> ir.Value:
            if len(parts) == 1:
                return parts[0]
            a, b = join(parts[: len(parts) // 2]), join(parts[len(parts) // 2 :])
            return _pick(build, a, b, [*range(4 * len(parts))])

        def weave(a: ir.Value, b: ir.Value, order: tuple[int, ...]) -> ir.Value:
            """Within each four lanes, which is one instruction. 4 to 7 stand for those of `b`."""
            fours = range(0, lanes.count, 4)
            places = [at + place % 4 + place // 4 * lanes.count for at in fours for place in order]
            return _pick(build, a, b, places)

        addresses = _addresses(build, data, indices)
        rows = [build.load(build.bitcast(address, row), align=4) for address in addresses]
        a, b, c, d = (join(rows[start::4]) for start in range(4))
        pairs = [(weave(a, b, order), weave(c, d, order)) for order in ((0, 4, 1, 5), (2, 6, 3, 7))]
        columns = [weave(*pair, order) for pair in pairs for order in ((0, 1, 4, 5), (2, 3, 6, 7))]
        return cgutils.pack_array(build, columns)

    return _define(types.UniTuple(lanes, 4), (table, index), (None, index), emit)
