"""Writes and reads what our training records in an ONNX model beside its graph."""

import json
from typing import Any

import onnx

from .errors import ModelError

_KEY, _VERSION = "rulescope", 1


def store_metadata(model: onnx.ModelProto, **entries: object) -> None:
    """Record the entries in the model, with the version of their format."""
    onnx.helper.set_model_props(model, {_KEY: json.dumps({"version": _VERSION, **entries})})


def stored_metadata(model: onnx.ModelProto) -> dict[str, Any]:
    """Return the recorded entries, which are none for a model that we did not train."""
    for entry in model.metadata_props:
        if entry.key == _KEY:
            try:
                metadata = dict(json.loads(entry.value))
            except (TypeError, ValueError) as error:
                raise ModelError(f"the model's metadata is damaged: {error}") from None
            if metadata.get("version") != _VERSION:
                raise ModelError("the model was trained by a newer rulescope; upgrade rulescope")
            return metadata
    return {}
