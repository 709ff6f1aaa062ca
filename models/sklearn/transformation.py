"""A fitted step together with the symbols of its inputs, and the ways to run it on probes."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from ..curves import Unknown
from ..graph import UnreadableModel
from ..matrices import Matrix, dense
from ..symbolic.builder import Builder
from ..symbolic.curving import Exact, of_one_column
from ..symbolic.elements import (
    STATES_AT_A_TIME,
    Affine,
    Choice,
    Element,
    Gappy,
    Lookup,
    Scaled,
    Values,
    is_constant,
    lookups_of,
)
from ..symbolic.tensor import Tensor

_BY_COLUMN = ("center_", "lambdas_", "mean_", "min_", "quantiles_", "scale_")


class Transformation:
    """Holds a fitted step and the symbols of its inputs, and runs the real step on probes.

    `rows` are a few of its inputs as they reach it at run time, if those are known.
    """

    def __init__(
        self, step: Any, builder: Builder, inputs: list[Element], rows: Any = None
    ) -> None:
        self.step, self.builder, self.inputs, self.rows = step, builder, inputs, rows

    @cached_property
    def dtype(self) -> Any:
        """The float into which scikit-learn turns all of the inputs."""
        given: list[Any] = self._usual if self.rows is None else [self.rows]
        types = [
            t for each in given for t in (each.dtypes if hasattr(each, "columns") else [each.dtype])
        ]
        is_plain = all(isinstance(each, np.dtype) and each.kind in "biuf" for each in types)
        is_small = is_plain and np.result_type(*set(types)) == np.float32
        return np.float32 if is_small else np.float64

    def as_row(self, elements: list[Element] | None = None) -> Tensor:
        """Return the inputs, or these elements, as a tensor of one row."""
        elements = self.inputs if elements is None else elements
        return Tensor.of(self.builder, elements, (1, -1), np.float64)

    def require_no_gaps(self) -> None:
        """Raise UnreadableModel if a gap can reach the step."""
        self.builder.stack(each for each in self.inputs if self.builder.present(each)[1])

    def varying(self, at: int, values: Values) -> Values:
        """Run the step on rows in which one input takes these values and the others are fixed."""
        return dense(self._varying(at, values))

    def tabulated(self, at: int, lookup: Lookup) -> list[Lookup]:
        """Return each output as the step gives it, where the input at this place is `lookup`."""
        parts = np.array_split(lookup.values, -(-len(lookup.values) // STATES_AT_A_TIME))
        outputs = lookups_of(self._varying(at, part) for part in parts)
        count = sum(map(len, parts))
        return [own.of_column(lookup.key, count) for own in outputs]

    def _varying(self, at: int, values: Values) -> Matrix:
        columns = [np.repeat(usual, len(values)) for usual in self._usual]
        columns[at] = values
        # pandas would take objects for text, and turn None into NaN.
        typed = (
            pd.Series(column, dtype=column.dtype if column.dtype == object else None)
            for column in columns
        )
        return self._run(pd.DataFrame(dict(enumerate(typed))))

    def run(self, rows: pd.DataFrame) -> Values:
        """Run the step on a frame whose columns are its inputs in order."""
        return dense(self._run(rows))

    def _run(self, rows: pd.DataFrame) -> Matrix:
        names = getattr(self.step, "feature_names_in_", getattr(self.rows, "columns", None))
        if getattr(self.rows, "ndim", 2) == 1:
            column = rows.iloc[:, 0]
            given = column.rename(self.rows.name) if hasattr(self.rows, "name") else column.array
            return _transformed(self.step, given)
        return _transformed(
            self.step, rows.to_numpy() if names is None else rows.set_axis(names, axis=1)
        )

    def alone(self, at: int, **settings: Any) -> Exact:
        """Return what the step makes of one input, as a column for each of its outputs.

        The step must treat its inputs apart. A copy that has only this one is quick to run.
        """
        step, dtype = copy(self.step), self.dtype
        own = {name: vars(step).get(name) for name in _BY_COLUMN}
        own = {name: each[..., [at]] for name, each in own.items() if each is not None}
        vars(step).pop("feature_names_in_", None)
        vars(step).update(
            own | settings, n_features_in_=1, _sklearn_output_config={"transform": "default"}
        )
        container = type(self.rows) if issparse(self.rows) else np.asarray

        def run(values: Values) -> Values:
            return dense(_transformed(step, container(as_numbers(values, dtype)[:, None])))

        return run

    def function_of(
        self, element: Element, run: Exact, lower: Callable[[Element], Element], *, rises: bool
    ) -> Element:
        """Return the symbol for a function of one number. NaN stays NaN.

        `run` computes it as the run-time does, and `lower` builds its units from a symbol that is
        never NaN. If it `rises`, trees after it can test the user's column itself.
        """
        builder = self.builder
        if is_constant(element):
            return run(np.array([element]))[0]
        if (lookup := builder.as_lookup(element)) and not isinstance(lookup.key, Choice):
            return lookup.then(run)
        if not isinstance(element, Scaled):
            present, gaps = builder.present(element)
            return Gappy(builder.as_affine(lower(present)), gaps) if gaps else lower(present)
        if builder.inputs.features[element.column].or_missing:  # its filling may lie at a jump
            element = replace(element, when_missing=float(element.exact(np.array([np.nan]))[0]))
        result = of_one_column(builder, element, Unknown(run=run), run, lower)
        return replace(result, is_monotone=rises and element.is_monotone)

    @cached_property
    def _usual(self) -> list[Values]:
        """Return a value of each input, in its type."""

        def usual(element: Element) -> Values:
            if isinstance(element, Lookup):
                return element.values[:1].copy()
            if isinstance(element, Scaled):
                ends = getattr(self.builder.inputs.features[element.column], "range", None)
                return element.exact(np.array((ends or (0,))[-1:], np.float64))
            return np.zeros(1) if isinstance(element, Affine | Gappy) else np.array([element])

        return list(map(usual, self.inputs))


def as_numbers(values: Values, dtype: Any) -> Values:
    """Return a copy in this type, or raise UnreadableModel if the values are no numbers."""
    try:
        return np.array(values, dtype)
    except (TypeError, ValueError):
        raise UnreadableModel("it computes with text") from None


def output_of(run: Exact, place: int = 0) -> Exact:
    """Return the function that gives one column of another's result."""
    return lambda values: run(values)[:, place]


def _transformed(step: Any, rows: Any) -> Matrix:
    try:
        result = step.transform(rows)
        return result if issparse(result) else np.asarray(result).reshape(rows.shape[0], -1)
    except Exception as error:  # scikit-learn passes on whatever numpy raises
        raise UnreadableModel(f"it fails on some input: {error}") from error
