"""Hands a named tuple of arrays to kernels as one pointer.

numba passes every field of a tuple to every function, and takes all of them apart at each call
from Python. For a hundred arrays that is most of the time for compiling, and for a short call.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, unbox
from numba.np.arrayobj import populate_array

Fields = TypeVar("Fields", bound=tuple[Any, ...])

_WORD = ir.IntType(64)
_Layout = tuple[tuple[str, int, Any], ...]  # each field's name, first word and kind


def by_reference(fields: Fields) -> Fields:
    """Return what a kernel takes in the place of the tuple, and reads just like it.

    Each field is a contiguous array, an integer, a float, or another such tuple.
    """
    words = list[int]()
    layout = _laid_out(fields, words)
    table = np.array(words, np.int64)
    kind = _numba_type((type(fields).__name__, layout))
    return cast(Fields, _Reference(fields, table, table.ctypes.data, kind))


@dataclass(frozen=True, eq=False)
class _Reference:
    fields: tuple[Any, ...]  # which keep the arrays alive
    table: np.ndarray
    address: int
    _numba_type_: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return by_reference, (self.fields,)


def _laid_out(fields: Any, words: list[int]) -> _Layout:
    """Append each number, and each array's address and shape."""
    layout, first = [], len(words)
    for name, value in zip(fields._fields, fields, strict=True):
        at, kind = len(words) - first, cast(Any, int)
        if isinstance(value, np.ndarray):
            if not value.flags.c_contiguous:
                raise ValueError(f"the array {name!r} is not contiguous")
            words += value.__array_interface__["data"][0], *value.shape
            kind = value.dtype, value.ndim
        elif isinstance(value, tuple):
            kind = type(value).__name__, _laid_out(value, words)
        elif isinstance(value, float):
            words.append(int(np.float64(value).view(np.int64)))
            kind = float
        else:
            words.append(int(value))
        layout.append((name, at, kind))
    return tuple(layout)


@cache
def _numba_type(kind: Any) -> Any:
    match kind:
        case (np.dtype() as dtype, axes):
            return types.Array(from_dtype(dtype), axes, "C")
        case (name, layout):
            return _ReferenceType(name, tuple((n, at, _numba_type(k)) for n, at, k in layout))
    return types.float64 if kind is float else types.int64


class _ReferenceType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, layout: _Layout) -> None:
        self.layout = layout
        super().__init__(name)

    @property
    def key(self) -> tuple[str, _Layout]:
        return self.name, self.layout

    def field(self, name: str) -> tuple[int, Any]:
        return next(((at, kind) for each, at, kind in self.layout if each == name), (0, None))


@register_model(_ReferenceType)
class _ReferenceModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _ReferenceType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = _ReferenceType

    def generic_resolve(self, kind: _ReferenceType, name: str) -> Any:
        return kind.field(name)[1]


def _read_field(context: Any, builder: Any, owner: _ReferenceType, table: Any, name: str) -> Any:
    first, kind = owner.field(name)

    def word(at: int) -> Any:
        value = builder.load(builder.gep(table, [_WORD(first + at)]))
        # No store can change the table, so LLVM may move this out of loops.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(kind, _ReferenceType):
        return builder.gep(table, [_WORD(first)])
    if not isinstance(kind, types.Array):
        return builder.bitcast(word(0), context.get_value_type(kind))
    array = context.make_array(kind)(context, builder)
    shape = [word(1 + axis) for axis in range(kind.ndim)]
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.inttoptr(word(0), array.data.type)
    populate_array(array, data, shape, strides, strides[-1], meminfo=None)
    return array._getvalue()


def _unboxed(kind: _ReferenceType, reference: Any, unboxer: Any) -> Any:
    number = unboxer.pyapi.object_getattr_string(reference, "address")
    address = unboxer.pyapi.long_as_voidptr(number)
    unboxer.pyapi.decref(number)
    return NativeValue(unboxer.builder.bitcast(address, _WORD.as_pointer()))


lower_getattr_generic(_ReferenceType)(_read_field)
unbox(_ReferenceType)(_unboxed)
