"""The `check` command."""

import os
from typing import Any

from onnx import ModelProto

from ..checker import check as checking
from ..checker.check import Check
from ..checker.document import Damaged
from ..core.effort import Progress
from ..core.errors import FileError, ModelError
from ..files.paths import FilePath


def check(
    certificate: FilePath, model: Any, second_model: Any = None, *, progress: Progress | None = None
) -> Check:
    """Check a certificate against a model, with code that shares nothing with the prover.

    Parameters
    ----------
    certificate : path
        The file that `verify` wrote.
    model, second_model : path or onnx.ModelProto
        The ONNX model, and another if the claim compares two. For any other kind of model, `verify`
        has saved an ONNX file beside the certificate.
    progress : callable, optional
        Called with the share of the work that is done and a few words.

    Returns
    -------
    Check
        Whether it is `accepted`, and the `claim` in words. A rejection has its `reason`.

    Raises
    ------
    FileError
        If a file is missing, damaged or too large, so that nothing could be checked.
    ModelError
        If a model is not an ONNX model or its path.

    Examples
    --------
    >>> import rulescope as rs
    >>> from sklearn.linear_model import LogisticRegression
    >>> model = LogisticRegression().fit([[0, 1], [1, 0]], [0, 1])
    >>> box = {"f1": (0, 1), "f2": (0, 1)}
    >>> verdict = rs.verify(model, increasing="f1", box=box, certificate="rises.json")
    >>> print(rs.check("rises.json", "rises.model.onnx").claim)
    for every input in the domain, raising only f1 never turns the model's answer from 1 to 0
    """
    models = [_onnx(each) for each in ([model] if second_model is None else [model, second_model])]
    try:
        return checking.check(os.fspath(certificate), models, progress)
    except Damaged as error:
        raise FileError(str(error)) from None


def _onnx(model: Any) -> str | ModelProto:
    if isinstance(model, str | os.PathLike):
        return os.fspath(model)
    if isinstance(model, ModelProto):
        return model
    raise ModelError(
        f"the checker reads ONNX and no {type(model).__name__}; give it the file that verify saved "
        "beside the certificate"
    )
