"""Implements `closure`: derives all that follows from rules and facts, and says why."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from pathlib import Path

from ..core import limits
from ..core.choices import DecimalMark
from ..core.effort import Effort, Progress
from ..core.errors import OptionError, errors_in
from ..files.fact_cells import as_cell
from ..files.fact_files import Value, fact_lines
from ..files.output import make_folder, plan_outputs, write, writes
from ..files.paths import FilePath
from ..store.clauses import CONTRADICTION
from ..store.closure import Closure, compute_closure
from ..store.declarations import FactFile
from ..store.program import Program
from .inputs.programs import ProgramSource, as_fact, as_query, load_program


@writes()
def closure(
    *sources: ProgramSource,
    query: str | None = None,
    why: str | None = None,
    output: FilePath | None = None,
    cutoff: float = 0.0,
    max_facts: int = limits.FACTS,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    totals: bool | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    min_confidence: float | None = None,
) -> Closure:
    """Derive every fact that follows from Datalog rules and facts.

    Parameters
    ----------
    *sources : Program, Rules, str or path
        Anything that `load_program` takes: Datalog, rules, stores, triples or tables.
    query : str, optional
        An atom such as "ancestor(ann, X)", whose facts are listed. It may also be several
        premises, as in the body of a rule.
    why : str, optional
        A fact to prove. If it does not hold, the result shows the rule that came nearest.
    output : path, optional
        A folder that gets a tab-separated `NAME.csv` for each predicate that rules define, or the
        file of each `.output` of a Soufflé program.
    cutoff : float, default 0
        Leave out the rules of lower weight. A rule that has none counts as 1.
    max_facts : int, default 100,000,000
        Stop once there are more facts than this.
    time_limit : float, optional
        Stop after this many seconds.
    progress : callable, optional
        Called with the share of the work that is done and a few words on its state.
    encoding, decimal : str, optional
        The files' encoding and decimal mark, where they cannot be recognised.
    totals : bool, optional
        Whether rows that look like totals are left out. By default such a row is an error.
    sheet : str, optional
        The sheet to read, in a workbook that has several.
    header : bool, optional
        Whether tables of facts or triples have a header. By default their content decides.
    min_confidence : float, optional
        Keep the triples whose confidence reaches this. With 0, further columns are passed over.

    Returns
    -------
    Closure
        The number of facts of each predicate, and the answers and the proof that were asked for.

    Raises
    ------
    RulesError
        If the Datalog is malformed, unsafe or not stratified, or an atom does not fit it.
    DataError, FileError
        If a file cannot be read.
    OptionError
        If `why` holds a variable.
    LimitError
        If `max_facts` or `time_limit` is reached, a number overflows or a rule counts without end.

    Examples
    --------
    >>> import rulescope as rs
    >>> facts = "parent(ann, bob). parent(bob, cleo)."
    >>> rule = "grand(X, Y) :- parent(X, Z), parent(Z, Y)."
    >>> print(rs.closure(facts, rule, query="grand(X, Y)"))
    grand(ann, cleo).
    >>> print(rs.closure(facts, rule, why="grand(ann, cleo)"))
    grand(ann, cleo)  % by grand(X, Y) :- parent(X, Z), parent(Z, Y).
      parent(ann, bob)  % stored
      parent(bob, cleo)  % stored
    """
    effort = Effort(time_limit=time_limit, progress=progress)
    program = load_program(
        *sources,
        encoding=encoding,
        decimal=decimal,
        totals=totals,
        sheet=sheet,
        header=header,
        min_confidence=min_confidence,
    )
    files = {} if output is None else _output_files(program, Path(output))
    plan_outputs(path for path in files if path.parent.is_dir())
    result, database = compute_closure(
        program,
        effort,
        query=None if query is None else as_query(query, program),
        why=None if why is None else as_fact(why, program),
        cutoff=cutoff,
        max_facts=max_facts,
    )
    if output is not None:
        texts = {}
        for path, (predicate, file) in files.items():
            with errors_in(str(path)):
                texts[path] = _text_of(database.rows_of(predicate), file)
        make_folder(output)
        for path, text in texts.items():
            for folder in reversed(path.relative_to(output).parents):
                make_folder(output / folder)
            write(path, text)
    return result


def _output_files(program: Program, folder: Path) -> dict[Path, tuple[str, FactFile | None]]:
    """Return the predicate for each file, and what a Soufflé program says of that file."""
    files: dict[Path, tuple[str, FactFile | None]] = {}
    for file in dict.fromkeys(program.output_files):
        if file.unsupported:
            raise OptionError(f"rulescope does not run Soufflé's output with {file.unsupported}")
        if Path(file.name).is_absolute() or ".." in Path(file.name).parts or "\0" in file.name:
            raise OptionError(f"the output {file.name!r} would lie outside the folder of -o")
        if (path := folder / file.name) in files:
            raise OptionError(f"two outputs of the program have the name {file.name!r}")
        files[path] = file.predicate, file
    for name in () if files else sorted(program.defined - {CONTRADICTION.predicate}):
        if not name.replace("?", "_").isidentifier():
            raise OptionError(f"the predicate {name!r} cannot be the name of a file")
        files[folder / f"{name}.csv"] = name, None
    return files


def _text_of(rows: Iterable[Sequence[Value]], file: FactFile | None) -> str:
    """Return the rows as Soufflé writes this file, or without one as cells safe to open."""
    if file is None:
        cell, only_cell = (cache(partial(as_cell, is_alone=each)) for each in (False, True))
        return fact_lines(list(map(only_cell if len(row) == 1 else cell, row)) for row in rows)
    header = "" if file.header is None else file.delimiter.join(file.header) + "\n"
    return header + fact_lines(rows, file.delimiter, is_quoted=file.is_quoted)
