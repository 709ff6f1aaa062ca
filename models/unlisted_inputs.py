"""Gives a model its features where no table lists them: all are Booleans, or lie in a box."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ..core import limits
from ..core.errors import DataError, ModelError, OptionError, listing
from ..core.figures import counted
from ..logic.features import Boolean, Feature, Number, default_names, require_distinct
from ..logic.frames import loose_name
from ..logic.rules import Rules
from .functions import FunctionRunner
from .model import Model
from .options import Inputs, ModelOptions
from .points import all_points, frame_of, random_points, sample_of
from .runner import Runner, Signature
from .weights import numeric_features, require_numbers

_FEW_INPUTS = 12
_EXAMPLE_ROWS = 256


class Ranges(Protocol):
    """Gives the numbers of a user's box, as `files.boxes` reads it."""

    source: str
    numbers: dict[str, Number]

    def features(self, names: Sequence[str]) -> list[Number]: ...


def on_booleans(runner: Runner, options: ModelOptions, like: Rules | None = None) -> Model:
    """Return the model whose features are all Booleans.

    Unnamed inputs are `f1` to `fn`, or the features of `like` if it declares just as many.
    """
    if runner.signature.texts:
        raise ModelError("the model takes text, so its inputs are not all 0 or 1")
    options.require_no_categories()
    features = [Boolean(name) for name in _names(runner.signature, options.inputs, like)]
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


def in_box(
    runner: Runner,
    ranges: Ranges,
    options: ModelOptions,
    like: Rules | None = None,
    *,
    only_weights: bool = False,
) -> Model:
    """Return the model whose features are the box's ranges.

    Unnamed inputs are those that `like` declares, or f1 to fn, or the box's in its order.
    """
    given = list(ranges.numbers)
    names = runner.signature.names or default_names(runner.signature.width or len(given))
    is_declared = like is not None and like.declares_features and len(like.features) == len(names)
    is_unnamed = not runner.signature.names
    if is_unnamed and like and is_declared and set(like.feature_by_name) != set(names):
        names = tuple(like.feature_by_name)
    elif is_unnamed and not set(map(loose_name, given)) & set(names):
        if len(given) != len(names):
            cause = f"the model takes {counted(len(names), 'input')}, and the box has {len(given)}"
            raise DataError(cause, source=ranges.source)
        names = tuple(given)
    if texts := [names[at] for at in runner.signature.texts]:
        raise ModelError(f"a box holds numbers, and the model takes {listing(texts)} as text")
    options.require_no_categories()
    features: list[Feature] = [
        Boolean(f.name) if runner.signature.kinds.get(at) is Boolean and f.range == (0, 1) else f
        for at, f in enumerate(ranges.features(names))
    ]
    example = sample_of(features, _EXAMPLE_ROWS, 0)
    return Model(runner, features, example, options, made_up=True, only_weights=only_weights)


def narrowed(features: Sequence[Feature], ranges: Ranges | None) -> list[Feature]:
    """Return a numeric model's features without gaps, and with the box's ranges if there is one."""
    require_numbers(features)
    box = None if ranges is None else ranges.features([f.name for f in features])
    return numeric_features(features, box)
