"""Two more operations on the engine's lanes, which here hold the coordinates of one vector."""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function

from swaysim.abm.engine.lanes import BLOCK, intrinsic

_I32 = ir.IntType(32)


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes, in a fixed order."""

    def emit(context: Any, build: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        def pieces(vector: ir.Value, size: int) -> list[ir.Value]:
            starts, shape = range(0, vector.type.count, size), ir.VectorType(_I32, size)
            orders = (shape(list(range(start, start + size))) for start in starts)
            return [build.shuffle_vector(vector, vector, order) for order in orders]

        vector = values[0]
        for size in (BLOCK, 8, 4, 2, 1):
            vector = reduce(build.fadd, pieces(vector, size))
        return build.extract_element(vector, _I32(0))

    return types.float32(lanes), emit


@intrinsic
def prefetch(typing: Any, array: Any, row: Any, like: Any) -> Any:
    """Start to bring a row into the cache, for a later `load`."""

    def emit(context: Any, build: ir.IRBuilder, signature: Any, values: list) -> None:
        data = context.make_array(array)(context, build, values[0]).data
        shape = ir.FunctionType(ir.VoidType(), [data.type, _I32, _I32, _I32])
        fetch = get_or_insert_function(build.module, shape, "llvm.prefetch.p0")
        start = build.mul(values[1], values[1].type(like.count))
        for offset in range(0, like.count, BLOCK):
            address = build.gep(data, [build.add(start, start.type(offset))])
            build.call(fetch, [address, _I32(0), _I32(3), _I32(1)])

    return types.void(array, types.int64, like), emit
