"""Turns a model's symbolic answer into a graph with one score for each class."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Indices
from ..curves import LINE, Curve
from ..graph import Graph, Step, UnreadableModel
from ..matrices import any_along, dense
from .builder import Builder
from .elements import Choice, Element, Lookup
from .sums import TreeSum, merged


def graph_of(builder: Builder, answer: Lookup) -> Graph:
    """Return the graph of an answer whose values are the positions of classes.

    A final sigmoid or softmax keeps the order of its inputs, so the graph ends before it.
    """
    classes = tuple(answer.values.tolist())
    if not isinstance(answer.key, Choice) or sorted(classes) != list(range(len(classes))):
        raise UnreadableModel("its answer is not the largest of one score for each class")
    scores = list(answer.key.scores)
    if len(scores) == 2:
        scores = [
            0.0,
            _inner_margin(builder, builder.weighted_sum((-1, scores[0]), (1, scores[1]))),
        ]
    else:
        scores = _inner_scores(builder, scores)
    return graph_with(builder, scores, classes)


def graph_with(builder: Builder, scores: Sequence[Element], classes: tuple[int, ...]) -> Graph:
    """Return the graph that computes these scores, as they are."""
    graph = _needed_layers(builder, builder.stack(scores), classes)
    output = graph.output if builder.is_bounded else replace(graph.output, rounding=np.inf)
    return replace(graph, output=output)


def _inner_margin(builder: Builder, margin: Element) -> Element:
    """Return an element with the same sign, from before the rising functions that end it."""
    while (found := builder.single_unit(margin)) and (inverse := _inverse_of(found[0].function)):
        layer, inner, slope, offset = found
        low, high = layer.function([-np.inf, np.inf])
        if not low < (turn := -offset / slope) < high:
            break
        # The checker reads tanh(z) as a sigmoid of 2z, and a certificate needs one scale.
        factor = np.sign(slope) * (2 if layer.function.name == "tanh" else 1)
        # The outer value's rounding becomes the stretch of inner values whose side it can change.
        reach, stretch = margin.rounding * builder.epsilon / abs(slope), np.inf
        if low < turn - reach and turn + reach < high:
            stretch = max(abs(inverse(turn + way) - inverse(turn)) for way in (-reach, reach))
        inner = replace(inner, rounding=max(inner.rounding, stretch / builder.epsilon))
        margin = builder.weighted_sum((factor, inner), (-factor, inverse(turn)))
    return margin


def _inverse_of(curve: Curve) -> Callable[[float], float] | None:
    """Return the inverse of a curve that rises wherever it lies between its two limits."""
    return float if curve.name == "clip" else curve.shape.inverse


def _inner_scores(builder: Builder, scores: list[Element]) -> list[Element]:
    """Return scores in the same order, from before any softmax.

    Separate sigmoids stay, since a run-time rounds all large ones to 1 and then takes the first.
    """
    units = [unit for score in scores if (unit := builder.single_unit(score))]
    is_alike = len(units) == len(scores) and len({unit[2:] for unit in units}) == 1
    if is_alike and all(layer.function.name in ("exp", "probability") for layer, *_ in units):
        scores = [builder.weighted_sum((np.sign(slope), inner)) for _, inner, slope, _ in units]
        # Only a plain softmax is known to keep its largest values apart, also as it is rounded.
        builder.is_bounded &= units[0][0].function.name == "probability" and units[0][2:] == (1, 0)
    step = builder.stack(scores)
    is_shared = np.array([_is_normaliser(builder, unit) for unit in step.sources], np.bool_)
    is_shared &= (dense(step.weights) == step.weights_of(0)[:, None]).all(axis=1)
    kept = replace(step, sources=step.sources[~is_shared], weights=step.weights[~is_shared])
    return builder.unstack(kept)


def _is_normaliser(builder: Builder, unit: int) -> bool:
    found = builder.layer_of(unit)
    return found is not None and found[0].function == LINE


def _needed_layers(builder: Builder, output: Step, classes: tuple[int, ...]) -> Graph:
    """Leave out the layers that the output does not depend on, and renumber the units.

    The sums of trees become one forest, whose units come directly after the inputs.
    """
    used = any_along(output.weights, 1)
    output = replace(output, sources=output.sources[used], weights=output.weights[used])
    is_needed = np.arange(builder.starts[-1]) < builder.inputs.size
    is_early = is_needed.copy()
    is_needed[output.sources] = True
    sums: list[TreeSum] = []
    steps = [output]
    for at, layer in reversed(list(enumerate(builder.layers))):
        if not is_needed[units := slice(*builder.starts[at : at + 2])].any():
            continue
        is_needed[units] = is_needed[layer.sources] = True
        if isinstance(layer, TreeSum):
            is_early[units] = True
            sums.insert(0, layer)
        else:
            steps.insert(0, layer)
    late_numbers = is_early.sum() + np.cumsum(is_needed & ~is_early)
    numbers = np.where(is_early, np.cumsum(is_early), late_numbers) - 1
    *layers, last = (_renumbered(step, numbers) for step in steps)
    tested, forest = sorted({unit for each in sums for unit in each.sources}), None
    if sums:
        count = len(builder.inputs.features)
        columns = [*range(count), *(count + np.searchsorted(tested, builder.tested)).tolist()]
        forest = merged([each.forest for each in sums]).on_columns(columns)
    kept = tuple(numbers[tested].tolist())
    return Graph(builder.inputs, tuple(layers), last, classes, forest, builder.epsilon, kept)


def _renumbered(step: Step, numbers: Indices) -> Step:
    order = np.argsort(sources := numbers[step.sources])
    is_sorted = (order == np.arange(len(order))).all()
    return replace(
        step, sources=sources[order], weights=step.weights if is_sorted else step.weights[order]
    )
