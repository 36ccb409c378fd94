"""The processor's prefetch instruction, which Numba does not offer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _prefetch(_: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(array)(context, builder, arguments[0])
        start = cgutils.get_item_pointer(context, builder, array, view, [arguments[1], cgutils.intp_t(0)])
        # A read, to be kept in all levels of the cache, of data.
        operands = [builder.bitcast(start, cgutils.voidptr_t), *map(cgutils.int32_t, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", fnty=kind), operands)

    return types.void(array, types.uintp), generate


prefetch: Any = intrinsic(_prefetch)
"""In a kernel, ``prefetch(array, row)`` starts to load a row of a 2-D array, and does not wait for it."""
