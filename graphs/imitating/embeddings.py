"""Scores triples from the embeddings of entities and relations, by the usual scoring functions."""

from typing import Any

import numpy as np
import numpy.typing as npt
from scipy.spatial.distance import cdist

from ...core.arrays import Array
from ...core.choices import Scoring
from ...core.errors import ModelError

Vectors = npt.NDArray[Any]


def require_fitting(scoring: Scoring, entities: Vectors, relations: Vectors) -> None:
    """Raise ModelError unless both are tables of the numbers that `scoring` takes."""
    needs_complex = scoring in ("complex", "rotate")
    for name, vectors in (("entities", entities), ("relations", relations)):
        if vectors.ndim != 2 or vectors.dtype.kind not in "iufc" or not np.isfinite(vectors).all():
            raise ModelError(f"{name!r} must have a row of finite numbers for each name")
        if np.iscomplexobj(vectors) != needs_complex:
            how = (
                "complex numbers, such as real + 1j * imaginary"
                if needs_complex
                else "real numbers"
            )
            raise ModelError(f"for {scoring}, {name!r} must hold {how}")
    if entities.shape[1] != relations.shape[1]:
        sizes = f"{entities.shape[1]} and {relations.shape[1]}"
        raise ModelError(f"entities and relations must have one size, and have {sizes}")


def score_tails(scoring: Scoring, heads: Vectors, relation: Vectors, tails: Vectors) -> Array:
    """Return a row for each head, with its score for each tail. A distance counts negatively."""
    if scoring in ("distmult", "complex"):
        return np.asarray(((heads * relation) @ tails.conj().T).real, float)
    if scoring == "rotate":
        return -np.array([abs(head * relation - tails).sum(axis=1) for head in heads]).reshape(
            -1, len(tails)
        )
    metric = "cityblock" if scoring == "transe-l1" else "euclidean"
    return np.asarray(-cdist(heads + relation, tails, metric))
