"""Memory and threads for compiled kernels. Each lane works on one entry of an output."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, njit, types
from numba.core import cgutils
from numpy import empty  # noqa: F401

from codegen.runtime.lanes import VECTOR, WIDTH, Lanes, joined, lane, primitive, vector

#: Below this many terms in the innermost loops, starting threads costs more than it saves.
TERMS_FOR_THREADS = 2_000_000


def compiled(inputs: tuple[int, ...], sizes: int, outputs: tuple[int, ...], kernels: int) -> Any:
    """Compiles f(inputs, sizes, outputs, tables of indices, part, parts), for arrays of these dimensions."""
    signature = types.void(
        *(types.Array(types.float64, ndim, "C", readonly=True) for ndim in inputs),
        *[types.int64] * sizes,
        *(types.Array(types.float64, ndim, "C") for ndim in outputs),
        *[types.Array(types.intp, 2, "C")] * kernels,
        *[types.int64] * 2,
    )
    return njit(signature, cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


def in_parts(kernel: Any, terms: int, *arguments: Any) -> None:
    """Runs a kernel, on NUMBA_NUM_THREADS threads if it is long. Their number does not change the result."""
    if terms < TERMS_FOR_THREADS or (parts := config.NUMBA_NUM_THREADS) == 1:
        return kernel(*arguments, 0, 1)
    with ThreadPoolExecutor(parts) as pool:
        list(pool.map(lambda part: kernel(*arguments, part, parts), range(parts)))
    return None


def flattened(*arguments: Any) -> tuple[Any, ...]:
    """The common shape of the arguments, its size, and each of them as one row."""
    arrays = [np.asarray(argument, dtype=float) for argument in arguments]
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    return shape, int(np.prod(shape)), *(np.broadcast_to(array, shape).ravel() for array in arrays)


def _pointers(context: Any, builder: Any, kinds: Any, values: Any, count: int) -> list[Any]:
    """The address of array[indices] for each of the first `count` lanes."""
    array, integer = (
        context.make_array(kinds[0])(context, builder, values[0]),
        context.get_value_type(types.intp),
    )

    def position(kind: Any, index: Any, n: int) -> Any:
        if isinstance(kind, Lanes):
            return builder.fptosi(builder.extract_element(index, lane(n)), integer)
        return context.cast(builder, index, kind, types.intp)

    rows = ([position(*pair, n) for pair in zip(kinds[1:], values[1:], strict=True)] for n in range(count))
    return [cgutils.get_item_pointer(context, builder, kinds[0], array, row) for row in rows]


@primitive(Lanes())
def gather(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """gather(array, *indices) is array[indices] in each lane."""
    count = WIDTH if Lanes() in kinds else 1
    loaded = [builder.load(pointer) for pointer in _pointers(context, builder, kinds, values, count)]
    if count == 1:
        return vector(context, builder, kinds[0].dtype, loaded[0])
    return joined(builder, [context.cast(builder, x, kinds[0].dtype, types.float64) for x in loaded])


@primitive(types.void)
def scatter(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """scatter(value, array, *indices) sets array[indices] in each lane."""
    value = vector(context, builder, kinds[0], values[0])
    for n, pointer in enumerate(_pointers(context, builder, kinds[1:], values[1:], WIDTH)):
        builder.store(builder.extract_element(value, lane(n)), pointer)
    return context.get_dummy_value()


@primitive(Lanes())
def block_from(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """block_from(start, stop) counts up from start. Lanes beyond the end repeat the last position."""
    start, stop = (vector(context, builder, *pair) for pair in zip(kinds, values, strict=True))
    counted, last = (
        builder.fadd(start, VECTOR([*map(float, range(WIDTH))])),
        builder.fsub(stop, VECTOR([1.0] * WIDTH)),
    )
    return builder.select(builder.fcmp_ordered("<", counted, stop), counted, last)


def _slot(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """The address of table[row, column], rounded up to a whole vector. A table has a spare row for this."""
    [pointer] = _pointers(
        context, builder, [*kinds, types.intp], [*values, context.get_constant(types.intp, 0)], 1
    )
    table = context.make_array(kinds[0])(context, builder, values[0])
    gap = builder.and_(
        builder.neg(builder.ptrtoint(table.data, ir.IntType(64))), ir.IntType(64)(8 * WIDTH - 1)
    )
    return builder.bitcast(builder.gep(pointer, [builder.lshr(gap, gap.type(3))]), VECTOR.as_pointer())


@primitive(types.void)
def keep(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """keep(value, table, row, column) stores all lanes."""
    builder.store(
        vector(context, builder, kinds[0], values[0]), _slot(context, builder, kinds[1:], values[1:])
    )
    return context.get_dummy_value()


@primitive(Lanes())
def kept(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.load(_slot(context, builder, kinds, values))
