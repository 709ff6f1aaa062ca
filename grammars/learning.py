"""What `grammar learn` returns, and how it reads as text, as JSON and as a plot."""

import textwrap
from dataclasses import dataclass
from typing import Any

from ..api.grammars.languages import LanguageVerdict
from ..core.choices import GrammarMethod
from ..core.effort import StopReason
from ..core.figures import counted
from ..logic.spelling import quote
from .learners.lesson import Step
from .machine import Machine

_OVERRULED_SHOWN = 20


@dataclass(frozen=True, kw_only=True, repr=False)
class GrammarLearning:
    """`minimal` is proved: no machine of the kind that `notes` name has fewer states and fits.

    `examples` counts the strings that the learner itself was given. `history` has the fitness and
    the states of each generation or, for `sat`, of each proposal.
    """

    machine: Machine
    method: GrammarMethod
    fits: bool
    minimal: bool
    widened: bool
    verdict: LanguageVerdict
    examples: int
    overruled: tuple[str, ...]
    history: tuple[Step, ...]
    stop_reason: StopReason
    notes: tuple[str, ...]

    @property
    def states(self) -> int:
        return self.machine.states

    @property
    def grammar(self) -> str:
        return self.machine.grammar

    @property
    def checked_to_length(self) -> int | None:
        return self.verdict.checked_to_length

    def plot(self) -> str:
        """Fitness and states by generation, as SVG."""
        from ..core.charts import Chart, to_svg

        title = "proposal" if self.method == "sat" else "generation"
        fitness, states = zip(*(self.history or [Step(0.5, self.states)]), strict=True)
        lines = {"fitness": fitness, "states": states}
        return str(to_svg(*(Chart(title, {n: list(enumerate(v, 1))}) for n, v in lines.items())))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        header, *rows = self.machine.table()
        return {
            **self.verdict.to_dict(),
            **{k: v for k, v in vars(self).items() if k not in ("machine", "verdict", "history")},
            "states": self.states,
            "stack_symbols": self.machine.network.shape.stack_symbols,
            "tests_top": self.machine.network.shape.tests_top,
            "generations": len(self.history),
            "links": [dict(zip(header, row, strict=True)) for row in rows],
            "grammar": self.grammar,
        }

    def __str__(self) -> str:
        """A grammar that Lark loads, with the rest as comments."""
        shown = ", ".join(map(quote, self.overruled[:_OVERRULED_SHOWN]))
        rest = ", ..." * (len(self.overruled) > _OVERRULED_SHOWN)
        paragraphs = [
            f"{self.states} states with the final one, learned by {self.method} "
            f"from {counted(self.examples, 'example')}.",
            *self.notes,
            *[f"It overrules {counted(len(self.overruled), 'label')}: {shown}{rest}"] * bool(shown),
        ]
        lines = [*str(self.machine).splitlines(), ""]
        lines += [line for text in paragraphs for line in textwrap.wrap(text, 90)]
        lines += str(self.verdict).splitlines()
        return "\n".join([self.grammar, *(f"// {line}".rstrip() for line in lines)])

    def __repr__(self) -> str:
        return f"<GrammarLearning: {self.states} states, {self.verdict.status}>"

    def _repr_html_(self) -> str:
        return self.machine._repr_html_() + self.verdict._repr_html_()
