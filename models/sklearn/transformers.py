"""The scikit-learn transformers that can be read, each as a function on symbols."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from ..graph import UnreadableModel
from ..symbolic import linear, nonlinear
from ..symbolic.builder import Builder
from ..symbolic.elements import Affine, Element, Lookup, Scaled, Values
from ..symbolic.inputs import imputed
from ..symbolic.tensor import Tensor, is_nan, required_lookup


class Transformation:
    """Holds a fitted step and the symbols of its inputs, and runs the real step on probes."""

    def __init__(self, step: Any, builder: Builder, inputs: list[Element]) -> None:
        self.step, self.builder, self.inputs = step, builder, inputs

    def as_row(self, elements: list[Element] | None = None) -> Tensor:
        """Return the inputs, or these elements, as a tensor of one row."""
        elements = self.inputs if elements is None else elements
        return Tensor.of(self.builder, elements, (1, -1), np.float64)

    def varying(self, at: int, values: Values) -> Values:
        """Run the step on rows in which one input takes these values and the others are fixed."""
        columns = [np.repeat(self._usual(element), len(values)) for element in self.inputs]
        columns[at] = values
        # pandas would take objects for text, and turn None into NaN.
        typed = (
            pd.Series(column, dtype=column.dtype if column.dtype == object else None)
            for column in columns
        )
        return self.run(pd.DataFrame(dict(enumerate(typed))))

    def run(self, rows: pd.DataFrame) -> Values:
        """Run the step on a frame whose columns are its inputs in order."""
        names = getattr(self.step, "feature_names_in_", None)
        try:
            result = self.step.transform(
                rows.to_numpy() if names is None else rows.set_axis(names, axis=1)
            )
        except Exception as error:  # scikit-learn passes on whatever numpy raises
            raise UnreadableModel(f"it fails on some input: {error}") from error
        return np.asarray(result.toarray() if issparse(result) else result)

    def _usual(self, element: Element) -> Values:
        if isinstance(element, Lookup):
            return element.values[:1]
        if isinstance(element, Scaled):
            return element.exact(np.zeros(1))
        return np.zeros(1) if isinstance(element, Affine) else np.array([element])


def _scaled(work: Transformation, slopes: Any, offsets: Any) -> list[Element]:
    """Read a step that maps each column along a line of its own."""

    def mapped(at: int, element: Element, slope: float, offset: float) -> Element:
        if isinstance(element, Scaled):
            return element.then(lambda values: work.varying(at, values)[:, at], slope, offset)
        if isinstance(element, Lookup):
            return Lookup(element.key, work.varying(at, element.values)[:, at])
        return work.builder.weighted_sum((slope, element), (offset, 1))

    width = len(work.inputs)
    lines = (
        np.broadcast_to(np.asarray(each, np.float64), width).tolist() for each in (slopes, offsets)
    )
    return list(map(mapped, range(width), work.inputs, *lines))


def _centred(work: Transformation, centre: Any, scale: Any) -> list[Element]:
    slopes = 1 / np.asarray(1 if scale is None else scale, np.float64)
    return _scaled(work, slopes, 0 if centre is None else -centre * slopes)


def _clipped(work: Transformation, elements: list[Element], ends: Any) -> list[Element]:
    if not getattr(work.step, "clip", False):
        return elements
    return nonlinear.clip(work.as_row(elements), *map(np.array, ends)).flat


def _standard_scaler(work: Transformation) -> list[Element]:
    step = work.step
    return _centred(
        work, step.mean_ if step.with_mean else None, step.scale_ if step.with_std else None
    )


def _robust_scaler(work: Transformation) -> list[Element]:
    step = work.step
    centre = step.center_ if step.with_centering else None
    return _centred(work, centre, step.scale_ if step.with_scaling else None)


def _imputer(work: Transformation) -> list[Element]:
    step, marker = work.step, work.step.missing_values
    marker = np.nan if marker is pd.NA else marker
    kept = np.flatnonzero(~pd.isna(step.statistics_) | step.keep_empty_features).tolist()
    flagged = step.indicator_.features_.tolist() if step.add_indicator else []
    outputs = []
    for place, at in enumerate([*kept, *flagged]):
        element = work.inputs[at]
        if isinstance(element, Lookup):
            outputs.append(Lookup(element.key, work.varying(at, element.values)[:, place]))
        elif not isinstance(marker, int | float):
            raise UnreadableModel(f"it looks for {marker!r} among numbers")
        elif place < len(kept):
            outputs.append(imputed(work.builder, element, marker, step.statistics_[at]))
        elif np.isnan(marker):
            outputs += is_nan(work.as_row([element])).flat
        else:
            raise UnreadableModel(f"it flags the number {marker:g}")
    return outputs


def _encoder(work: Transformation) -> list[Element]:
    """Read a step whose outputs each depend on one category, by running it on all of them."""
    outputs: dict[int, Element] = {}
    for at, element in enumerate(work.inputs):
        lookup = required_lookup(work.builder, element)
        for place, values in enumerate(work.varying(at, lookup.values).T):
            if len(pd.unique(values)) > 1:
                outputs[place] = Lookup(lookup.key, values)
            outputs.setdefault(place, values[0])
    return [outputs[place] for place in range(len(outputs))]


def weighted(work: Transformation) -> list[Element]:
    """Read a `Weight`."""
    return _scaled(work, work.step.factor, 0)


def _projection(work: Transformation) -> list[Element]:
    """Read an affine step from what it makes of zero and of each unit vector."""
    images = work.run(pd.DataFrame(np.eye(len(work.inputs) + 1, len(work.inputs), -1)))
    return linear.dense(work.as_row(), images[1:] - images[0], images[0]).flat


def _selector(work: Transformation) -> list[Element]:
    return [work.inputs[at] for at in work.step.get_support(indices=True)]


TRANSFORMERS: dict[str | None, Callable[[Transformation], list[Element]]] = {
    "StandardScaler": _standard_scaler,
    "RobustScaler": _robust_scaler,
    "MinMaxScaler": lambda w: _clipped(
        w, _scaled(w, w.step.scale_, w.step.min_), w.step.feature_range
    ),
    "MaxAbsScaler": lambda w: _clipped(w, _centred(w, None, w.step.scale_), (-1.0, 1.0)),
    "SimpleImputer": _imputer,
    "OneHotEncoder": _encoder,
    "OrdinalEncoder": _encoder,
    "TargetEncoder": _encoder,
    "PCA": _projection,
    "TruncatedSVD": _projection,
    "SelectFromModel": _selector,
    "SelectKBest": _selector,
    "SelectPercentile": _selector,
    "VarianceThreshold": _selector,
}
