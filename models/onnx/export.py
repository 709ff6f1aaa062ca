"""Writes a graph as an ONNX model that computes in float64, with an input for each column."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from onnx import FunctionProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ...core.onnx_metadata import store_metadata
from ...logic.features import Boolean, Category, Feature, Label
from ..curves import PRODUCT, Curve, Unknown
from ..forest import LEAF, ColumnTest, Forest
from ..graph import Graph, Step, UnreadableModel
from ..matrices import dense

_ML = "ai.onnx.ml"
_OWN = "rulescope"
_DOUBLE = TensorProto.DOUBLE
_OPERATORS = {"power": "Pow"} | {
    name: name.title() for name in ("relu", "sigmoid", "tanh", "exp", "log", "sin")
}
_IN_FLOAT32 = {"arctan": "Atan", "arcsinh": "Asinh", "gelu_tanh": "Gelu"} | {
    name: name.title() for name in ("softplus", "gelu", "mish", "erf", "cos")
}
"""The operators that onnxruntime does not have for float64."""
_LOW, _POWER = "Exp(Neg(Relu(Neg(x))))", "Where(Less(x, 0.0), Sub(2.0, a), a)"
_PASSED = "Cast(GreaterOrEqual(Unsqueeze(x, [2]), Slice(a, [1], [-1])), to=7)"
_PIECE = f"ReduceSum({_PASSED}, [2], keepdims=0)"
_REST = f"Sub(x, Gather(a, {_PIECE}))"
_POWERS = f"Pow(Unsqueeze({_REST}, [2]), c)"
_RISE, _WIDTH = (f"Sub(Gather({v}, Add({_PIECE}, 1)), Gather({v}, {_PIECE}))" for v in "ba")
_BODIES = {
    "none": "Identity(x)",  # which tells the checker that these sums are units
    "silu": "Mul(x, Sigmoid(x))",
    "probability": _LOW,
    "elu": f"Add(Relu(x), Mul(a, Sub({_LOW}, 1.0)))",
    "clip": "Min(Max(x, a), b)",
    "yeo_johnson": f"Mul(Sign(x), Div(Sub(Pow(Add(Abs(x), 1.0), {_POWER}), 1.0), {_POWER}))",
    "pieces": f"ReduceSum(Mul(Gather(b, {_PIECE}), {_POWERS}), [2], keepdims=0)",
    "segments": f"Add(Gather(b, {_PIECE}), Mul({_RISE}, Div({_REST}, {_WIDTH})))",
}
"""The curves that become functions of the model. The checker knows each by just this body."""


def export_graph(graph: Graph, classes: Sequence[Label] | None = None) -> ModelProto:
    """Return a model whose last output is the graph's scores. With `classes` a label comes first.

    A category is text, which is empty where it is missing. A missing number is NaN. onnxruntime
    runs the model unless it holds a probit, for which ONNX has no operator.
    """
    features, writer = graph.inputs.features, _Writer(graph)
    scores = writer.node("Identity", writer.step(graph.output), name="scores")
    outputs = [helper.make_tensor_value_info(scores, _DOUBLE, [None, len(graph.classes)])]
    if classes is not None:
        labels = [classes[at] for at in graph.classes]
        is_text = any(isinstance(label, str) for label in labels)
        table = np.array(list(map(str, labels)), object) if is_text else np.array(labels, np.int64)
        winner = writer.node("ArgMax", scores, axis=1, keepdims=0)
        label = writer.node("Gather", writer.constant(table), winner, name="label")
        kind = TensorProto.STRING if is_text else TensorProto.INT64
        outputs.insert(0, helper.make_tensor_value_info(label, kind, [None]))
    inputs = [
        helper.make_tensor_value_info(
            f.name, TensorProto.STRING if isinstance(f, Category) else _DOUBLE, [None, 1]
        )
        for f in features
    ]
    used = {node.op_type for node in writer.nodes}
    opset = helper.make_opsetid("", 20 if used & {"Gelu", "Mish"} else 17)
    own = [helper.make_opsetid(_OWN, 1)] if any(n.domain == _OWN for n in writer.nodes) else []
    model = helper.make_model(
        helper.make_graph(writer.nodes, "model", inputs, outputs, writer.constants),
        opset_imports=[opset, helper.make_opsetid(_ML, 3), *own],
        functions=[_function(name, opset) for name in _BODIES if name.title() in used],
        ir_version=9 if opset.version > 17 else 8,
        producer_name="rulescope",
    )
    booleans = [feature.name for feature in features if isinstance(feature, Boolean)]
    store_metadata(model, names=[feature.name for feature in features], booleans=booleans)
    return model


class _Writer:
    """Collects the nodes that compute a graph's units, in blocks of one tensor each."""

    def __init__(self, graph: Graph) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._features, self._serial = graph.inputs.features, count(1)
        self._taken = {feature.name for feature in self._features}
        self._blocks: list[str] = [""]  # that of the input is made only if a step takes it
        self._starts = [0, graph.inputs.size]
        # A column that nothing reads may hold identifiers, so no step names its values.
        self._summed = sorted(graph.summed_columns) or [int(np.diff(graph.inputs.starts).argmin())]
        self._summed_units = np.concatenate([graph.inputs.of(column) for column in self._summed])
        self._tested, stages = graph.tested, _stages(graph)
        if graph.forest is not None:
            self._add_block("", graph.forest.outputs)
        for done, layer in enumerate([*graph.layers, None]):
            if graph.forest is not None and done in stages:
                sums = self._trees(replace(graph.forest, roots=graph.forest.roots[stages == done]))
                self._blocks[1] = self._added(self._blocks[1], sums)
            if layer is not None:
                self._add_block(self._layer(layer), len(layer.bias))

    def node(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        """Add a node, and return the name of its output."""
        output = self._free(name or f"{operator.lower()}_{next(self._serial)}")
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: np.ndarray) -> str:
        name = self._free(f"constant_{next(self._serial)}")
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def step(self, step: Step) -> str:
        """Add the weighted sums of a step, over the blocks that hold its sources."""
        used = np.unique(np.searchsorted(self._starts, step.sources, side="right") - 1).tolist()
        used = used or [0]
        units = np.concatenate(
            [np.arange(*self._starts[at : at + 2]) if at else self._summed_units for at in used]
        )
        weights = np.zeros((len(units), len(step.bias)))
        weights[np.searchsorted(units, step.sources)] = dense(step.weights)
        joined = self._joined([self._blocks[at] or self._input_units for at in used])
        return self.node("Gemm", joined, self.constant(weights), self.constant(step.bias))

    def _added(self, earlier: str, tensor: str) -> str:
        return self.node("Add", earlier, tensor) if earlier else tensor

    def _layer(self, layer: Step) -> str:
        if layer.function == PRODUCT:
            return self.node("Mul", *map(self._picked, layer.factors))
        if isinstance(layer.function, Unknown):
            raise UnreadableModel(f"{layer.function.parameters[0]} cannot be read, only run")
        name, sums = layer.function.name, self.step(layer)
        if name in _IN_FLOAT32:
            options: Any = {"approximate": "tanh"} if name == "gelu_tanh" else {}
            narrow = self.node("Cast", sums, to=TensorProto.FLOAT)
            return self.node("Cast", self.node(_IN_FLOAT32[name], narrow, **options), to=_DOUBLE)
        name, parameters = _spelled(layer.function)
        inputs = [sums, *map(self.constant, parameters)]
        if name in _OPERATORS:
            return self.node(_OPERATORS[name], *inputs)
        if name in (*_BODIES, "probit"):
            return self.node(name.title(), *inputs, domain=_OWN)
        raise UnreadableModel(f"its step {layer.name} cannot be written as ONNX")

    def _picked(self, units: Any) -> str:
        """Return a tensor of some hidden units."""
        used = np.unique(np.searchsorted(self._starts, units, side="right") - 1).tolist()
        held = np.concatenate([np.arange(*self._starts[at : at + 2]) for at in used])
        places = self.constant(np.searchsorted(held, units).astype(np.int64))
        return self.node("Gather", self._joined([self._blocks[at] for at in used]), places, axis=1)

    @cached_property
    def _input_units(self) -> str:
        features = (self._features[column] for column in self._summed)
        return self._joined([unit for feature in features for unit in self._encoded(feature)])

    def _encoded(self, feature: Feature) -> list[str]:
        if isinstance(feature, Category):
            known = [*(feature.values or ()), *([""] if feature.or_missing else [])]
            hot = self.node("OneHotEncoder", feature.name, cats_strings=known, domain=_ML)
            return [self.node("Cast", self.node("Flatten", hot), to=_DOUBLE)]
        if not feature.or_missing:
            return [feature.name]
        is_gap = self.node("IsNaN", feature.name)
        filled = self.node("Where", is_gap, self.constant(np.zeros(1)), feature.name)
        return [filled, self.node("Cast", is_gap, to=_DOUBLE)]

    def _trees(self, forest: Forest) -> str:
        """Add the trees. A test of categories gets its own input, which is 0 where it holds."""
        sources: dict[int | ColumnTest, int] = {}
        nodes, trees = _in_tree_order(forest)
        splits = [(0, 0.0, False)] * len(forest.tests)
        for at in np.setdiff1d(forest.test_of[nodes], [LEAF]):
            if (test := forest.tests[at]).categories is None:
                source = sources.setdefault(test.column, len(sources))
                splits[at] = source, test.threshold, test.if_missing
            else:
                splits[at] = sources.setdefault(test, len(sources)), 0.5, False
        columns = [self._column(s) if isinstance(s, int) else self._fails(s) for s in sources]
        is_leaf, ids = forest.test_of[nodes] == LEAF, np.zeros(len(forest.test_of), np.int64)
        ids[nodes] = np.arange(len(nodes)) - np.searchsorted(trees, trees)
        inputs, thresholds, tracks = np.array([*splits, (0, 0, 0)])[forest.test_of[nodes]].T
        has_vote = (forest.values[nodes] != 0) & is_leaf[:, None]
        has_vote[is_leaf.argmax()] = True  # the operator needs at least one
        voters, targets = np.nonzero(has_vote)
        sums = self.node(
            "TreeEnsembleRegressor",
            self._joined(columns) if columns else self._input_units,
            domain=_ML,
            n_targets=forest.outputs,
            nodes_treeids=trees.tolist(),
            nodes_nodeids=ids[nodes].tolist(),
            nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
            nodes_featureids=inputs.astype(np.int64).tolist(),
            nodes_values_as_tensor=numpy_helper.from_array(thresholds.astype(np.float64)),
            nodes_missing_value_tracks_true=tracks.astype(np.int64).tolist(),
            nodes_truenodeids=ids[np.where(is_leaf, forest.roots[0], forest.left[nodes])].tolist(),
            nodes_falsenodeids=ids[
                np.where(is_leaf, forest.roots[0], forest.right[nodes])
            ].tolist(),
            target_treeids=trees[voters].tolist(),
            target_nodeids=ids[nodes[voters]].tolist(),
            target_ids=targets.tolist(),
            target_weights_as_tensor=numpy_helper.from_array(
                forest.values[nodes[voters], targets].astype(np.float64)
            ),
        )
        return self.node("Cast", sums, to=_DOUBLE)

    def _column(self, at: int) -> str:
        count = len(self._features)
        return self._features[at].name if at < count else self._picked([self._tested[at - count]])

    def _fails(self, test: ColumnTest) -> str:
        feature = self._features[test.column]
        known = (feature.values if isinstance(feature, Category) else None) or ()
        fails = [float(at not in (test.categories or ())) for at in range(len(known))]
        encoded = self.node(
            "LabelEncoder",
            feature.name,
            domain=_ML,
            keys_strings=[*known, ""],
            values_floats=[*fails, float(not test.if_missing)],
            default_float=1.0,
        )
        return self.node("Cast", encoded, to=_DOUBLE)

    def _joined(self, tensors: list[str]) -> str:
        return tensors[0] if len(tensors) == 1 else self.node("Concat", *tensors, axis=1)

    def _add_block(self, tensor: str, size: int) -> None:
        self._blocks.append(tensor)
        self._starts.append(self._starts[-1] + size)

    def _free(self, name: str) -> str:
        """Return a name that no column has."""
        while name in self._taken:
            name = f"_{name}"
        return name


def _stages(graph: Graph) -> np.ndarray:
    """Return, for each tree, how many layers come before it. The trees keep their order."""
    if (forest := graph.forest) is None:
        return np.empty(0, np.intp)
    of_units = np.searchsorted(graph.starts, graph.tested, side="right")
    of_columns = np.append(np.zeros(len(graph.inputs.features), np.intp), of_units)
    of_tests = np.append(of_columns[[test.column for test in forest.tests]], 0)
    (nodes, trees), stages = _in_tree_order(forest), np.zeros(len(forest.roots), np.intp)
    np.maximum.at(stages, trees, of_tests[forest.test_of[nodes]])
    return np.maximum.accumulate(stages)


def _spelled(curve: Curve) -> tuple[str, list[np.ndarray]]:
    """Return a curve's name and parameters.

    Straight pieces are given by their ends, so that they join exactly and what rises never falls.
    """
    numbers = [np.array(each, np.float64) for each in curve.parameters]
    if curve.name != "pieces":
        return curve.name, numbers
    knots, *rows = numbers
    if len(rows) < 3:
        return "segments", [knots, curve(knots)]
    return "pieces", [knots, np.column_stack(rows), np.arange(len(rows) - 1.0, -1, -1)]


def _function(name: str, opset: Any) -> FunctionProto:
    """Return one of the `_BODIES` as a function of an ONNX model."""
    nodes, inputs = dict[str, NodeProto](), set[str]()

    def output_of(part: ast.expr) -> str:
        if isinstance(part, ast.Name):
            inputs.add(part.id)
            return part.id
        if (text := ast.unparse(part)) not in nodes:
            operator, given = "Constant", []
            if isinstance(part, ast.Call):
                operator, given = ast.unparse(part.func), list(map(output_of, part.args))
                options = {str(each.arg): ast.literal_eval(each.value) for each in part.keywords}
            else:
                options = {"value": numpy_helper.from_array(np.array(ast.literal_eval(part)))}
            nodes[text] = helper.make_node(operator, given, [f"v{len(nodes)}"], **options)
        return str(nodes[text].output[0])

    output = output_of(ast.parse(_BODIES[name], mode="eval").body)
    names = [each for each in "xabc" if each in inputs]
    return helper.make_function(_OWN, name.title(), names, [output], [*nodes.values()], [opset])


def _in_tree_order(forest: Forest) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes below the roots, tree by tree and parents first, and each one's tree."""
    tree_of = np.full(len(forest.test_of), -1)
    level, trees = forest.roots, np.arange(len(forest.roots))
    while len(level):
        tree_of[level], is_inner = trees, forest.test_of[level] != LEAF
        level = np.append(forest.left[level[is_inner]], forest.right[level[is_inner]])
        trees = np.tile(trees[is_inner], 2)
    nodes = np.argsort(tree_of, kind="stable")[(tree_of < 0).sum() :]
    return nodes, tree_of[nodes]
