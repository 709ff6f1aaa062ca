"""The kinds of machine that a learner may try, and the solution that it returns."""

from typing import NamedTuple

from ...core import limits
from ...core.figures import counted
from ...neural.btrnn import BTRNN, Shape

USUAL_STACK_SYMBOLS = 2


class MachineKind(NamedTuple):
    """Holds a machine's number of stack symbols, and whether its links test the stack's top."""

    stack_symbols: int
    tests_top: bool

    def shape(self, working: int) -> Shape:
        """Return this kind's shape with `working` states besides the final one."""
        return Shape(working, self.stack_symbols, self.tests_top)

    def __str__(self) -> str:
        if not self.stack_symbols:
            return "no stack"
        stack = counted(self.stack_symbols, "stack symbol")
        return f"{stack} and {'a' if self.tests_top else 'no'} test of the top"


class SearchSpace(NamedTuple):
    """Holds the user's bounds on the machine. A search may widen those that are None.

    `symbols` is the size of the alphabet, and `most_states` includes the final state.
    """

    symbols: int
    stack_symbols: int | None
    tests_top: bool | None
    most_states: int

    @property
    def first(self) -> MachineKind:
        """The kind that is tried first."""
        stack = USUAL_STACK_SYMBOLS if self.stack_symbols is None else self.stack_symbols
        return MachineKind(stack, bool(self.tests_top and stack))

    @property
    def wider(self) -> list[MachineKind]:
        """The kinds to try if the first has no small machine.

        Brackets need one stack symbol for each pair, which bounds how many are worth trying.
        """
        stacks = {self.first.stack_symbols}
        if self.stack_symbols is None:
            stacks |= {3, min(max(3, self.symbols // 2), limits.STACK_SYMBOLS)}
        tests = [False, True] if self.tests_top is None else [self.tests_top]
        kinds = (
            MachineKind(stack, bool(test and stack)) for stack in sorted(stacks) for test in tests
        )
        return [kind for kind in dict.fromkeys(kinds) if kind != self.first]


class Solution(NamedTuple):
    """Holds a machine that passed. If `is_minimal`, none of its kind with fewer states fits."""

    network: BTRNN
    kind: MachineKind
    is_minimal: bool = False
