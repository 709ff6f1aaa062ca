"""Reads the dense layers of scikit-learn estimators and PyTorch modules."""

import copy
import warnings
from typing import Any

import numpy as np
import pandas as pd

from ..core.activations import Activation
from .layers import Network, NetworkBuilder, UnreadableLayer

_SKLEARN_ACTIVATIONS: dict[str, Activation] = {
    "relu": "relu",
    "logistic": "sigmoid",
    "tanh": "tanh",
}
_AFFINE_STEPS = [
    "MaxAbsScaler",
    "MinMaxScaler",
    "PCA",
    "RobustScaler",
    "SelectKBest",
    "SimpleImputer",
    "StandardScaler",
    "TruncatedSVD",
    "VarianceThreshold",
]
_LINEAR_CLASSIFIERS = ("LinearSVC", "LogisticRegression", "Perceptron", "RidgeClassifier")

_TORCH_ACTIVATIONS: dict[str, Activation] = {"relu": "relu", "sigmoid": "sigmoid", "tanh": "tanh"}
_TORCH_LINEAR = [
    "add",
    "batchnorm1d",
    "contiguous",
    "dropout",
    "flatten",
    "getitem",
    "identity",
    "linear",
    "matmul",
    "mul",
    "neg",
    "reshape",
    "squeeze",
    "sub",
    "truediv",
    "unsqueeze",
    "view",
]
_TORCH_SOFTMAX = ("softmax", "log_softmax", "logsoftmax")


def read_estimator_layers(estimator: Any, width: int) -> Network:
    estimator = getattr(estimator, "best_estimator_", estimator)
    *steps, last = _flattened(estimator)
    builder = NetworkBuilder(width)
    for step in steps:
        _require_affine(step)
        names = getattr(step, "feature_names_in_", None)
        with warnings.catch_warnings(action="ignore"):
            builder.probed(step.transform(pd.DataFrame(builder.basis(), columns=names)))
    if _kind(last) in _LINEAR_CLASSIFIERS:
        builder.linear(np.atleast_2d(last.coef_).T, last.intercept_)
    elif _kind(last) == "MLPClassifier":
        for depth, (weights, bias) in enumerate(zip(last.coefs_, last.intercepts_, strict=True)):
            if depth and last.activation != "identity":
                builder.activate(_SKLEARN_ACTIVATIONS[last.activation])
            builder.linear(weights, bias)
    else:
        raise UnreadableLayer(f"the step {type(last).__name__} cannot be read as dense layers")
    return builder.finish()


def _flattened(step: Any) -> list[Any]:
    if _kind(step) == "Pipeline":
        return [inner for _, part in step.steps for inner in _flattened(part)]
    return [] if step is None or isinstance(step, str) else [step]


def _require_affine(step: Any) -> None:
    if _kind(step) == "ColumnTransformer":
        for _, branch, _ in step.transformers_:
            for part in _flattened(branch):
                _require_affine(part)
        return
    is_identity = _kind(step) == "FunctionTransformer" and step.func is None
    bends = getattr(step, "clip", False) or not pd.isna(getattr(step, "missing_values", None))
    if not is_identity and (_kind(step) not in _AFFINE_STEPS or bends):
        raise UnreadableLayer(f"the step {type(step).__name__} cannot be read: it is not linear")


def _kind(step: Any) -> str | None:
    """A subclass of the user's may do anything, so only scikit-learn's own classes count."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else None


def read_torch_layers(module: Any, width: int) -> Network:
    """Traces `forward`, and runs each linear stretch on zero and the unit vectors."""
    import torch
    import torch.fx

    try:
        if any(weight.element_size() < 4 for weight in module.parameters()):
            raise TypeError("it computes in less than float32")
        # Wrapped, since tracing opens the outermost module even if it is a plain layer.
        traced = torch.fx.symbolic_trace(torch.nn.Sequential(copy.deepcopy(module)))
    except Exception as error:
        raise UnreadableLayer(f"the module cannot be traced: {error}") from error
    runner, builder = torch.fx.Interpreter(traced.double().cpu().eval()), NetworkBuilder(width)
    current: set[Any] = set()  # the values that vary with this stretch's input
    passed: set[Any] = set()  # and those of earlier stretches

    def rows(node: Any) -> Any:
        return runner.env[node].reshape(builder.width + 1, -1).numpy()

    with torch.no_grad():
        for node in traced.graph.nodes:
            varying = [source for source in node.all_input_nodes if source in current]
            step = traced.get_submodule(node.target) if node.op == "call_module" else node.target
            kind = (
                type(step).__name__ if node.op == "call_module" else getattr(step, "__name__", step)
            )
            word = kind.lower().strip("_")
            is_last = all(user.op == "output" for user in node.users)
            if passed.intersection(node.all_input_nodes):
                raise UnreadableLayer(
                    f"the layer {node.name!r} ({kind}) reads across an activation"
                )
            if node.op == "output" or (word in _TORCH_SOFTMAX and is_last and varying):
                if not np.array_equal(rows(varying[0]), builder.basis()):
                    builder.probed(rows(varying[0]))
                break
            if node.op == "placeholder" or (word in _TORCH_ACTIVATIONS and varying):
                shape = (width,)
                if varying:
                    shape = runner.env[varying[0]].shape[1:]
                    builder.probed(rows(varying[0]))
                    builder.activate(_TORCH_ACTIVATIONS[word])
                runner.env[node] = torch.tensor(builder.basis()).reshape(-1, *shape)
                current, passed = {node}, passed | current
            elif not varying or word in ("size", "getattr") or _is_linear(word, node, current):
                runner.env[node] = runner.run_node(node)
                if varying and torch.is_tensor(runner.env[node]):
                    current.add(node)
            else:
                raise UnreadableLayer(f"the layer {node.name!r} ({kind}) cannot be read")
    return builder.finish()


def _is_linear(word: str, node: Any, current: set[Any]) -> bool:
    arguments = [*node.args, *node.kwargs.values()]
    varying = [at for at, value in enumerate(arguments) if any(value is each for each in current)]
    allowed = word in ("add", "sub") or varying == [0] or (word == "mul" and varying == [1])
    return word in _TORCH_LINEAR and allowed
