"""Reads a FunctionTransformer, by running its function on symbolic columns."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from ..graph import UnreadableModel
from ..symbolic.builder import Builder
from ..symbolic.elements import Element, Values
from .tracing.library import stand_in
from .tracing.rebinding import rebound
from .tracing.tables import Trace, Traced


def traced(step: Any, inputs: list[Element], builder: Builder) -> list[Element]:
    """Return the outputs of a fitted FunctionTransformer."""
    if step.func is None:
        return inputs
    with warnings.catch_warnings(action="ignore"):
        return _followed(step, inputs, builder)


def _as_fitted(step: Any, rows: Values, index: Any) -> Any:
    """Return rows in the container that the step's function was given when it was fitted."""
    if step.validate:
        return rows
    if hasattr(step, "feature_names_in_"):
        return pd.DataFrame(rows, index, step.feature_names_in_)
    return rows if hasattr(step, "n_features_in_") else pd.Series(rows[:, 0], index)


def _followed(step: Any, inputs: list[Element], builder: Builder) -> list[Element]:
    trace = Trace(builder, len(inputs), stand_in)
    numbers = [trace.number(trace.columns.of(element)) for element in inputs]
    given = _as_fitted(step, np.tile(numbers, (trace.rows, 1)), trace.index)
    try:
        result = rebound(step.func, trace)(trace.moved(given), **(step.kw_args or {}))
    except Exception as error:  # it is the user's code
        if trace.refusal or isinstance(error, UnreadableModel):
            raise trace.refusal or error from None
        reason = f"{type(error).__name__}: {error}"
        raise UnreadableModel(f"its function cannot be followed ({reason})") from error
    if trace.refusal:
        raise trace.refusal
    if not isinstance(result, Traced) or result.row_axis or result.ndim > 2:
        raise UnreadableModel("its function does not return a row for each row")
    return list(map(trace.columns.element, result.own_columns))
