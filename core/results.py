"""The one way from a result's fields to the object that `--json` prints."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, ClassVar


class Result:
    """Gives a dataclass `to_dict`, which holds its fields by name.

    `_left_out` names fields to omit, `_added` properties to include, and `_renamed` gives a field
    another key.
    """

    _left_out: ClassVar[tuple[str, ...]] = ()
    _added: ClassVar[tuple[str, ...]] = ()
    _renamed: ClassVar[Mapping[str, str]] = {}

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the object that `--json` prints.

        Returns
        -------
        dict
            The attributes by name, made of dicts, lists, text, numbers, Booleans and None.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.verify("a & b", "b & a").to_dict()["verdict"]
        'proved'
        """
        own = [each.name for each in fields(self) if each.name not in self._left_out]  # type: ignore[arg-type]
        names = [*own, *self._added]
        return {self._renamed.get(name, name): as_json(getattr(self, name)) for name in names}


def as_json(value: Any) -> Any:
    """Return a value in JSON's types. One that has no fields or items, such as rules, is text."""
    if isinstance(value, Result):
        return value.to_dict()
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return as_json(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): as_json(each) for key, each in value.items()}
    if "__str__" not in {name for base in type(value).__mro__[:-1] for name in vars(base)}:
        if is_dataclass(value):
            return {each.name: as_json(getattr(value, each.name)) for each in fields(value)}
        if isinstance(value, list | tuple):
            return list(map(as_json, value))
    return str(value)
