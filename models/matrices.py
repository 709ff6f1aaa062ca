"""Matrices of weights, which are sparse if they are large and mostly 0, and dense otherwise."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array, issparse

from ..core.arrays import Array, Indices, Mask

Matrix = Any
"""A numpy array, or scipy's `csc_array`. Both have `@`, `abs`, `!=`, `sum` and indexing."""

_LEAST_SPARSE = 1 << 14  # cells, below which scipy's overhead outweighs any saving
_MOST_FILLED = 1 / 8


class Entries(NamedTuple):
    """Holds the values that are not 0 with their places, by column and then by row."""

    rows: Indices
    columns: Indices
    values: Array


def compact(matrix: Matrix) -> Matrix:
    """Return the same matrix in the form that suits it."""
    if (cells := matrix.shape[0] * matrix.shape[1]) < _LEAST_SPARSE:
        return dense(matrix)
    filled = matrix.nnz if issparse(matrix) else np.count_nonzero(matrix)
    return dense(matrix) if filled > _MOST_FILLED * cells else _canonical(matrix)


def of_entries(entries: Entries, shape: tuple[int, int]) -> Matrix:
    """Return the matrix with these entries, in any order. Those at one place are added up."""
    rows, columns, values = entries
    if (cells := shape[0] * shape[1]) < _LEAST_SPARSE or len(values) > _MOST_FILLED * cells:
        flat = np.bincount(columns * shape[0] + rows, values, cells)
        return flat.astype(np.float64, copy=False).reshape(shape[::-1]).T
    return _canonical(csc_array((values, (rows, columns)), shape, np.float64))


def entries_of(matrix: Matrix) -> Entries:
    if not issparse(matrix):
        columns, rows = np.nonzero(matrix.T)
        return Entries(rows, columns, matrix[rows, columns])
    matrix = _canonical(matrix)
    columns = np.repeat(np.arange(matrix.shape[1]), np.diff(matrix.indptr))
    return Entries(matrix.indices.astype(np.intp), columns, matrix.data)


def dense(matrix: Matrix) -> Array:
    return np.asarray(matrix.toarray() if issparse(matrix) else matrix)


def any_along(matrix: Matrix, axis: int) -> Mask:
    """Do as numpy's `any`."""
    return np.asarray((matrix != 0).sum(axis=axis) > 0)


def _canonical(matrix: Matrix) -> csc_array:
    matrix = csc_array(matrix)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix
