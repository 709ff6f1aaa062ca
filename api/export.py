"""The `export` command, and `load_rules`, which reads such a file back."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from ..core.choices import Form, SqlDialect
from ..core.errors import OptionError
from ..files.output import write
from ..files.paths import FilePath, suffix_of
from . import options as shared
from .declaring import Option, command, file, output_file

if TYPE_CHECKING:
    from ..files.rule_files import RulesSource
    from ..logic.rules import Rules


@command
def export(
    rules: Annotated[
        "RulesSource",
        Option("Rules, a Datalog program or a machine. Python also takes an Extraction.", "RULES"),
    ],
    to: Annotated[
        Form | None,
        Option("The form. The default is what the suffix of `output` names, or text.", flag="--to"),
    ] = None,
    *,
    dialect: Annotated[
        SqlDialect | None,
        Option("The engine to write SQL for. The default SQL is right on SQLite and DuckDB."),
    ] = None,
    output: Annotated[FilePath | None, output_file("Write the export to this file.")] = None,
    output_index: shared.OutputIndex = None,
    subnets: Annotated[bool, Option("Draw a machine's subnets, and not its automaton.")] = False,
    **options: Unpack[shared.Text],
) -> str:
    """Write rules as SQL, Python or another form that runs without rulescope.

    Every export opens with a comment that gives rulescope's version. For an `Extraction`, or a
    file that one has saved, it also gives the model's name and hash and the rules' fidelity.
    A Datalog program goes to text or sympy, and a machine to text (its grammar), dot or svg.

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
    from ..extraction import exports
    from ..files.rule_files import as_rules_with_provenance
    from .inputs.programs import is_program, load_program

    form = to or ("sql" if dialect and output is None else exports.form_of(output))
    if dialect is not None and form != "sql":
        raise OptionError(f"--dialect is for --to sql, and this export is {form}")
    if is_machine(rules):
        from ..grammars.machine import Machine
        from ..grammars.saved import load_machine

        machine = rules if isinstance(rules, Machine) else load_machine(str(rules))
        text = saved = exports.machine_as(machine, form, subnets=subnets)
    elif subnets:
        raise OptionError("--subnets draws a machine, which grammar learn saves with --machine")
    elif is_program(rules):
        text = saved = exports.program_as(load_program(rules, **options), form)
    else:
        loaded, provenance = as_rules_with_provenance(rules, options["encoding"], output_index)
        text = saved = exports.rules_as(loaded, provenance, form, dialect)
        if output is not None and form == "text":
            saved = exports.loadable(text, loaded, provenance)
    if output is not None:
        write(output, saved)
    return text


def is_machine(source: object) -> bool:
    """Return whether the source is a machine or a saved one, without importing the grammars."""
    is_saved = suffix_of(source) == ".npz"
    return is_saved or type(source).__name__ == "Machine"


@command
def load_rules(
    path: Annotated[FilePath, file("A file of rules, a formula, the JSON export or a PLA.")],
    *,
    output_index: shared.OutputIndex = None,
    **options: Unpack[shared.Text],
) -> "Rules":
    """Load rules from a file. Those of a PLA give 1 on its on-set.

    Returns
    -------
    Rules

    Raises
    ------
    FileError
        If the file cannot be opened or decoded.
    RulesError
        If the file does not hold valid rules.
    OptionError
        If a PLA has several outputs and `output_index` names none of them.

    Examples
    --------
    >>> import rulescope as rs
    >>> _ = rs.export('if age < 21 then "deny" else "grant"', output="policy.rules")
    >>> rs.load_rules("policy.rules").predict([[19], [40]]).tolist()
    ['deny', 'grant']
    """
    from ..files.rule_files import as_rules

    return as_rules(Path(path), options["encoding"], output_index=output_index)
