"""Chooses a model's decision and names its classes, and says in one line how it was read."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy.typing as npt
import pandas as pd
from scipy.special import logit

from ..core import limits
from ..core.choices import Scores
from ..core.errors import ModelError, OptionError, listing, suggestion
from ..core.figures import counted
from ..logic.features import Label
from ..logic.spelling import spell_label
from .decision import (
    UNKNOWN_CLASS,
    Decision,
    Largest,
    OwnLabel,
    Threshold,
    Value,
    labels_in,
    require_probabilities,
)
from .meaning import Meaning, meaning_of, require_class_numbers
from .options import ModelOptions
from .runner import Ending, Outputs, as_label, code_of

_PLURALS = {"probability": "probabilities", "logit": "scores", "value": "values"}


class Interpretation(NamedTuple):
    """Holds a model's decision, its classes, and words that complete "The model is read ..."."""

    decision: Decision
    classes: tuple[Label, ...]
    words: str
    kind: Scores | None = None  # of its scores, if they decide
    evidence: str = ""


def interpret(
    example: Outputs,
    ending: Ending,
    declared: tuple[Label, ...] | None,
    options: ModelOptions,
    *,
    usual_signs: Collection[int] = (),
) -> Interpretation:
    """Decide how outputs like `example` become answers. `declared` are the model's own classes."""
    if options.threshold is None and (options.scores or ending.meaning) == "value":
        found = _as_value(example, ending, declared, options)
    elif example.labels is not None:
        found = _with_own_labels(example, ending, declared, options)
    else:
        found = _from_scores(example, ending, declared, options, usual_signs)
    if ending.output is None:
        return found
    return found._replace(words=f"at its output {ending.output!r}, {found.words}")


def class_names(names: Sequence[Any] | None) -> list[Label] | None:
    """Return the user's names for the classes as plain labels, once they are checked."""
    if names is None:
        return None
    labels = [as_label(name) for name in names]
    if isinstance(names, str) or len(set(map(str, labels))) < max(2, len(labels)) or "" in labels:
        cause = f"the classes must be a list of two or more distinct names, not {names!r}"
        raise OptionError(cause)
    return labels


def _as_value(
    example: Outputs, ending: Ending, declared: tuple[Label, ...] | None, options: ModelOptions
) -> Interpretation:
    """Read a regressor's one value, or a classifier's probability of one class."""
    evidence = "by --scores" if options.scores else ending.evidence
    if example.scores is None:
        raise ModelError("the model gives only labels, so it is a classifier and gives no value")
    width, is_probability = example.scores.shape[1], ending.meaning == "probability"
    if options.argmin:
        raise ModelError("--argmin needs a model that gives a score for each class")
    if width == 1 and example.labels is None and options.positive is None and not options.classes:
        return Interpretation(Value(0, evidence), (), f"as a value ({evidence})", "value")
    if width == 1 or not is_probability:
        raise ModelError(
            f"the model gives {counted(width, 'score')} and no probability for each class, and "
            "--scores value takes one number without --positive or --classes, or such probabilities"
        )
    require_probabilities(example.numbers)
    classes = _named(
        declared if declared and len(declared) == width else tuple(range(width)), options
    )
    if width > 2 and options.positive is None:
        raise OptionError(f"say with --positive whose probability to take: {listing(classes)}")
    column = positive_position(options.positive, classes)
    words = f"as a value ({evidence}): its probability of {spell_label(classes[column])}"
    return Interpretation(Value(column, evidence), (), words, "value")


def _with_own_labels(
    example: Outputs, ending: Ending, declared: tuple[Label, ...] | None, options: ModelOptions
) -> Interpretation:
    """Read a model that gives labels: by those, or by the scores beside them for a threshold."""
    if options.scores == "value":
        raise ModelError("the model gives labels, so --threshold takes no --scores value")
    if options.threshold is None:
        if not (declared or options.scores or options.classes) and example.scores is None:
            require_class_numbers(labels_in(example))
        return _by_label(example, declared, options, f"by its own labels{ending.own_rule}")
    if example.scores is None:
        raise ModelError("--threshold needs probabilities, and the model gives only labels")
    if ending.meaning is None and options.scores is None:
        raise ModelError(
            "--threshold needs probabilities, and the model does not say what the scores beside "
            "its labels are; say so with --scores probability or logit"
        )
    found = _from_scores(example, ending, declared, options)
    _require_same_direction(example, declared)
    return found


def _from_scores(
    example: Outputs,
    ending: Ending,
    declared: tuple[Label, ...] | None,
    options: ModelOptions,
    usual_signs: Collection[int] = (),
) -> Interpretation:
    """Settle what the scores are, and read them as that."""
    scores, has_threshold = example.numbers, options.threshold is not None
    meaning = meaning_of(
        scores, ending, options.scores, needs_probability=has_threshold, usual_signs=usual_signs
    )
    if meaning.kind == "label" and has_threshold:
        raise ModelError("--threshold needs probabilities, and the model gives labels")
    if meaning.kind == "label" and (options.scores or scores.shape[1] == 1):
        if ending.opaque and not (options.scores or options.classes):
            require_class_numbers(scores)
        return _by_label(example, declared, options, f"as labels ({meaning.evidence})")
    is_mirrored = ending.mirrored and example.labels is not None and scores.shape[1] == 2
    return _by_scores(scores, meaning, declared, options, is_mirrored=is_mirrored)


def _by_label(
    example: Outputs, declared: tuple[Label, ...] | None, options: ModelOptions, words: str
) -> Interpretation:
    seen = labels_in(example)
    if options.argmin:
        raise ModelError("--argmin needs a model that gives a score for each class")
    labels = declared or _labels_among(seen, class_names(options.classes))
    decision = OwnLabel(labels)
    if declared and (decision.classes(example) == UNKNOWN_CLASS).all():
        raise ModelError(
            f"the model gives {spell_label(as_label(seen[0]))}, which is none of its classes "
            f"({listing(declared)}); if that is a score, pass a function that returns it"
        )
    return Interpretation(decision, _named(labels, options), words)


def _by_scores(
    scores: npt.NDArray[Any],
    meaning: Meaning,
    declared: tuple[Label, ...] | None,
    options: ModelOptions,
    *,
    is_mirrored: bool,
) -> Interpretation:
    width, (kind, evidence) = scores.shape[1], meaning
    if kind == "value" and (options.scores is None or options.threshold is None or width > 1):
        raise ModelError(
            f"the model is a regressor ({evidence}); "
            "--scores value --threshold X asks where a single value is at least X"
        )
    if kind == "probability":
        require_probabilities(scores)
    count = max(2, width)
    classes = _named(
        declared if declared and len(declared) == count else tuple(range(count)), options
    )
    what = f"as a {kind}" if width == 1 else f"as {count} {_PLURALS.get(kind, 'flags')}"
    decision: Decision
    if options.threshold is not None:
        if count != 2:
            raise ModelError(f"--threshold is for two classes, and the model has {count}")
        positive = positive_position(options.positive, classes)
        decision = threshold_for(width, kind, options.threshold, positive)
        if is_mirrored and kind == "logit":  # the difference of the two would be twice the logit
            decision = replace(decision, weights=(0, 1 if positive else -1))
            what = "as a logit beside its negation"
        measure = "it" if kind == "value" else "its probability"
        rule = f"{spell_label(classes[positive])} where {measure} is at least {options.threshold:g}"
    elif width > 1:
        decision = Largest(options.argmin)
        rule = "the least wins" if options.argmin else "the largest wins"
    elif options.argmin:
        raise ModelError("--argmin needs a model that gives a score for each class")
    else:
        cutoff = 0.5 if kind == "probability" else 0
        decision = Threshold((1,), cutoff, or_equal=False, probabilities=kind == "probability")
        rule = f"class {spell_label(classes[1])} above {cutoff}"
    return Interpretation(decision, classes, f"{what} ({evidence}): {rule}", kind, evidence)


def threshold_for(width: int, kind: str, threshold: float, positive: int) -> Threshold:
    """Return the test that the positive class's probability, or the value, reaches a threshold."""
    sign = 1 if positive else -1
    if kind == "value":
        return Threshold((1,), threshold, positive=positive)
    if kind == "logit":
        weights = (sign,) if width == 1 else (-sign, sign)
        return Threshold(weights, float(logit(threshold)), positive=positive, probability=threshold)
    if width == 1:  # it is the second class's
        return Threshold((sign,), threshold, 1 - positive, positive, probabilities=True)
    return Threshold((1 - positive, positive), threshold, positive=positive, probabilities=True)


def positive_position(
    positive: Label | None, classes: tuple[Label, ...], flag: str = "--positive"
) -> int:
    """Return the position of the positive class. As text, true and 1.0 also name the class 1."""
    if positive is None:
        return 1
    name, spellings = str(as_label(positive)), list(map(str, classes))
    if name in spellings:
        return spellings.index(name)
    if (number := code_of(name)) in classes:
        return classes.index(number)
    raise OptionError(f"{flag} names no class: {name!r}{suggestion(name, classes)}")


def _require_same_direction(example: Outputs, declared: tuple[Label, ...] | None) -> None:
    """Raise ModelError if the last score is not higher where the label is the second class."""
    labels = labels_in(example)
    is_second = OwnLabel(declared or _labels_among(labels, None)).classes(example) == 1
    last, has_both = example.numbers[:, -1], is_second.any() and not is_second.all()
    if has_both and last[is_second].mean() <= last[~is_second].mean():
        raise ModelError(
            "the model's scores do not follow its labels, so --threshold has no meaning"
        )


def _labels_among(labels: npt.NDArray[Any], names: Sequence[Label] | None) -> tuple[Label, ...]:
    """Return the classes of a model that does not list them, from the labels that it gave."""
    seen = {as_label(value) for value in pd.unique(labels)}
    if names is not None and seen <= set(names):
        return tuple(names)
    if seen <= set(positions := range(len(names) if names else 2)):
        return tuple(positions)
    return tuple(sorted(seen, key=lambda label: (isinstance(label, str), label)))


def _named(labels: tuple[Label, ...], options: ModelOptions) -> tuple[Label, ...]:
    """Return the classes under the names that the user gave them."""
    if len(labels) > limits.CLASSES:
        raise ModelError(
            f"the model gives {len(labels):,} classes, above the limit of "
            f"{limits.CLASSES:,}; read a regressor with --scores value"
        )
    if (names := class_names(options.classes)) is None:
        return labels
    if any(isinstance(label, str) for label in labels):
        if set(names) == set(labels):
            return labels
        raise ModelError(f"the model names its classes itself: {listing(labels)}")
    if len(names) != len(labels):
        given = f"{len(names)} names are given: {listing(names)}"
        raise ModelError(f"the model has {len(labels)} classes, but {given}")
    return tuple(names)
