"""What the compiled code is built from: its options, random numbers, and one vectorised loop."""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types, uint64
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

LANES = 8
# Kernels are given all of their memory, so they need not count references, and compile sooner.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
kernel: Any = partial(njit, cache=True, nogil=True, **_OPTIONS)
# Their parts are inlined, since passing many arrays would cost more than most of them do.
inlined: Any = register_jitable(forceinline=True, fastmath=False, **_OPTIONS)
# For a part whose sum may be taken in any order, and so in vectors.
vectorised: Any = register_jitable(
    forceinline=True, fastmath={"reassoc", "nnan", "nsz", "contract"}, **_OPTIONS
)


@inlined
def uniform(random: np.ndarray) -> float:
    """The next number of NumPy's SFC64, from its four words of state, without a call into NumPy."""
    a, b, c, count = random[0], random[1], random[2], random[3]
    bits = a + b + count
    random[0], random[1] = b ^ (b >> uint64(11)), c + (c << uint64(3))
    random[2], random[3] = ((c << uint64(24)) | (c >> uint64(40))) + bits, count + uint64(1)
    return np.int64(bits >> uint64(11)) * 2.0**-53


def _sum_rows(_: Any, out: Any, start: Any, table: Any, block: Any, column: Any, rows: Any) -> Any:
    """`out[lanes] = start[lanes] + table[block, rows].sum(axis=0)`, for the block's LANES places.

    Returns `column[rows].sum()`. The arrays are contiguous, and float64 but for `rows`, which is
    uint32. Numba does not vectorise this when it is written as plain loops.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        out, start, table, column, rows = (
            context.make_array(signature.args[at])(context, builder, values[at])
            for at in (0, 1, 2, 4, 5)
        )
        block, row = values[3], ir.VectorType(ir.DoubleType(), LANES).as_pointer()
        out, start, table = (
            builder.gep(builder.bitcast(array.data, row), [at])
            for array, at in (
                (out, block),
                (start, block),
                (table, builder.mul(block, column.nitems)),
            )
        )
        wide = cgutils.alloca_once_value(builder, builder.load(start, align=8))
        narrow = cgutils.alloca_once_value(builder, ir.DoubleType()(0))
        with cgutils.for_range(builder, rows.nitems) as loop:
            index = builder.zext(builder.load(builder.gep(rows.data, [loop.index])), cgutils.intp_t)
            for total, source in ((wide, table), (narrow, column.data)):
                term = builder.load(builder.gep(source, [index]), align=8)
                builder.store(builder.fadd(builder.load(total), term), total)
        builder.store(builder.load(wide), out, align=8)
        return builder.load(narrow)

    return types.float64(out, start, table, types.uint64, column, rows), generate


sum_rows: Any = intrinsic(_sum_rows)
