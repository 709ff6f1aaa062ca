"""Runs the models that live in Python: functions, scikit-learn estimators and PyTorch modules."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd
from scipy.special import expit

from ..core.arrays import Array
from ..core.errors import ModelError
from ..logic.features import Category
from ..logic.frames import as_frame, spell_value
from .layers import Network, require_same
from .model import Output, Runner, Signature, as_label, require_defined
from .python_layers import read_estimator_layers, read_torch_layers

_RESHAPING_STEPS = ("View", "Squeeze", "Unsqueeze", "Reshape", "Select", "Slice", "ToCopy", "Clone")


def python_runner(model: Any, like: pd.DataFrame | None) -> Runner:
    """`like` is the user's own frame, whose types the model expects. None stands for an array."""
    torch = sys.modules.get("torch")  # whoever holds a module has imported it
    if torch and isinstance(model, torch.nn.Module):
        return TorchRunner(model)
    if hasattr(model, "__sklearn_tags__") and not isinstance(model, type):
        return EstimatorRunner(model, like)
    if callable(function := getattr(model, "predict", model)):
        return FunctionRunner(function, like)
    raise ModelError(
        "a model is an ONNX file, a fitted scikit-learn estimator, a PyTorch module or a "
        f"function, not a {type(model).__name__}"
    )


class FunctionRunner:
    def __init__(self, function: Callable[[Any], Any], like: pd.DataFrame | None) -> None:
        self.signature = Signature()
        self._function = function
        self._restorer = None if like is None else _Restorer(like, {})
        self._labels = {} if like is None else dict(zip(as_frame(like), like, strict=True))

    def run(self, frame: pd.DataFrame) -> npt.NDArray[Any]:
        rows: Any
        if self._restorer is None:
            rows = frame.to_numpy(copy=True)
        else:
            rows = self._restorer.restore(frame).rename(columns=self._labels)
        with _users_code():
            return np.asarray(self._function(rows))

    def read_layers(self, frame: pd.DataFrame) -> None:
        return None


class EstimatorRunner:
    def __init__(self, estimator: Any, like: pd.DataFrame | None) -> None:
        from sklearn.base import is_regressor
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        name = type(estimator).__name__
        if is_regressor(estimator):
            raise ModelError(f"the {name} declares itself a regressor; rulescope reads classifiers")
        if not hasattr(estimator, "predict"):
            raise ModelError(f"the {name} is no classifier: it has no predict method")
        try:
            check_is_fitted(estimator)
        except NotFittedError:
            raise ModelError(f"the {name} is not fitted") from None
        classes = getattr(estimator, "classes_", None)
        if isinstance(classes, list):
            raise ModelError(f"the {name} has several targets; rulescope reads one at a time")
        self.estimator = estimator
        names = getattr(estimator, "feature_names_in_", None)
        self._names = None if names is None else list(names)
        width = getattr(estimator, "n_features_in_", None)
        encoded = dict(_encoded_columns(estimator, range(width or 0), self._names or []))
        self._restorer = _Restorer(pd.DataFrame() if like is None else like, encoded)
        self.signature = Signature(
            names=None if names is None else tuple(names),
            width=width,
            kinds=dict.fromkeys(encoded, Category),
            categories={at: tuple(_by_spelling(values)) for at, values in encoded.items()},
            classes=None if classes is None else tuple(map(as_label, classes)),
            output="label",
        )

    def run(self, frame: pd.DataFrame) -> npt.NDArray[Any]:
        rows = self._rows(frame)
        with _users_code():
            labels = np.asarray(self.estimator.predict(rows))
            has_scores = hasattr(self.estimator, "predict_proba")
            scores = np.asarray(self.estimator.predict_proba(rows)) if has_scores else labels
        require_defined(scores, frame)  # a label hides a NaN behind it
        if labels.ndim > 1 and labels.shape[1] > 1:
            raise ModelError("the model gives several labels per row; rulescope reads one")
        return labels

    def read_layers(self, frame: pd.DataFrame) -> Network:
        network = read_estimator_layers(self.estimator, frame.shape[1])
        values, rows = frame.to_numpy(np.float64), self._rows(frame)
        if hasattr(self.estimator, "decision_function"):
            require_same(network.outputs(values), self.estimator.decision_function(rows))
        else:
            require_same(_softmax(network.scores(values)), self.estimator.predict_proba(rows))
        return network

    def _rows(self, frame: pd.DataFrame) -> Any:
        restored = self._restorer.restore(frame)
        return restored.set_axis(self._names, axis=1) if self._names else restored.to_numpy()


class TorchRunner:
    def __init__(self, module: Any) -> None:
        self.module = module
        # A hint only, for when there is no table: `forward` may reshape before its first layer.
        first = next((part for part in module.modules() if hasattr(part, "in_features")), None)
        self.signature = Signature(numbers_only=True, likely_width=first and first.in_features)

    def run(self, frame: pd.DataFrame) -> npt.NDArray[Any]:
        torch = sys.modules["torch"]
        weight = next(self.module.parameters(), torch.zeros(0))
        rows = torch.tensor(frame.to_numpy(np.float64), dtype=weight.dtype, device=weight.device)
        modes = [(part, part.training) for part in self.module.modules()]
        try:
            self.module.eval()
            with _users_code():
                if self.signature.output is None:
                    with torch.enable_grad():
                        output = _last_step(self.module(rows[:2].clone().requires_grad_()))
                    self.signature = replace(self.signature, output=output)
                with torch.no_grad():
                    return np.asarray(self.module(rows).double().cpu().numpy())
        finally:
            for part, training in modes:
                part.training = training

    def read_layers(self, frame: pd.DataFrame) -> Network:
        network = read_torch_layers(self.module, frame.shape[1])
        outputs, run = network.outputs(frame.to_numpy(np.float64)), self.run(frame)
        if outputs.shape[1] == 1:
            require_same(expit(outputs) if self.signature.output == "probability" else outputs, run)
        else:  # logits, a softmax and its logarithm all give the same softmax
            is_softmax = np.allclose(run.sum(axis=1), 1) and not np.allclose(
                outputs, run, atol=1e-4
            )
            require_same(_softmax(outputs), run if is_softmax and run.min() >= 0 else _softmax(run))
        return network


def _softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def _last_step(answer: Any) -> Output:
    """Autograd sees a final sigmoid, whether it is a layer or a call in `forward`."""
    if not answer.is_floating_point():
        return "label"
    step = answer.grad_fn
    while step is not None and step.name().startswith(_RESHAPING_STEPS):
        step = step.next_functions[0][0]
    squashed = step is not None and step.name().startswith(("Sigmoid", "Softmax"))
    return "probability" if squashed else "logit"


class _Restorer:
    """Turns a typed frame back into the values and types that the user's model was given."""

    def __init__(self, like: pd.DataFrame, encoded: Mapping[int, Sequence[Any]]) -> None:
        self._like = as_frame(like)
        self._encoded = encoded
        self._originals: dict[str, dict[str, Any]] = {}

    def restore(self, frame: pd.DataFrame) -> pd.DataFrame:
        columns = {name: self._column(at, name, frame[name]) for at, name in enumerate(frame)}
        return pd.DataFrame(columns).reset_index(drop=True)

    def _column(self, position: int, name: Any, column: "pd.Series[Any]") -> "pd.Series[Any]":
        original = self._like.get(name)
        if isinstance(column.dtype, pd.CategoricalDtype):
            if name not in self._originals:
                own = () if original is None else original.dropna().unique()
                self._originals[name] = _by_spelling([*self._encoded.get(position, ()), *own])
            values = [self._originals[name].get(text, text) for text in column.cat.categories]
            lookup = pd.Series([*values, np.nan], dtype=object).to_numpy()
            column = pd.Series(lookup[column.cat.codes], column.index, object).infer_objects()
        return column if original is None else column.astype(original.dtype)


def _by_spelling(values: Sequence[Any]) -> dict[str, Any]:
    return {spell_value(value): value for value in values if not pd.isna(value) and value != ""}


def _encoded_columns(
    step: Any, positions: Sequence[int], names: list[str]
) -> Iterator[tuple[int, Sequence[Any]]]:
    """The inputs that an encoder treats as categories, with the values that it knows."""
    if hasattr(step, "best_estimator_"):
        yield from _encoded_columns(step.best_estimator_, positions, names)
    elif hasattr(step, "steps"):
        # Only an imputer hands its columns on as they came.
        parts = [part for _, part in step.steps if not hasattr(part, "statistics_")]
        yield from _encoded_columns(parts[0] if parts else None, positions, names)
    elif hasattr(step, "transformers_"):
        for _, part, chosen in step.transformers_:
            if isinstance(chosen, list | pd.Index) and not any(c is True for c in chosen):
                inner = [names.index(c) if isinstance(c, str) else positions[c] for c in chosen]
                yield from _encoded_columns(part, inner, names)
    elif len(getattr(step, "categories_", ())) == len(positions) > 0:
        yield from zip(positions, step.categories_, strict=True)


@contextmanager
def _users_code() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise ModelError(
            f"the model fails on these rows: {type(error).__name__}: {error}"
        ) from error
