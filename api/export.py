"""`export`: writes rules in a form that runs without rulescope."""

from pathlib import Path

from ..core import limits
from ..core.choices import Form, require_choice
from ..core.errors import OptionError, warn
from ..files.output import require_writable, write
from ..files.paths import FilePath, suffix_of
from ..logic.exports.diagram import to_diagram
from ..logic.exports.json import to_json
from ..logic.exports.python import to_python
from ..logic.exports.sql import to_sql
from ..logic.pla import to_pla
from ..logic.rules import Rules
from .inputs.programs import is_program, load_program
from .inputs.rule_files import RulesSource, as_rules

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


def export(
    rules: RulesSource,
    to: Form | None = None,
    *,
    output: FilePath | None = None,
    output_index: int | None = None,
    subnets: bool = False,
    encoding: str | None = None,
) -> str:
    """Return rules as SQL, Python or another form, and write them to a file if asked.

    Parameters
    ----------
    rules : Rules, sympy expression, Program, Machine, str or path-like
        What to export, or its text or path. A Datalog program goes to text or sympy, and a machine
        to text (its grammar), dot or svg.
    to : str, optional
        One of "text", "python", "sql", "sympy", "json", "datalog", "pla", "dimacs", "dot" and
        "svg". The default is the form that the suffix of `output` names, or else "text".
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
        If `to` is unknown or does not suit the input, or if SVG cannot be drawn.
    FileError
        If a file cannot be read or written.

    Examples
    --------
    >>> import rulescope as rs
    >>> print(rs.export('if age < 21 then "deny" else "grant"', "sql"), end="")
    CASE
      WHEN "age" < 21 THEN 'deny'
      ELSE 'grant'
    END
    """
    form = to or form_of(output)
    require_choice(form, Form, "a form to export to")
    if output is not None:
        require_writable(output, inputs=[] if form in ("text", "json") else [rules])
    if is_machine(rules):
        text = saved = _from_machine(rules, form, subnets)
    elif subnets:
        raise OptionError("--subnets draws a machine, which grammar learn saves with --machine")
    elif form == "datalog" or is_program(rules):
        text = saved = _from_datalog(rules, form, encoding, output_index)
    else:
        loaded = as_rules(rules, encoding, output_index=output_index)
        text = _from_rules(loaded, form)
        saved = loadable(text, loaded) if output is not None and form == "text" else text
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
    from .grammars.saved import load_machine

    machine = source if isinstance(source, Machine) else load_machine(str(source))
    if form == "text":
        return machine.grammar
    if form not in ("dot", "svg"):
        raise OptionError(f"a machine is exported as text, dot or svg, not as {form}")
    diagram = diagrams.subnets(machine) if subnets else diagrams.automaton(machine)
    return diagram.dot() if form == "dot" else diagram.svg()


def _from_rules(rules: Rules, form: Form) -> str:
    match form:
        case "text":
            text = str(rules)
        case "python":
            text = to_python(rules)
        case "sql":
            text = to_sql(rules)
        case "json":
            text = to_json(rules)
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
    return text


def _from_datalog(source: RulesSource, form: Form, encoding: str | None, index: int | None) -> str:
    is_kept_whole = is_program(source) or suffix_of(source) == ".rules"
    rules = source if is_kept_whole else as_rules(source, encoding, output_index=index)
    program = load_program(rules, encoding=encoding)
    if form == "sympy":
        from ..logic.exports.sympy import sympy_script

        return sympy_script("definitions", {str(k): v for k, v in program.to_sympy().items()})
    if form not in ("text", "datalog"):
        raise OptionError(f"Datalog is exported as text or sympy, not as {form}")
    return str(program)


def loadable(text: str, rules: Rules) -> str:
    """Return `text`, or the rules as JSON if that text is too long to be loaded again."""
    return text if len(text) <= limits.RULES_CHARACTERS else as_json_instead(rules)


def as_json_instead(rules: Rules) -> str:
    """Return the rules as JSON, and warn that they are too large to save as text."""
    warn("the rules are too large to read back as text, so the file holds them as JSON")
    return to_json(rules)


def form_of(path: FilePath | None) -> Form:
    """Return the form that a path's suffix names, or "text" if it names none."""
    return _FORM_BY_SUFFIX.get(Path(path or "").suffix.lower(), "text")
