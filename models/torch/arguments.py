"""Finds which columns each argument of a module's `forward` takes, and in which type."""

import inspect
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.errors import ModelError

_NAMES_CATEGORIES = re.compile("(?<![a-z])x?(cat|code|sparse)", re.IGNORECASE)


class Argument(NamedTuple):
    """Holds the positions of an argument's columns, and whether it is a tensor of integers."""

    columns: list[int]
    takes_codes: bool


class Parameters(NamedTuple):
    """Holds the names that `forward` requires, and the next one if its default is None."""

    required: list[str]
    optional: list[str]

    @classmethod
    def of(cls, module: Any) -> "Parameters":
        """Read a module's parameters. Raises ModelError if it requires more than two."""
        defaults = _defaults(module.forward)
        required = [name for name, value in defaults.items() if value is inspect.Parameter.empty]
        if len(required) > 2:
            raise ModelError(
                f"the module's forward takes {len(required)} arguments; rulescope gives one "
                "tensor, or numbers and categories, so wrap it in a module that takes those"
            )
        following = list(defaults)[len(required) : 2]
        return cls(required, [name for name in following if defaults[name] is None])

    def pair(self, *, has_categories: bool) -> list[str] | None:
        """Return the two names if numbers and categories go in apart, or None for one tensor.

        Optional parameters count only where the table has categories and a name asks for them.
        """
        names = self.required + self.optional
        is_asked = has_categories and any(map(_NAMES_CATEGORIES.search, names))
        return names if len(self.required) == 2 or (len(names) == 2 and is_asked) else None


def arguments_for(
    frame: pd.DataFrame,
    parameters: Parameters,
    runs: Callable[[list[Argument]], bool],
) -> list[Argument]:
    """Return the arguments in order. `runs` tells whether the module accepts such arguments.

    Which of two takes the categories shows in its name, or else in the one order that runs.
    """
    is_category = np.array([isinstance(dtype, pd.CategoricalDtype) for dtype in frame.dtypes])
    if (names := parameters.pair(has_categories=bool(is_category.any()))) is None:
        return [Argument(list(range(frame.shape[1])), takes_codes=False)]
    call = f"forward({', '.join(names)})"
    if not is_category.any():
        raise ModelError(f"{call} takes numbers and categories; name the latter with --categorical")
    numbers = Argument(np.flatnonzero(~is_category).tolist(), takes_codes=False)
    codes = Argument(np.flatnonzero(is_category).tolist(), takes_codes=True)
    first, second = (bool(_NAMES_CATEGORIES.search(name)) for name in names)
    if first != second:
        return [codes, numbers] if first else [numbers, codes]
    orders = list(filter(runs, [[numbers, codes], [codes, numbers]]))
    if len(orders) != 1:
        raise ModelError(
            f"{call} does not show which argument takes the categories; call that one x_cat"
        )
    return orders[0]


def _defaults(forward: Any) -> dict[str, Any]:
    """Return the default of each positional parameter, which is `empty` for a required one."""
    empty = inspect.Parameter.empty
    if hasattr(forward, "schema"):  # TorchScript has that in the place of a signature
        arguments = forward.schema.arguments[1:]
        return {a.name: a.default_value if a.has_default_value() else empty for a in arguments}
    parameters = inspect.signature(forward).parameters.values()
    return {p.name: p.default for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD}
