"""`export`: writes rules in a form that runs without rulescope."""

from pathlib import Path

from ..core import limits
from ..core.choices import Form, SqlDialect, require_choice
from ..core.errors import OptionError, warn
from ..files.output import write, writes
from ..files.paths import FilePath, suffix_of
from ..files.rule_files import RulesSource, as_rules_with_provenance
from ..logic.exports.comments import with_comment, with_line_comment
from ..logic.exports.diagram import to_diagram
from ..logic.exports.json import to_json
from ..logic.exports.provenance import Provenance, describe_export, origin_line
from ..logic.exports.python import to_python
from ..logic.exports.sql import to_sql
from ..logic.pla import to_pla
from ..logic.rules import Rules
from ..store.program import Program, file_text
from .inputs.programs import is_program, load_program, program_of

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


@writes("output")
def export(
    rules: RulesSource,
    to: Form | None = None,
    *,
    dialect: SqlDialect | None = None,
    output: FilePath | None = None,
    output_index: int | None = None,
    subnets: bool = False,
    encoding: str | None = None,
) -> str:
    """Return rules as SQL, Python or another form, and write them to a file if asked.

    Every export opens with a comment that gives rulescope's version. For an `Extraction`, or a
    file that one has saved, it also gives the model's name and hash and the rules' fidelity.

    Parameters
    ----------
    rules : Rules, Extraction, sympy expression, Program, Machine, str or path-like
        What to export, or its text or path. A Datalog program goes to text or sympy, and a machine
        to text (its grammar), dot or svg.
    to : str, optional
        One of "text", "python", "sql", "sympy", "json", "datalog", "pla", "dimacs", "dot" and
        "svg". The default is the form that the suffix of `output` names, or else "text".
    dialect : str, optional
        The engine that SQL is written for: "sqlite", "duckdb", "postgresql", "mysql", "bigquery" or
        "sqlserver". The default is longer SQL that is right on both SQLite and DuckDB.
    output : str or path-like, optional
        A file to write the export to.
    output_index : int, optional
        Which output of a PLA to read, counted from 0.
    subnets : bool, default False
        Draw a machine's subnets instead of its automaton.
    encoding : str, optional
        The text encoding of the input file. By default it is detected.

    Returns
    -------
    str
        The export. For "python" it is a module with no dependencies and a function
        ``predict(row)``. For "sql" it is one flat ``CASE`` expression.

    Raises
    ------
    RulesError
        If the input is not valid rules, or the form cannot hold them.
    OptionError
        If `to` or `dialect` is unknown or does not suit the input, or if SVG cannot be drawn.
    FileError
        If a file cannot be read or written.

    Examples
    --------
    >>> import rulescope as rs
    >>> rules = 'if age < 21 then "deny" else "grant"'
    >>> print(rs.export(rules, "sql", dialect="duckdb"), end="")  # doctest: +ELLIPSIS
    /* Exported by rulescope ... */
    CASE
      ...
      WHEN NULLIF(TRY_CAST("age" AS DOUBLE), 'NaN') < 21 THEN 'deny'
      ELSE 'grant'
    END
    """
    form = to or ("sql" if dialect and output is None else form_of(output))
    require_choice(form, Form, "a form to export to")
    if dialect is not None:
        require_choice(dialect, SqlDialect, "a dialect of SQL")
        if form != "sql":
            raise OptionError(f"--dialect is for --to sql, and this export is {form}")
    if is_machine(rules):
        text = saved = _from_machine(rules, form, subnets)
    elif subnets:
        raise OptionError("--subnets draws a machine, which grammar learn saves with --machine")
    elif is_program(rules):
        text = saved = _from_program(load_program(rules, encoding=encoding), form)
    else:
        loaded, provenance = as_rules_with_provenance(rules, encoding, output_index)
        text = saved = _from_rules(loaded, provenance, form, dialect)
        if output is not None and form == "text":
            saved = loadable(text, loaded, provenance)
    if output is not None:
        write(output, saved)
    return text


def is_machine(source: object) -> bool:
    """Return whether the source is a machine or a saved one, without importing the grammars."""
    is_saved = suffix_of(source) == ".npz"
    return is_saved or type(source).__name__ == "Machine"


def _from_machine(source: RulesSource, form: Form, subnets: bool) -> str:
    from ..grammars import diagrams
    from ..grammars.machine import Machine
    from ..grammars.saved import load_machine

    machine = source if isinstance(source, Machine) else load_machine(str(source))
    if form == "text":
        return with_line_comment(machine.grammar, "//", describe_export(None))
    if form not in ("dot", "svg"):
        raise OptionError(f"a machine is exported as text, dot or svg, not as {form}")
    diagram = diagrams.subnets(machine) if subnets else diagrams.automaton(machine)
    text = diagram.dot() if form == "dot" else diagram.svg()
    return with_comment(text, form, describe_export(None))


def _from_rules(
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
            text = file_text(program_of(rules, provenance))
        case "python":
            text = to_python(rules)
        case "sql":
            text = to_sql(rules, dialect)
        case "pla":
            text = to_pla(rules)
        case "dimacs":
            from ..logic.exports.dimacs import to_dimacs

            text = to_dimacs(rules)
        case "sympy":
            from ..logic.exports.sympy import to_sympy_script

            text = to_sympy_script(rules)
        case "dot":
            text = to_diagram(rules).dot()
        case "svg":
            text = to_diagram(rules).svg()
    return with_comment(text, form, comment)


def _from_program(program: Program, form: Form) -> str:
    if form == "sympy":
        from ..logic.exports.sympy import sympy_script

        script = sympy_script("definitions", {str(k): v for k, v in program.to_sympy().items()})
        return with_comment(script, form, describe_export(None))
    if form not in ("text", "datalog"):
        raise OptionError(f"Datalog is exported as text or sympy, not as {form}")
    return with_comment(file_text(program), "datalog", describe_export(None))


def loadable(text: str, rules: Rules, provenance: Provenance | None) -> str:
    """Return `text`, or the rules as JSON if that text is too long to be loaded again."""
    return text if len(text) <= limits.RULES_CHARACTERS else as_json_instead(rules, provenance)


def as_json_instead(rules: Rules, provenance: Provenance | None) -> str:
    """Return the rules as JSON, and warn that they are too large to save as text."""
    warn("the rules are too large to read back as text, so the file holds them as JSON")
    return _from_rules(rules, provenance, "json")


def form_of(path: FilePath | None) -> Form:
    """Return the form that a path's suffix names, or "text" if it names none."""
    return _FORM_BY_SUFFIX.get(Path(path or "").suffix.lower(), "text")
