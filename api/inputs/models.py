"""Opens a model that is given as a path or as an object."""

import os
from typing import Any

import pandas as pd

from ...core.errors import ModelError, errors_in
from ...files.boxes import Ranges
from ...files.model_files import read_model
from ...logic.rules import Rules
from ...models.frameworks import runner_for
from ...models.model import Model
from ...models.options import ModelOptions
from ...models.runner import Runner
from ...models.unlisted_inputs import in_box, on_booleans

ModelSource = Any
"""A model's file, an ONNX model, an estimator, a PyTorch module, a booster or a function."""


def open_runner(model: ModelSource, like: pd.DataFrame | None, options: ModelOptions) -> Runner:
    """Return the model's runner. `like` is the user's frame, whose types a Python model expects."""
    with errors_in(path := name_of_model(model)):
        return runner_for(model if path is None else read_model(path), like, options)


def name_of_model(model: ModelSource) -> str | None:
    """Return the model's path, if it is given as one."""
    return os.fspath(model) if isinstance(model, str | os.PathLike) else None


def boolean_model(
    source: ModelSource, options: ModelOptions, *, like: Rules | None = None
) -> Model:
    """Open a model whose inputs are all 0 or 1."""
    runner = open_runner(source, None, options)
    with errors_in(name_of_model(source), ModelError):
        return on_booleans(runner, options, like)


def boxed_model(
    source: ModelSource,
    ranges: Ranges,
    options: ModelOptions,
    *,
    like: Rules | None = None,
    only_weights: bool = False,
) -> Model:
    """Open a model whose inputs lie in a box."""
    runner = open_runner(source, None, options)
    with errors_in(name_of_model(source), ModelError):
        return in_box(runner, ranges, options, like, only_weights=only_weights)
