"""Gives the weights of a model to the methods that need a ReLU network of numbers."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.errors import listing
from ..logic.features import Boolean, Category, Feature, Number
from .layers import Network, UnreadableLayer
from .model import Model
from .points import ROWS_TO_TRUST_LAYERS, sample_of

_OTHER_METHODS = "--method list and trepan work on any model"


def numeric_features(features: Sequence[Feature], box: Sequence[Number] | None) -> list[Feature]:
    """Return the features without gaps, and with the box's ranges if there is one."""
    if box is None:
        return [replace(feature, or_missing=False) for feature in features]
    return [
        Boolean(new.name) if isinstance(old, Boolean) and new.range == (0, 1) else new
        for old, new in zip(features, box, strict=True)
    ]


def require_numbers(features: Sequence[Feature]) -> None:
    """Raise UnreadableLayer if a feature is a category."""
    if texts := [feature.name for feature in features if isinstance(feature, Category)]:
        raise UnreadableLayer(f"the model takes {listing(texts)} as text; {_OTHER_METHODS}")


def relu_network(model: Model, features: Sequence[Feature], *, spare_layers: int = 0) -> Network:
    """Return the model's layers, of which all but the last `spare_layers` hidden ones are ReLU."""
    try:
        network = model.layers(sample_of(features, ROWS_TO_TRUST_LAYERS, 0))
    except UnreadableLayer as error:
        raise UnreadableLayer(f"{error.cause}; {_OTHER_METHODS}") from error
    if network is None:
        raise UnreadableLayer(f"a function shows no weights; {_OTHER_METHODS}")
    for at, layer in enumerate(network.layers[: -1 - spare_layers], 1):
        if layer.activation != "relu":
            name = f"the layer {layer.name!r}" if layer.name else f"hidden layer {at}"
            also = ", and cnet on this one" if at == len(network.layers) - 1 else ""
            cause = f"{name} ({layer.activation.title()}) is not piecewise linear"
            raise UnreadableLayer(f"{cause}; {_OTHER_METHODS}{also}")
    return network
