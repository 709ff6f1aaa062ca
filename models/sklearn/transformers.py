"""The scikit-learn transformers that can be read, each as a function on symbols."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..graph import UnreadableModel
from ..symbolic import linear, nonlinear
from ..symbolic.curving import Exact
from ..symbolic.elements import Choice, Element, Lookup, Scaled
from ..symbolic.inputs import imputed
from ..symbolic.tensor import is_nan, required_lookup
from . import distributions, expansions
from .functions import traced
from .transformation import Transformation, output_of


def _scaled(
    work: Transformation, slopes: Any, offsets: Any, exact: Exact | None = None
) -> list[Element]:
    """Read a step that maps each column along a line of its own, before any clipping."""

    def mapped(at: int, element: Element, slope: float, offset: float) -> Element:
        if isinstance(element, Scaled):
            return element.then(exact or output_of(work.alone(at, clip=False)), slope, offset)
        if isinstance(element, Lookup) and not isinstance(element.key, Choice):
            run = exact or output_of(work.alone(at, clip=False))
            return element.then(run)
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

    def clipped(element: Element) -> Element:
        if isinstance(element, Lookup):
            return element.then(lambda values: np.clip(values, *ends))
        return nonlinear.clip(work.as_row([element]), *map(np.array, ends)).flat[0]

    return list(map(clipped, elements))


def _standard_scaler(work: Transformation) -> list[Element]:
    step = work.step
    return _centred(
        work, step.mean_ if step.with_mean else None, step.scale_ if step.with_std else None
    )


def _robust_scaler(work: Transformation) -> list[Element]:
    step = work.step
    centre = step.center_ if step.with_centering else None
    return _centred(work, centre, step.scale_ if step.with_scaling else None)


def _power(work: Transformation) -> list[Element]:
    raised = distributions.powers(work)
    if not work.step.standardize:
        return raised
    return _standard_scaler(Transformation(work.step._scaler, work.builder, raised))


def _imputer(work: Transformation) -> list[Element]:
    step = work.step
    kept = np.flatnonzero(~pd.isna(step.statistics_) | step.keep_empty_features).tolist()
    return _with_flags(work, kept, step.indicator_.features_.tolist() if step.add_indicator else [])


def _with_flags(work: Transformation, kept: list[int], flagged: list[int]) -> list[Element]:
    """Return the `kept` inputs with their gaps filled, and then where the `flagged` had gaps."""
    step, marker = work.step, work.step.missing_values
    marker = np.nan if marker is pd.NA else marker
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
        for place, output in enumerate(work.tabulated(at, lookup)):
            if len(output.levels) > 1 and len(pd.unique(output.levels)) > 1:
                outputs[place] = output
            outputs.setdefault(place, output.levels[0])
    return [outputs[place] for place in range(len(outputs))]


def weighted(work: Transformation) -> list[Element]:
    """Read a `Weight`."""
    return _scaled(work, work.step.factor, 0, work.step.transform)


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
    "MissingIndicator": lambda w: _with_flags(w, [], w.step.features_.tolist()),
    "OneHotEncoder": _encoder,
    "OrdinalEncoder": _encoder,
    "TargetEncoder": _encoder,
    "PowerTransformer": _power,
    "QuantileTransformer": distributions.quantiles,
    "KBinsDiscretizer": expansions.bins,
    "Binarizer": expansions.flags,
    "SplineTransformer": expansions.splines,
    "PolynomialFeatures": expansions.polynomials,
    "Normalizer": expansions.shares_of_norm,
    "FunctionTransformer": lambda w: traced(w.step, w.inputs, w.builder),
    "LinearDiscriminantAnalysis": _projection,
    "PCA": _projection,
    "TruncatedSVD": _projection,
    "GenericUnivariateSelect": _selector,
    "RFE": _selector,
    "RFECV": _selector,
    "SelectFdr": _selector,
    "SelectFpr": _selector,
    "SelectFwe": _selector,
    "SequentialFeatureSelector": _selector,
    "SelectFromModel": _selector,
    "SelectKBest": _selector,
    "SelectPercentile": _selector,
    "VarianceThreshold": _selector,
}
