"""The operators of `ai.onnx.ml` that can be read, each with the attributes that it may have."""

import operator
from dataclasses import replace
from typing import Any

import numpy as np

from ..graph import UnreadableModel
from ..symbolic import activations, fusing, linear, nonlinear, tensor
from ..symbolic.inputs import imputed
from ..symbolic.tensor import Tensor, Value, arithmetic
from .calls import Call, Operator

_CLASS_LISTS = "classlabels_ints classlabels_int64s classlabels_strings"
_LABEL_ENCODING = " ".join(
    f"{part}_{kind}{plural}"
    for part, plural in (("keys", "s"), ("values", "s"), ("default", ""))
    for kind in ("float", "int64", "string")
)


def _feature_extractor(call: Call) -> Value | list[Tensor]:
    table = call.inputs[0]
    if isinstance(table, Tensor):
        return call.moved()
    if np.ndim(table) != 1:  # type: ignore[arg-type]
        raise UnreadableModel("it looks up in more than one list")
    return call.tabulated(1)


def _scaler(call: Call) -> Tensor:
    offset, scale = (np.array(call.attributes[name], np.float32) for name in ("offset", "scale"))
    centred = arithmetic(operator.sub, _rows(call), offset)
    return tensor.cast(arithmetic(operator.mul, centred, scale), np.float32).reshaped(call.x.shape)


def _imputer(call: Call) -> Tensor:
    x = _rows(call, as_floats=False)
    kind = "float" if x.dtype.kind == "f" else "int64"
    fills = call.attributes[f"imputed_value_{kind}s"]
    fills = np.broadcast_to(fills if len(fills) == x.shape[1] else fills[0], x.shape)
    marker = call.attributes.get(f"replaced_value_{kind}", 0)
    pairs = zip(x.flat, fills.flat, strict=True)
    return call.x.holding([imputed(x.builder, element, marker, fill) for element, fill in pairs])


def _binarizer(call: Call) -> Tensor:
    above = tensor.comparison(operator.gt, call.x, np.array(call.attributes.get("threshold", 0.0)))
    return tensor.cast(above, call.x.dtype)


def _normalizer(call: Call) -> Tensor:
    x, norm = _rows(call), call.setting("norm", "MAX", "L1", "L2")
    if len(x.elements) != 1:
        raise UnreadableModel("it is read only on one row of features")
    if norm == "L1" and fusing.is_softmax(x):  # its divisor is 1 but for rounding
        rounding = sum(each.rounding for each in x.flat) + len(x.flat)
        result = x.holding([replace(each, rounding=each.rounding + rounding) for each in x.flat])
    elif norm == "L1" and all(x.builder.ends(element)[0] >= 0 for element in x.flat):
        result = nonlinear.normalised(x)
    elif norm != "MAX":
        result = fusing.quotient(x, activations.norm(x, int(norm[1]), [1], keep=True))
    else:  # onnxruntime takes the largest value, and not the largest size
        result = fusing.quotient(x, activations.folded(x, nonlinear.maximum, [1], keep=True))
    return tensor.cast(result, np.float32).reshaped(call.x.shape)


def _linear_scores(call: Call) -> Tensor:
    x = _rows(call)
    weights = np.reshape(call.attributes["coefficients"], (-1, x.shape[1])).T
    intercepts = call.attributes.get("intercepts", ())
    if len(intercepts) not in (0, weights.shape[1]):
        raise UnreadableModel("its intercepts do not fit its coefficients")
    return tensor.cast(linear.dense(x, weights, np.array(intercepts or 0.0)), np.float32)


def _linear_classifier(call: Call) -> list[Any]:
    scores, labels = _linear_scores(call), class_labels(call)
    if scores.shape[1] != len(labels) or len(labels) < 2:
        raise UnreadableModel("it does not have one score for each class")
    return [label_of(scores, labels), transformed(call, scores)]


def _linear_regressor(call: Call) -> Tensor:
    call.setting("post_transform", "NONE")
    return _linear_scores(call)


def class_labels(call: Call) -> Any:
    """Return a classifier's labels as an array of text or of integers."""
    if texts := call.attributes.get("classlabels_strings"):
        return np.array(texts, object)
    attributes = call.attributes
    return np.array(
        attributes.get("classlabels_ints") or attributes.get("classlabels_int64s", ()), np.int64
    )


def label_of(scores: Tensor, labels: Any) -> Tensor:
    """Return, for each row of scores, the label of the largest."""
    return tensor.tabulated(lambda positions: labels[positions[:, 0]], tensor.argmax(scores, 1))


def transformed(call: Call, scores: Tensor) -> Tensor:
    """Apply the node's `post_transform` to rows of scores."""
    match call.setting("post_transform", "NONE", "LOGISTIC", "SOFTMAX"):
        case "LOGISTIC":
            return nonlinear.activation(scores, "sigmoid")
        case "SOFTMAX":
            return nonlinear.softmax(scores, 1)
    return scores


def _rows(call: Call, *, as_floats: bool = True) -> Tensor:
    """Return the input as a matrix. These operators read a single axis as one row."""
    x = call.x
    if len(x.shape) not in (1, 2):
        raise UnreadableModel("it is read only on rows of features")
    x = x.reshaped((-1, x.shape[-1]))
    return tensor.cast(x, np.float32) if as_floats and x.dtype.kind != "f" else x


ML_OPERATORS = {
    "ArrayFeatureExtractor": Operator(_feature_extractor),
    "Binarizer": Operator(_binarizer, "threshold"),
    "CategoryMapper": Operator(
        Call.tabulated, "cats_int64s cats_strings default_int64 default_string"
    ),
    "Imputer": Operator(
        _imputer,
        "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64",
    ),
    "LabelEncoder": Operator(Call.tabulated, f"{_LABEL_ENCODING} classes_strings"),
    "LinearClassifier": Operator(
        _linear_classifier, f"{_CLASS_LISTS} coefficients intercepts multi_class post_transform"
    ),
    "LinearRegressor": Operator(
        _linear_regressor, "coefficients intercepts post_transform targets"
    ),
    "Normalizer": Operator(_normalizer, "norm"),
    "OneHotEncoder": Operator(Call.tabulated, "cats_int64s cats_strings zeros"),
    "Scaler": Operator(_scaler, "offset scale"),
    "ZipMap": Operator(lambda call: call.x, _CLASS_LISTS),
}
