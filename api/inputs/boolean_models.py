"""Opens a model whose inputs are all 0 or 1, which needs no table to describe its features."""

from collections.abc import Sequence

import numpy as np

from ...core import limits
from ...core.errors import ModelError, OptionError, errors_in
from ...core.figures import counted
from ...logic.features import Boolean, default_names, require_distinct
from ...logic.rules import Rules
from ...models.functions import FunctionRunner
from ...models.model import Model
from ...models.options import Inputs, ModelOptions
from ...models.points import all_points, frame_of, random_points
from ...models.runner import Signature
from .models import ModelSource, name_of_model, open_runner

_FEW_INPUTS = 12


def boolean_model(
    source: ModelSource, options: ModelOptions, *, like: Rules | None = None
) -> Model:
    """Open a model whose features are all Booleans.

    Unnamed inputs are `f1` to `fn`, or the features of `like` if it declares just as many.
    """
    runner = open_runner(source, None, options)
    signature = runner.signature
    with errors_in(name_of_model(source), ModelError):
        if signature.texts:
            raise ModelError("the model takes text, so its inputs are not all 0 or 1")
        options.require_no_categories()
        features = [Boolean(name) for name in _names(signature, options.inputs, like)]
        # A function's classes are only known once it has given them.
        most = limits.ENUMERATED_INPUTS if isinstance(runner, FunctionRunner) else _FEW_INPUTS
        if is_whole := len(features) <= most:
            example = all_points(len(features))
        else:
            example = random_points(1 << _FEW_INPUTS, len(features), np.random.default_rng(0))
        return Model(runner, features, frame_of(example, features), options, made_up=not is_whole)


def _names(signature: Signature, inputs: Inputs, like: Rules | None) -> Sequence[str]:
    """Return the inputs' names: the user's, the model's, those of `like`, or f1 to fn."""
    width = signature.width or signature.likely_width
    if inputs is not None:
        count = inputs if isinstance(inputs, int) else len(inputs)
        if not 0 < count <= limits.COLUMNS or signature.width not in (None, count):
            raise OptionError(
                f"the model cannot have {counted(count, 'input')}; it takes {width or 'some'}"
            )
        if not isinstance(inputs, int):
            require_distinct(inputs, "input")
            return inputs
        width = inputs
    if signature.names:
        return signature.names
    declared = list(like.feature_by_name) if like and like.declares_features else []
    width = width or len(declared)
    if not width:
        raise OptionError("the model does not say how many inputs it has; give that as --inputs")
    names = default_names(width)
    return declared if len(declared) == width and set(declared) != set(names) else names
