"""Reads the threshold of scikit-learn's fixed and tuned threshold classifiers."""

from typing import Any, NamedTuple

from .walk import own_name


class OwnThreshold(NamedTuple):
    """Says that the class at `positive` is given where its response from `inner` reaches `cutoff`.

    The response is a probability, or else the decision function in that class's direction.
    """

    inner: Any
    cutoff: float
    positive: int
    on_probability: bool


def own_threshold(step: Any) -> OwnThreshold | None:
    """Return the step's threshold, or None if it is no classifier of this kind."""
    if (kind := own_name(step)) not in ("FixedThresholdClassifier", "TunedThresholdClassifierCV"):
        return None
    inner, method = getattr(step, "estimator_", step.estimator), step.response_method
    on_probability = method == "predict_proba" or (
        method == "auto" and hasattr(inner, "predict_proba")
    )
    if kind == "TunedThresholdClassifierCV":
        cutoff, label = step.best_threshold_, step._curve_scorer._get_pos_label()
    else:
        usual = 0.5 if on_probability else 0.0
        cutoff, label = usual if step.threshold == "auto" else step.threshold, step.pos_label
    classes = list(inner.classes_)
    return OwnThreshold(
        inner, float(cutoff), classes.index(label) if label in classes else 1, on_probability
    )
