"""The kinds of machine that a learner may try, and what it found among them."""

from typing import NamedTuple

from ...core import limits
from ...neural.btrnn import BTRNN, Shape

USUAL_STACK_SYMBOLS = 2


class Kind(NamedTuple):
    stack_symbols: int
    tests_top: bool

    def shape(self, working: int) -> Shape:
        return Shape(working, self.stack_symbols, self.tests_top)

    def __str__(self) -> str:
        if not self.stack_symbols:
            return "no stack"
        stack = f"{self.stack_symbols} stack symbol{'s' * (self.stack_symbols > 1)}"
        return f"{stack} and {'a' if self.tests_top else 'no'} test of the top"


class Scope(NamedTuple):
    """What the user left open, as None, may be widened."""

    symbols: int
    stack_symbols: int | None
    tests_top: bool | None
    most_states: int

    @property
    def first(self) -> Kind:
        stack = USUAL_STACK_SYMBOLS if self.stack_symbols is None else self.stack_symbols
        return Kind(stack, bool(self.tests_top and stack))

    @property
    def wider(self) -> list[Kind]:
        """Brackets need a stack symbol for each pair, which bounds how many are worth trying."""
        stacks = {self.first.stack_symbols}
        if self.stack_symbols is None:
            stacks |= {3, min(max(3, self.symbols // 2), limits.STACK_SYMBOLS)}
        tests = [False, True] if self.tests_top is None else [self.tests_top]
        kinds = (Kind(stack, bool(test and stack)) for stack in sorted(stacks) for test in tests)
        return [kind for kind in dict.fromkeys(kinds) if kind != self.first]


class Found(NamedTuple):
    """If `is_least`, it is proved that no machine of this kind with fewer states fits."""

    network: BTRNN
    kind: Kind
    is_least: bool = False
