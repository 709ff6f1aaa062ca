"""Infers the primitive type of each expression in a Soufflé clause.

Soufflé converts nothing by itself. So all that is compared or computed together has one type, and
it is enough that an attribute, a literal or a function gives the type of one of them.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence

import lark

from ..logic.syntax import Syntax
from .builder import Tree, subtrees, tokens_of

_PRIMITIVES = ("float", "unsigned", "number", "symbol")  # if a clause mixes them, the first holds
_SIGNATURES: Mapping[str, tuple[str | None, ...]] = {  # the result, then the operands
    "cat": ("symbol", "symbol", "symbol"),
    "strlen": ("number", "symbol"),
    "substr": ("symbol", "symbol", "number", "number"),
    "match": (None, "symbol", "symbol"),
    "contains": (None, "symbol", "symbol"),
    "ord": ("number",),
    "to_string": ("symbol",),
    "to_number": ("number",),
    "to_unsigned": ("unsigned",),
    "to_float": ("float",),
}
_OPERANDS = {  # the children that have the type of their tree
    **dict.fromkeys(["comparison", "infix", "sum", "product"], slice(0, None, 2)),
    **dict.fromkeys(["signed", "call"], slice(1, None)),
    "power": slice(None),
    "aggregate": slice(1, -1),
}


class Types:
    """Holds the expressions of a clause in groups that have one type.

    `attributes` gives the primitive types of a relation, and `primitive` the one behind a type.
    """

    def __init__(
        self,
        parts: Sequence[Tree],
        attributes: Callable[[Syntax], Sequence[str]],
        primitive: Callable[[Syntax], str],
    ) -> None:
        self._parent: dict[Hashable, Hashable] = {}
        self._known: list[tuple[Syntax, str | None]] = []
        self._owners = _owners_of_local_variables(parts)
        for tree in (tree for part in parts for tree in part.iter_subtrees()):
            if tree.data == "atom":
                self._known += zip(tree.children[1:], attributes(tree.children[0]), strict=False)
            elif tree.data == "call" and tree.children[0] == "as":
                self._known.append((tree, primitive(tree.children[-1])))
            elif tree.data in ("call", "test") and tree.children[0] in _SIGNATURES:
                kinds = _SIGNATURES[str(tree.children[0])]
                self._known += zip([tree, *tree.children[1:]], kinds, strict=False)
            else:
                self._join_operands(tree)
        self._known += ((t, _of_literal(t)) for part in parts for t in tokens_of(part))
        self._kinds: dict[Hashable, set[str | None]] = {}
        for syntax, kind in self._known:
            self._kinds.setdefault(self._group(syntax), set()).add(kind)

    def of(self, syntax: Syntax) -> str:
        """Return the type of an expression. It is "number" if nothing says otherwise."""
        while isinstance(syntax, lark.Tree) and syntax.data == "infix":
            syntax = syntax.children[0]  # the builder regroups these trees
        kinds = self._kinds.get(self._group(syntax), ())
        return next((kind for kind in _PRIMITIVES if kind in kinds), "number")

    def _join_operands(self, tree: Tree) -> None:
        if tree.data == "aggregate" and tree.children[0] == "mean":
            self._known.append((tree, "float"))
        elif tree.data in _OPERANDS:
            for operand in tree.children[_OPERANDS[str(tree.data)]]:
                self._parent[self._group(operand)] = self._group(tree)

    def _group(self, syntax: Syntax) -> Hashable:
        member: Hashable = id(syntax)
        if isinstance(syntax, lark.Token) and syntax.type == "NAME" and syntax != "_":
            member = str(syntax), self._owners.get(id(syntax))
        while (parent := self._parent.get(member, member)) != member:
            self._parent[member] = self._parent.get(parent, parent)
            member = parent
        return member


def _of_literal(token: lark.Token) -> str | None:
    if token.type == "NUMBER":
        return "float" if "." in token else "unsigned" if token.endswith("u") else None
    return "symbol" if token.type == "STRING" else None


def _owners_of_local_variables(parts: Sequence[Tree]) -> dict[int, int]:
    """Map each token of a variable that is an aggregate's own to that aggregate, by identity."""
    whole = Tree("clause", list(parts))
    aggregates = list(whole.find_data("aggregate"))
    inside = {id(token) for tree in aggregates for token in tokens_of(tree)}
    outside = {str(token) for token in tokens_of(whole) if id(token) not in inside}
    owners: dict[int, int] = {}
    for tree in aggregates:
        hiding = set(map(str, tokens_of(Tree("value", tree.children[1:-1]))))
        hiding &= set(map(str, tokens_of(subtrees(tree)[-1])))
        own = (token for token in tokens_of(tree) if token in hiding or token not in outside)
        owners |= {id(token): id(tree) for token in own}
    return owners
