"""Opens a model that is given as a path or as an object."""

import os
from typing import TYPE_CHECKING, Any

from ...core.errors import errors_in
from ...models.options import ModelOptions

if TYPE_CHECKING:
    import pandas as pd

    from ...models.runner import Runner

ModelSource = Any
"""A model's file, an ONNX model, an estimator, a PyTorch module, a booster or a function."""


def open_runner(model: ModelSource, like: "pd.DataFrame | None", options: ModelOptions) -> "Runner":
    """Return the model's runner. `like` is the user's frame, whose types a Python model expects."""
    from ...files.model_files import read_model
    from ...models.frameworks import runner_for

    with errors_in(path := name_of_model(model)):
        return runner_for(model if path is None else read_model(path), like, options)


def name_of_model(model: ModelSource) -> str | None:
    """Return the model's path, if it is given as one."""
    return os.fspath(model) if isinstance(model, str | os.PathLike) else None
