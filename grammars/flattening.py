"""Rewrites a grammar so that each pair of brackets, with all between them, acts as one symbol."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import count, product

from .brackets import Brackets
from .grammar import Grammar

Body = tuple[Hashable, ...]  # an integer is a symbol, and anything else a name
Rules = dict[Hashable, list[Body]]
_MOST_BODIES = 5_000  # for one rule, once those are inlined that leave a bracket open
_DEEPEST_INLINING = 50


class NotNested(Exception):
    """Raised when a grammar cannot be written with the brackets matched within each rule."""


class Flattening:
    """Holds the `rules` of several grammars, in which no bracket is left.

    Grammar n starts at the name `(n, 0)`. `pairs` has the new symbol for each opening bracket, name
    of what stands inside, and closing bracket. A bracket that is one choice among other symbols, as
    in a quoted string, nests nothing. `inert` has the new symbol for such a bracket.
    """

    def __init__(self, grammars: Sequence[Grammar], brackets: Brackets) -> None:
        self.rules: Rules = {}
        self.pairs: dict[tuple[int, Hashable, int], int] = {}
        self.inert: dict[int, int] = {}
        self._brackets, self._new_symbols = brackets, count(len(grammars[0].alphabet))
        self._given: Rules = {
            (side, rule): [tuple(i if i >= 0 else (side, ~i) for i in body) for body in bodies]
            for side, grammar in enumerate(grammars)
            for rule, bodies in enumerate(grammar.rules)
        }
        if not any(grammar.is_self_embedding for grammar in grammars):
            self.rules = self._given
            return
        self._given = {name: self._with_inert(bodies) for name, bodies in self._given.items()}
        for name, bodies in list(self._given.items()):
            if len(bodies) == 1 and len(bodies[0]) == 1:  # as a parsed rule calls its alternatives
                self._given[name] = self._given.get(bodies[0][0], bodies)
        for name, bodies in list(self._given.items()):
            self._given |= _as_loops(name, bodies)
        self._flatten([(side, 0) for side in range(len(grammars))])

    def _with_inert(self, bodies: list[Body]) -> list[Body]:
        """Rename the brackets that a rule offers in the same place as a symbol of another kind."""
        steps = defaultdict(set)
        for first, *rest in filter(None, bodies):
            steps[tuple(rest)].add(self._brackets.step(first) if isinstance(first, int) else None)

        def renamed(body: Body) -> Body:
            first = body[0] if body else None
            is_bracket = isinstance(first, int) and self._brackets.step(first)
            if not isinstance(first, int) or not is_bracket or len(steps[body[1:]] - {None}) == 1:
                return body
            if first not in self.inert:
                self.inert[first] = next(self._new_symbols)
            return (self.inert[first], *body[1:])

        return list(map(renamed, bodies))

    def _flatten(self, pending: list[Hashable]) -> None:
        self._unmatched = self._find_unmatched()
        while pending:
            if (name := pending.pop()) not in self.rules:
                bodies = [each for body in self._given[name] for each in self._inlined(body, 0)]
                self.rules[name] = list(map(self._flat, bodies))
                pending += (item for body in bodies for item in body if not isinstance(item, int))

    def _find_unmatched(self) -> set[Hashable]:
        """Return the rules that derive strings whose brackets do not match."""
        ends: dict[Hashable, float] = {}
        lows: dict[Hashable, float] = {}
        for _ in range(2 * len(self._given) + 2):
            before = len(ends), sum(lows.values())
            for name, bodies in self._given.items():
                for body in bodies:
                    depth = low = 0.0
                    for item in body:
                        step = (
                            self._brackets.step(item)
                            if isinstance(item, int)
                            else ends.get(item, math.nan)
                        )
                        low, depth = min(low, depth + lows.get(item, min(step, 0))), depth + step
                    if not math.isnan(depth):
                        if ends.setdefault(name, depth) != depth:
                            raise NotNested
                        lows[name] = min(lows.get(name, 0), low)
            if before == (len(ends), sum(lows.values())):
                return {name for name in ends if ends[name] or lows[name]}
        raise NotNested

    def _inlined(self, body: Body, depth: int) -> Iterator[Body]:
        """Yield the forms of a body in which no rule is left that has unmatched brackets."""
        options = []
        for item in body:
            if item in self._unmatched and depth < _DEEPEST_INLINING:
                options.append(
                    [each for b in self._given[item] for each in self._inlined(b, depth + 1)]
                )
            elif item in self._unmatched:
                raise NotNested
            else:
                options.append([(item,)])
        if math.prod(map(len, options)) > _MOST_BODIES:
            raise NotNested
        return (sum(parts, ()) for parts in product(*options))

    def _flat(self, body: Body) -> Body:
        """Replace each outermost pair of brackets with its symbol."""
        levels: list[list[Hashable]] = [[]]
        for item in body:
            if item in self._brackets.calls:
                levels.append([item])
            elif item not in self._brackets.returns:
                levels[-1].append(item)
            elif len(levels) == 1:
                raise NotNested
            else:
                call, *inside = levels.pop()
                self.rules[name := ("inside", *inside)] = [tuple(inside)]
                assert isinstance(call, int) and isinstance(item, int)  # noqa: PT018
                levels[-1].append(
                    self.pairs.setdefault((call, name, item), next(self._new_symbols))
                )
        if len(levels) > 1:
            raise NotNested
        return tuple(levels[0])


def _as_loops(name: Hashable, bodies: list[Body]) -> Rules:
    """Return rules for the same strings, in which this one no longer begins or ends with itself.

    Its strings are operands with operators before, after and between them. Written so, even an
    ambiguous `sum: sum "+" sum` needs only finitely many states.
    """
    kinds: dict[tuple[bool, ...], list[Body]] = {
        kind: [] for kind in product((False, True), repeat=2)
    }
    for body in (body for body in bodies if body != (name,)):
        begins, ends = body[:1] == (name,), body[-1:] == (name,)
        kinds[begins, ends].append(body[begins : len(body) - ends])
    if len(kinds[False, False]) == len(bodies):
        return {}
    before, core, after, more = ((name, part) for part in ("before", "core", "after", "more"))
    return {
        name: [(before, core, after, more)],
        before: [(), *((*body, before) for body in kinds[False, True])],
        core: kinds[False, False],
        after: [(), *((*body, after) for body in kinds[True, False])],
        more: [(), *((*body, before, core, after, more) for body in kinds[True, True])],
    }
