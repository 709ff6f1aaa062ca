"""The outcome of every check: proved, refuted by an input, or unknown."""

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

from ..core.results import Result
from ..core.text import printable
from .features import Label
from .spelling import quote, spell_label, spell_name, spell_number

Value = bool | float | str | None
Status = Literal["proved", "refuted", "unknown"]
_WIDTH = 92


@dataclass(frozen=True, kw_only=True)
class Verdict(Result):
    """Holds the outcome of a check: proved, refuted by an input, or unknown.

    A verdict is true in an `if` only when it is proved.

    Attributes
    ----------
    status : {"proved", "refuted", "unknown"}
        The outcome. Sampling never gives "proved".
    claim : str
        What was checked, in words.
    finding : str
        For a refuted claim, what went wrong and how often, in words.
    reason : str
        How the outcome was reached, or which limit stood in the way.
    counterexample : dict, str or None
        For a refuted claim, an input that was replayed on both sides: each feature's value, with
        None for a missing one, or a string if grammars were compared.
    answers : dict or None
        The class that each side gave on the counterexample, keyed by the side's name.
    notes : tuple of str
        What the outcome assumes or leaves out.
    story : tuple of str
        Sentences on the counterexample.
    exhibit : tuple of str
        The lines that show a counterexample which is not a row.
    listings : tuple of (str, str)
        Rules or formulas that belong to the outcome, each after the sentence that introduces it.

    Examples
    --------
    >>> import rulescope as rs
    >>> bool(rs.verify("~(a & b)", "~a | ~b"))
    True
    >>> verdict = rs.verify("a", "a & b")
    >>> verdict.status, verdict.counterexample
    ('refuted', {'a': True, 'b': False})
    """

    status: Status
    claim: str
    finding: str = ""
    reason: str = ""
    counterexample: Mapping[str, Value] | str | None = None
    answers: Mapping[str, Label | None] | None = None
    notes: tuple[str, ...] = ()
    story: tuple[str, ...] = ()
    exhibit: tuple[str, ...] = ()
    listings: tuple[tuple[str, str], ...] = ()

    _left_out: ClassVar[tuple[str, ...]] = ("story", "exhibit", "listings")
    _renamed: ClassVar[Mapping[str, str]] = {"status": "verdict"}

    def __bool__(self) -> bool:
        return self.status == "proved"

    @property
    def headline(self) -> str:
        """The finding as one sentence, which follows the status."""
        if self.status == "unknown":
            return f"it is still open whether {self.claim}."
        return f"{self.finding or self.claim}."

    @property
    def details(self) -> tuple[str, ...]:
        """The sentences under the finding: how it was reached, and what it assumes."""
        if self.status == "refuted":
            return f"The claim was that {self.claim}.", *self.notes
        return f"{self.reason[:1].upper()}{self.reason[1:]}.", *self.notes

    @property
    def _inputs(self) -> list[Mapping[str, Value]]:
        """Return the values of a counterexample, and of the input that it is compared with."""
        is_row = isinstance(self.counterexample, Mapping) and not self.exhibit
        return [self.counterexample] if is_row else []  # type: ignore[list-item]

    @property
    def _input_lines(self) -> list[str]:
        return input_lines(self._inputs[0]) if self._inputs else [f"  {e}" for e in self.exhibit]

    def __str__(self) -> str:
        lines = [*wrapped([f"{self.status}: {self.headline}"]), *self._input_lines]
        lines += wrapped(self.story)
        for sentence, text in self.listings:
            lines += [*wrapped([sentence]), *(f"  {printable(e)}" for e in text.splitlines())]
        return "\n".join([*lines, *wrapped(self.details)])

    def _repr_html_(self) -> str:
        from ..core.templates import render

        inputs = self._inputs or [{}]
        values = [(n, spell_value(v), spell_value(inputs[-1][n])) for n, v in inputs[0].items()]
        has_two = len(inputs) > 1
        return render(__file__, "verdict.html.jinja", verdict=self, values=values, has_two=has_two)


def answers_in_words(answers: Mapping[str, Label | None]) -> str:
    """Return the clause that says what each of two sides gives."""
    return ", but ".join(
        f"{side} gives {'no class' if label is None else spell_label(label)}"
        for side, label in answers.items()
    )


def input_in_words(values: Mapping[str, Value]) -> str:
    """Return an input in the rule language's spelling, on one line."""
    return " ".join(input_lines(values, ""))


def input_lines(values: Mapping[str, Value], indent: str = "  ") -> list[str]:
    """Return an input in the rule language's spelling, with as many features to a line as fit."""
    lines = [""]
    for name, value in values.items():
        test = "is missing" if value is None else f"= {spell_input(value)}"
        cell = f"{spell_name(name)} {test}, "
        if lines[-1] and len(indent + lines[-1] + cell) > _WIDTH:
            lines.append("")
        lines[-1] += cell
    lines[-1] = lines[-1].removesuffix(", ")
    return [indent + line.rstrip() for line in lines]


def spell_input(value: bool | float | str) -> str:
    """Return one feature's value in the rule language's spelling."""
    if isinstance(value, bool):
        return str(value).lower()
    return quote(value) if isinstance(value, str) else spell_number(value)


def spell_value(value: Value) -> str:
    """Return a value or a gap as a sentence shows it."""
    return "missing" if value is None else spell_input(value)


def wrapped(paragraphs: Iterable[str], indent: str = "") -> list[str]:
    """Return sentences as lines for a terminal, none of which ends inside `name = value`."""
    wrapper = textwrap.TextWrapper(_WIDTH, indent, indent, break_on_hyphens=False)
    glued = (printable(text).replace(" = ", "\0=\0") for text in paragraphs)
    return [line.replace("\0", " ") for text in glued for line in wrapper.wrap(text)]
