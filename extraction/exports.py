"""Gives what was extracted (rules, a program or a machine) in each form that it has."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..core import limits
from ..core.choices import Form, SqlDialect
from ..core.errors import OptionError, warn
from ..files.output import write
from ..files.paths import FilePath
from ..logic.exports.diagram import to_diagram
from ..logic.exports.json import to_json
from ..logic.exports.provenance import (
    Provenance,
    describe_export,
    origin_line,
    with_comment,
    with_line_comment,
)
from ..logic.exports.python import to_python
from ..logic.exports.sql import to_sql
from ..logic.pla import to_pla
from ..logic.rules import Rules
from ..store.clauses import Origin
from ..store.from_rules import from_rules
from ..store.program import Program, file_text

if TYPE_CHECKING:
    from ..grammars.machine import Machine

_FORM_BY_SUFFIX: dict[str, Form] = {
    ".cnf": "dimacs",
    ".dimacs": "dimacs",
    ".dl": "datalog",
    ".dot": "dot",
    ".gv": "dot",
    ".json": "json",
    ".pla": "pla",
    ".py": "python",
    ".sql": "sql",
    ".svg": "svg",
}


def form_of(path: FilePath | None) -> Form:
    """Return the form that a path's suffix names, or "text" if it names none."""
    return _FORM_BY_SUFFIX.get(Path(path or "").suffix.lower(), "text")


def save_rules(path: FilePath, rules: Rules, provenance: Provenance | None = None) -> None:
    """Write rules in the form that the path's suffix names."""
    text = rules_as(rules, provenance, form := form_of(path))
    write(path, loadable(text, rules, provenance) if form == "text" else text)


def rules_as(
    rules: Rules, provenance: Provenance | None, form: Form, dialect: SqlDialect | None = None
) -> str:
    comment = describe_export(provenance)
    match form:
        case "json":
            origin = provenance.to_dict() if provenance else None
            return to_json(rules, comment=" ".join(comment), origin=origin)
        case "text":
            text = f"{rules}{origin_line(provenance, rules)}" if provenance else str(rules)
        case "datalog":
            known = provenance or Provenance()
            text = file_text(from_rules(rules, Origin(known.model, known.method, known.fidelity)))
        case "python":
            text = to_python(rules)
        case "sql":
            text = to_sql(rules, dialect)
        case "pla":
            text = to_pla(rules)
        case "dimacs":
            from ..logic.sat.cnf import to_dimacs

            text = to_dimacs(rules)
        case "sympy":
            from ..logic.exports.sympy import to_sympy_script

            text = to_sympy_script(rules)
        case "dot":
            text = to_diagram(rules).dot()
        case "svg":
            text = to_diagram(rules).svg()
    return with_comment(text, form, comment)


def loadable(text: str, rules: Rules, provenance: Provenance | None) -> str:
    """Return `text`, or the rules as JSON if that text is too long to be loaded again."""
    return text if len(text) <= limits.RULES_CHARACTERS else as_json_instead(rules, provenance)


def as_json_instead(rules: Rules, provenance: Provenance | None) -> str:
    """Return the rules as JSON, and warn that they are too large to save as text."""
    warn("the rules are too large to read back as text, so the file holds them as JSON")
    return rules_as(rules, provenance, "json")


def program_as(program: Program, form: Form) -> str:
    if form == "sympy":
        from ..logic.exports.sympy import sympy_script

        script = sympy_script("definitions", {str(k): v for k, v in program.to_sympy().items()})
        return with_comment(script, form, describe_export(None))
    if form not in ("text", "datalog"):
        raise OptionError(f"Datalog is exported as text or sympy, not as {form}")
    return with_comment(file_text(program), "datalog", describe_export(None))


def machine_as(machine: "Machine", form: Form, *, subnets: bool) -> str:
    from ..grammars import diagrams

    if form == "text":
        return with_line_comment(machine.grammar, "//", describe_export(None))
    if form not in ("dot", "svg"):
        raise OptionError(f"a machine is exported as text, dot or svg, not as {form}")
    diagram = diagrams.subnets(machine) if subnets else diagrams.automaton(machine)
    text = diagram.dot() if form == "dot" else diagram.svg()
    return with_comment(text, form, describe_export(None))
