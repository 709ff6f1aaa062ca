"""Writes and reads what an ONNX model records beside its graph."""

import json
from typing import Any

import onnx
from google.protobuf.message import Message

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


def external_locations(part: Message) -> set[str]:
    """Return the names of the files that hold weights of a model, or of any part of one."""
    if isinstance(part, onnx.TensorProto):
        entries = part.external_data if part.data_location == part.EXTERNAL else ()
        return {str(entry.value) for entry in entries if entry.key == "location"}
    names = set[str]()
    for field, value in part.ListFields():
        if field.message_type is not None:
            names.update(*map(external_locations, [value] if isinstance(value, Message) else value))
    return names
