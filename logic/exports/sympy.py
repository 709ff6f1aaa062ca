"""Writes rules as a Python script that builds one sympy expression for each class."""

import inspect
from collections.abc import Mapping
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from .. import quotient
from ..rules import Rules
from .python import identifiers

_IMPORTS = ("Add", "Eq", "ITE", "Mul", "Ne", "Piecewise", "Symbol", "false", "true")


def to_sympy_script(rules: Rules) -> str:
    """Return a script whose dict `classes` maps each class to where the rules give it.

    For rules that give numbers, the dict `values` maps the target to its expression.
    """
    return sympy_script("values" if rules.target.is_number else "classes", rules.to_sympy())


def sympy_script(title: str, expressions: Mapping[Any, sympy.Basic]) -> str:
    """Return a script that builds these expressions in a dict named `title`."""
    names = sorted(
        {s.name for formula in expressions.values() for s in formula.atoms(sympy.Symbol)}
    )
    imports = [*_IMPORTS, "nan"] if title == "values" else _IMPORTS
    meaning = "the target to its number" if title == "values" else "each outcome to where it holds"
    definitions, reserved = [], [*imports, title]
    if any(formula.has(quotient.Quotient) for formula in expressions.values()):
        _, _, source = inspect.getsource(quotient).split('"""', 2)  # without its docstring
        definitions, reserved = [source.strip(), "", ""], [*reserved, "Any", "Quotient", "sympy"]
    printer = _Printer(identifiers(names, reserved))
    lines = [
        f'"""Rules exported by rulescope. `{title}` maps {meaning}."""',
        "",
        f"from sympy import {', '.join(imports)}",
        "",
        *definitions,
        *(f"{variable} = Symbol({name!r})" for name, variable in printer.variables.items()),
        "",
        f"{title} = {{",
        *(f"    {label!r}: {printer.doprint(formula)}," for label, formula in expressions.items()),
        "}",
    ]
    return "\n".join(lines) + "\n"


class _Printer(StrPrinter):  # type: ignore[misc]
    """Prints expressions as Python that rebuilds them, with every digit and with sums in order."""

    def __init__(self, variables: dict[str, str]) -> None:
        super().__init__()
        self.variables = variables

    def _print_Symbol(self, symbol: Any) -> str:
        return self.variables[symbol.name]

    def _print_Float(self, number: Any) -> str:
        return repr(float(number))

    def _print_BooleanTrue(self, _: Any) -> str:
        return "true"

    def _print_BooleanFalse(self, _: Any) -> str:
        return "false"

    def _print_Mul(self, product: Any) -> str:
        if not any(factor.is_Add for factor in product.args):
            return str(super()._print_Mul(product))
        return f"Mul({', '.join(map(self._print, product.args))}, evaluate=False)"

    def _print_Add(self, total: Any, order: Any = None) -> str:
        return f"Add({', '.join(map(self._print, total.args))}, evaluate=False)"
