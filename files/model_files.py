"""Reads a model's file: ONNX, or a booster as XGBoost or LightGBM saved it."""

import hashlib
import importlib
import re
from pathlib import Path
from typing import Any

from ..core.errors import ModelError
from .paths import FilePath, opened

_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".pt", ".pt2", ".pth", ".ckpt")
_OPENINGS = {
    "xgboost": re.compile(rb'\s*\{(\s*"|L\0{7}\x07)learner'),  # as JSON, or as binary JSON
    "lightgbm": re.compile(rb"(tree|gbdt)\r?\nversion="),
}
_OPENING_BYTES = 256


def is_model_file(path: FilePath) -> bool:
    """Tell a model's file from others, by its suffix or by how a booster's file begins."""
    if Path(path).suffix.lower() in (".onnx", ".ubj", *_PICKLE_SUFFIXES):
        return True
    return Path(path).is_file() and _library_of(path) is not None


def read_model(path: FilePath) -> Any:
    """Return the ONNX model or the booster in a file. Raises ModelError for any other content."""
    if not Path(path).is_file() or (name := _library_of(path)) is None:
        return read_onnx(path)
    with opened(path) as file:
        content = file.read()
        try:
            library = importlib.import_module(name)
        except ImportError:
            raise ModelError(f"this is a model of {name}; install {name} to run it") from None
        try:
            if name == "xgboost":
                return library.Booster(model_file=bytearray(content))
            return library.Booster(model_str=_whole_lightgbm_text(content))
        except Exception as error:  # each library has errors of its own, and passes others on
            reason = str(error).partition("\n")[0]
            raise ModelError(f"this model of {name} is damaged: {reason}") from None


def read_onnx(path: FilePath) -> Any:
    """Return an ONNX model, with the weights that it keeps in files beside it."""
    import onnx
    from google.protobuf.message import DecodeError

    with opened(path) as file:
        if Path(path).suffix.lower() in _PICKLE_SUFFIXES:
            raise ModelError(
                "rulescope opens no pickles, since they can run code; export the model to ONNX, "
                "or load it yourself and pass it to rulescope.extract"
            )
        try:
            model = onnx.load_model_from_string(file.read())
        except DecodeError:
            if Path(path).suffix.lower() in (".json", ".txt"):
                raise ModelError(
                    "this is no booster as save_model writes it in XGBoost or LightGBM, and not an "
                    "ONNX model"
                ) from None
            raise ModelError("this is not an ONNX model, or it is damaged") from None
        if not model.graph.node:
            raise ModelError("this is not an ONNX model, or it is empty")
        try:
            onnx.load_external_data_for_model(model, str(Path(path).parent))
        except (OSError, ValueError, onnx.checker.ValidationError) as error:
            raise ModelError(f"the model's weights file cannot be read: {error}") from None
    return model


def sha256_of(path: FilePath) -> str | None:
    """Return a file's SHA-256 as `sha256sum` prints it, or None for a pipe."""
    if not Path(path).is_file():
        return None
    with opened(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _library_of(path: FilePath) -> str | None:
    with opened(path) as file:
        opening = file.read(_OPENING_BYTES)
    return next((name for name, pattern in _OPENINGS.items() if pattern.match(opening)), None)


def _whole_lightgbm_text(content: bytes) -> str:
    """Return the text without its table of offsets, by which damage would crash LightGBM."""
    text = content.decode().replace("\r\n", "\n")
    if "\nend of trees\n" not in text:
        raise ValueError("it ends before its last tree")
    return re.sub(r"^tree_sizes=.*\n", "", text, count=1, flags=re.MULTILINE)
