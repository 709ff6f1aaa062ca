"""Runs a PyTorch module on one tensor of all columns, or on its numbers and its categories."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from ...core.errors import DataError, ModelError
from ...logic.features import Category, Feature
from ...logic.frames import spell_value
from ..probes import probe_rows
from ..runner import (
    Ending,
    Outputs,
    Runner,
    Shown,
    Signature,
    as_numbers,
    code_of,
    running_users_code,
)
from ..symbolic.builder import Builder
from ..symbolic.checking import Reading, Witnessed
from ..symbolic.inputs import input_tensor
from .arguments import Argument, Parameters, arguments_for
from .observer import code_columns, ending_of
from .operators import numpy_type
from .reader import read_module

_WIDEST_PROBED = 2_000


class TorchRunner(Runner):
    """Calls `forward(x)`, or `forward(numbers, categories)` with its two in either order.

    A category is given as the number that it spells. Text in a column of pandas categories is
    given as that column's codes.
    """

    def __init__(self, module: Any) -> None:
        self._module, self._weight = module, next(module.parameters(), torch.zeros(0))
        self._parameters = Parameters.of(module)
        self._arguments: list[Argument] = []  # settled once the columns are known
        self._codes: dict[str, dict[Any, float]] = {}
        # A hint only, for when there is no table: `forward` may reshape before its first layer.
        first = next((part for part in module.modules() if hasattr(part, "in_features")), None)
        self.signature = Signature(numbers_only=True, likely_width=first and first.in_features)

    def signature_for(self, shown: Shown) -> Signature:
        width = shown.width
        if len(self._parameters.required) == 2 or width > _WIDEST_PROBED:
            return self.signature
        of_floats = self._code_columns(width, self._weight.dtype)
        codes = self._code_columns(width, torch.long) if of_floats is None else of_floats
        if not codes:
            return self.signature
        self._arguments = [Argument(list(range(width)), takes_codes=of_floats is None)]
        return replace(self.signature, kinds=dict.fromkeys(codes, Category), codes=codes)

    def learn(self, frame: pd.DataFrame, untouched: pd.DataFrame | None) -> None:
        if untouched is not None:
            self._codes = _codes_of_text(untouched) | self._codes
        super().learn(frame, untouched)

    def gaps_for(self, at: int, column: "pd.Series[Any]", met: Sequence[Any]) -> Sequence[Any]:
        return met if column.name in self._codes else ()  # empty text has a code of its own

    def ending(self, frame: pd.DataFrame) -> Ending:
        tensors = self._tensors(frame)
        with self._evaluating():
            return ending_of(lambda: self._module(*tensors))

    def run(self, frame: pd.DataFrame) -> Outputs:
        tensors = self._tensors(frame)
        with self._evaluating():
            result = self._module(*tensors)
        if not torch.is_tensor(result):
            raise ModelError(
                f"the module returns a {type(result).__name__}, and not one tensor; "
                "wrap it in a module that returns only the scores"
            )
        is_narrow = result.is_floating_point() and result.element_size() < 4
        values = (result.float() if is_narrow else result).detach().cpu().numpy()
        return Outputs(None, values.reshape(1, -1) if len(frame) == 1 else values)

    def read(self, features: Sequence[Feature]) -> Reading:
        builder, tensors = Builder(features), self._tensors(probe_rows(features).iloc[:1])
        inputs = [
            input_tensor(builder, argument.columns, numpy_type(tensor.dtype), self._code)
            for argument, tensor in zip(self._arguments, tensors, strict=True)
        ]
        with in_eval_mode(self._module):
            scores = read_module(self._module, tensors, inputs)

        def witness(frame: pd.DataFrame) -> list[Witnessed]:
            return [("the module", scores, self.run(frame).numbers)]

        return Reading(builder, scores, scores[0], witness)

    def _code_columns(self, width: int, dtype: Any) -> frozenset[int] | None:
        """Return the columns that are looked up, or None if the module fails on such a tensor."""
        device = self._weight.device
        with suppress(ModelError), self._evaluating():
            return code_columns(lambda rows: self._module(rows.to(device, dtype)), width)
        return None

    def _code(self, name: str, category: Any) -> float:
        if name not in self._codes:
            return code_of(category)
        return self._codes[name].get(self.gaps.get(name) if pd.isna(category) else category, np.nan)

    def _tensors(self, frame: pd.DataFrame) -> list[Any]:
        def runs(arguments: list[Argument]) -> bool:
            with suppress(ModelError), self._evaluating():
                self._module(*self._split(frame.iloc[:2], arguments))
                return True
            return False

        if not self._arguments:
            self._arguments = arguments_for(frame, self._parameters, runs)
        return self._split(frame, self._arguments)

    def _split(self, frame: pd.DataFrame, arguments: list[Argument]) -> list[Any]:
        """Return a tensor for each argument."""
        coded = frame.copy(deep=False)
        for name in self._codes.keys() & set(frame.select_dtypes("category")):
            codes = [self._code(name, each) for each in (*frame[name].cat.categories, np.nan)]
            coded[name] = np.array(codes, float)[frame[name].cat.codes]
        numbers, tensors = as_numbers(coded), []
        for columns, takes_codes in arguments:
            values = numbers[:, columns]
            if takes_codes and (is_odd := (values != values.round()).any(axis=0)).any():
                name = frame.columns[columns][is_odd][0]
                raise DataError(f"the model takes {name!r} as whole codes, none of them missing")
            dtype = torch.long if takes_codes else self._weight.dtype
            tensors.append(torch.tensor(values).to(self._weight.device, dtype).contiguous())
        return tensors

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        with in_eval_mode(self._module), running_users_code(), torch.no_grad():
            yield


@contextmanager
def in_eval_mode(module: Any) -> Iterator[None]:
    """Put the module in evaluation mode inside the block. A frozen or exported one has no modes."""
    modes = [(part, part.training) for part in module.modules() if hasattr(part, "training")]
    try:
        with suppress(NotImplementedError):
            module.eval()
        yield
    finally:
        for part, training in modes:
            part.training = training


def _codes_of_text(frame: pd.DataFrame) -> dict[str, dict[Any, float]]:
    """Return the code of each category, for the columns of pandas categories with text."""
    return {
        str(name): {spell_value(value): code for code, value in enumerate(column.cat.categories)}
        for name, column in frame.select_dtypes("category").items()
        if np.isnan([code_of(value) for value in column.cat.categories]).any()
    }
