"""From a score, whose scale means little, to the chance that the graph holds such a fact."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ...neural.chains.graph import Floats

_PULL = 0.1  # towards score / (1 + score), so that a perfect split still has a finite answer
_LEAST_SLOPE = 0.05


class Calibration(NamedTuple):
    """Logistic in the log of the score. It keeps the order of answers, and 0 stays 0."""

    slope: float = 1.0
    offset: float = 0.0

    def chances(self, scores: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(expit(self.slope * np.log(scores) + self.offset))


def calibrate(right: Floats, wrong: Floats, weights: tuple[float, float]) -> Calibration:
    """`weights` say how many facts, and how many other pairs, a sampled score stands for."""
    logs, signs, counts = [], [], []
    for scores, sign, weight in zip((right, wrong), (1, -1), weights, strict=True):
        values, repeats = np.unique(np.log(scores[scores > 0]).round(2), return_counts=True)
        logs.append(values)
        signs.append(np.full(len(values), sign))
        counts.append(repeats * weight)
    log, label, count = map(np.concatenate, (logs, signs, counts))
    features = label * np.stack([log, np.ones(len(log))])

    def loss(parameters: Floats) -> tuple[float, Floats]:
        margins, away = parameters @ features, parameters - Calibration()
        value = count @ np.logaddexp(0, -margins) + _PULL * away @ away / 2
        return value, _PULL * away - features @ (count * expit(-margins))

    fitted = minimize(loss, Calibration(), jac=True, bounds=[(_LEAST_SLOPE, None), (None, None)])
    return Calibration(*fitted.x.tolist())
