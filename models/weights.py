"""Gives the weights of a model to the methods that need a ReLU network of numbers."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.errors import listing
from ..logic.features import Boolean, Category, Feature, Number
from .graph import UnreadableModel
from .model import Model
from .network import Network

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
    """Raise UnreadableModel if a feature is a category."""
    if texts := [feature.name for feature in features if isinstance(feature, Category)]:
        raise UnreadableModel(f"the model takes {listing(texts)} as categories; {_OTHER_METHODS}")


def relu_network(model: Model, features: Sequence[Feature], *, spare_layers: int = 0) -> Network:
    """Return the model's layers, of which all but the last `spare_layers` hidden ones are ReLU."""
    try:
        network = Network.of(model.graph(features))
    except UnreadableModel as error:
        raise UnreadableModel(f"{error.cause}; {_OTHER_METHODS}") from error
    for at, layer in enumerate(network.layers[: -1 - spare_layers], 1):
        if layer.activation != "relu":
            also = ", and cnet on this one" if at == len(network.layers) - 1 else ""
            cause = f"the layer {layer.name} is not piecewise linear"
            raise UnreadableModel(f"{cause}; {_OTHER_METHODS}{also}")
    return network
