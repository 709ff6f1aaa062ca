"""Sets of packed facts equal Python's sets, whichever path they take."""

import numpy as np
import pytest

from rulescope.store.key_sets import Bitmap, distinct, union


@pytest.mark.parametrize("span", [50, 100_000, 2**40])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_union_of_pieces_is_their_set(span, threads):
    rng = np.random.default_rng(span)
    drawn = [rng.integers(0, span, size) for size in (0, 1, 3_000, 70_000, 70_000)]
    drawn.append(np.concatenate([np.sort(drawn[2]), np.sort(drawn[3])]))
    pieces = [distinct(keys) for keys in drawn]
    assert [piece.tolist() for piece in pieces] == [sorted(set(keys.tolist())) for keys in drawn]
    assert union(pieces, threads).tolist() == sorted(set(np.concatenate(drawn).tolist()))


@pytest.mark.parametrize("space", [1_000, 2**26, 2**27 + 5, 2**38])
def test_a_bitmap_holds_just_what_was_added(space):
    rng, bitmap = np.random.default_rng(0), Bitmap(space)
    keys = distinct(np.append(rng.integers(0, space, 300), [0, space - 1]))
    assert all(bitmap.add(keys[start::3], 2**30) for start in range(3))
    asked = np.clip(np.concatenate([keys + step for step in (-8, -1, 0, 1, 256)]), 0, space - 1)
    assert bitmap.contains(asked).tolist() == np.isin(asked, keys).tolist()
