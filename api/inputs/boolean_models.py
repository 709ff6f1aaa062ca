"""A model whose inputs are all 0 or 1, which needs no table to say what its features are."""

from collections.abc import Sequence

import numpy as np

from ...core import limits
from ...core.errors import ModelError, OptionError, errors_in
from ...logic.features import Boolean, Category, default_names, require_distinct
from ...logic.rules import Rules
from ...models.model import BlackBox, Signature
from ...models.options import Inputs, ModelOptions
from ...models.points import all_points, frame_of, random_points
from .binding import ModelSource, as_labels, name_of_model, open_runner

_EXAMPLE_ROWS = 4_096


def boolean_model(
    source: ModelSource, options: ModelOptions, *, like: Rules | None = None
) -> BlackBox:
    """Unnamed inputs are `f1` to `fn`, or the features of `like` if it declares just as many."""
    runner = open_runner(source, None)
    signature = runner.signature
    with errors_in(name_of_model(source), ModelError):
        if Category in signature.kinds.values():
            raise ModelError("the model takes text, so its inputs are not all 0 or 1")
        features = [Boolean(name) for name in _names(signature, options.inputs, like)]
        # A function's classes are only known once it has given them.
        if signature.output is None and len(features) <= limits.ENUMERATED_INPUTS:
            example = all_points(len(features))
        else:
            example = random_points(_EXAMPLE_ROWS, len(features), np.random.default_rng(0))
        return BlackBox(
            runner,
            features,
            frame_of(example, features),
            class_names=as_labels(options.classes),
            argmin=options.argmin,
        )


def _names(signature: Signature, inputs: Inputs, like: Rules | None) -> Sequence[str]:
    width = signature.width or signature.likely_width
    if inputs is not None:
        count = inputs if isinstance(inputs, int) else len(inputs)
        if not 0 < count <= limits.COLUMNS or signature.width not in (None, count):
            raise OptionError(f"the model cannot have {count} inputs; it takes {width or 'some'}")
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
