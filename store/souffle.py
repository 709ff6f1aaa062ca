"""Translates a Soufflé program to our Datalog, and names any construct that we do not have."""

import re
from collections.abc import Mapping
from functools import partial
from itertools import islice, product

import lark

from ..core import limits
from ..core.errors import RulesError, errors_in, suggestion
from ..logic.syntax import Syntax, grammar, parse_tree, pointing_at
from .builder import Tree, subtrees
from .clauses import Clause
from .declarations import FactFile, fact_file
from .parser import TERMINALS, parse_program, program_from, require_short
from .program import Facts, Program
from .souffle_clauses import SouffleBuilder, alternatives, symbol_of
from .souffle_components import Scope, expanded
from .souffle_types import Types
from .terms import spell

_PRIMITIVES = ("symbol", "number", "unsigned", "float")
_TEXT_AND_COMMENTS = re.compile(r'"(?:[^"\\\n]|\\.)*"|//[^\n]*|/\*.*?\*/', re.S)
_MISSING = {
    r"^[ \t]*#\w+|\.(include|once)\b(?!\s*\()": "preprocessor",
    r"\.functor\b(?!\s*\()|@\w+": "user-defined functors",
    r"\.(limitsize|lattice)\b(?!\s*\()": "directive",
    r"\$[A-Za-z_][\w.]*|\.type\s+[\w.]+\s*=\s*\w+\s*\{": "algebraic data types",
    r"\[|\bnil\b": "records",
    r"\$": "counter",
    r"\bchoice-domain\b": "choice",
}
_EQUIVALENCE = "{0}(X, X) :- {0}(X, _). {0}(Y, X) :- {0}(X, Y). {0}(X, Z) :- {0}(X, Y), {0}(Y, Z)."


def is_souffle(text: str) -> bool:
    """Tell Soufflé's Datalog from ours, by a line that declares a relation or a component."""
    words = [word for word in (".decl", ".comp", ".init") if word in text]
    return any(re.search(rf"^[ \t]*\{word}\s+\w", text, re.M) for word in words)


def parse_souffle(text: str, source: str | None) -> tuple[Program, list[FactFile]]:
    """Return a Soufflé program's rules and facts, and the files that it asks for."""
    with errors_in(source):
        require_short(text)
        _refuse_missing_constructs(text)
        names = {**TERMINALS, "NAME": "a name", "NOT": "an operator"}
        parser = grammar("souffle.lark", "program", beside=__file__)
        statements = expanded(parse_tree(parser, text, names, "program"), text)
        reader = _Reader(text, source)
        steps = (reader.subsumption, reader.type, reader.declaration, reader.directive)
        for step in (*steps, reader.clause):
            for tree, scope in (each for each in statements if each[0].data == step.__name__):
                with pointing_at(tree, text):
                    step(tree, scope)
        # A relation that has no rules and no facts is still there to be counted and written.
        empty = [Facts(name, [()] * len(kinds)) for name, kinds in reader.kinds.items() if kinds]
        program = program_from(reader.clauses, empty)
        declared = Program(
            outputs=tuple(file.predicate for file in reader.outputs),
            inputs=tuple(file.predicate for file in reader.inputs),
            output_files=tuple(reader.outputs),
            kinds=tuple(reader.kinds.items()),
        )
        return program + declared, reader.inputs


def _refuse_missing_constructs(text: str) -> None:
    code = _TEXT_AND_COMMENTS.sub(lambda found: re.sub(".", " ", found[0]), text)
    for pattern, construct in _MISSING.items():
        if found := re.search(pattern, code, re.M):
            with pointing_at(lark.Token("", "", found.start()), text):
                shown = " ".join(found[0].split())[:30]
                raise RulesError(f"rulescope does not run Soufflé's {construct}: {shown}")


class _Reader:
    """Collects what the statements of a program say. Each method reads one kind of statement."""

    def __init__(self, text: str, source: str | None) -> None:
        self.text, self.source = text, source
        self.parents: dict[str, tuple[str, Scope]] = {}
        self.arities: dict[str, tuple[int, int | None]] = {}
        self.kinds: dict[str, tuple[str, ...]] = {}
        self.attributes: dict[str, list[tuple[str, str]]] = {}
        self.inputs: list[FactFile] = []
        self.outputs: list[FactFile] = []
        self.clauses: list[Clause] = []

    def type(self, tree: Tree, scope: Scope) -> None:
        first, *others = map(scope.bound, tree.children)
        if first.startswith("."):
            first, others = others[0], [first[1:].removesuffix("_type")]
        self.parents[scope.own(first)] = others[0] if others else "symbol", scope

    def declaration(self, tree: Tree, scope: Scope) -> None:
        names, *attributes = subtrees(tree)
        kinds = tuple(self._kind_of(scope, attribute.children[1]) for attribute in attributes)
        for name in map(scope.own, names.children):
            if name in self.kinds:
                raise RulesError(f"{name!r} is declared twice")
            self.kinds[name], self.arities[name] = kinds, (len(kinds), None)
            labels = (str(attribute.children[0]) for attribute in attributes)
            self.attributes[name] = list(zip(labels, kinds, strict=True))
            for qualifier in tree.children:
                if qualifier in ("input", "output"):
                    self._add_file(f".{qualifier}", name, {})
            if "eqrel" in tree.children:
                self.clauses += parse_program(_EQUIVALENCE.format(spell(name)), self.source).clauses

    def directive(self, tree: Tree, scope: Scope) -> None:
        names, *parameters = subtrees(tree)
        pairs = (map(str, parameter.children) for parameter in parameters)
        given = {key: symbol_of(value) if value[0] == '"' else value for key, value in pairs}
        for name in names.children:
            self._add_file(str(tree.children[0]), self._declared(scope, name), given)

    def subsumption(self, tree: Tree, scope: Scope) -> None:
        raise RulesError("rulescope does not run Soufflé's subsumption: <= between two atoms")

    def clause(self, tree: Tree, scope: Scope) -> None:
        heads, *condition = subtrees(tree)
        relation, primitive = partial(self._declared, scope), partial(self._kind_of, scope)
        for atom in tree.find_data("atom"):
            is_test = atom.children[0] in ("match", "contains") and atom not in heads.children
            if is_test and scope.resolve(atom.children[0], self.kinds) not in self.kinds:
                atom.data = "test"
            else:
                relation(atom.children[0])
        bodies = (
            list(islice(alternatives(condition[0]), limits.PREMISES + 1)) if condition else [[]]
        )
        if len(bodies) > limits.PREMISES:
            raise RulesError(f"the rule passes the limit of {limits.PREMISES:,} alternatives")
        for head, body in product(subtrees(heads), bodies):
            types = Types([head, *body], lambda name: self.kinds[relation(name)], primitive)
            builder = SouffleBuilder(tree, self.text, self.arities, relation, types)
            self.clauses.append(builder.clause(head, body, self.source))

    def _add_file(self, directive: str, name: str, given: Mapping[str, str]) -> None:
        if directive == ".output":
            self.outputs.append(fact_file(name, self.attributes[name], ".csv", given))
        elif directive == ".input":
            self.inputs.append(file := fact_file(name, self.attributes[name], ".facts", given))
            if file.unsupported:
                raise RulesError(f"rulescope does not run Soufflé's input with {file.unsupported}")

    def _declared(self, scope: Scope, name: Syntax) -> str:
        """Return the full name of a relation."""
        if (full := scope.resolve(name, self.kinds)) not in self.kinds:
            with pointing_at(name, self.text):
                raise RulesError(f"{full!r} is not declared{suggestion(name, self.kinds)}")
        return full

    def _kind_of(self, scope: Scope, name: Syntax) -> str:
        """Return the primitive type behind a type."""
        base = scope.bound(name)
        for _ in self.parents:
            if (full := scope.resolve(base, self.parents)) not in self.parents:
                break
            base, scope = self.parents[full]
        if base not in _PRIMITIVES:
            with pointing_at(name, self.text):
                raise RulesError(f"the type {str(name)!r} is not declared")
        return base
