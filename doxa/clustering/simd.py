"""The one loop that Numba will not vectorise: adding up chosen rows of a narrow table."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16


def _sum_rows(_: Any, out: Any, start: Any, table: Any, rows: Any) -> Any:
    """`out[:LANES] = start[:LANES] + table[rows].sum(axis=0)`, for contiguous arrays.

    `table` has LANES columns of float64, and `rows` is uint32.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, start, table, rows = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        vector = ir.VectorType(ir.DoubleType(), LANES)

        def row_of(array: Any, index: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [index])

        zero = cgutils.intp_t(0)
        total = cgutils.alloca_once_value(builder, builder.load(row_of(start, zero), align=8))
        with cgutils.for_range(builder, rows.nitems) as loop:
            index = builder.zext(builder.load(builder.gep(rows.data, [loop.index])), cgutils.intp_t)
            row = builder.load(row_of(table, index), align=8)
            builder.store(builder.fadd(builder.load(total), row), total)
        builder.store(builder.load(total), row_of(out, zero), align=8)

    return types.void(out, start, table, rows), generate


sum_rows: Any = intrinsic(_sum_rows)
