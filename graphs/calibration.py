"""Turns a score, whose scale means little, into the probability that the graph holds the fact."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from ..core.arrays import Array

# An L2 prior around score / (1 + score) keeps the fit finite when the scores split perfectly.
_PRIOR_STRENGTH = 0.1
_LEAST_SLOPE = 0.05


class Calibration(NamedTuple):
    """Holds a logistic curve in the log of the score. It keeps the order, and 0 stays 0."""

    slope: float = 1.0
    offset: float = 0.0

    def probabilities(self, scores: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(expit(self.slope * np.log(scores) + self.offset))

    def score_at(self, probability: float) -> float:
        """Return the score that has this probability."""
        with np.errstate(over="ignore"):
            return float(np.exp((logit(probability) - self.offset) / self.slope))


def calibrate(right: Array, wrong: Array, weights: tuple[float, float]) -> Calibration:
    """Fit the curve to sampled scores of facts (`right`) and of other pairs (`wrong`).

    `weights` say how many facts, and how many other pairs, one sampled score stands for.
    """
    logs, signs, counts = [], [], []
    for scores, sign, weight in zip((right, wrong), (1, -1), weights, strict=True):
        values, repeats = np.unique(np.log(scores[scores > 0]).round(2), return_counts=True)
        logs.append(values)
        signs.append(np.full(len(values), sign))
        counts.append(repeats * weight)
    log, label, count = map(np.concatenate, (logs, signs, counts))
    features = label * np.stack([log, np.ones(len(log))])

    def loss(parameters: Array) -> tuple[float, Array]:
        margins, shift = parameters @ features, parameters - Calibration()
        value = count @ np.logaddexp(0, -margins) + _PRIOR_STRENGTH * shift @ shift / 2
        return value, _PRIOR_STRENGTH * shift - features @ (count * expit(-margins))

    fitted = minimize(loss, Calibration(), jac=True, bounds=[(_LEAST_SLOPE, None), (None, None)])
    return Calibration(*fitted.x.tolist())
