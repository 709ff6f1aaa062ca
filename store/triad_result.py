"""Holds the result of a triad sweep, and puts it in words."""

import textwrap
from dataclasses import dataclass

from ..core.figures import counted, exact, percent
from ..core.results import Result

_QUERIES_SHOWN = 6
_HIGH = 0.9  # the least share that a diagnosis counts as high


@dataclass(frozen=True)
class TriadRow:
    """Holds the figures at one cutoff. A share is None where it is undefined.

    `unsound` and `missed` list the first few of the answers that their counts cover.
    """

    cutoff: float
    rules: int
    answers: int
    fidelity: float | None
    soundness: float | None
    completeness: float | None
    diagnosis: str
    unsound_count: int
    unsound: tuple[str, ...]
    missed_count: int
    missed: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Triad(Result):
    """Holds the fidelity, soundness and completeness of Datalog rules at several cutoffs.

    Attributes
    ----------
    rows : tuple of TriadRow
        One for each cutoff, with `cutoff`, `rules`, `answers`, `fidelity`, `soundness`,
        `completeness` and `diagnosis`. A share is None where it is undefined. `unsound` and
        `missed` list the first few wrong and missing answers, of `unsound_count` and
        `missed_count`.
    best : TriadRow
        The row with the fewest unsound and missed answers, or without a truth the highest
        fidelity, and of equals the fewest rules.
    queries : tuple of str or None
        The queries whose answers were counted, or None if all answers were.
    answer_cutoff : float or None
        The score that a model's answer had to reach, or None if there was no model.
    fixpoint : bool
        Whether the rules ran to their fixpoint, instead of being applied once.
    has_truth : bool
        Whether there was a truth. Without one, only the fidelity is measured.

    Examples
    --------
    >>> import rulescope as rs
    >>> rules = "0.9 :: q(X) :- p(X). 0.1 :: q(X) :- r(X)."
    >>> result = rs.triad(rules, facts="p(1). r(2).", truth="q(X) :- p(X).")
    >>> result.best.cutoff, result.rows[0].unsound
    (0.9, ('q(2)',))
    """

    rows: tuple[TriadRow, ...]
    queries: tuple[str, ...] | None
    answer_cutoff: float | None
    fixpoint: bool
    has_truth: bool = True

    _added = ("best_cutoff", "diagnosis")

    @property
    def best(self) -> TriadRow:
        """Return the row nearest to the truth, and of equals the one with the fewest rules."""
        if not self.has_truth:
            return min(self.rows, key=lambda r: (-(r.fidelity or 0), r.rules, -r.cutoff))
        return min(self.rows, key=lambda r: (r.unsound_count + r.missed_count, r.rules, -r.cutoff))

    @property
    def best_cutoff(self) -> float:
        """Return the cutoff of the best row."""
        return self.best.cutoff

    @property
    def diagnosis(self) -> str:
        """Return the diagnosis of the best row."""
        return self.best.diagnosis

    def __str__(self) -> str:
        lines = [
            "The rules run to their fixpoint." if self.fixpoint else "Each rule is applied once."
        ]
        if self.queries is None:
            lines.append("Queries: all answers of the predicates that are judged.")
        else:
            shown = ", ".join(self.queries[:_QUERIES_SHOWN])
            if (more := len(self.queries) - _QUERIES_SHOWN) > 0:
                shown += f" and {more:,} more"
            lines += textwrap.wrap(f"Queries: {shown}.", 92)
        if self.answer_cutoff is not None:
            lines.append(f"The model's answers are those that reach {exact(self.answer_cutoff)}.")
        lines += ["", "    cutoff  rules  answers  fidelity  soundness  completeness  diagnosis"]
        for row in self.rows:
            shares = (row.fidelity, row.soundness, row.completeness)
            cells = ["-" if share is None else f"{share:.3f}" for share in shares]
            lines.append(
                f"{exact(row.cutoff):>10} {row.rules:>6,} {row.answers:>8,} "
                f"{cells[0]:>9} {cells[1]:>10} {cells[2]:>13}  {row.diagnosis}"
            )
        best = self.best
        if not self.has_truth:
            lines += ["", f"The cutoff {exact(best.cutoff)} comes nearest to the model."]
            return "\n".join(line.rstrip() for line in lines)
        lines += ["", f"At the cutoff {exact(best.cutoff)}, which comes nearest to the truth:"]
        for kind, total, examples in (
            ("unsound", best.unsound_count, best.unsound),
            ("missed", best.missed_count, best.missed),
        ):
            heading = f"  {counted(total, f'{kind} answer')}"
            lines.append(f"{heading}, such as" if total > len(examples) else heading)
            lines += [f"    {example}" for example in examples]
        return "\n".join(lines)


def diagnose(fidelity: float | None, soundness: float | None, completeness: float | None) -> str:
    """Say in a few words what the three shares mean together. Only 100% is called right."""
    if soundness is None:
        return "the rules give no answers"
    is_sound, is_complete = soundness >= _HIGH, completeness is None or completeness >= _HIGH
    is_faithful = fidelity is not None and fidelity >= _HIGH
    if is_sound and not is_complete:
        return "a cautious partial theory"
    if is_sound:
        if soundness == 1 and completeness in (1, None):
            rules = "the rules are right"
            if fidelity == 1:
                return "the model is right and the rules capture it"
        else:
            complete = "" if completeness is None else f" and {percent(completeness)} complete"
            rules = f"the rules are {percent(soundness)} sound{complete}"
        if fidelity is None:
            return rules
        if is_faithful:
            return f"{rules}, with a fidelity of {percent(fidelity)}"
        return f"{rules}, but they are not the model's"
    if is_faithful:
        return "faithfully wrong: the model is at fault"
    if is_complete:
        return "too many rules: raise the cutoff"
    return "the rules are unsound and incomplete"
