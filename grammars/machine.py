"""A BTRNN with names for its symbols, read as a pushdown automaton."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import numpy.typing as npt

from ..core.errors import ModelError
from ..logic.spelling import quote
from ..neural.btrnn import BTRNN, Link
from .alphabet import Alphabet, Word
from .ebnf import to_ebnf
from .grammar import Grammar
from .to_grammar import grammar_of

_STACK_NAMES = "xyzuvwpq"


@dataclass(frozen=True, eq=False, repr=False)
class Machine:
    """`print` shows its transition table."""

    alphabet: Alphabet
    network: BTRNN

    def __post_init__(self) -> None:
        if self.network.end_mark != len(self.alphabet):
            raise ModelError("the weights are for another number of symbols")

    @property
    def states(self) -> int:
        """With the final one."""
        return self.network.shape.working + 1

    @property
    def weights(self) -> npt.NDArray[np.bool_]:
        """By symbol, state, next state and operation; after the state by top, if links test it."""
        return (
            self.network.weights if self.network.shape.tests_top else self.network.weights[:, :, 0]
        )

    @cached_property
    def productions(self) -> Grammar:
        return grammar_of(self.network, self.alphabet)

    @cached_property
    def grammar(self) -> str:
        """The same language in Lark's EBNF."""
        return to_ebnf(self.productions)

    def accepts(self, text: str) -> bool:
        word = self.alphabet.word(text)
        return word is not None and bool(self.labels([word])[0])

    def labels(self, words: Sequence[Word]) -> npt.NDArray[np.bool_]:
        from ..neural.populations import Strings, accepted

        strings = Strings.of(words, self.network.end_mark)
        return np.asarray(accepted(self.network.chromosome[None], strings)[0])

    def state_name(self, state: int) -> str:
        return "final" if state == self.states - 1 else f"s{state}"

    def symbol_name(self, symbol: int) -> str:
        return "end" if symbol == len(self.alphabet) else quote(self.alphabet.symbols[symbol])

    def top_name(self, link: Link) -> str:
        return ["empty", *_STACK_NAMES][link.top] * self.network.shape.tests_top

    @staticmethod
    def op_name(link: Link) -> str:
        name = _STACK_NAMES[(link.pushed or link.popped) - 1]
        return f"push {name}" if link.pushed else f"pop {name}" * bool(link.popped)

    def table(self) -> list[list[str]]:
        """A header and a row for each link, without the columns that would be empty."""
        rows = [
            [
                self.state_name(link.state),
                self.symbol_name(link.symbol),
                self.top_name(link),
                self.state_name(link.next),
                self.op_name(link),
            ]
            for link in sorted(self.network.links, key=lambda link: link.state)
        ]
        header = ["state", "reads", "top", "next", "stack"]
        kept = [at for at in range(len(header)) if any(row[at] for row in rows)]
        return [[row[at] for at in kept] for row in (header, *rows)]

    def __str__(self) -> str:
        rows = self.table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def __repr__(self) -> str:
        return f"<Machine: {self.states} states, {len(self.network.links)} links>"

    def _repr_html_(self) -> str:
        from ..core.templates import render
        from .diagrams import automaton

        return render(
            __file__, "machine.html.jinja", machine=self, picture=automaton(self).picture()
        )
