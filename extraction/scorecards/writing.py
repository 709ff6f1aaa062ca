"""Writes a card's lines as a score: grouped by column, as bands, the weightiest first."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate, count

from ...core.arrays import Array
from ...logic import conditions as c
from ...logic.decimals import significant
from ...logic.features import Label
from ...logic.simplify import merge_categories, plain_path
from .card import Card, Line


def score_names(labels: Sequence[Label], taken: Collection[str]) -> list[str]:
    """Return a name for the score of each class, or just "points" if there are no labels."""
    names: list[str] = []
    for stem in [
        each if isinstance(each, str) and each else f"class_{each}" for each in labels
    ] or ["points"]:
        numbered = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        names.append(
            next(name for name in numbered if name not in (*taken, *names, "prediction", "rule"))
        )
    return names


def score_of(card: Card, points: Array, total: int, name: str) -> c.Score:
    """Return one total of a card as a score with these points."""
    atoms, values = card.binned.atoms, card.in_own_units()
    base, by_column = float(points[total]), defaultdict[object, list[int]](list)
    for at, line in enumerate(card.lines):
        if line.total == total and line.conditions and points[at]:
            by_column[_column_of(card, line)].append(at)

    def weight(own: list[int]) -> float:
        added = points[own] @ values[own]
        return float(card.loss.weights @ abs(added - card.loss.weights @ added))

    written: list[c.Line] = []
    for own in sorted(by_column.values(), key=weight, reverse=True):
        by_group = defaultdict[int, dict[int, float]](lambda: defaultdict(float))
        slopes: list[c.Slope] = []
        for line, amount in ((card.lines[at], float(points[at])) for at in own):
            if line.column is not None:
                slopes.append(_slope(atoms.features[line.column].name, line, amount))
            elif len(line.literals) > 1:
                written.append((c.Band(_conjunction(card, line.literals), amount),))
            else:  # what the opposite of a test adds, the test itself takes from the base
                (literal,) = line.literals
                base += amount * (literal & 1)
                by_group[card.binned.group_of(literal)][literal >> 1] += (
                    -amount if literal & 1 else amount
                )
        written += sorted(slopes, key=lambda slope: (slope.side is not None, slope.knot))
        for group in sorted(by_group, reverse=True):
            bands, moved = _bands(card, by_group[group])
            written, base = [*written, bands], base + moved
    return c.Score(name, tuple(written), _tidy(base))


def _column_of(card: Card, line: Line) -> object:
    """Return the name of the one column that a line reads, or else something that is its own."""
    atoms = card.binned.atoms
    if line.column is not None:
        return atoms.features[line.column].name
    names = c.features_read(atoms.tests[line.literals[0] >> 1])
    return names[0] if names and len(line.literals) == 1 else line


def _slope(name: str, line: Line, points: float) -> c.Slope:
    if not line.side:
        return c.Slope(points, name)
    return c.Slope(points, name, "above" if line.side > 0 else "below", line.knot)


def _conjunction(card: Card, literals: Iterable[int]) -> c.Condition:
    atoms = card.binned.atoms
    tests = (atoms.literal(each >> 1, negated=bool(each & 1)) for each in literals)
    return merge_categories(plain_path(tests, set()), {f.name: f for f in atoms.features})


def _bands(card: Card, by_atom: dict[int, float]) -> tuple[tuple[c.Band, ...], float]:
    """Return the bands for the points of one group's atoms, and what those add to the base.

    Points read best as gains, so tests that take points away give way to their opposites.
    """
    atoms, total = card.binned.atoms, sum(by_atom.values())
    order = sorted(by_atom)
    first, opposite = atoms.tests[order[0]], atoms.literal(order[0], negated=True)
    if isinstance(first, c.Compare) and first.relation != "=":
        is_flipped = total < 0 and isinstance(opposite, c.Compare)
        order = order[::-1] if (first.relation == ">") == is_flipped else order
        points = list(accumulate(by_atom[atom] for atom in order))
    else:
        is_plain = isinstance(opposite, c.Member) and not opposite.excluded
        is_flipped = total < 0 and is_plain and len(order) == 1
        order.sort(key=by_atom.__getitem__)
        points = [by_atom[atom] for atom in order]
    bands = [
        c.Band(atoms.literal(atom, negated=is_flipped), _tidy(-each if is_flipped else each))
        for atom, each in zip(order, points, strict=True)
    ]
    return tuple(reversed(bands)), total * is_flipped


def _tidy(amount: float) -> float:
    """Return a sum of short decimals without the noise of adding them."""
    return significant(amount, 13)
