"""Moves the duals of a batch of forms down the gradient of their bounds.

Those are the lower slopes of open ReLUs (Xu and others 2021), and the multipliers of cuts (Wang and
others 2021). Any duals within their limits give a valid bound, so nothing here can make one wrong.
"""

import numpy as np

from ...core.compiled import inner_kernel
from ...core.lanes import (
    WIDTH,
    Lanes,
    filled,
    if_positive,
    larger,
    load,
    root,
    rounded,
    smaller,
    store,
)
from .arrays import CUT_ABOVE, CUT_BELOW, PRODUCT, Hidden, Problem
from .bounds import cut_ends
from .packing import fill, multiply, places_of
from .relaxation import LOWER_OFFSET, LOWER_SLOPE, UPPER_OFFSET, UPPER_SLOPE
from .workspace import FREE_SLOPE, MULTIPLIER, NO_DUAL, Forms, Work

_MOMENTUM, _MEMORY = 0.7, 0.95  # of Adam, for the gradients and their squares
_FIRST_RATE, _DECAY, _OF_MULTIPLIERS = 0.5, 0.9, 0.8


@inner_kernel
def start_duals(problem: Problem, work: Work, layers: int, rows: int, is_inherited: bool) -> bool:
    """Start with no multipliers, and the node's own slopes or the usual. Tell if any is free."""
    live, forms, is_free = work.live, work.forms, False
    for place in range(
        live.places[problem.hidden.start], live.places[problem.hidden.layers[layers]]
    ):
        unit, freedom = live.units[place], live.freedoms[place]
        if freedom != NO_DUAL:
            slope = work.node.lower_slopes[unit] if is_inherited else live.lines[unit, LOWER_SLOPE]
            for at in range(place * rows, (place + 1) * rows, WIDTH):
                store(forms.duals, at, filled(slope if freedom == FREE_SLOPE else 0.0))
                store(forms.means, at, filled(0.0))
                store(forms.squares, at, filled(0.0))
            is_free = True
    return is_free


@inner_kernel
def step_duals(problem: Problem, work: Work, layers: int, rows: int, step: int) -> None:
    """Take one step of Adam after a bound, which is the first if `step` is 0.

    The gradients follow from each unit's sum in the network of lines, at the bound's best input.
    """
    hidden, live, forms = problem.hidden, work.live, work.forms
    unbiased = np.sqrt(1 - np.power(_MEMORY, step + 1.0)) / (1 - np.power(_MOMENTUM, step + 1.0))
    rate = _FIRST_RATE * np.power(_DECAY, float(step)) * unbiased
    for layer in range(layers):
        start, end = places_of(hidden, live, layer)
        fill(forms.on_sums, start * rows, end * rows, 0.0)
        if hidden.functions[hidden.layers[layer]] != PRODUCT:
            multiply(hidden, work, layer, rows, forms.values, False)
        for row in range(0, rows, WIDTH):
            _step_layer(hidden, work, start, end, rows, row, rate)


@inner_kernel
def _step_layer(
    hidden: Hidden, work: Work, start: int, end: int, rows: int, row: int, rate: float
) -> None:
    """Fill in the values of these places from their sums, and move their duals."""
    live, forms, usual = work.live, work.forms, filled(0.0)
    for at in range(start * rows + row, end * rows, rows):
        usual += abs(load(forms.coefficients, at)) * (1 / (end - start))
    for place in range(start, end):
        unit, at = live.units[place], place * rows + row
        lines, own = live.lines[unit], load(forms.coefficients, at)
        value = if_positive(own, lines[UPPER_OFFSET], lines[LOWER_OFFSET])
        if hidden.functions[unit] == PRODUCT:
            one, other = live.places[hidden.first[unit]], live.places[hidden.last[unit] - 1]
            value += lines[LOWER_SLOPE] * load(forms.values, one * rows + row)
            store(
                forms.values,
                at,
                value + lines[UPPER_SLOPE] * load(forms.values, other * rows + row),
            )
            continue
        total, lower = load(forms.on_sums, at) + live.bias[place], filled(lines[LOWER_SLOPE])
        if live.freedoms[place] == FREE_SLOPE:
            lower = load(forms.duals, at)
            moved = lower - rate * _direction(forms, at, smaller(own, 0.0) * total)
            in_percent = rounded(100 * smaller(larger(moved, 0.0), 1.0))  # as a certificate has it
            store(forms.duals, at, in_percent / 100)
        elif live.freedoms[place] == MULTIPLIER:
            dual, (low, high) = load(forms.duals, at), cut_ends(hidden, work, unit)
            cut = if_positive(
                dual, low, if_positive(-dual, high, smaller(larger(total, low), high))
            )
            dual -= _OF_MULTIPLIERS * rate * (usual + abs(own)) * _direction(forms, at, total - cut)
            sides = int(work.node.cuts[unit])
            dual = dual if sides & CUT_BELOW else smaller(dual, 0.0)
            store(forms.duals, at, dual if sides & CUT_ABOVE else larger(dual, 0.0))
        store(forms.values, at, value + total * if_positive(own, lines[UPPER_SLOPE], lower))


@inner_kernel
def _direction(forms: Forms, at: int, gradient: Lanes) -> Lanes:
    mean = _MOMENTUM * load(forms.means, at) + (1 - _MOMENTUM) * gradient
    square = _MEMORY * load(forms.squares, at) + (1 - _MEMORY) * gradient * gradient
    store(forms.means, at, mean)
    store(forms.squares, at, square)
    return if_positive(square, mean / root(square), 0.0)
