"""Runs a PyTorch module on one tensor of all columns, or on its numbers and its categories."""

import inspect
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from ...core.errors import DataError, ModelError
from ...logic.features import Category, Feature
from ...logic.frames import as_frame, spell_value
from ..probes import probe_rows
from ..runner import Ending, Outputs, Runner, Signature, as_numbers, code_of, running_users_code
from ..symbolic.builder import Builder
from ..symbolic.checking import Reading
from ..symbolic.inputs import input_tensor
from .observer import code_columns, ending_of
from .operators import numpy_type
from .reader import read_module

_NAMES_CATEGORIES = re.compile("cat|code|sparse", re.IGNORECASE)
_WIDEST_PROBED = 2_000


class TorchRunner(Runner):
    """Calls `forward(x)`, or `forward(numbers, categories)` with its two in either order.

    A category is given as the number that it spells. Text in a column of pandas categories is
    given as that column's codes.
    """

    def __init__(self, module: Any, like: pd.DataFrame | None) -> None:
        self._module, self._weight = module, next(module.parameters(), torch.zeros(0))
        self._arguments = _required_arguments(module)
        if len(self._arguments) > 2:
            raise ModelError(
                f"the module's forward takes {len(self._arguments)} arguments; rulescope gives one "
                "tensor, or numbers and categories, so wrap it in a module that takes those"
            )
        self._categories_first: bool | None = None
        self._codes = {} if like is None else _codes_of_text(as_frame(like))
        # A hint only, for when there is no table: `forward` may reshape before its first layer.
        first = next((part for part in module.modules() if hasattr(part, "in_features")), None)
        self.signature = Signature(numbers_only=True, likely_width=first and first.in_features)

    def signature_for(self, width: int) -> Signature:
        codes: frozenset[int] = frozenset()
        if len(self._arguments) < 2 and width <= _WIDEST_PROBED:
            with suppress(ModelError), self._evaluating():  # made-up rows may not suit the module
                codes = code_columns(lambda rows: self._module(rows.to(self._weight)), width)
        return replace(self.signature, kinds=dict.fromkeys(codes, Category), codes=codes)

    def ending(self, frame: pd.DataFrame) -> Ending:
        tensors = self._tensors(frame)
        with self._evaluating():
            return ending_of(lambda: self._module(*tensors))

    def run(self, frame: pd.DataFrame) -> Outputs:
        tensors = self._tensors(frame)
        with self._evaluating():
            result = self._module(*tensors)
        if not torch.is_tensor(result):
            raise ModelError(f"the module returns a {type(result).__name__}, and not one tensor")
        is_narrow = result.is_floating_point() and result.element_size() < 4
        values = (result.float() if is_narrow else result).detach().cpu().numpy()
        return Outputs(None, values.reshape(1, -1) if len(frame) == 1 else values)

    def read(self, features: Sequence[Feature]) -> Reading:
        builder, example = Builder(features), probe_rows(features).iloc[:1]
        tensors = self._tensors(example)
        inputs = [
            input_tensor(builder, columns, numpy_type(tensor.dtype), self._code)
            for columns, tensor in zip(self._columns(example), tensors, strict=True)
        ]
        with self._in_eval_mode():
            scores = read_module(self._module, tensors, inputs)
        return Reading(
            builder, scores, scores[0], lambda frame: [("the module", scores, self._scores(frame))]
        )

    def _scores(self, frame: pd.DataFrame) -> Any:
        return self.run(frame).scores

    def _code(self, name: str, category: Any) -> float:
        return self._codes[name].get(category, np.nan) if name in self._codes else code_of(category)

    def _tensors(self, frame: pd.DataFrame) -> list[Any]:
        if len(self._arguments) == 2 and self._categories_first is None:
            self._categories_first = self._takes_categories_first(frame.iloc[:2])
        return self._split(frame, bool(self._categories_first))

    def _columns(
        self, frame: pd.DataFrame, categories_first: bool | None = None
    ) -> list[list[int]]:
        """Return the positions of the columns in each argument."""
        if len(self._arguments) < 2:
            return [list(range(frame.shape[1]))]
        is_category = np.array([isinstance(dtype, pd.CategoricalDtype) for dtype in frame.dtypes])
        groups = [np.flatnonzero(~is_category).tolist(), np.flatnonzero(is_category).tolist()]
        is_reversed = self._categories_first if categories_first is None else categories_first
        return groups[::-1] if is_reversed else groups

    def _split(self, frame: pd.DataFrame, categories_first: bool) -> list[Any]:
        coded = frame.copy(deep=False)
        for name in self._codes.keys() & set(frame.select_dtypes("category")):
            coded[name] = frame[name].map(self._codes[name]).astype(float)
        numbers = as_numbers(coded)
        tensors = [torch.tensor(numbers[:, at]) for at in self._columns(frame, categories_first)]
        if len(tensors) == 1:
            return [tensors[0].to(self._weight)]
        codes, rest = tensors if categories_first else tensors[::-1]
        if (is_odd := (codes != codes.round()).any(dim=0)).any():
            name = frame.select_dtypes("category").columns[int(is_odd.int().argmax())]
            raise DataError(f"the model takes {name!r} as whole codes, none of them missing")
        pair = [rest.to(self._weight), codes.to(self._weight.device, torch.long)]
        return pair[::-1] if categories_first else pair

    def _takes_categories_first(self, frame: pd.DataFrame) -> bool:
        """Tell which argument takes the categories: by its name, or by which order runs."""
        call = f"forward({', '.join(self._arguments)})"
        if frame.select_dtypes("category").columns.empty:
            raise ModelError(
                f"{call} takes numbers and categories; name the latter with --categorical"
            )
        first, second = (bool(_NAMES_CATEGORIES.search(name)) for name in self._arguments)
        if first != second:
            return first
        orders = []
        for order in (False, True):
            tensors = self._split(frame, order)
            with suppress(ModelError), self._evaluating():
                self._module(*tensors)
                orders.append(order)
        if len(orders) != 1:
            raise ModelError(
                f"{call} does not show which argument takes the categories; name it so"
            )
        return orders[0]

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        with self._in_eval_mode(), running_users_code(), torch.no_grad():
            yield

    @contextmanager
    def _in_eval_mode(self) -> Iterator[None]:
        modes = [(part, part.training) for part in self._module.modules()]
        try:
            self._module.eval()
            yield
        finally:
            for part, training in modes:
                part.training = training


def _required_arguments(module: Any) -> list[str]:
    try:
        parameters = inspect.signature(module.forward).parameters.values()
    except ValueError:  # TorchScript has a schema in the place of a signature
        return [a.name for a in module.forward.schema.arguments[1:] if not a.has_default_value()]
    return [
        p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
    ]


def _codes_of_text(frame: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Return the code of each category, for the columns of pandas categories with text."""
    return {
        str(name): {spell_value(value): code for code, value in enumerate(column.cat.categories)}
        for name, column in frame.select_dtypes("category").items()
        if np.isnan([code_of(value) for value in column.cat.categories]).any()
    }
