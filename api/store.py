"""`store`: rules and facts kept in one file."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..core.choices import DecimalMark
from ..core.figures import counted
from ..core.text import printable
from ..files.output import require_writable, write
from ..files.paths import FilePath
from ..store import saved
from ..store.clauses import Clause, Origin, spell
from ..store.program import Program
from .closure import Closure, closure
from .inputs.programs import ProgramSource, load_beside


@dataclass(frozen=True)
class Change:
    action: str
    rules: int
    facts: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return f"{self.action} {counted(self.rules, 'rule')} and {counted(self.facts, 'fact')}"


@dataclass(frozen=True)
class Listing:
    rules: tuple[Clause, ...]
    counts: dict[str, int]  # of stored facts

    def to_dict(self) -> dict[str, Any]:
        rules = [
            {"rule": str(c), "confidence": c.confidence, **asdict(c.origin)} for c in self.rules
        ]
        return {"rules": rules, "counts": self.counts}

    def __str__(self) -> str:
        lines = []
        for clause in self.rules:
            origin = ", ".join(f"{name} {value}" for name, value in clause.origin.known().items())
            lines.append(f"{clause}  % {printable(origin)}" if origin else str(clause))
        lines += [f"% {counted(n, 'fact')} of {spell(name)}" for name, n in self.counts.items()]
        return "\n".join(lines) or "% the store is empty"


class Store:
    """The store at `path`. The first `add` creates it."""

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
    ) -> Change:
        """Add what is not there yet. `model`, `method` and `fidelity` are the rules' origin."""
        require_writable(self.path)
        given: dict[str, Any] = Origin(model, method, fidelity).checked().known()
        program = self._load(sources, encoding, decimal)
        clauses = tuple(replace(c, origin=replace(c.origin, **given)) for c in program.clauses)
        return Change("added", *saved.add(self.path, Program(clauses, program.facts)))

    def remove(
        self,
        *sources: ProgramSource,
        encoding: str | None = None,
        decimal: DecimalMark | None = None,
    ) -> Change:
        """Remove these facts and rules, whatever a rule's confidence and its variables' names."""
        return Change("removed", *saved.remove(self.path, self._load(sources, encoding, decimal)))

    def list(self) -> Listing:
        program = saved.read(self.path)
        return Listing(program.clauses, {f.predicate: len(f) for f in program.facts})

    def query(self, atom: str, **options: Any) -> Closure:
        """`options` are those of `closure`."""
        return closure(saved.read(self.path), query=atom, **options)

    def why(self, fact: str, **options: Any) -> Closure:
        return closure(saved.read(self.path), why=fact, **options)

    def export(self, output: FilePath | None = None) -> str:
        """Datalog that loads back whole, with confidences and origins."""
        if output is not None:
            require_writable(output, inputs=[self.path])
        text = str(saved.read(self.path))
        if output is not None:
            write(output, text)
        return text

    def _load(
        self, sources: tuple[ProgramSource, ...], encoding: str | None, decimal: DecimalMark | None
    ) -> Program:
        return load_beside(lambda: saved.rules_in(self.path), sources, encoding, decimal)
