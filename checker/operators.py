"""The ONNX operators that the checker knows, as functions on arrays of symbols.

A node's inputs are the positional arguments and its attributes the keywords, so that an attribute
which is not listed here makes the call fail.
"""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from onnx.helper import tensor_dtype_to_np_dtype

from . import symbols
from .curves import EXP, LINE, RELU, SIGMOID, TANH, Curve
from .document import Unreadable
from .symbols import Cell, Choice, as_sum, mapped, minus, total

Tensor = Any
"""An array of constants, or an array of objects which may be symbols."""
_NO_BOUND = float(np.finfo(np.float32).max)  # exporters write it for an open end of a Clip
_LEAK, _GELUS = float(np.float32(0.01)), {"none": "gelu", "tanh": "gelu_tanh"}


def require(is_known: Any, what: str) -> None:
    if not is_known:
        raise Unreadable(f"it is read only {what}")


def tensor(elements: Any, shape: Any = (1, -1)) -> Tensor:
    return np.fromiter(elements, object).reshape(shape)


def each(function: Callable[..., Any], *tensors: Tensor) -> Tensor:
    """Apply a function to the elements at each place."""
    arrays = np.broadcast_arrays(*(np.asarray(one).astype(object) for one in tensors))
    return tensor(map(function, *(array.flat for array in arrays)), arrays[0].shape)


def _varies(x: Tensor) -> bool:
    return x.dtype == object and all(isinstance(element, Cell | dict) for element in x.flat)


def _floats(x: Tensor) -> Tensor:
    require(all(symbols.as_float(each) is each for each in x.astype(object).flat), "on floats")
    return x


def _arithmetic(operation: Any, left: Tensor, right: Tensor) -> Tensor:
    left, right = np.asarray(left), np.asarray(right)
    if object not in (left.dtype, right.dtype):
        require(left.dtype.kind == "f" or operation is not operator.truediv, "on floats")
        return operation(left, right)
    if operation is operator.truediv and _varies(right):
        return multiply(left, _curve("power", right, -1))
    if operation is operator.mul and _varies(left) and _varies(right):
        left, right = np.broadcast_arrays(_floats(left), _floats(right))
        return tensor(symbols.products([*zip(left.flat, right.flat, strict=True)]), left.shape)
    return each(partial(symbols.arithmetic, operation), left, right)


add, subtract, multiply, divide = (
    partial(_arithmetic, operation)
    for operation in (operator.add, operator.sub, operator.mul, operator.truediv)
)


def cast(x: Tensor, dtype: Any) -> Tensor:
    if x.dtype != object and np.dtype(dtype) != object:
        return x.astype(dtype)
    return each(partial(symbols.cast, dtype=np.dtype(dtype)), x)


def _sums(x: Tensor) -> Tensor:
    """Return the elements as exact sums, which no tree can test."""
    return each(as_sum, x)


def _matmul(left: Tensor, right: Tensor) -> Tensor:
    require(right.ndim == 2, "on a matrix")
    if right.dtype == object:
        return _matmul(right.T, left.T).T
    columns, rows = right.T.tolist(), left.reshape(-1, left.shape[-1])
    products = (total(zip(column, row, strict=True)) for row in rows for column in columns)
    return tensor(products, (*left.shape[:-1], -1))


def _gemm(
    a: Tensor, b: Tensor, c: Tensor = 0, *, alpha: float = 1, beta: float = 1,
    transA: int = 0, transB: int = 0,
) -> Tensor:  # fmt: skip
    product = _matmul(a.T if transA else a, b.T if transB else b)
    return each(lambda p, q: total([(alpha, p), (beta, q)]), product, c)


def _batch_norm(
    x: Tensor, *parameters: Tensor, epsilon: float = 1e-5, momentum: float = 0,
    training_mode: int = 0,
) -> Tensor:  # fmt: skip
    """The factor is taken as its float64 value, since its square root is no fraction."""
    require(not training_mode, "outside of training")
    scale, shift, mean, variance = (p.reshape(-1, *[1] * (x.ndim - 2)) for p in parameters)
    factor = scale / np.sqrt(variance.astype(np.float64) + epsilon)
    return add(multiply(subtract(_sums(x), mean), factor), shift)


def _windows(
    x: Tensor, kernel_shape: Any, strides: Any = (), dilations: Any = (), pads: Any = (),
    auto_pad: str = "NOTSET", ceil_mode: int = 0, *, padding: Any = 0,
) -> Tensor:  # fmt: skip
    """Return the elements under the kernel: by batch, channel, place, and cell of the kernel."""
    require(auto_pad == "NOTSET" and not ceil_mode, "with listed pads")
    rank = len(kernel_shape)
    strides, dilations, pads = strides or [1] * rank, dilations or [1] * rank, pads or [0, 0] * rank
    ends = [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)]
    spans = [(size - 1) * step + 1 for size, step in zip(kernel_shape, dilations, strict=True)]
    padded = np.pad(x.astype(object), ends, constant_values=padding)
    views = sliding_window_view(padded, spans, axis=tuple(range(2, 2 + rank)))
    views = views[:, :, *(slice(None, None, step) for step in (*strides, *dilations))]
    return views.reshape(*views.shape[: 2 + rank], -1)


def _convolution(x: Tensor, kernels: Tensor, bias: Any = 0, group: int = 1, **window: Any) -> Any:
    require(group == 1, "with one group")
    cells = np.moveaxis(_windows(x, **window | {"kernel_shape": kernels.shape[2:]}), 1, -2)
    sums = _matmul(cells.reshape(*cells.shape[:-2], -1), kernels.reshape(len(kernels), -1).T)
    return np.moveaxis(add(sums, bias), -1, 1)


def _average_pool(x: Tensor, count_include_pad: int = 0, **window: Any) -> Tensor:
    require(count_include_pad or not any(window.get("pads", ())), "if padding counts")
    cells = _windows(x, **window)
    return divide(_matmul(cells, np.ones((cells.shape[-1], 1)))[..., 0], cells.shape[-1])


def _max_pool(x: Tensor, **window: Any) -> Tensor:
    require(not any(window.get("pads", ())), "without padding")
    rivals = list(np.moveaxis(_windows(x, **window), -1, 0))
    while len(rivals) > 1:
        rivals = [*rivals[2:], _maximum(rivals[0], rivals[1])]
    return rivals[0]


def _activation(function: Curve, x: Tensor) -> Tensor:
    return tensor(symbols.activate(function, x.astype(object).flat), x.shape)


def _curve(name: str, x: Tensor, *parameters: Any) -> Tensor:
    numbers = tuple(float(np.asarray(each).item()) for each in parameters)
    require(name != "clip" or numbers[0] <= numbers[1], "with ends that are in order")
    return _activation(Curve(name, numbers), _floats(x))


def _pieces(x: Tensor, knots: Tensor, numbers: Tensor, powers: Any = None) -> Tensor:
    shape = knots.shape if powers is None else (len(knots) - 1, len(powers))
    require(numbers.shape == shape and (knots.ndim, x.ndim) == (1, 2), "on lists that fit")
    require(powers is None or powers.tolist() == [5, 4, 3, 2, 1, 0][-len(powers) :], "to degree 5")
    require(len(knots) > 1 and (np.diff(knots) > 0).all(), "with rising knots")
    rows = numbers.tolist() if powers is None else map(tuple, numbers.tolist())
    return _activation(Curve("pieces", (tuple(knots.tolist()), tuple(rows))), x)


def _leaky_relu(x: Tensor, alpha: Any = _LEAK) -> Tensor:
    positive = _activation(RELU, x)
    return add(positive, multiply(subtract(x, positive), alpha))


def _maximum(left: Tensor, right: Tensor) -> Tensor:
    return add(_activation(RELU, subtract(left, right)), right)


def _minimum(left: Tensor, right: Tensor) -> Tensor:
    return subtract(right, _activation(RELU, subtract(right, left)))


def _folded(combine: Any, *tensors: Tensor) -> Tensor:
    return reduce(combine, sorted(tensors, key=lambda one: bool(one.dtype != object)))


def _clip(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    x = x if min is None or min <= -_NO_BOUND else _maximum(x, min)
    return x if max is None or max >= _NO_BOUND else _minimum(x, max)


def _probability_pair(logit: Any, shape: Any) -> Tensor:
    (probability,) = symbols.activate(SIGMOID, [logit])
    return tensor([minus(1, probability), probability], shape)


def _sigmoid(x: Tensor) -> Tensor:
    if x.size == 2 and not total((1, element) for element in x.flat):
        return _probability_pair(x.flat[1], x.shape)
    return _activation(SIGMOID, x)


def _log_softmax(x: Tensor, axis: int = -1) -> Tensor:
    """The logarithm of the sum is a unit that no bound knows, so it must cancel."""
    require(x.shape[axis] == x.shape[-1] == x.size, "on one row")
    return each(partial(minus, right=symbols.activate(Curve("logsumexp"), x.flat)[0]), x)


def _softmax(x: Tensor, axis: int = -1) -> Tensor:
    logarithms = _log_softmax(x, axis)
    if x.size == 2:
        return _probability_pair(minus(x.flat[1], x.flat[0]), x.shape)
    return _activation(EXP, logarithms)


def transformed(scores: Tensor, post_transform: str) -> Tensor:
    """Apply the `post_transform` of a classifier."""
    functions: Any = {"NONE": np.asarray, "LOGISTIC": _sigmoid, "SOFTMAX": _softmax}
    return functions[post_transform](scores)


def _normalizer(x: Tensor, norm: str = "MAX") -> Tensor:
    _, last = x.flat
    is_probability = symbols.inside(last, SIGMOID) is not None
    is_pair = is_probability and x.shape[-1] == 2 and x.flat[0] == minus(1, last)
    require(norm == "L1" and is_pair, "on two probabilities that add up to 1")
    return x


def largest(x: Tensor, labels: Any) -> Cell:
    """Return the cell for the label at the position of the largest element."""
    return Cell(Choice(list(_sums(x).flat)), np.asarray(labels).__getitem__)


def _argmax(x: Tensor, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Tensor:
    require(x.shape[axis] == x.size and not select_last_index, "on one row, for the first index")
    return tensor([largest(x, range(x.size))], [1] * (x.ndim - (not keepdims)))


def _above(left: Tensor, right: Tensor, *, or_equal: bool) -> Tensor:
    return each(partial(symbols.above, or_equal=or_equal), left, right)


def _with_new_axes(x: Tensor, shape: Any, function: Callable[[Any], Any]) -> Tensor:
    """Replace each element with an array of this shape, which the function gives for its values."""
    places = [partial(lambda at, v: function(v)[..., *at], at) for at in np.ndindex(*shape)]
    cells = (mapped(place, element) for element in x.astype(object).flat for place in places)
    return tensor(cells, (*x.shape, *shape))


def _gather(table: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    if indices.dtype != object:
        return np.asarray(np.take(table, indices, axis), table.dtype)
    require(axis == 0 and not any(isinstance(e, Cell | dict) for e in table.flat), "on a table")
    return _with_new_axes(indices, table.shape[1:], lambda at: table[np.asarray(at)])


def _feature_extractor(x: Tensor, indices: Tensor) -> Tensor:
    require(x.ndim == 1 or indices.dtype != object, "on one list")
    return np.atleast_2d(_gather(x, indices.ravel(), x.ndim - 1))


def _one_hot(x: Tensor, depth: Tensor, values: Tensor, axis: int = -1) -> Tensor:
    def encoded(codes: Any) -> Any:
        codes = np.asarray(codes)
        require((codes >= 0).all() and not (codes % 1).any(), "on whole codes from 0 on")
        return values[1 * (codes[..., None] == np.arange(size))]

    return np.moveaxis(_with_new_axes(x, [size := int(depth.item())], encoded), -1, axis)


def _one_hot_encoder(
    x: Tensor, cats_strings: Any = (), cats_int64s: Any = (), zeros: int = 1
) -> Any:
    known = np.array(cats_strings or cats_int64s, object)
    require(len(set(known)) == len(known), "with distinct categories")

    def encoded(values: Any) -> Any:
        values = np.asarray(values)
        is_hot = (values if cats_strings else values.astype(np.int64))[..., None] == known
        require(zeros or is_hot.any(axis=-1).all(), "on the categories that it lists")
        return is_hot.astype(np.float32)

    return _with_new_axes(x, known.shape, encoded)


def _label_encoder(x: Tensor, **attributes: Any) -> Tensor:
    types = {"float": (np.float32, 0.0), "int64": (np.int64, -1), "string": (object, "_Unused")}
    (keys,) = (attributes.pop(f"keys_{t}s") for t in types if f"keys_{t}s" in attributes)
    (kind,) = (kind for kind in types if f"values_{kind}s" in attributes)
    table = dict(zip(keys, attributes.pop(f"values_{kind}s"), strict=True))
    defaults = {kind: attributes.pop(f"default_{kind}", types[kind][1]) for kind in types}
    is_plain = len(table) == len(keys) and all(key == key for key in keys) and not attributes
    require(is_plain, "with lists of distinct keys, none of them NaN")
    look_up = np.vectorize(lambda key: table.get(key, defaults[kind]), [types[kind][0]])
    return each(partial(mapped, look_up), x)


def _imputer(x: Tensor, imputed_value_floats: Any, replaced_value_float: float = 0.0) -> Tensor:
    require(len(imputed_value_floats) in (1, x.shape[-1]), "with a value for each column")
    is_marked = partial(mapped, np.equal, replaced_value_float)
    marks = each(symbols.is_nan if math.isnan(replaced_value_float) else is_marked, x)
    return each(symbols.where, marks, imputed_value_floats, x)


def as_floats(x: Tensor) -> Tensor:
    """Return rows as the operators of `ai.onnx.ml` take them, with whole numbers as float32."""
    require(x.ndim <= 2 and x.size == x.shape[-1], "on one row")
    return each(symbols.as_float, x.reshape(1, -1))


def _scaler(x: Tensor, offset: Any, scale: Any) -> Tensor:
    return cast(multiply(subtract(as_floats(x), offset), scale), np.float32).reshape(x.shape)


def _linear_regressor(
    x: Tensor, coefficients: Any, intercepts: Any = (0,), targets: int = 1,
    post_transform: str = "NONE",
) -> Tensor:  # fmt: skip
    require(post_transform == "NONE", "without a post_transform")
    require(len(intercepts) == targets or intercepts == (0,), "with an intercept for each output")
    return add(_matmul(as_floats(x), np.reshape(coefficients, (targets, -1)).T), intercepts)


def class_labels(texts: Any, integers: Any) -> Any:
    require(len(texts or integers) > 1, "with two or more classes")
    return np.array(texts, object) if texts else np.array(integers)


def _linear_classifier(
    x: Tensor, coefficients: Any, intercepts: Any = (0,), classlabels_strings: Any = (),
    classlabels_ints: Any = (), multi_class: int = 0, post_transform: str = "NONE",
) -> list[Tensor]:  # fmt: skip
    labels = class_labels(classlabels_strings, classlabels_ints)
    scores = _linear_regressor(x, coefficients, intercepts, len(labels))
    return [tensor([largest(scores, labels)], 1), transformed(scores, post_transform)]


def _reshape(x: Tensor, shape: Any, allowzero: int = 0) -> Tensor:
    return x.reshape([n if n or allowzero else x.shape[at] for at, n in enumerate(shape)])


def _slice(x: Tensor, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Tensor:
    require(steps is None or (steps == 1).all(), "with steps of 1")
    parts = [slice(None)] * x.ndim
    for at, axis in enumerate(range(len(starts)) if axes is None else axes):
        parts[axis] = slice(starts[at], ends[at])
    return x[tuple(parts)]


OPERATORS: dict[str, Callable[..., Any]] = {
    "Constant": lambda value: value,
    "Identity": lambda x: x,
    "Dropout": lambda x, ratio=0: x,
    "Shape": lambda x, start=0, end=None: np.array(x.shape[start:end]),
    "Reshape": _reshape,
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Squeeze": lambda x, axes=None: x.squeeze(None if axes is None else tuple(axes)),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
    "Transpose": lambda x, perm=None: x.transpose(perm),
    "Concat": lambda *tensors, axis: np.concatenate(tensors, axis),
    "Slice": _slice,
    "Split": lambda x, split, axis=0: np.split(x, np.cumsum(split)[:-1], axis),
    "Gather": _gather,
    "OneHot": _one_hot,
    "Cast": lambda x, to, saturate=1: cast(x, tensor_dtype_to_np_dtype(to)),
    "Add": add,
    "Sub": subtract,
    "Mul": multiply,
    "Div": divide,
    "Sum": lambda *tensors: reduce(add, tensors),
    "Mean": lambda *tensors: divide(reduce(add, map(_sums, tensors)), len(tensors)),
    "Neg": lambda x: multiply(x, np.array(-1, np.int8)),
    "MatMul": _matmul,
    "Gemm": _gemm,
    "BatchNormalization": _batch_norm,
    "Conv": _convolution,
    "AveragePool": _average_pool,
    "GlobalAveragePool": lambda x: _average_pool(x, kernel_shape=x.shape[2:]),
    "MaxPool": _max_pool,
    "Relu": partial(_activation, RELU),
    "LeakyRelu": _leaky_relu,
    "PRelu": _leaky_relu,
    "Abs": lambda x: _leaky_relu(x, -1),
    "Clip": _clip,
    "Max": partial(_folded, _maximum),
    "Min": partial(_folded, _minimum),
    "Sigmoid": _sigmoid,
    "Tanh": partial(_activation, TANH),
    **{n: partial(_curve, n.lower()) for n in ("Exp", "Log", "Softplus", "Mish", "Erf", "Sin")},
    "Cos": partial(_curve, "cos"),
    "Atan": partial(_curve, "arctan"),
    "Asinh": partial(_curve, "arcsinh"),
    "Elu": lambda x, alpha=1: _curve("elu", x, alpha),
    "Gelu": lambda x, approximate="none": _curve(_GELUS[approximate], x),
    "Pow": partial(_curve, "power"),
    "Sqrt": lambda x: _curve("power", x, 0.5),
    "Reciprocal": lambda x: _curve("power", x, -1),
    "Softmax": _softmax,
    "LogSoftmax": _log_softmax,
    "ArgMax": _argmax,
    "ArgMin": lambda x, **options: _argmax(subtract(0, _sums(x)), **options),
    "Less": lambda left, right: _above(right, left, or_equal=False),
    "LessOrEqual": lambda left, right: _above(right, left, or_equal=True),
    "Greater": lambda left, right: _above(left, right, or_equal=False),
    "GreaterOrEqual": lambda left, right: _above(left, right, or_equal=True),
    "Equal": partial(each, partial(mapped, np.equal)),
    "IsNaN": partial(each, symbols.is_nan),
    "Where": partial(each, symbols.where),
}
_LOW, _POWER = "Exp(Neg(Relu(Neg(x))))", "Where(Less(x,0.0),Sub(2.0,a),a)"
_PASSED = "Cast(GreaterOrEqual(Unsqueeze(x,[2]),Slice(a,[1],[-1])),to=7)"
_PIECE = f"ReduceSum({_PASSED},[2],keepdims=0)"
_REST = f"Sub(x,Gather(a,{_PIECE}))"
_RISE, _WIDTH = (f"Sub(Gather({v},Add({_PIECE},1)),Gather({v},{_PIECE}))" for v in "ba")
_BOX_COX = f"Div(Sub(Pow(Add(Abs(x),1.0),{_POWER}),1.0),{_POWER})"
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Identity(x)": partial(_activation, LINE),
    "Mul(x,Sigmoid(x))": partial(_curve, "silu"),
    _LOW: partial(_curve, "probability"),
    f"Add(Relu(x),Mul(a,Sub({_LOW},1.0)))": partial(_curve, "elu"),
    "Min(Max(x,a),b)": partial(_curve, "clip"),
    f"Mul(Sign(x),{_BOX_COX})": partial(_curve, "yeo_johnson"),
    f"ReduceSum(Mul(Gather(b,{_PIECE}),Pow(Unsqueeze({_REST},[2]),c)),[2],keepdims=0)": _pieces,
    f"Add(Gather(b,{_PIECE}),Mul({_RISE},Div({_REST},{_WIDTH})))": _pieces,
}
"""The curves that ONNX has no operator for, by the body of the function that computes each."""
OWN_OPERATORS = {"Probit": partial(_curve, "probit")}
ML_OPERATORS: dict[str, Callable[..., Any]] = {
    "ArrayFeatureExtractor": _feature_extractor,
    "Imputer": _imputer,
    "LabelEncoder": _label_encoder,
    "LinearClassifier": _linear_classifier,
    "LinearRegressor": _linear_regressor,
    "Normalizer": _normalizer,
    "OneHotEncoder": _one_hot_encoder,
    "Scaler": _scaler,
    "ZipMap": lambda x, classlabels_strings=(), classlabels_int64s=(): x,
}
