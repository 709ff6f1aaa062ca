"""`export`: rules in a form that runs without rulescope."""

from pathlib import Path

from ..files.output import require_writable, write
from ..files.paths import FilePath
from ..logic import limits
from ..logic.errors import OptionError, warn
from ..logic.exports.json import to_json
from ..logic.exports.python import to_python
from ..logic.exports.sql import to_sql
from ..logic.pla import to_pla
from ..logic.rules import Rules
from .choices import Form, require_choice
from .programs import is_program, load_program
from .rule_files import RulesSource, as_rules

_FORM_BY_SUFFIX: dict[str, Form] = {
    ".cnf": "dimacs",
    ".dimacs": "dimacs",
    ".dl": "datalog",
    ".json": "json",
    ".pla": "pla",
    ".py": "python",
    ".sql": "sql",
}


def export(
    rules: RulesSource,
    to: Form | None = None,
    *,
    output: FilePath | None = None,
    output_index: int | None = None,
    encoding: str | None = None,
) -> str:
    """Return the rules in the form `to`, which defaults to the one that `output`'s suffix names."""
    form = to or form_of(output)
    require_choice(form, Form, "a form to export to")
    if output is not None:
        require_writable(output, inputs=[] if form in ("text", "json") else [rules])
    if form == "datalog" or is_program(rules):
        text = _from_datalog(rules, form, encoding, output_index)
        if output is not None:
            write(output, text)
        return text
    loaded = as_rules(rules, encoding, output_index=output_index)
    match form:
        case "text":
            text = str(loaded)
        case "python":
            text = to_python(loaded)
        case "sql":
            text = to_sql(loaded)
        case "json":
            text = to_json(loaded)
        case "pla":
            text = to_pla(loaded)
        case "dimacs":
            from ..logic.exports.dimacs import to_dimacs

            text = to_dimacs(loaded)
        case "sympy":
            from ..logic.exports.sympy import to_sympy_script

            text = to_sympy_script(loaded)
    if output is not None:
        write(output, loadable(text, loaded) if form == "text" else text)
    return text


def _from_datalog(source: RulesSource, form: Form, encoding: str | None, index: int | None) -> str:
    is_kept_whole = is_program(source) or Path(str(source)[-99:]).suffix == ".rules"
    rules = source if is_kept_whole else as_rules(source, encoding, output_index=index)
    program = load_program(rules, encoding=encoding)
    if form == "sympy":
        from ..logic.exports.sympy import sympy_script

        return sympy_script("definitions", {str(k): v for k, v in program.to_sympy().items()})
    if form not in ("text", "datalog"):
        raise OptionError(f"Datalog is exported as text or sympy, not as {form}")
    return str(program)


def loadable(text: str, rules: Rules) -> str:
    """What to save for rules, so that no saved file is too large to load again."""
    if len(text) <= limits.RULES_CHARACTERS:
        return text
    warn("the rules are too large to read back as text, so the file holds them as JSON")
    return to_json(rules)


def form_of(path: FilePath | None) -> Form:
    return _FORM_BY_SUFFIX.get(Path(path or "").suffix.lower(), "text")
