"""The `check` command."""

import os
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from ..core.errors import FileError, ModelError
from ..files.paths import FilePath
from . import options as shared
from .declaring import command, file

if TYPE_CHECKING:
    from ..checker.check import Check


@command
def check(
    certificate: Annotated[FilePath, file("The file that verify wrote.", "CERTIFICATE")],
    model: Annotated[Any, file("The model's file that verify named.", "MODEL")],
    second_model: Annotated[Any, file("Another, if the claim is about two.", "OTHER")] = None,
    **options: Unpack[shared.Watched],
) -> "Check":
    """Check a certificate against a model, without trusting the prover.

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
    from onnx import ModelProto

    from ..checker import check as checking
    from ..checker.document import Damaged

    given = [model] if second_model is None else [model, second_model]
    models = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in given]
    for each in models:
        if not isinstance(each, str | ModelProto):
            raise ModelError(
                f"the checker reads files and ONNX models, and no {type(each).__name__}; give it "
                "the file that verify named, or saved beside the certificate"
            )
    try:
        return checking.check(os.fspath(certificate), models, options["progress"])
    except Damaged as error:
        raise FileError(str(error)) from None
