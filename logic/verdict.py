"""The outcome of every check: proved, refuted by an input, or unknown."""

import textwrap
from collections.abc import Mapping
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
        The lines that show a counterexample which is not a row.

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
    reason: str = ""
    counterexample: Mapping[str, Value] | str | None = None
    answers: Mapping[str, Label | None] | None = None
    notes: tuple[str, ...] = ()
    story: tuple[str, ...] = ()

    _left_out: ClassVar[tuple[str, ...]] = ("story", "brief_story")
    _renamed: ClassVar[Mapping[str, str]] = {"status": "verdict"}

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __str__(self) -> str:
        opening = "unknown whether" if self.status == "unknown" else f"{self.status}:"
        if self.counterexample is None:
            paragraphs = [
                f"{opening} {self.claim}.",
                self.reason[:1].upper() + self.reason[1:] + ".",
            ]
            return "\n".join(_wrapped([*paragraphs, *self.notes]))
        lines = _wrapped([f"{opening} it is false that {self.claim}. On the input"])
        if self.story or isinstance(self.counterexample, str):
            return "\n".join([*lines, *self.story, *_wrapped(list(self.notes))])
        lines += input_lines(self.counterexample)
        lines += [
            f"{printable(side)} gives {'no class' if label is None else spell_label(label)}"
            for side, label in (self.answers or {}).items()
        ]
        return "\n".join([*lines, *_wrapped(list(self.notes))])

    def _repr_html_(self) -> str:
        from ..core.templates import render

        return render(__file__, "verdict.html.jinja", verdict=self)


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


def _wrapped(paragraphs: list[str]) -> list[str]:
    return [line for text in paragraphs for line in textwrap.wrap(printable(text), _WIDTH)]
