"""Translates a Soufflé program to our Datalog, and names any construct that we do not have."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice, product
from typing import cast

import lark

from ..core import limits
from ..core.errors import RulesError, errors_in, suggestion
from ..logic.scope import require_shallow
from ..logic.spelling import unquote
from ..logic.syntax import Syntax, parse_tree, pointing_at
from .builder import ClauseBuilder, Tree, operands_of, subtrees, tokens_of
from .clauses import Clause
from .parser import TERMINALS, parse_program, program_from, require_short
from .premises import Aggregate, Atom, Function, is_positive
from .program import Facts, Program
from .terms import Argument, Expression, Operator, Variable, spell, variables_among

_PRIMITIVES = {"symbol": "symbol", "number": "number", "unsigned": "number", "float": "float"}
_TEXT_AND_COMMENTS = re.compile(r'"(?:[^"\\\n]|\\.)*"|//[^\n]*|/\*.*?\*/', re.S)
_FUNCTORS = "cat|ord|strlen|substr|match|contains|to_\\w+|as|range|autoinc|itof|ftoi|itou|utoi"
_MISSING = {
    r"^[ \t]*#\w+|\.(include|once)\b": "preprocessor",
    r"\.(comp|init|override)\b(?!\s*\()": "components",
    r"\.functor\b|@\w+": "user-defined functors",
    r"\.(limitsize|lattice)\b": "directive",
    r"\[|\bnil\b": "records",
    r"\$\w*|\.type[^\n]*\{": "algebraic data types and counters",
    r"\bchoice-domain\b": "choice",
    r"\)\s*<=\s*\w+\s*\([^()]*\)\s*:-": "subsumption",
    r"\bmean\b": "aggregate",
    r"\^|\b(b(and|or|xor|not|shl|shru?)|l(and|or|xor|not))\b": "operator",
    rf"\b(?=({_FUNCTORS})\s*\()(?P<functor>\w+)|\b(min|max)(?=\s*\([^()]*,)": "functor",
    r"\b0[xb][0-9a-fA-F]+\b|\b\d+u\b": "form of number",
}
_OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_EQUIVALENCE = "{0}(X, X) :- {0}(X, _). {0}(Y, X) :- {0}(X, Y). {0}(X, Z) :- {0}(X, Y), {0}(Y, Z)."


@dataclass(frozen=True)
class FactFile:
    """Holds where and how a program reads a predicate. A kind is "symbol", "number" or "float"."""

    predicate: str
    kinds: tuple[str, ...]
    name: str
    delimiter: str = "\t"
    has_header: bool = False


def is_souffle(text: str) -> bool:
    """Tell Soufflé's Datalog from ours, by a line that declares a relation."""
    return ".decl" in text and bool(re.search(r"^[ \t]*\.decl\s+\w", text, re.M))


def parse_souffle(text: str, source: str | None) -> tuple[Program, list[FactFile]]:
    """Return a Soufflé program's rules and facts, and the files that it asks for."""
    with errors_in(source):
        require_short(text)
        _refuse_missing_constructs(text)
        statements = parse_tree(_grammar(), text, {**TERMINALS, "NAME": "a name"}, "program")
        reader = _Reader(text, source)
        steps = (reader.type, reader.declaration, reader.directive, reader.clause)
        for step in steps:
            for tree in (tree for tree in subtrees(statements) if tree.data == step.__name__):
                with pointing_at(tree, text):
                    step(tree)
        # A relation that has no rules and no facts is still there to be counted and written.
        empty = [Facts(name, [()] * len(kinds)) for name, kinds in reader.kinds.items() if kinds]
        program = program_from(reader.clauses, empty)
        inputs = tuple(file.predicate for file in reader.inputs)
        return replace(program, outputs=tuple(reader.outputs), inputs=inputs), reader.inputs


@cache
def _grammar() -> lark.Lark:
    options = {"parser": "lalr", "propagate_positions": True, "start": ["program"]}
    return lark.Lark.open("souffle.lark", rel_to=__file__, **options)


def _refuse_missing_constructs(text: str) -> None:
    code = _TEXT_AND_COMMENTS.sub(lambda found: re.sub(".", " ", found[0]), text)
    declared = set(re.findall(r"\.decl\s+(\w+)", code))
    for pattern, construct in _MISSING.items():
        for found in re.finditer(pattern, code, re.M):
            if found.groupdict().get("functor") not in declared:
                with pointing_at(lark.Token("", "", found.start()), text):
                    shown = found[0].strip()[:30]
                    raise RulesError(f"rulescope does not run Soufflé's {construct}: {shown}")


class _Reader:
    """Collects what the statements of a program say. Each method reads one kind of statement."""

    def __init__(self, text: str, source: str | None) -> None:
        self.text, self.source = text, source
        self.parents: dict[str, str] = {}
        self.kinds: dict[str, tuple[str, ...]] = {}
        self.inputs: list[FactFile] = []
        self.outputs: list[str] = []
        self.clauses: list[Clause] = []

    def type(self, tree: Tree) -> None:
        first, *others = map(str, tree.children)
        if first.startswith("."):
            self.parents[others[0]] = first[1:].removesuffix("_type")
        else:
            self.parents[first] = others[0] if others else "symbol"

    def declaration(self, tree: Tree) -> None:
        names, *attributes = subtrees(tree)
        kinds = tuple(self._kind_of(attribute.children[1]) for attribute in attributes)
        for name in map(str, names.children):
            if name in self.kinds:
                raise RulesError(f"{name!r} is declared twice")
            self.kinds[name] = kinds
            if "input" in tree.children:
                self.inputs.append(FactFile(name, kinds, f"{name}.facts"))
            if "output" in tree.children:
                self.outputs.append(name)
            if "eqrel" in tree.children:
                self.clauses += parse_program(_EQUIVALENCE.format(spell(name)), self.source).clauses

    def directive(self, tree: Tree) -> None:
        names, *parameters = subtrees(tree)
        given = {str(key): _unquoted(str(value)) for key, value in (p.children for p in parameters)}
        for name in map(self._declared, names.children):
            if tree.children[0] == ".output":
                self.outputs.append(name)
            elif tree.children[0] == ".input":
                self.inputs.append(self._fact_file(name, dict(given)))

    def clause(self, tree: Tree) -> None:
        heads, *condition = subtrees(tree)
        for atom in tree.find_data("atom"):
            self._declared(atom.children[0])
        bodies = (
            list(islice(_alternatives(condition[0]), limits.PREMISES + 1)) if condition else [[]]
        )
        if len(bodies) > limits.PREMISES:
            raise RulesError(f"the rule passes the limit of {limits.PREMISES:,} alternatives")
        for head, body in product(subtrees(heads), bodies):
            builder = _SouffleBuilder(tree, self.text, self.kinds)
            self.clauses.append(builder.clause(head, body, self.source))

    def _fact_file(self, name: str, given: dict[str, str]) -> FactFile:
        file_name, delimiter = given.pop("filename", f"{name}.facts"), given.pop("delimiter", "\t")
        has_header = given.pop("headers", "false") == "true"
        if others := [f"{key}={value}" for key, value in given.items() if value != "file"]:
            raise RulesError(f"rulescope does not run Soufflé's input with {others[0]}")
        return FactFile(name, self.kinds[name], file_name, delimiter or "\t", has_header)

    def _declared(self, name: Syntax) -> str:
        if str(name) not in self.kinds:
            with pointing_at(name, self.text):
                raise RulesError(f"{str(name)!r} is not declared{suggestion(name, self.kinds)}")
        return str(name)

    def _kind_of(self, name: Syntax) -> str:
        base = str(name)
        for _ in self.parents:
            base = self.parents.get(base, base)
        if base not in _PRIMITIVES:
            with pointing_at(name, self.text):
                raise RulesError(f"the type {str(name)!r} is not declared")
        return _PRIMITIVES[base]


def _unquoted(value: str) -> str:
    return unquote(value) if value.startswith('"') else value


def _alternatives(tree: Tree, depth: int = 0, *, negated: bool = False) -> Iterator[list[Tree]]:
    """Yield the bodies without `;`, and with `!` only before atoms, that make up a condition."""
    require_shallow(depth // 2)
    if tree.data == "negation":
        yield from _alternatives(subtrees(tree)[0], depth + 1, negated=not negated)
    elif tree.data in ("disjunction", "body"):
        parts = (_alternatives(part, depth + 1, negated=negated) for part in subtrees(tree))
        if (tree.data == "disjunction") != negated:
            yield from chain.from_iterable(parts)
        else:
            choices = product(*(islice(part, limits.PREMISES + 1) for part in parts))
            yield from (list(chain.from_iterable(chosen)) for chosen in choices)
    elif tree.data == "truth":
        yield from [[]] if (tree.children[0] == "true") != negated else []
    elif negated and tree.data == "comparison":
        left, relation, right = tree.children
        opposite = lark.Token("RELATION", _OPPOSITES[str(relation)])
        yield [Tree("comparison", [left, opposite, right], tree.meta)]
    else:
        yield [Tree("negation", [tree], tree.meta) if negated else tree]


class _SouffleBuilder(ClauseBuilder):
    """Builds a clause in which every name is a variable, and types decide what `/` does."""

    def __init__(self, whole: Tree, text: str, kinds: Mapping[str, tuple[str, ...]]) -> None:
        super().__init__(whole, text, {name: (len(each), None) for name, each in kinds.items()})
        self._names: dict[str, str] = {"_": "_"}
        self._floats = {
            _identity(token)
            for atom in whole.find_data("atom")
            for kind, argument in zip(kinds[str(atom.children[0])], atom.children[1:], strict=False)
            for token in operands_of(argument)
            if kind == "float"
        }
        # Soufflé converts no types, so all that is compared with a float is one.
        tests = [list(operands_of(test)) for test in whole.find_data("comparison")]
        for test in tests * len(tests):
            if any(map(self.is_fractional, test)):
                self._floats.update(map(_identity, test))

    def expression(self, syntax: Syntax, depth: int) -> Expression:
        if isinstance(syntax, lark.Token) and syntax.type == "NAME":
            syntax = syntax.update("VARIABLE")
        return super().expression(syntax, depth)

    def variable(self, token: lark.Token) -> Variable:
        if token not in self._names:
            bare = token.replace("?", "") or "X"
            name = f"_{bare}" if bare[0].isdigit() else bare[0].upper() + bare[1:]
            while name in self._names.values():
                name += "_"
            self._names[str(token)] = name
        return super().variable(token.update(value=self._names[token]))

    def operator(self, product: Tree, at: int) -> Operator:
        sign = str(product.children[at])
        if sign == "/" and any(map(self.is_fractional, operands_of(product))):
            return "over"
        return "\\" if sign == "%" else cast(Operator, sign)

    def is_fractional(self, token: lark.Token) -> bool:
        return _identity(token) in self._floats or super().is_fractional(token)

    def aggregate(self, tree: Tree, result: Argument) -> Aggregate:
        name, *value, body = tree.children
        first, *others = list(islice(_alternatives(cast(Tree, body)), 2)) or [[]]
        if others or not first:
            raise RulesError("rulescope does not run Soufflé's aggregates over ; or true")
        shadowed = {name: self._names.get(name) for name in self._shadowing(tree)}
        self._names |= {name: self.fresh_variable().name for name in shadowed}
        self.add_premises(first)
        terms = tuple(map(self.argument, value)) or (1,)
        self._names = {name: ours for name, ours in (self._names | shadowed).items() if ours}
        return Aggregate(result, cast(Function, str(name)), terms, ())

    def _shadowing(self, aggregate: Tree) -> list[str]:
        """Return the variables of an aggregate's value that hide one of the same name outside.

        In `a(x), n = sum x : b(x)`, Soufflé adds up all of b.
        """
        _, *value, body = aggregate.children
        inside = {
            t.start_pos for tree in self.whole.find_data("aggregate") for t in tokens_of(tree)
        }
        outside = {token for token in tokens_of(self.whole) if token.start_pos not in inside}
        names = outside.intersection(tokens_of(cast(Tree, body)), tokens_of(Tree("value", value)))
        return sorted(str(name) for name in names if name.type == "NAME" and name != "_")

    def finished(self, aggregate: Aggregate) -> Aggregate:
        """List the aggregate's own variables as terms, since Soufflé takes every way to match.

        A `_` counts as a variable, except in a sum for which Soufflé first builds a relation.
        """
        if aggregate.function in ("min", "max"):
            return aggregate
        first, *others = [each for each in aggregate.body if isinstance(each, Atom)] or [Atom("")]
        repeats = sum(isinstance(a, Variable) for a in first.arguments) > len(first.variables)
        if aggregate.function == "count" or not (others or repeats):
            matched = (v for atom in filter(is_positive, aggregate.body) for v in atom.variables)
            aggregate = aggregate.given(
                {v: self.fresh_variable() for v in matched if v.is_anonymous}
            )
        inner = variables_among(aggregate.inner_arguments)
        own = [v for v in inner if not v.is_anonymous and v not in aggregate.shared]
        value = aggregate.terms if aggregate.function == "sum" or not own else ()
        return replace(aggregate, terms=tuple(dict.fromkeys([*value, *own])))


def _identity(token: lark.Token) -> str | int | None:
    """Return a variable's name, which has one type in a clause, or any other token's place."""
    return str(token) if token.type == "NAME" and token != "_" else token.start_pos
