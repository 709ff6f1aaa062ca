"""Draws queries so that a rare class, and the rows around it, weigh as much as a common one."""

import numpy as np

from ..core.arrays import Indices
from ..core.effort import Effort
from ..models.model import Model
from ..models.points import to_frame
from .queries import Mixer
from .sample import Sample

_SCOUTS = 8  # queries near each real row, which show the classes around it
_MOST_SCOUTED = 12_000
_EVEN_SHARE = 0.15  # of the queries, which are drawn near all rows alike


def balanced_anchors(
    model: Model, real: Sample, mixer: Mixer, count: int, rng: np.random.Generator, effort: Effort
) -> Indices:
    """Return the real rows to draw `count` queries near, with as many for each class.

    A class gets rows by how near it is to them, whatever their own class. So its queries also show
    where it ends, and rules that find more of it are not rewarded for a loss of precision.
    """
    classes = np.unique(real.answers)
    scouted = np.arange(min(len(real), _MOST_SCOUTED))
    nearness = 1.0 * (real.answers == classes[:, None])
    for _ in range(_SCOUTS):
        if not effort.is_half_over():
            answers = model.predict(to_frame(mixer.draw(scouted, rng), model.features))
            nearness[:, scouted] = np.maximum(nearness[:, scouted], answers == classes[:, None])
    chances = (nearness / nearness.sum(axis=1, keepdims=True)).mean(axis=0)
    return rng.choice(len(real), count, p=(1 - _EVEN_SHARE) * chances + _EVEN_SHARE / len(real))
