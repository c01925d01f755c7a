"""Operations on several bytes at once, which Numba lacks. They do not check their bounds."""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

LANES = 16
_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(ir.IntType(8), LANES)


def _pointer(context: Any, builder: Any, kind: Any, array_type: Any, array: Any, index: Any) -> Any:
    """A pointer to a word or a vector that starts at an element of a byte array."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


def _store_word(_: Any, array: Any, index: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        builder.store(values[2], _pointer(context, builder, _WORD, array, *values[:2]), align=1)
        return context.get_dummy_value()

    return types.void(array, types.int64, types.int64), emit


def _look_up(_: Any, out: Any, at: Any, table: Any, start: Any, keys: Any, first: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        target, *sources = (
            _pointer(context, builder, _VECTOR, array, *values[2 * place : 2 * place + 2])
            for place, array in enumerate((out, table, keys))
        )
        entries, indices = (builder.load(source, align=1) for source in sources)
        # LLVM turns this pattern into one instruction: pshufb on x86-64, and tbl on arm64.
        found = _VECTOR(ir.Undefined)
        for lane in map(_WORD, range(LANES)):
            index = builder.extract_element(indices, lane)
            found = builder.insert_element(found, builder.extract_element(entries, index), lane)
        builder.store(found, target, align=1)
        return context.get_dummy_value()

    return types.void(out, types.int64, table, types.int64, keys, types.int64), emit


store_word: Any = intrinsic(_store_word)
"""`store_word(array, index, word)` writes eight bytes from any index, the lowest first."""

look_up: Any = intrinsic(_look_up)
"""`look_up(out, at, table, start, keys, first)` sets `out[at + i]` to
`table[start + keys[first + i]]` for each of the `LANES`. Keys are below `LANES`."""
