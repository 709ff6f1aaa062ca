"""Runs the packed network and the trees on a batch of inputs."""

from ...core.compiled import inner_kernel
from ...core.lanes import WIDTH, larger, load, store
from .arrays import PRODUCT, RELU, Problem
from .curves import value_at
from .packing import fill, is_live, multiply, places_of
from .trees import run_trees
from .workspace import Work


@inner_kernel
def run_candidates(problem: Problem, work: Work, count: int) -> int:
    """Fill in the live units' values for the first candidates. Return the rows that they take."""
    hidden, live, values = problem.hidden, work.live, work.forms.values
    points, rows = work.choices.candidates, (count + WIDTH - 1) // WIDTH * WIDTH
    inputs = live.places[problem.columns.starts[-1]]
    fill(values, 0, live.places[hidden.start] * rows, 0.0)
    for _ in range(hidden.passes):
        for row in range(count):
            for place in range(inputs):
                values[place * rows + row] = points[row, live.units[place]]
            if len(problem.trees.roots):
                run_trees(problem, work, rows, row)
        for layer in range(len(hidden.layers) - 1):
            _run_layer(problem, work, layer, rows)
        for at in range(hidden.tested.shape[1]):
            for row in range(count):
                points[row, hidden.tested[0, at]] = value_of(work, rows, row, hidden.tested[1, at])
                if is_live(live, hidden.tested[0, at]):
                    values[live.places[hidden.tested[0, at]] * rows + row] = points[
                        row, hidden.tested[0, at]
                    ]
    return rows


@inner_kernel
def value_of(work: Work, rows: int, row: int, unit: int) -> float:
    """Return a unit's value for a candidate that was run."""
    live = work.live
    return float(
        work.forms.values[live.places[unit] * rows + row]
        if is_live(live, unit)
        else live.fixed[unit]
    )


@inner_kernel
def _run_layer(problem: Problem, work: Work, layer: int, rows: int) -> None:
    hidden, live, values, sums = problem.hidden, work.live, work.forms.values, work.forms.on_sums
    (start, end), function = places_of(hidden, live, layer), hidden.functions[hidden.layers[layer]]
    fill(sums, start * rows, end * rows, 0.0)
    if function != PRODUCT:
        multiply(hidden, work, layer, rows, values, False)
    for place in range(start, end):
        for row in range(0, rows, WIDTH):
            total = load(sums, place * rows + row) + live.bias[place]
            if function == PRODUCT:
                unit = live.units[place]
                one, other = live.places[hidden.first[unit]], live.places[hidden.last[unit] - 1]
                total = load(values, one * rows + row) * load(values, other * rows + row)
            store(values, place * rows + row, larger(total, 0.0) if function == RELU else total)
    for at in range(start * rows, end * rows if function >= 0 else 0):
        values[at] = value_at(hidden.curves, function, values[at])
