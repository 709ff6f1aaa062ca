"""Loads a Hugging Face sequence classifier from a folder."""

import os
from typing import Any

from ..core.errors import ModelError, listing


def load_folder(folder: str | os.PathLike[str]) -> tuple[Any, Any]:
    """Return a folder's classifier and tokenizer. No pickle is read, and no code is run."""
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError:
        raise ModelError("a Hugging Face model needs the packages torch and transformers") from None
    path, safely = os.fspath(folder), {"local_files_only": True, "trust_remote_code": False}
    try:
        model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
            path, use_safetensors=True, output_loading_info=True, **safely
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(path, **safely)
    except Exception as error:  # the errors of transformers share no base class
        raise ModelError(f"transformers cannot load it: {str(error).splitlines()[0]}") from error
    if set(tokenizer.get_vocab()) <= set(tokenizer.all_special_tokens):
        raise ModelError("it holds no tokenizer; save that into the same folder")
    if missing := sorted(loading["missing_keys"]):
        raise ModelError(f"it is no trained classifier, as it lacks {listing(missing, 2)}")
    return model, tokenizer
