"""A learned machine: a BTRNN with an alphabet, which runs on text and converts to a grammar."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.arrays import Mask
from ..core.figures import counted
from .alphabet import Word
from .diagrams import automaton
from .ebnf import to_ebnf
from .grammar import Grammar
from .notation import NamedNetwork
from .to_grammar import grammar_of


@dataclass(frozen=True, eq=False, repr=False)
class Machine(NamedNetwork):
    """Holds a deterministic pushdown automaton, in the form of a binary recurrent network.

    It accepts a string if the end mark after it leads to the final state with an empty stack.
    `print` shows its transition table. `learn_grammar` and `load_machine` give one.

    Attributes
    ----------
    alphabet : Alphabet
        The input symbols, which `alphabet.symbols` lists in the network's order.
    network : BTRNN
        The network, whose `links` are the transitions.
    states : int
        The number of states, with the final one.
    weights : ndarray of bool
        The network's weights.
    grammar : str
        The same language in Lark's EBNF.
    productions : Grammar
        The same language in plain productions.

    Examples
    --------
    >>> import rulescope as rs
    >>> print(rs.learn_grammar('start: ("a" start "b")*').machine)
    state  reads  next   stack
    s0     "a"    s0     push x
    s0     "b"    s0     pop x
    s0     end    final
    """

    @property
    def weights(self) -> Mask:
        """The weights, indexed by symbol, state, next state and stack operation.

        If links test the stack's top, an axis for the top follows that of the state.
        """
        return (
            self.network.weights if self.network.shape.tests_top else self.network.weights[:, :, 0]
        )

    @cached_property
    def productions(self) -> Grammar:
        """The same language in plain productions."""
        return grammar_of(self.network, self.alphabet)

    @cached_property
    def grammar(self) -> str:
        """The same language in Lark's EBNF."""
        return to_ebnf(self.productions)

    def accepts(self, text: str) -> bool:
        """Return whether the machine accepts a string.

        Parameters
        ----------
        text : str
            The string. Only `alphabet.spaces` may stand around the symbols.

        Returns
        -------
        bool
            False also if the alphabet cannot spell the string.

        Examples
        --------
        >>> import rulescope as rs
        >>> machine = rs.learn_grammar('start: ("a" start "b")*').machine
        >>> machine.accepts("aabb"), machine.accepts("ba")
        (True, False)
        """
        word = self.alphabet.word(text)
        return word is not None and bool(self.labels([word])[0])

    def labels(self, words: Sequence[Word]) -> Mask:
        """Return whether the machine accepts each of many words, in one compiled pass.

        Parameters
        ----------
        words : sequence of bytes
            Strings as the numbers of their symbols, as `alphabet.word` gives them.

        Returns
        -------
        ndarray of bool
            One answer for each word.

        Examples
        --------
        >>> import rulescope as rs
        >>> machine = rs.learn_grammar('start: ("a" start "b")*').machine
        >>> machine.labels([machine.alphabet.word(text) for text in ("ab", "ba")]).tolist()
        [True, False]
        """
        from ..neural.populations import Strings, accepted

        strings = Strings.of(words, self.network.end_mark)
        return np.asarray(accepted(self.network.chromosome[None], strings)[0])

    def __repr__(self) -> str:
        states, links = counted(self.states, "state"), counted(len(self.network.links), "link")
        return f"<Machine: {states}, {links}>"

    def _repr_html_(self) -> str:
        from ..core.templates import render

        return render(
            __file__, "machine.html.jinja", machine=self, picture=automaton(self).picture()
        )
