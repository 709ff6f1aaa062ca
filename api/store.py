"""Implements the `store` commands, which keep rules and facts in one file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.choices import DecimalMark
from ..files.output import require_writable, write, writes
from ..files.paths import FilePath
from ..files.reading import Reading
from ..store.clauses import Origin
from ..store.closure import Closure
from ..store.program import Program, file_text
from ..store.saved import Change, Listing
from ..store.strata import strata
from .closure import closure
from .inputs.programs import ProgramSource, load_beside
from .inputs.stores import open_store, read_signature, read_store


class Store:
    """Keeps Datalog rules and facts in one SQLite file.

    Each change is one transaction, so it happens whole or not at all.

    Parameters
    ----------
    path : str or path
        The store's file. The first `add` creates it.

    Attributes
    ----------
    path : pathlib.Path
        The store's file.

    Examples
    --------
    >>> import rulescope as rs
    >>> store = rs.Store("family.db")
    >>> print(store.add("parent(ann, bob). child(X, Y) :- parent(Y, X)."))
    added 1 rule and 1 fact
    >>> print(store.query("child(X, Y)"))
    child(bob, ann).
    """

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path)

    def add(
        self,
        *sources: ProgramSource,
        model: str | None = None,
        method: str | None = None,
        fidelity: float | None = None,
        encoding: str | None = None,
        decimal: DecimalMark | None = None,
        totals: bool | None = None,
        sheet: str | None = None,
        header: bool | None = None,
        min_confidence: float | None = None,
    ) -> Change:
        """Add the rules and facts that are not there yet, creating the store if need be.

        Parameters
        ----------
        *sources : Program, Rules, str or path
            Anything that `load_program` takes: Datalog, rules, stores, triples or tables.
        model, method : str, optional
            The model that the rules came from and how they were found, kept as their origin.
        fidelity : float, optional
            The rules' fidelity to that model, from 0 to 1.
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
        Change
            How many `rules` and `facts` were new.

        Raises
        ------
        RulesError
            If the Datalog is malformed, or a predicate would have two arities or depend on its
            own negation.
        DataError, FileError
            If a source cannot be read, or the file is not a store or cannot be written.

        Examples
        --------
        >>> import rulescope as rs
        >>> store = rs.Store("added.db")
        >>> print(store.add("p(1). p(2)."))
        added 0 rules and 2 facts
        >>> print(store.add("p(2). q(X) :- p(X).", method="drum"))
        added 1 rule and 0 facts
        """
        require_writable(self.path)
        given: dict[str, Any] = Origin(model, method, fidelity).checked().known()
        program = self._load(
            sources, Reading(encoding, decimal, header, totals, sheet, min_confidence)
        )
        clauses = tuple(replace(c, origin=replace(c.origin, **given)) for c in program.clauses)
        strata(clauses)  # refuses bad rules before a file is created for them
        with open_store(self.path, "create") as store:
            return store.add(Program(clauses, program.facts))

    def remove(
        self,
        *sources: ProgramSource,
        encoding: str | None = None,
        decimal: DecimalMark | None = None,
        totals: bool | None = None,
        sheet: str | None = None,
        header: bool | None = None,
        min_confidence: float | None = None,
    ) -> Change:
        """Remove rules and facts, whatever their weight, origin and variables' names.

        Parameters
        ----------
        *sources : Program, Rules, str or path
            Anything that `load_program` takes: Datalog, rules, stores, triples or tables.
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
        Change
            How many `rules` and `facts` were removed.

        Raises
        ------
        RulesError, DataError
            If a source cannot be read.
        FileError
            If the file is missing or is not a store.

        Examples
        --------
        >>> import rulescope as rs
        >>> store = rs.Store("removed.db")
        >>> _ = store.add("p(1). 0.9 :: q(X) :- p(X).")
        >>> print(store.remove("q(A) :- p(A)."))
        removed 1 rule and 0 facts
        """
        program = self._load(
            sources, Reading(encoding, decimal, header, totals, sheet, min_confidence)
        )
        with open_store(self.path, "write") as store:
            return store.remove(program)

    def list(self) -> Listing:
        """List the rules with their origins, and count the stored facts.

        Returns
        -------
        Listing
            The `rules`, and the `counts` of stored facts by predicate.

        Raises
        ------
        FileError
            If the file is missing or is not a store.

        Examples
        --------
        >>> import rulescope as rs
        >>> store = rs.Store("listed.db")
        >>> _ = store.add("p(1). p(2). q(X) :- p(X).", method="drum")
        >>> print(store.list())
        q(X) :- p(X).  % method drum
        % 2 facts of p
        """
        program = read_store(self.path)
        return Listing(program.clauses, {f.predicate: len(f) for f in program.facts})

    def query(self, atom: str, **options: Any) -> Closure:
        """List the facts that follow from the store and fit an atom.

        Parameters
        ----------
        atom : str
            An atom such as "ancestor(ann, X)".
        **options
            Keywords of `closure`, such as `cutoff`, `max_facts` and `time_limit`.

        Returns
        -------
        Closure
            With the facts as `answers`.

        Raises
        ------
        RulesError
            If the atom is malformed or fits no predicate of the store.
        FileError
            If the file is missing or is not a store.
        LimitError
            If `max_facts` or `time_limit` is reached.

        Examples
        --------
        >>> import rulescope as rs
        >>> store = rs.Store("queried.db")
        >>> _ = store.add("p(1). p(2). q(X) :- p(X), X > 1.")
        >>> print(store.query("q(X)"))
        q(2).
        """
        return closure(read_store(self.path), query=atom, **options)

    def why(self, fact: str, **options: Any) -> Closure:
        """Prove a fact from the store, or show the rule that came nearest to giving it.

        Parameters
        ----------
        fact : str
            An atom without variables.
        **options
            Keywords of `closure`, such as `cutoff`, `max_facts` and `time_limit`.

        Returns
        -------
        Closure
            With the proof or the failure as `proof`.

        Raises
        ------
        RulesError, OptionError
            If the fact is malformed, fits no predicate of the store or holds a variable.
        FileError
            If the file is missing or is not a store.
        LimitError
            If `max_facts` or `time_limit` is reached.

        Examples
        --------
        >>> import rulescope as rs
        >>> store = rs.Store("proved.db")
        >>> _ = store.add("p(1). q(X) :- p(X).")
        >>> print(store.why("q(1)"))
        q(1)  % by q(X) :- p(X).
          p(1)  % stored
        """
        return closure(read_store(self.path), why=fact, **options)

    @writes("output")
    def export(self, output: FilePath | None = None) -> str:
        """Return the store as Datalog that loads back whole, with weights and origins.

        Parameters
        ----------
        output : str or path, optional
            A file to write the text to as well.

        Returns
        -------
        str

        Raises
        ------
        FileError
            If the file is missing or is not a store, or `output` cannot be written.

        Examples
        --------
        >>> import rulescope as rs
        >>> store = rs.Store("exported.db")
        >>> _ = store.add("p(1). 0.9 :: q(X) :- p(X).")
        >>> print(store.export(), end="")
        % rulescope datalog 1
        0.9 :: q(X) :- p(X).
        p(1).
        """
        text = file_text(read_store(self.path))
        if output is not None:
            write(output, text)
        return text

    def _load(self, sources: tuple[ProgramSource, ...], reading: Reading) -> Program:
        return load_beside(lambda: read_signature(self.path), sources, reading)
