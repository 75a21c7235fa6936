"""The one loop that Numba will not vectorise: adding up chosen rows of a narrow table.

Written as plain loops, it makes the whole sampler about 1.6 times slower.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16


def _sum_rows(_: Any, out: Any, start: Any, table: Any, column: Any, rows: Any) -> Any:
    """`out[:LANES] = start[:LANES] + table[rows].sum(axis=0)`. Returns `column[rows].sum()`.

    The arrays are contiguous. `table` has LANES columns of float64, and `rows` is uint32.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        out, start, table, column, rows = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(signature.args, values, strict=True)
        )
        count = context.make_array(signature.args[-1])(context, builder, values[-1]).nitems
        row = ir.VectorType(ir.DoubleType(), LANES).as_pointer()
        out, start, table = (builder.bitcast(array, row) for array in (out, start, table))
        wide = cgutils.alloca_once_value(builder, builder.load(start, align=8))
        narrow = cgutils.alloca_once_value(builder, ir.DoubleType()(0))
        with cgutils.for_range(builder, count) as loop:
            index = builder.zext(builder.load(builder.gep(rows, [loop.index])), cgutils.intp_t)
            for total, source in ((wide, table), (narrow, column)):
                term = builder.load(builder.gep(source, [index]), align=8)
                builder.store(builder.fadd(builder.load(total), term), total)
        builder.store(builder.load(wide), out, align=8)
        return builder.load(narrow)

    return types.float64(out, start, table, column, rows), generate


sum_rows: Any = intrinsic(_sum_rows)
