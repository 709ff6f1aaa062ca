"""Reads a model's file: ONNX, or a booster as XGBoost, LightGBM or CatBoost saved it."""

import hashlib
import importlib
import json
import re
from pathlib import Path
from typing import Any

from ..core import limits
from ..core.errors import ModelError
from ..core.guard import note_input
from .lightgbm_text import loadable_text
from .paths import FilePath, opened, suffix_of

_PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".pt", ".pt2", ".pth", ".ckpt")
_OPENINGS = {
    "xgboost": re.compile(rb'\s*\{(\s*"|L\0{7}\x07)learner'),  # as JSON, or as binary JSON
    "lightgbm": re.compile(rb"(\xef\xbb\xbf)?(tree|gbdt)[\r\n]+(\w+=|average_output)"),
    "catboost": re.compile(
        rb'CBM1|\s*\{\s*"(ctr_data|features_info|model_info|oblivious_trees|scale_and_bias)"'
    ),
}
_OPENING_BYTES, _BLOCK_BYTES = 256, 1 << 20
_ONNX_OPENING = b"\x08"  # the tag of its first field, the version of the format


def is_model_file(path: FilePath) -> bool:
    """Tell a model's file from others, by its suffix or by how a booster's file begins."""
    if suffix_of(Path(path)) in (".onnx", ".ubj", ".cbm", *_PICKLE_SUFFIXES):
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
            if name == "catboost":
                return _catboost_model(library, path, content)
            return library.Booster(model_str=loadable_text(content))
        except Exception as error:  # each library has errors of its own, and passes others on
            reason = str(error).partition("\n")[0]
            raise ModelError(f"this model of {name} is damaged: {reason}") from None


def read_onnx(path: FilePath) -> Any:
    """Return an ONNX model, with the weights that it keeps in files beside it."""
    import onnx
    from google.protobuf.message import DecodeError

    with opened(path, unpack=True) as file:
        if suffix_of(Path(path)) in _PICKLE_SUFFIXES:
            raise ModelError(
                "rulescope opens no pickles, since they can run code; export the model to ONNX, "
                "or load it yourself and pass it to rulescope.extract"
            )
        if len(content := file.read(limits.ONNX_BYTES + 1)) > limits.ONNX_BYTES:
            raise ModelError(f"the file passes ONNX's limit of {limits.ONNX_BYTES:,} bytes")
        try:
            model = onnx.load_model_from_string(content)
        except DecodeError:
            if Path(path).suffix.lower() in (".cbm", ".json", ".txt"):
                raise ModelError(
                    "this is no booster as save_model writes it in XGBoost, LightGBM or CatBoost, "
                    "and not an ONNX model"
                ) from None
            raise ModelError("this is not an ONNX model, or it is damaged") from None
        if not model.graph.node:
            raise ModelError("this is not an ONNX model, or it is empty")
        for weights in _weight_files(model, path):
            note_input(weights)
        try:
            onnx.load_external_data_for_model(model, str(Path(path).parent))
        except (OSError, ValueError, onnx.checker.ValidationError) as error:
            raise ModelError(f"the model's weights file cannot be read: {error}") from None
    return model


def sha256_of(path: FilePath) -> str | None:
    """Return a file's SHA-256 as `sha256sum` prints it, or None for a pipe.

    For an ONNX model with weights in other files, the hash runs on over those files' bytes, in the
    order of their names.
    """
    if not Path(path).is_file():
        return None
    digest = hashlib.sha256()
    for part in (path, *weight_files(path)):
        with opened(part) as file:
            while block := file.read(_BLOCK_BYTES):
                digest.update(block)
    return digest.hexdigest()


def weight_files(path: FilePath) -> list[Path]:
    """Return the files in which an ONNX model keeps weights. Any other file has none."""
    with opened(path, unpack=suffix_of(Path(path)) == ".onnx") as file:
        if file.read(1) != _ONNX_OPENING and suffix_of(Path(path)) != ".onnx":
            return []
        file.seek(0)
        content = file.read(limits.ONNX_BYTES)
    import onnx
    from google.protobuf.message import DecodeError

    try:
        return _weight_files(onnx.load_model_from_string(content), path)
    except DecodeError:
        return []


def _weight_files(model: Any, path: FilePath) -> list[Path]:
    from ..core.onnx_metadata import external_locations

    names = external_locations(model)
    # ONNX loads nothing from outside the model's folder.
    folder = Path(path).parent.resolve()
    files = (folder / name for name in sorted(names) if "\0" not in name)
    return [each for each in files if each.resolve().is_relative_to(folder) and each.is_file()]


def _library_of(path: FilePath) -> str | None:
    with opened(path) as file:
        opening = file.read(_OPENING_BYTES)
    return next((name for name, pattern in _OPENINGS.items() if pattern.match(opening)), None)


def _catboost_model(library: Any, path: FilePath, content: bytes) -> Any:
    """Return the classifier or the regressor in a file, which does not say which class saved it."""
    form = "cbm" if content.startswith(b"CBM1") else "json"
    if form == "json":
        json.loads(content)  # for the place of a fault
    model = library.CatBoost().load_model(str(path), form)
    kind = library.CatBoostClassifier if len(model.classes_) else library.CatBoostRegressor
    return kind().load_model(str(path), form)
