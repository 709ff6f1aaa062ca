"""The result of `learn_grammar`, as text, as JSON and as a plot."""

import textwrap
from dataclasses import dataclass
from typing import Any

from ..core.effort import StopReason
from ..core.figures import counted
from ..core.results import Result
from ..logic.spelling import quote
from .agreement import Agreement
from .learners.task import Step
from .machine import Machine
from .verdict import LanguageVerdict

_OVERRULED_SHOWN = 20


@dataclass(frozen=True, kw_only=True, repr=False)
class GrammarLearning(Result):
    """Holds a learned machine, its grammar, and how far they can be trusted.

    `print` shows a grammar that Lark loads, with everything else as comments.

    Attributes
    ----------
    machine : Machine
        The machine that fits, or else the one that came nearest.
    grammar : str
        The machine's language in Lark's EBNF.
    states : int
        The machine's number of states, with the final one.
    method : {"sat", "convert", "active", "merge", "ga", "paper"}
        The learner that found the machine.
    fits : bool
        Whether the machine passed every check during learning, within the noise allowed.
    minimal : bool
        Whether it is proved that no machine of the kind that `notes` names fits in fewer states.
    widened : bool
        Whether the search went on to more stack symbols, or to a test of the stack's top.
    verdict : Verdict
        Whether the machine and its source accept the same strings.
    agreement : optional
        For a network, its agreement with the machine `by_length`, and the shortest
        `departures` from it.
    checked_to_length : int or None
        The length up to which they agree on every string.
    examples : int
        The number of strings that the learner itself was given.
    overruled : tuple of str
        The strings whose labels were taken for noise.
    history : tuple of (float, int)
        The `fitness` and `states` of each generation or, for "sat", of each proposal.
    stop_reason : {"finished", "time limit", "interrupted"}
        Why the search ended.
    notes : tuple of str
        Sentences on how the search ended, and on what it proved.

    Examples
    --------
    >>> import rulescope as rs
    >>> learned = rs.learn_grammar('start: "a" ("b" "a")*')
    >>> learned.states, learned.minimal, learned.verdict.status
    (3, True, 'proved')
    """

    machine: Machine
    method: str
    fits: bool
    minimal: bool
    widened: bool
    verdict: LanguageVerdict
    examples: int
    overruled: tuple[str, ...]
    history: tuple[Step, ...]
    stop_reason: StopReason
    notes: tuple[str, ...]
    agreement: Agreement | None = None

    _left_out = ("machine", "verdict", "history")
    _added = ("states", "grammar")

    @property
    def states(self) -> int:
        """The machine's number of states, with the final one."""
        return self.machine.states

    @property
    def grammar(self) -> str:
        """The machine's language in Lark's EBNF."""
        return self.machine.grammar

    @property
    def checked_to_length(self) -> int | None:
        """The length up to which the machine and its source agree on every string."""
        return self.verdict.checked_to_length

    def plot(self) -> str:
        """Plot the fitness and the number of states over the course of the search.

        Returns
        -------
        str
            The two charts as one SVG image.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.learn_grammar('start: "a"*').plot().startswith("<svg")
        True
        """
        from ..core.charts import Chart, to_svg

        title = "generation" if self.method in ("ga", "paper") else "proposal"
        fitness, states = zip(*(self.history or [Step(0.5, self.states)]), strict=True)
        lines = {"fitness": fitness, "states": states}
        return str(to_svg(*(Chart(title, {n: list(enumerate(v, 1))}) for n, v in lines.items())))

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the object that `--json` prints.

        Returns
        -------
        dict
            The verdict's entries, the figures of the search, the links and the grammar.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.learn_grammar('start: "a"*').to_dict()["links"][0]
        {'state': 's0', 'reads': '"a"', 'next': 's0'}
        """
        header, *rows = self.machine.table()
        return {
            **self.verdict.to_dict(),
            **super().to_dict(),
            "stack_symbols": self.machine.network.shape.stack_symbols,
            "tests_top": self.machine.network.shape.tests_top,
            "generations": len(self.history),
            "links": [dict(zip(header, row, strict=True)) for row in rows],
        }

    def __str__(self) -> str:
        """Return a grammar that Lark loads, with the rest as comments."""
        how = f"learned by {self.method} from {counted(self.examples, 'example')}"
        how = "converted from the grammar" if self.method == "convert" else how
        paragraphs = [f"{counted(self.states, 'state')} with the final one, {how}.", *self.notes]
        if self.overruled:
            strings = list(dict.fromkeys(self.overruled))
            shown = ", ".join(map(quote, strings[:_OVERRULED_SHOWN]))
            rest = ", ..." if len(strings) > _OVERRULED_SHOWN else ""
            paragraphs.append(
                f"It overrules {counted(len(self.overruled), 'label')}: {shown}{rest}"
            )
        lines = [*str(self.machine).splitlines(), ""]
        lines += [line for text in paragraphs for line in textwrap.wrap(text, 90)]
        lines += str(self.agreement or "").splitlines()
        lines += str(self.verdict).splitlines()
        return "\n".join([self.grammar, *(f"// {line}".rstrip() for line in lines)])

    def __repr__(self) -> str:
        return f"<GrammarLearning: {counted(self.states, 'state')}, {self.verdict.status}>"

    def _repr_html_(self) -> str:
        return self.machine._repr_html_() + self.verdict._repr_html_()
