"""Reads an ONNX file, with the weights that it keeps in files beside it."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from ..core.errors import ModelError
from .paths import PICKLE_SUFFIXES, FilePath, opened


def read_onnx(path: FilePath) -> onnx.ModelProto:
    """Return the model in a file, or raise ModelError for a pickle or a damaged file."""
    with opened(path) as file:
        if Path(path).suffix.lower() in PICKLE_SUFFIXES:
            raise ModelError(
                "rulescope opens no pickles, since they can run code; export the model to ONNX, "
                "or load it yourself and pass it to rulescope.extract"
            )
        try:
            model = onnx.load_model_from_string(file.read())
        except DecodeError:
            raise ModelError("this is not an ONNX model, or it is damaged") from None
        if not model.graph.node:
            raise ModelError("this is not an ONNX model, or it is empty")
        try:
            onnx.load_external_data_for_model(model, str(Path(path).parent))
        except (OSError, ValueError, onnx.checker.ValidationError) as error:
            raise ModelError(f"the model's weights file cannot be read: {error}") from None
    return model
