"""Gives kernels arithmetic on eight floats at a time.

LLVM vectorises a loop only if it is long, and these are short. In a kernel, `Lanes` take `+`, `-`,
`*`, `/` and `abs`, also with a float. Each function here runs in Python too, which says what it
means.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    lower_builtin,
    models,
    register_model,
    type_callable,
)

from .arrays import Array

WIDTH = 8
Lanes = Any

_VECTOR, _INT = ir.VectorType(ir.DoubleType(), WIDTH), ir.IntType(32)


def filled(value: float) -> Lanes:
    return np.full(WIDTH, value)


def load(array: Array, at: int) -> Lanes:
    return array[at : at + WIDTH].copy()


def store(array: Array, at: int, lanes: Lanes) -> None:
    array[at : at + WIDTH] = lanes


def if_positive(test: Lanes, one: Lanes | float, other: Lanes | float) -> Lanes:
    return np.where(test > 0, one, other)


def larger(one: Lanes, other: Lanes | float) -> Lanes:
    return np.where(one > other, one, other)


def smaller(one: Lanes, other: Lanes | float) -> Lanes:
    return np.where(one < other, one, other)


def root(lanes: Lanes) -> Lanes:
    return np.sqrt(lanes)


def rounded(lanes: Lanes) -> Lanes:
    return np.rint(lanes)


def is_zero(lanes: Lanes) -> bool:
    return not lanes.any()


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _VECTOR)


def _compile_as(function: Any, emit: Callable[..., Any], result: Any = _LANES) -> None:
    """Have numba emit a function's instructions in place, given a builder and the arguments."""
    is_ours = function.__module__ == __name__
    count = 1 if function in (abs, operator.neg) else 2
    count = function.__code__.co_argcount if is_ours else count

    def result_of(*kinds: Any) -> Any:
        return result if is_ours or _LANES in kinds else None

    def lowered(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def taken(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value)
            if function in (load, store) or kind == _LANES:
                return value
            first = builder.insert_element(
                _VECTOR(None), context.cast(builder, value, kind, types.float64), _INT(0)
            )
            return builder.shuffle_vector(first, first, ir.VectorType(_INT, WIDTH)(None))

        emitted = emit(builder, *map(taken, signature.args, values))
        return context.get_dummy_value() if result == types.none else emitted

    typers = {  # numba wants as many parameters as there are arguments
        1: lambda a: result_of(a),
        2: lambda a, b: result_of(a, b),
        3: lambda a, b, c: result_of(a, b, c),
    }
    type_callable(function)(lambda _: typers[count])
    mixed = [(_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)]
    for kinds in [[types.Any] * count] if is_ours else mixed if count == 2 else [[_LANES]]:
        lower_builtin(function, *kinds)(lowered)


def _address(builder: Any, array: Any, at: Any) -> Any:
    return builder.bitcast(builder.gep(array.data, [at]), _VECTOR.as_pointer())


def _call_of(name: str) -> Callable[[Any, Any], Any]:
    kind, name = ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.{name}.v{WIDTH}f64"
    return lambda b, lanes: b.call(cgutils.get_or_insert_function(b.module, kind, name), [lanes])


def _is_zero(builder: Any, lanes: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_unordered("!=", lanes, _VECTOR(None)), ir.IntType(WIDTH))
    return builder.icmp_unsigned("==", bits, bits.type(0))


for _name in ("add", "sub", "mul"):
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _compile_as(_function, getattr(ir.IRBuilder, f"f{_name}"))
_compile_as(operator.truediv, ir.IRBuilder.fdiv)
_compile_as(operator.neg, ir.IRBuilder.fneg)
_compile_as(abs, _call_of("fabs"))
_compile_as(root, _call_of("sqrt"))
_compile_as(rounded, _call_of("rint"))
_compile_as(filled, lambda _, lanes: lanes)
_compile_as(load, lambda b, array, at: b.load(_address(b, array, at), align=8))
_compile_as(store, lambda b, array, at, x: b.store(x, _address(b, array, at), align=8), types.none)
_compile_as(larger, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
_compile_as(smaller, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
_compile_as(if_positive, lambda b, t, x, y: b.select(b.fcmp_ordered(">", t, _VECTOR(None)), x, y))
_compile_as(is_zero, _is_zero, types.boolean)
