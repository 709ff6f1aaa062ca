"""Writes a graph as an ONNX model that computes in float64, with an input for each column."""

from collections.abc import Sequence
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from ...core.onnx_metadata import store_metadata
from ...logic.features import Boolean, Category, Feature, Label
from ..forest import LEAF, ColumnTest, Forest
from ..graph import Graph, Step, UnreadableModel

_ML = "ai.onnx.ml"
_DOUBLE = TensorProto.DOUBLE


def export_graph(graph: Graph, classes: Sequence[Label] | None = None) -> ModelProto:
    """Return a model whose last output is the graph's scores. With `classes` a label comes first.

    A category is text, which is empty where it is missing. A missing number is NaN.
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
    model = helper.make_model(
        helper.make_graph(writer.nodes, "model", inputs, outputs, writer.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_ML, 3)],
        ir_version=8,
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
        if graph.forest is not None:
            self._add_block(self._trees(graph.forest), graph.forest.outputs)
        for layer in graph.layers:
            if graph.tested or layer.function.name not in ("relu", "sigmoid", "tanh"):
                raise UnreadableModel(f"its step {layer.name} cannot be written as ONNX")
            self._add_block(
                self.node(layer.function.name.title(), self.step(layer)), len(layer.bias)
            )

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
        weights[np.searchsorted(units, step.sources)] = step.weights
        joined = self._joined([self._blocks[at] or self._input_units for at in used])
        return self.node("Gemm", joined, self.constant(weights), self.constant(step.bias))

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
        splits = [
            (sources.setdefault(test.column, len(sources)), test.threshold, test.if_missing)
            if test.categories is None
            else (sources.setdefault(test, len(sources)), 0.5, False)
            for test in forest.tests
        ]
        columns = [
            self._features[s].name if isinstance(s, int) else self._fails(s) for s in sources
        ]
        nodes, trees = _in_tree_order(forest)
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
