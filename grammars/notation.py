"""Names the states, symbols and stack operations of a BTRNN, for tables and diagrams."""

from collections.abc import Callable
from dataclasses import dataclass

from ..core import limits
from ..core.errors import ModelError
from ..core.figures import counted
from ..neural.btrnn import BTRNN, Link
from .alphabet import Alphabet

_STACK_NAMES = [*"xyzuvwpq", *(f"x{n}" for n in range(9, limits.HELD_STACK_SYMBOLS + 1))]
_FEW_LINKS, _MOST_LINES = 24, 200


@dataclass(frozen=True, eq=False, repr=False)
class NamedNetwork:
    """Holds a BTRNN and its alphabet. `print` shows its transition table."""

    alphabet: Alphabet
    network: BTRNN

    def __post_init__(self) -> None:
        if self.network.end_mark != len(self.alphabet):
            raise ModelError("the weights are for another number of symbols")

    @property
    def states(self) -> int:
        """The number of states, with the final one."""
        return self.network.shape.working + 1

    def state_name(self, state: int) -> str:
        """Return the name of a state in tables and diagrams.

        Parameters
        ----------
        state : int
            The state's number. 0 is the start.

        Returns
        -------
        str
            "s0", "s1" and so on, or "final" for the last.

        Examples
        --------
        >>> import rulescope as rs
        >>> machine = rs.learn_grammar('start: "a"*').machine
        >>> machine.state_name(0), machine.state_name(1)
        ('s0', 'final')
        """
        return "final" if state == self.states - 1 else f"s{state}"

    def symbol_name(self, symbol: int) -> str:
        """Return the name of an input symbol in tables and diagrams.

        Parameters
        ----------
        symbol : int
            The symbol's number. The end mark follows those of the alphabet.

        Returns
        -------
        str
            The symbol in quotes, its class of characters between slashes, or "end".

        Examples
        --------
        >>> import rulescope as rs
        >>> machine = rs.learn_grammar('start: "a"*').machine
        >>> machine.symbol_name(0), machine.symbol_name(1)
        ('"a"', 'end')
        """
        return "end" if symbol == len(self.alphabet) else self.alphabet.spelled(symbol)

    def top_name(self, link: Link) -> str:
        """Return the name of the stack symbol that a link requires on top.

        Parameters
        ----------
        link : Link
            One of `network.links`.

        Returns
        -------
        str
            A letter or "empty", or "" if this machine's links do not test the top.

        Examples
        --------
        >>> import rulescope as rs
        >>> machine = rs.learn_grammar('start: ("a" start "b")*', test_top=True).machine
        >>> sorted({machine.top_name(link) for link in machine.network.links})
        ['empty', 'x']
        """
        return ["empty", *_STACK_NAMES][link.top] if self.network.shape.tests_top else ""

    @staticmethod
    def op_name(link: Link) -> str:
        """Return the name of a link's stack operation.

        Parameters
        ----------
        link : Link
            One of `network.links`.

        Returns
        -------
        str
            Such as "push x" or "pop x", or "" if the link leaves the stack as it is.

        Examples
        --------
        >>> import rulescope as rs
        >>> machine = rs.learn_grammar('start: ("a" start "b")*').machine
        >>> [machine.op_name(link) for link in machine.network.links]
        ['push x', 'pop x', '']
        """
        if link.pushed:
            return f"push {_STACK_NAMES[link.pushed - 1]}"
        return f"pop {_STACK_NAMES[link.popped - 1]}" if link.popped else ""

    def table(self) -> list[list[str]]:
        """Return the transition table.

        Returns
        -------
        list of list of str
            A header and then one row for each link, without the columns that would be empty.

        Examples
        --------
        >>> import rulescope as rs
        >>> rs.learn_grammar('start: "a"*').machine.table()
        [['state', 'reads', 'next'], ['s0', '"a"', 's0'], ['s0', 'end', 'final']]
        """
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

    def _joined(self, names: list[str]) -> str:
        """Return several names as one cell, with classes of characters as their union."""
        numbers = {self.symbol_name(at): at for at in range(len(self.alphabet.classes))}
        symbols = [numbers[name] for name in names if name in numbers]
        union = [self.alphabet.spelled(*symbols)] if symbols else []
        return " ".join([*union, *(name for name in names if name not in numbers)])

    def __str__(self) -> str:
        rows = self.table()
        if len(rows) > _FEW_LINKS:
            for column in [name for name in ("reads", "top") if name in rows[0]]:
                rows = _grouped(rows, rows[0].index(column), self._joined)
        if len(rows) > _MOST_LINES:
            return f"The machine has {counted(len(self.network.links), 'link')}, too many to show."
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _grouped(
    table: list[list[str]], column: int, joined: Callable[[list[str]], str]
) -> list[list[str]]:
    """Join the rows that differ only in one column, so that symbols which act alike share a row."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for row in table:
        groups.setdefault((*row[:column], *row[column + 1 :]), []).append(row[column])
    return [[*rest[:column], joined(cells), *rest[column:]] for rest, cells in groups.items()]
