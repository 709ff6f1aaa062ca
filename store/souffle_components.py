"""Expands the components of a Soufflé program into plain statements."""

from collections.abc import Container, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from ..core import limits
from ..core.errors import RulesError
from ..logic.syntax import pointing_at
from .builder import Tree, subtrees

_Definition = tuple[Tree, ...]
"""A component after all that enclose it, of which the first is the program."""


class Scope(NamedTuple):
    """Holds the instances that a statement lies in, and what its type parameters stand for."""

    instances: tuple[str, ...] = ()
    parameters: Mapping[str, str] = {}

    def own(self, name: object) -> str:
        """Return the full name of something that is declared here."""
        return ".".join([*self.instances, str(name)])

    def resolve(self, name: object, declared: Container[str]) -> str:
        """Return the full name of what a name means here: the innermost that is declared."""
        depths = range(len(self.instances), 0, -1)
        names = (".".join([*self.instances[:depth], str(name)]) for depth in depths)
        return next((full for full in names if full in declared), str(name))

    def bound(self, name: object) -> str:
        """Return what a parameter stands for, and any other name as it is."""
        return self.parameters.get(str(name), str(name))


def expanded(program: Tree, text: str) -> list[tuple[Tree, Scope]]:
    """Return the statements of a program and of all its instances, each with its scope."""
    return list(_Expander(text).statements((program,), Scope(), frozenset(), 0))


class _Expander:
    """Follows instances and base components, and counts the statements that they give."""

    def __init__(self, text: str) -> None:
        self._text, self._visits = text, count(1)

    def statements(
        self, component: _Definition, scope: Scope, overridden: frozenset[str], depth: int
    ) -> Iterator[tuple[Tree, Scope]]:
        """Yield what a component inherits and states, but no rule for an `overridden` relation."""
        if depth > limits.CONDITION_NESTING:
            raise RulesError(
                f"components nest deeper than the limit of {limits.CONDITION_NESTING}, "
                "or one holds itself"
            )
        parts = subtrees(component[-1])[bool(depth) :]
        replaced = overridden | {str(p.children[0]) for p in parts if p.data == "override"}
        for part in parts:
            with pointing_at(part, self._text):
                if depth and next(self._visits) > (most := limits.EXPANDED_STATEMENTS):
                    raise RulesError(f"the components pass the limit of {most:,} statements")
                if part.data == "use":
                    base, inner = self._used(part, component[:-1], scope)
                    yield from self.statements(base, inner, replaced, depth + 1)
                elif part.data == "instance":
                    used, inner = self._used(subtrees(part)[0], component, scope)
                    inner = inner._replace(instances=(*scope.instances, str(part.children[0])))
                    yield from self.statements(used, inner, frozenset(), depth + 1)
                else:
                    yield _without_heads(part, overridden) if part.data == "clause" else part, scope

    def _used(self, use: Tree, place: _Definition, scope: Scope) -> tuple[_Definition, Scope]:
        """Return the component that `Name<Arguments>` means, and the scope inside it."""
        name, *arguments = map(scope.bound, use.children)
        if (component := _find(name, place, scope, set())) is None:
            raise RulesError(f"the component {name!r} is not declared")
        _, *parameters = map(str, subtrees(component[-1])[0].children)
        if len(parameters) != len(arguments):
            raise RulesError(f"{name} has {len(parameters)} parameters, not {len(arguments)}")
        return component, scope._replace(parameters=dict(zip(parameters, arguments, strict=True)))


def _find(
    name: str, place: _Definition, scope: Scope, seen: set[tuple[str, int]]
) -> _Definition | None:
    """Return the innermost component of a name, among those declared or inherited at a place."""
    for depth in range(len(place), 0, -1):
        if (visit := (name, id(place[depth - 1]))) in seen:
            continue
        parts = subtrees(place[depth - 1])
        for part in (part for part in parts if part.data == "component"):
            if subtrees(part)[0].children[0] == name:
                return (*place[:depth], part)
        seen.add(visit)
        for use in (part for part in parts[1:] if part.data == "use"):
            base = _find(scope.bound(use.children[0]), place[: depth - 1], scope, set(seen))
            if base and (found := _find(name, base, scope, seen)):
                return found
    return None


def _without_heads(clause: Tree, relations: Container[str]) -> Tree:
    heads, *body = subtrees(clause)
    kept = [h for h in subtrees(heads) if str(h.children[0]).partition(".")[0] not in relations]
    return Tree("clause", [Tree("heads", list(kept)), *body], clause.meta)
