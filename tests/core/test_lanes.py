"""Kernels that use lanes and references give what numpy does."""

import pickle
from typing import NamedTuple

import numpy as np
import pytest
from numba import njit

from rulescope.core import lanes
from rulescope.core.references import by_reference


class Inner(NamedTuple):
    values: np.ndarray
    scale: float


class Outer(NamedTuple):
    count: int
    inner: Inner
    results: np.ndarray


@njit
def fill_in(both):
    for at in range(0, both.count, lanes.WIDTH):
        own = lanes.load(both.inner.values, at) * both.inner.scale
        lanes.store(both.results[0], at, lanes.if_positive(own, lanes.root(own), -own / 4))
        lanes.store(both.results[1], at, lanes.smaller(lanes.larger(own, -1.0), lanes.rounded(own)))


def test_lanes_compute_as_numpy_through_a_reference_that_was_pickled():
    own = 3 * (values := np.random.default_rng(0).normal(size=24))
    reference = by_reference(Outer(24, Inner(values, 3.0), np.zeros((2, 24))))
    fill_in(copy := pickle.loads(pickle.dumps(reference)))
    expected = np.where(own > 0, abs(own) ** 0.5, -own / 4), np.minimum(own.clip(-1), own.round())
    np.testing.assert_allclose(copy.fields.results, expected, rtol=1e-15)
    assert not reference.fields.results.any()


def test_an_array_with_strides_is_refused():
    with pytest.raises(ValueError, match="'values' is not contiguous"):
        by_reference(Inner(np.zeros(4)[::2], 1.0))
