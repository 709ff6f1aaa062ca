"""Follows columns through scikit-learn's pipelines, column transformers and wrappers."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from ..boosters.inputs import input_width

Visit = Callable[[Any, list[Any], Any], list[Any]]
"""Takes a step that holds no others, an item for each input, and any rows as they reach the step.

It gives an item for each output.
"""


class Weight(NamedTuple):
    """Stands for an entry of `transformer_weights`, as a step of its own."""

    factor: Any

    def transform(self, rows: Any) -> Any:
        """Return the rows times the factor."""
        return rows * self.factor


def walk(
    step: Any, columns: list[Any], visit: Visit, rows: Any = None, *, strict: bool
) -> list[Any]:
    """Return what `visit` makes of the columns, step by step.

    If `strict`, only scikit-learn's own containers are opened, since a subclass may do anything.
    Otherwise `visit` may return no items for outputs that it cannot tell, and they become None.
    Any `rows` go through the real steps, which shows in what form each is given its inputs.
    """
    if step is None or isinstance(step, str):
        return [] if step == "drop" else columns
    if len(columns) != (width := input_width(step) or len(columns)) and not strict:
        columns = [None] * width
    if strict and own_name(step) is None:
        return visit(step, columns, rows)
    if (inner := wrapped(step)) is not None:
        return walk(inner, columns, visit, rows, strict=strict)
    if hasattr(step, "steps"):
        for at, (_, part) in enumerate(step.steps):
            rows = transformed(step.steps[at - 1][1], rows) if at else rows
            columns = walk(part, columns, visit, rows, strict=strict)
        return columns
    if hasattr(step, "transformers_"):
        return _side_by_side(step, columns, visit, rows, strict=strict)
    if hasattr(step, "transformer_list"):
        parts = [
            _weighted(step, name, walk(part, columns, visit, rows, strict=strict), visit)
            for name, part in step.transformer_list
        ]
        return [item for part in parts for item in part] if strict or all(parts) else []
    if own_name(step) == "FunctionTransformer" and step.func is None:
        return columns
    return visit(step, columns, rows)


def last_step(estimator: Any, *, strict: bool = False) -> Any:
    """Return the step that makes the prediction, inside the pipelines and searches of a `walk`."""
    if strict and own_name(estimator) is None:
        return estimator
    if (inner := wrapped(estimator)) is None and hasattr(estimator, "steps"):
        inner = estimator.steps[-1][1]
    return estimator if inner is None else last_step(inner, strict=strict)


def wrapped(step: Any) -> Any:
    """Return the estimator that a search or a freezer hands all its work to, or None."""
    if own_name(step) == "FrozenEstimator":
        return step.estimator
    return vars(step).get("best_estimator_") if hasattr(step, "__dict__") else None


def own_name(step: Any) -> str | None:
    """Return the name of the step's class, if that is one of scikit-learn's own."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else None


def transformed(step: Any, rows: Any) -> Any:
    """Return what a step makes of some rows, or None if that is not known."""
    if rows is None or step is None or isinstance(step, str):
        return rows
    with suppress(Exception):  # a step that fails is named when it is read
        result = step.transform(rows.copy())
        return result if hasattr(result, "dtype") or hasattr(result, "iloc") else np.asarray(result)
    return None


def columns_of(rows: Any, chosen: Any) -> Any:
    """Return some columns of any rows, as scikit-learn hands them to a step."""
    with suppress(Exception):
        return _safe_indexing(rows, chosen, axis=1)
    return None


def _side_by_side(
    step: Any, columns: list[Any], visit: Visit, rows: Any, *, strict: bool
) -> list[Any]:
    outputs: list[Any] = []
    for name, part, chosen in step.transformers_:
        if not len(positions := _positions(chosen, step)):
            continue
        given = columns_of(rows, positions[0] if np.isscalar(chosen) else positions)
        items = walk(part, [columns[at] for at in positions], visit, given, strict=strict)
        items, place = _weighted(step, name, items, visit), step.output_indices_[name]
        width = place.stop - place.start
        outputs += items if strict or len(items) == width else [None] * width
    return outputs


def _weighted(step: Any, name: str, items: list[Any], visit: Visit) -> list[Any]:
    """Apply the weight that a column transformer or a union gives one of its parts, if any."""
    weight = (step.transformer_weights or {}).get(name)
    return items if weight is None or not items else visit(Weight(weight), items, None)


def _positions(chosen: Any, step: Any) -> Sequence[int]:
    """Return the positions of the columns that names, numbers, a slice or a mask select."""
    positions = pd.Series(range(step.n_features_in_), getattr(step, "feature_names_in_", None))
    keys = [chosen.start, chosen.stop] if isinstance(chosen, slice) else np.ravel(chosen).tolist()
    by_name = any(isinstance(key, str) for key in keys)
    selector = positions.loc if by_name else positions.iloc
    return list(selector[chosen if isinstance(chosen, slice) else keys])
