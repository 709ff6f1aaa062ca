"""Random ONNX graphs, with operators and attributes that the reader knows or lacks."""

import numpy as np
import onnxruntime
import pandas as pd
from onnx import TensorProto, helper, numpy_helper
from onnx_trees import random_trees

from rulescope.core.errors import ModelError
from rulescope.logic.features import Boolean, Category, Number
from rulescope.models.graph import UnreadableModel
from rulescope.models.onnx.ports import ports_of
from rulescope.models.onnx.reader import read_values
from rulescope.models.points import to_matrix
from rulescope.models.symbolic.elements import Choice, Lookup
from rulescope.models.symbolic.sums import TreeSum
from rulescope.models.symbolic.tensor import elements_of

ML = "ai.onnx.ml"
ROWS = 24
onnxruntime.set_default_logger_severity(4)


class RandomGraph:
    """Every value in `pool` has the shape (rows, width), and is listed with its width."""

    def __init__(self, seed, with_trees=False):
        self.rng = rng = np.random.default_rng(seed)
        self.opset, self.nodes, self.weights = self.pick(9, 11, 13, 17, 19, 21), [], []
        has_gaps = rng.random() < 0.3
        self.features = [
            Number(f"x{at}", tuple(sorted(rng.integers(-4, 5, 2) + np.array([0, 0.5]))), has_gaps)
            for at in range(3)
        ]
        self.features += [Boolean("flag"), Category("code", ("0", "1", "2"))]
        self.features += [Category("word", ("a", "b", "c"), has_gaps)]
        self.pool = [(self.imputed("x") if has_gaps or rng.random() < 0.2 else "x", 4)]
        self.pool += [self.encoded() for _ in range(rng.integers(3))]
        self.ml_opset = self.pick(3, 3, 5) if with_trees else 3
        for _ in range(rng.integers(3) if with_trees else rng.integers(1, 6)):
            step = self.pick(*(TREE_STEPS if with_trees else STEPS))
            source = self.pool[-1] if rng.random() < 0.7 else self.pick(*self.pool)
            self.pool.append(step(self, *source))
        label = None
        if with_trees:
            label, *scores = self.trees(*self.pool[-1])
            self.pool.append(scores)
        self.output = label if label and rng.random() < 0.5 else self.ending(*self.pool[-1])

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def some(self, **options):
        """About half of these attributes, each with one of its values."""
        return {name: self.pick(*v) for name, v in options.items() if self.rng.random() < 0.5}

    def node(self, operator, inputs, outputs=1, **attributes):
        names = [f"v{len(self.nodes)}_{at}" for at in range(outputs)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def constant(self, values, dtype=np.float32):
        name = f"w{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def random(self, *shape):
        return self.constant(self.rng.normal(size=shape))

    def floats(self, count):
        return self.rng.normal(size=count).tolist()

    def reshaped(self, x, *shape):
        return self.node("Reshape", [x, self.constant([-1, *shape], np.int64)])

    def with_axes(self, operator, x, axes, since, **attributes):
        if self.opset >= since:
            return self.node(operator, [x, self.constant(axes, np.int64)], **attributes)
        return self.node(operator, [x], axes=axes, **attributes)

    def imputed(self, x):
        if self.rng.random() < 0.3:
            return self.node("Where", [self.node("IsNaN", [x]), self.random(4), x])
        marker = self.pick(np.nan, np.nan, np.nan, 0.0, 1.0, -99.0)
        fills = self.floats(self.pick(1, 4, 4, 2))
        if self.rng.random() < 0.3:
            x = self.node("Mul", [x, self.random(4)])
        return self.node(
            "Imputer", [x], domain=ML, imputed_value_floats=fills, replaced_value_float=marker
        )

    def encoded(self):
        words = self.pick(["a", "b", "c"], ["c", "a"], ["b", "", "a", "c"])
        match self.rng.integers(5):
            case 0:
                hot = self.node(
                    "OneHotEncoder",
                    ["word"],
                    domain=ML,
                    cats_strings=words,
                    **self.some(zeros=(1, 1, 0)),
                )
                return self.reshaped(hot, len(words)), len(words)
            case 1:
                values = self.floats(len(words))
                settings = self.some(default_float=(2.0,))
                return self.node(
                    "LabelEncoder",
                    ["word"],
                    domain=ML,
                    keys_strings=words,
                    values_floats=values,
                    **settings,
                ), 1
            case 2:
                return self.reshaped(
                    self.node("Gather", [self.random(self.pick(3, 5), 2), "code"]), 2
                ), 2
            case 3:
                depth, values = self.constant([3], np.int64), self.random(2)
                hot = self.node("OneHot", ["code", depth, values], **self.some(axis=(-1, 1, 2)))
                return self.reshaped(hot, 3), 3
        return self.node("Cast", ["code"], to=TensorProto.FLOAT), 1

    def dense(self, x, width):
        size = self.pick(1, 2, 3, 6)
        if self.rng.random() < 0.3:
            return self.node("MatMul", [x, self.random(width, size)]), size
        settings = self.some(alpha=(0.5, -2.0), beta=(0.0, 3.0), transB=(0, 1))
        shape = (size, width) if settings.get("transB") else (width, size)
        bias = self.random(*self.pick((size,), (1, size), (1,)))
        return self.node("Gemm", [x, self.random(*shape), bias], **settings), size

    def activation(self, x, width):
        operator, settings = self.pick(
            *[(name, {}) for name in ("Relu", "Relu", "Sigmoid", "Tanh", "Abs", "Neg", "Identity")],
            *[(name, {}) for name in ("Softplus", "Floor", "Sign", "Sin", "Exp", "Dropout")],
            ("LeakyRelu", self.some(alpha=(0.3, -1.0, 2.0))),
            *[(name, {}) for name in ("Erf", "Mish", "HardSwish", "Cos", "Atan", "Round", "Ceil")],
            ("Elu", self.some(alpha=(0.3, -2.0))),
            ("Celu", self.some(alpha=(0.3, 2.0))),
            ("Selu", self.some(alpha=(0.3,), gamma=(2.0,))),
            ("Gelu", self.some(approximate=("none", "tanh"))),
            ("HardSigmoid", self.some(alpha=(0.5,), beta=(0.3,))),
            ("LpNormalization", self.some(p=(1, 2))),
            ("Softmax", self.some(axis=(1, -1))),
            ("LogSoftmax", self.some(axis=(1, -1))),
        )
        return self.node(operator, [x], **settings), width

    def powers(self, x, width):
        x = self.node("Add", [x, self.constant(self.pick(0, 1, 5, 30))])
        if operator := self.pick("Log", "Sqrt", "Reciprocal", None, None):
            return self.node(operator, [x]), width
        exponents = self.rng.choice([2, 3, -1, 0.5, 0, 1], self.pick(1, width))
        return self.node("Pow", [x, self.constant(exponents)]), width

    def gate(self, x, width):
        """Curves as exporters write them in pieces, and near misses of those."""
        gate = x
        for operator in self.pick(
            ["Sigmoid"], ["Erf"], ["Softplus", "Tanh"], ["HardSigmoid"], ["Exp"]
        ):
            gate = self.node(operator, [self.perhaps_moved(gate)])
        pair = [self.perhaps_moved(x), self.perhaps_moved(gate)]
        return self.node(self.pick("Mul", "Mul", "Mul", "Div"), self.pick(pair, pair[::-1])), width

    def perhaps_moved(self, x):
        operator = self.pick("Mul", "Mul", "Add", None, None, None)
        return self.node(operator, [x, self.random()]) if operator else x

    def norm(self, x, width):
        if self.opset >= 17 and self.rng.random() < 0.4:
            weights = [self.random(width) for _ in range(self.pick(1, 2))]
            return self.node("LayerNormalization", [x, *weights], epsilon=0.1), width
        if self.rng.random() < 0.5:
            x = self.node("Sub", [x, self.with_axes("ReduceMean", x, [1], 18)])
        squares = self.node(*self.pick(("Mul", [x, x]), ("Pow", [x, self.constant(2)])))
        spread = self.node(
            "Add", [self.with_axes("ReduceMean", squares, [1], 18), self.constant(0.1)]
        )
        return self.node("Div", [self.perhaps_moved(x), self.node("Sqrt", [spread])]), width

    def branch(self, x, width):
        """One of two functions of a value, of which the other may be NaN there."""
        compare = self.pick("Greater", "Less", "Equal", "GreaterOrEqual")
        test = self.node(compare, [self.perhaps_moved(x), self.constant(self.pick(0, 0.5, 1))])
        test = self.pick(test, test, self.node("Not", [test]))
        operators = "Identity", "Neg", "Abs", "Log", "Sqrt", "Exp", "Floor"
        sides = [self.node(self.pick(*operators), [self.perhaps_moved(x)]) for _ in range(2)]
        return self.node("Where", [test, *sides]), width

    def nearest(self, x, width):
        x = self.node("Gather", [x, self.constant([0], np.int64)], axis=1)
        distances = self.node("Abs", [self.node("Sub", [x, self.random(5)])])
        place = self.node(self.pick("ArgMin", "ArgMax"), [distances], axis=1)
        return self.node("Gather", [self.random(5), place]), 1

    def elementwise(self, x, width):
        alike = [name for name, size in self.pool if size in (1, width)]
        other = (
            self.pick(*alike)
            if self.rng.random() < 0.4
            else self.random(*self.pick((width,), (1,), ()))
        )
        operator = self.pick("Add", "Sub", "Mul", "Div", "Max", "Min", "Sum", "Mean", "PRelu")
        return self.node(
            operator, [x, other] if operator == "PRelu" else self.pick([x, other], [other, x])
        ), width

    def clip(self, x, width):
        low, high = self.pick((0.0, 6.0), (-0.5, 0.5), (0.1, 0.9), (1.0, -1.0), (0.6, 2.0))
        if self.opset < 11:
            return self.node("Clip", [x], **self.some(min=(low,), max=(high,))), width
        ends = [self.pick(self.constant(end), "") for end in (low, high)]
        return self.node("Clip", [x, *ends]), width

    def normalising(self, x, width):
        match self.rng.integers(4):
            case 0:
                size = self.pick(1, width)
                return self.node(
                    "Scaler", [x], domain=ML, offset=self.floats(size), scale=self.floats(size)
                ), width
            case 1:
                return self.node(
                    "Normalizer", [x], domain=ML, norm=self.pick("L1", "L2", "MAX")
                ), width
            case 2:
                return self.node("Binarizer", [x], domain=ML, **self.some(threshold=(0.5,))), width
        statistics = [self.random(width) for _ in range(3)] + [
            self.constant(self.rng.random(width) + 0.1)
        ]
        return self.node(
            "BatchNormalization", [x, *statistics], **self.some(epsilon=(0.5,), momentum=(0.5,))
        ), width

    def moving(self, x, width):
        picks = self.rng.integers(width, size=self.pick(1, 2, 3))
        match self.rng.integers(6):
            case 0:
                other, size = self.pick(*self.pool)
                return self.node("Concat", [x, other], axis=1), width + size
            case 1:
                return self.node("Gather", [x, self.constant(picks, np.int64)], axis=1), len(picks)
            case 2:
                return self.node(
                    "ArrayFeatureExtractor", [x, self.constant(picks, np.int64)], domain=ML
                ), len(picks)
            case 3 if self.opset >= 10:
                bounds = [self.constant([n], np.int64) for n in (-1, -99, 1, -2)]
                return self.node("Slice", [x, *bounds]), (width + 1) // 2
            case 4:
                kind = self.pick(
                    TensorProto.DOUBLE, TensorProto.INT64, TensorProto.FLOAT16, TensorProto.BOOL
                )
                return self.node(
                    "Cast", [self.node("Cast", [x], to=kind)], to=TensorProto.FLOAT
                ), width
        operator = "Reduce" + self.pick("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2")
        return self.with_axes(
            operator, x, [self.pick(1, -1)], 13 if operator == "ReduceSum" else 18
        ), 1

    def windows(self, x, width):
        image = self.reshaped(self.node("MatMul", [x, self.random(width, 24)]), 2, 3, 4)
        settings = self.some(strides=([1, 2], [2, 2]), dilations=([1, 1], [1, 2]))
        settings |= self.pick(
            {},
            {"pads": [1, 0, 0, 1]},
            {"pads": [1, 1, 1, 1]},
            *({"auto_pad": mode} for mode in ("VALID", "SAME_UPPER", "SAME_LOWER")),
        )
        operator, kernel = (
            self.pick("Conv", "MaxPool", "AveragePool", "GlobalAveragePool"),
            self.pick([2, 2], [3, 2]),
        )
        if operator == "Conv":
            groups = self.pick(1, 2)
            parameters = [self.random(4, 2 // groups, *kernel), self.random(4)][: self.pick(1, 2)]
            result = self.node("Conv", [image, *parameters], group=groups, **settings)
        elif operator == "GlobalAveragePool":
            result = self.node(operator, [image])
        else:
            settings |= self.some(ceil_mode=(0, 0, 1))
            settings |= self.some(count_include_pad=(0, 1)) if operator == "AveragePool" else {}
            result = self.node(operator, [image], kernel_shape=kernel, **settings)
        picks = self.constant([0, 1, -1, -2], np.int64)
        return self.node("Gather", [self.node("Flatten", [result]), picks], axis=1), 4

    def classifier(self, x, width):
        rows, classes = self.pick((1, 2), (2, 2), (2, 2), (3, 3))
        weights = self.rng.normal(size=(rows, width + 1))
        if rows == 2 and self.rng.random() < 0.5:
            weights[0] = -weights[1]
        label, scores = self.node(
            "LinearClassifier",
            [x],
            2,
            domain=ML,
            coefficients=weights[:, 1:].ravel().tolist(),
            intercepts=weights[:, 0].tolist(),
            classlabels_ints=[7, 3, 5][:classes],
            **self.some(
                post_transform=("NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO"), multi_class=(0, 1)
            ),
        )
        return label, scores, classes

    def trees(self, x, width):
        """Trees on the value itself, or on the inputs as they are, with their gaps."""
        x, width = self.pick((x, width), ("x", 4), self.pick(*self.pool))
        is_double = self.rng.random() < 0.25
        x = self.node("Cast", [x], to=TensorProto.DOUBLE) if is_double else x
        kinds = ["Classifier", "Regressor"] if self.ml_opset < 5 else [""]
        kind = self.pick(*kinds)
        attributes, size = random_trees(self, kind, width, is_double)
        outputs = 2 if kind == "Classifier" else 1
        result = self.node(f"TreeEnsemble{kind}", [x], outputs, domain=ML, **attributes)
        if kind == "Classifier":
            return *result, size
        return None, self.node("Cast", [result], to=TensorProto.FLOAT), size

    def inner_trees(self, x, width):
        return self.trees(x, width)[1:]

    def inner_classifier(self, x, width):
        return self.classifier(x, width)[1:]

    def ending(self, x, width):
        match self.rng.integers(6):
            case 0:
                return self.classifier(x, width)[0]
            case 1:
                settings = (
                    self.some(keepdims=(0, 1), select_last_index=(0, 1)) if self.opset > 11 else {}
                )
                return self.node(self.pick("ArgMax", "ArgMin"), [x], axis=1, **settings)
            case 2:
                operators = ("Greater", "Less", "GreaterOrEqual", "LessOrEqual", "Equal")
                return self.node(self.pick(*operators), [x, self.constant(0.25)])
        return x

    def model(self):
        types = {
            "x": (TensorProto.FLOAT, 4),
            "code": (TensorProto.INT64, 1),
            "word": (TensorProto.STRING, 1),
        }
        inputs = [helper.make_tensor_value_info(n, t, ["rows", w]) for n, (t, w) in types.items()]
        output = helper.make_empty_tensor_value_info(self.output)
        graph = helper.make_graph(self.nodes, "random", inputs, [output], self.weights)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid(ML, self.ml_opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def rows(self):
        """Whole and half numbers among them, since those are what imputers and ties turn on."""
        rng, columns = self.rng, {}
        for feature in self.features:
            if isinstance(feature, Category):
                values = pd.Series(pd.Categorical(rng.choice(feature.values, ROWS), feature.values))
            else:
                low, high = getattr(feature, "range", (0, 1))
                values = pd.Series(rng.uniform(low, high, ROWS))
                step = (
                    1
                    if isinstance(feature, Boolean)
                    else np.where(np.arange(ROWS) % 2, 0.5, 2**-10)
                )
                values = ((values / step).round() * step).clip(low, high)
            columns[feature.name] = values.mask(rng.random(ROWS) < 0.2 * feature.or_missing)
        return pd.DataFrame(columns)


STEPS = [
    *[RandomGraph.dense, RandomGraph.activation, RandomGraph.elementwise] * 2,
    RandomGraph.powers,
    RandomGraph.gate,
    RandomGraph.norm,
    RandomGraph.branch,
    RandomGraph.nearest,
    RandomGraph.clip,
    RandomGraph.normalising,
    RandomGraph.moving,
    RandomGraph.windows,
    RandomGraph.inner_classifier,
]
TREE_STEPS = [
    *[RandomGraph.elementwise] * 2,
    RandomGraph.normalising,
    RandomGraph.moving,
    RandomGraph.powers,
    RandomGraph.branch,
    RandomGraph.inner_trees,
]


def run_on_rows(graph):
    """Return the model, some rows, and onnxruntime's output for them or None if it has none."""
    model, rows = graph.model(), graph.rows()
    feed = {
        "x": rows.iloc[:, :4].to_numpy(np.float32),
        "code": rows[["code"]].to_numpy().astype(np.int64),
        "word": rows[["word"]].astype(object).fillna("").to_numpy(object),
    }
    try:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        (run,) = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)
    except Exception:
        return model, rows, None
    return model, rows, run


def outcome(seed, with_trees=False):
    """Hold the reader alone, without the check that every proof adds, against onnxruntime."""
    model, rows, run = run_on_rows(graph := RandomGraph(seed, with_trees))
    if run is None:
        return "invalid"
    builder, values = read_values(model, ports_of(model.graph), graph.features)
    if isinstance(value := values[graph.output], UnreadableModel):
        return "refused"
    try:
        for element in elements_of(value).flat:  # some layers are made only when a sum needs them
            is_choice = isinstance(element, Lookup) and isinstance(element.key, Choice)
            builder.stack(element.key.scores if is_choice else [element])
    except ModelError:
        return "refused"
    units = builder.inputs.encode(points := to_matrix(rows, builder.inputs.features))
    with np.errstate(over="ignore", invalid="ignore"):
        for layer in builder.layers:
            if isinstance(layer, TreeSum):
                own = layer.with_error(np.hstack([points, units[:, layer.tested]]))[0]
            units = np.hstack([units, own if isinstance(layer, TreeSum) else layer.run(units)])
    if not np.abs(units).max() < 1e6:
        return "invalid"  # float32 has no digits left to compare
    tolerance = 1e-4 * np.abs(units).max(axis=1, keepdims=True, initial=1)
    try:
        columns = zip(elements_of(value).flat, run.reshape(ROWS, -1).T, strict=True)
        is_same = all(_agrees(builder, units, tolerance, *pair) for pair in columns)
    except ModelError:
        return "refused"
    return "equal" if is_same else "MISMATCH"


def _agrees(builder, units, tolerance, element, run):
    if isinstance(element, Lookup) and isinstance(element.key, Choice):
        scores = builder.stack(element.key.scores).sums(units)
        may_win = scores >= scores.max(axis=1, keepdims=True) - tolerance
        if run.dtype == object:
            is_given = element.values == run[:, None]
        else:
            is_given = np.isclose(element.values, run[:, None], rtol=1e-4, atol=1e-5)
        return (may_win & is_given).any(axis=1).all()
    read = (step := builder.stack([element])).sums(units)
    # Trees that test a sum have rounding of their own, which proofs allow for.
    is_bounded = builder.is_bounded and step.weights.any() and not builder.tested
    if is_bounded and (abs(read - run[:, None]) > step.rounding * builder.epsilon).any():
        return False
    return np.isclose(read, run[:, None], rtol=1e-4, atol=tolerance).all()
