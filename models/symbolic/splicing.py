"""Turns a piecewise function into an element: curves, one bent line, and a tree for its jumps."""

from dataclasses import replace
from functools import cache
from itertools import groupby

import numpy as np

from ...core.arrays import Array
from ..curves import LINE, Curve, Unknown
from ..graph import UnreadableModel
from .curving import filled, of_one_column
from .elements import Affine, Choice, Element, Gappy, Scaled, Values
from .piecewise import ONE, ROOT, Piecewise, Term
from .trees import stepped

_NO_JUMP = 4  # times the rounding on its two sides


def spliced(chain: Piecewise) -> Element:
    """Return the element for a chain. One without a formula is unknown, if it is on one column."""
    builder, root = chain.root.builder, chain.root.element
    if chain.step is None:
        return root
    if (lookup := builder.as_lookup(root)) and not isinstance(lookup.key, Choice):
        return lookup.then(chain.exact)
    present, gaps = builder.present(root)
    in_gaps = float(chain.exact(np.array([np.nan]))[0]) if gaps else np.nan
    tidy = _tidied(chain)
    if not isinstance(root, Scaled):
        if tidy is None:
            raise UnreadableModel("it has no formula that is finite on all of its inputs")
        form = _form(tidy, present)
        if not gaps:
            return form
        return (
            Gappy(form, gaps) if np.isnan(in_gaps) else filled(builder, Gappy(form, gaps), in_gaps)
        )

    def exact(values: Values) -> Values:
        return chain.exact(root.exact(values))

    if builder.inputs.features[root.column].or_missing:
        in_gaps = float(exact(np.array([np.nan]))[0])
    if tidy is None:
        if (chain.is_fixed & ~np.isfinite(chain.weights[ONE])).any():
            name = builder.inputs.features[root.column].name
            raise UnreadableModel(f"it gives inf or NaN for some values of {name!r} in the domain")
        unknown = Unknown(parameters=(builder.step_name,), run=chain.exact)
        return replace(of_one_column(builder, root, unknown, chain.exact), when_missing=in_gaps)
    name = builder.step_name

    @cache
    def inner() -> tuple[Affine, float]:
        later, builder.step_name = builder.step_name, name
        form = _form(tidy, present)
        builder.step_name = later
        if not builder.inputs.features[root.column].or_missing:
            return form, 0.0
        usual = present.exact(np.array([np.nan])).astype(np.float64)
        at = max(0, int(np.searchsorted(tidy.starts, usual[0], side="right")) - 1)
        return form, float(tidy.at(usual)[at])

    return Scaled(
        root.column,
        exact,
        when_missing=in_gaps,
        roundings=2,
        was_float32=root.is_float32 or chain.dtype == np.float32,
        inner=inner,
        is_monotone=root.is_monotone and _is_monotone(tidy),
    )


def _tidied(chain: Piecewise) -> Piecewise | None:
    """Return the chain without what only complicates it, or None if it has no finite formula."""
    (low, high), (first, last) = chain.root.ends, chain.spans
    with np.errstate(all="ignore"):
        is_finite = np.isfinite(chain.sizes) & ~np.isnan(chain.error)
        is_finite &= chain.sizes <= (
            np.finfo(chain.dtype).max if chain.dtype.kind == "f" else np.inf
        )
        if not (is_finite | (last < low) | (high < first)).all() or not is_finite.any():
            return None
        # Rounding alone can bring the root to an interval that is left out here.
        error = chain.error if is_finite.all() else np.full(len(first), np.inf)
        chain = replace(chain, error=error).on(chain.starts[is_finite])
        chain = replace(chain, root=replace(chain.root, top=float(last[is_finite][-1])))
        weights, error = (
            {term: own.copy() for term, own in chain.weights.items()},
            chain.error.copy(),
        )
        # A single point takes a neighbour's formula, if that gives its value.
        is_point = chain.spans[0] == chain.spans[1]
        values, epsilon = chain.at(chain.starts), chain.root.builder.epsilon
        for shift in (1, -1):
            other = np.clip(np.arange(len(error)) + shift, 0, len(error) - 1)
            taken = replace(
                chain, weights={term: own[other] for term, own in chain.weights.items()}
            )
            distance = abs(taken.at(chain.starts) - values) / epsilon
            fits = is_point & (distance <= _NO_JUMP * _finite(chain.error + chain.error[other]))
            fits &= chain.spans[0, other] < chain.spans[1, other]
            for term, own in weights.items():
                own[fits] = taken.weights[term][fits]
            error[fits] += distance[fits]
            is_point &= ~fits
    return replace(chain, weights=weights, error=error)


def _finite(errors: Array) -> Array:
    return np.nan_to_num(errors, posinf=0.0)


def _jumps(chain: Piecewise) -> tuple[Array, Array]:
    """Return by how much it jumps at each start but the first: in earnest, and by rounding only."""
    with np.errstate(all="ignore"):
        before = chain.at(np.append(chain.starts[1:], chain.root.top))[:-1]
        jumps = chain.at(chain.starts)[1:] - before
    # The last value of an interval lies one float before the next start.
    step = abs(before - chain.at(chain.spans[1])[:-1])
    reach = _finite(chain.error[1:] + chain.error[:-1]) * chain.root.builder.epsilon + step
    is_small = abs(jumps) <= _NO_JUMP * reach
    return np.where(is_small, 0, jumps), np.where(is_small, jumps, 0)


def _is_monotone(chain: Piecewise) -> bool:
    rises = [np.diff(part, axis=0).ravel() for part in chain.parts(chain.spans).values()]
    changes = np.concatenate([*rises, _jumps(chain)[0]])
    return bool((changes >= 0).all() or (changes <= 0).all())


def _form(chain: Piecewise, root: Element) -> Affine:
    builder, (low, high) = chain.root.builder, chain.root.ends
    knots = np.append(chain.starts, chain.root.top)
    terms: list[tuple[float, Element]] = []
    at_start = float(chain.at(chain.starts)[0])
    for term, weights in chain.weights.items():
        for weight, group in groupby(range(len(weights)), weights.__getitem__):
            if term[0] != LINE and weight:
                places = list(group)
                ends = float(knots[places[0]]), float(knots[places[-1] + 1])
                is_whole = (
                    places[0] == 0 or ends[0] <= low,
                    places[-1] == len(weights) - 1 or high <= ends[1],
                )
                terms.append((weight, _curve_between(chain, root, term, ends, is_whole)))
                at_start -= weight * float(term[0](term[1] * ends[0] + term[2]))
    slopes = chain.slopes
    if (slopes == slopes[0]).all():
        terms += [(slopes[0], root), (-slopes[0] * knots[0], 1.0)] if slopes[0] else []
    else:
        values = np.append(0, np.cumsum(slopes * np.diff(knots)))
        is_bend = np.array([True, *(slopes[1:] != slopes[:-1]), knots[-1] > knots[-2]])
        is_bend[-2] |= not is_bend[-1]
        bent = Curve.through(knots[is_bend], values[is_bend])
        terms.append((1.0, builder.activate([root], bent)[0]))
    jumps, smoothed = _jumps(chain)
    if jumps.any():
        tested = root
        if chain.slack:
            tested = builder.as_affine(root)
            tested = replace(tested, rounding=tested.rounding + chain.slack)
        levels = np.append(0, np.cumsum(jumps[jumps != 0]))[:, None]
        cuts = chain.spans[1, :-1][jumps != 0].tolist()
        terms.append((1.0, stepped(builder, tested, cuts, levels, np.float64)[0]))
    form = builder.as_affine(builder.weighted_sum((at_start, 1.0), *terms))
    drift = abs(np.cumsum(np.append(0, smoothed))).max() / builder.epsilon
    return replace(form, rounding=_rounding(chain, root) + float(drift))


def _curve_between(
    chain: Piecewise,
    root: Element,
    term: Term,
    ends: tuple[float, float],
    is_open: tuple[bool, bool],
) -> Element:
    """Return a term, which stays level outside two ends unless the root cannot pass them."""
    builder, (curve, slope, offset) = chain.root.builder, term
    if not all(is_open):
        (root,) = builder.activate([root], Curve("clip", ends))
    return builder.activate([builder.weighted_sum((slope, root), (offset, 1.0))], curve)[0]


def _rounding(chain: Piecewise, root: Element) -> float:
    """Bound the chain's own rounding, and what it makes of that of its root."""
    builder, sizes = chain.root.builder, abs(chain.spans).max(axis=0)
    if isinstance(root, Scaled) and not root.inner:  # whose error shrinks with its size
        moves = root.roundings * (sizes + 2 * root.offsets) + chain.slack
    else:
        moves = np.full(len(sizes), builder.as_affine(root).rounding + chain.slack)
    steepest = abs(chain.slopes)
    with np.errstate(all="ignore"):
        reached = chain.spans + np.array([[-1], [1]]) * moves * builder.epsilon
        for (curve, slope, offset), weights in chain.weights.items():
            if (curve, slope, offset) not in (ONE, ROOT):
                own = curve.steepest(*np.sort(slope * reached + offset, axis=0))
                steepest = steepest + np.where(weights == 0, 0, abs(weights * slope) * own)
        # Rounding can move the root into a neighbour, which may be steeper.
        padded = np.pad(steepest, 1)
        steepest = np.maximum(np.maximum(padded[:-2], padded[2:]), steepest)
        total = chain.error + np.where(steepest == 0, 0, steepest * moves)
    return float(np.nan_to_num(total, nan=np.inf, posinf=np.inf).max())
