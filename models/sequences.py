"""What all networks that classify strings share: their symbols, masks, length and decision."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import numpy.typing as npt

from ..core import limits
from ..core.errors import LimitError, ModelError, OptionError, listing
from ..core.figures import counted
from .interpretation import interpret
from .options import ModelOptions
from .runner import Ending, Outputs

Given = Mapping[str, int | None] | None
"""The user's symbols, each with the network's number for it if they gave one."""
Batch = npt.NDArray[Any]
"""A row for each of some strings of one length: numbers of tokens, a mask, or scores."""

_EXAMPLE_SYMBOLS = 4
_PROBED_LENGTH = 256  # a network that takes this many symbols counts as having no limit
_TOKENS_AT_A_TIME, _WORK_AT_A_TIME = 1 << 15, 5e10  # the work is tokens times weights


class SequenceNetwork:
    """Asks a network about strings, which are given as the places of their `symbols`.

    `tokens` turns strings into the network's numbers, and `scores` runs a batch of those. `longest`
    is the most symbols that it takes, and `weights` says what one token costs.
    """

    def __init__(
        self,
        symbols: Sequence[str],
        tokens: Callable[[Sequence[bytes]], Sequence[Sequence[int]]],
        scores: Callable[[Batch], Batch],
        ending: Ending,
        options: ModelOptions,
        *,
        longest: int | None,
        weights: int = 0,
        is_spaced: bool = False,
        notes: Sequence[str] = (),
    ) -> None:
        self.symbols, self.is_spaced = tuple(symbols), is_spaced
        self.longest, self.weights = longest, weights
        self._tokens, self._scores = tokens, scores
        few, lengths = (
            range(min(len(symbols), _EXAMPLE_SYMBOLS)),
            range(1, min(longest or 3, 3) + 1),
        )
        examples = [bytes(word) for length in lengths for word in product(few, repeat=length)]
        # A language may hold all short strings or none, so one answer for all is no fault.
        found = interpret(self._outputs(examples), ending, (0, 1), options, usual_signs=(-1, 1))
        self._decision, self.notes = found.decision, [f"The network is read {found.words}.", *notes]
        if longest is not None:
            self.notes.append(
                f"It takes {counted(longest, 'symbol')}, and was asked about no more."
            )

    @classmethod
    def of_numbers(
        cls,
        numbers: Mapping[str, int],
        scores: Callable[[Batch], Batch],
        ending: Ending,
        options: ModelOptions,
        *,
        weights: int = 0,
    ) -> "SequenceNetwork":
        """Return a network that takes one number for each symbol, and find its length by trying."""
        table = np.array(list(numbers.values()), np.int64)
        pairs = (f"{symbol}={number}" for symbol, number in numbers.items())
        is_plain = table.tolist() == list(range(len(table)))
        return cls(
            list(numbers),
            lambda words: [table[np.frombuffer(word, np.uint8)] for word in words],  # type: ignore[misc]
            scores,
            ending,
            options,
            longest=_longest_taken(lambda length: scores(np.full((1, length), table[0]))),
            weights=weights,
            notes=[] if is_plain else [f"Its numbers for the symbols are {listing(pairs)}."],
        )

    def accepts(self, words: Sequence[bytes]) -> list[bool]:
        """Tell for each string whether the network gives the second class."""
        if self.longest and max(map(len, words)) > self.longest:
            raise LimitError(f"the network takes at most {counted(self.longest, 'symbol')}")
        classes = self._decision.classes(self._outputs(words))
        if (classes < 0).any():
            raise ModelError("the network gives other labels than 0 and 1; see --scores")
        return list(map(bool, classes))

    def _outputs(self, words: Sequence[bytes]) -> Outputs:
        """Run strings of equally many tokens together, so that nothing needs padding."""
        rows, by_length = self._tokens(words), defaultdict(list)
        for at, row in enumerate(rows):
            by_length[len(row)].append(at)
        tokens = min(_TOKENS_AT_A_TIME, int(_WORK_AT_A_TIME / (self.weights + 1)))
        found: dict[int, Any] = {}
        for length, places in by_length.items():
            for start in range(0, len(places), step := tokens // length + 1):
                some = places[start : start + step]
                found.update(
                    zip(some, self._scores(np.array([rows[at] for at in some])), strict=True)
                )
        scores = np.array([found[at] for at in range(len(words))])
        if scores.dtype.kind not in "biuf" or np.isnan(scores).any():
            raise ModelError(
                "the network returns NaN or text, and not accept or reject; if it keeps a number "
                "for padding, give those of the symbols, as in --alphabet a=1,b=2"
            )
        return Outputs(None, scores)


def numbers_for(given: Given, vocabulary: int | None, padding: int | None) -> dict[str, int]:
    """Return each symbol's number. Unless given, the symbols are all but `padding`, in order."""
    if given is None:
        if vocabulary is None or vocabulary > limits.SYMBOLS:
            raise OptionError("give --alphabet: the symbols to ask the network about")
        return {str(number): number for number in range(vocabulary) if number != padding}
    numbers = [number for number in given.values() if number is not None]
    if not numbers and vocabulary and vocabulary > len(given):
        if padding is None or vocabulary > len(given) + 1:
            raise OptionError(
                f"the network has {vocabulary} symbols and the alphabet {len(given)}; "
                "say which are meant, as in --alphabet a=1,b=2"
            )
        numbers = [number for number in range(vocabulary) if number != padding]
    numbers = numbers or list(range(len(given)))
    if not 0 <= min(numbers) <= max(numbers) < 2**31 or len(set(numbers)) < len(given):
        raise OptionError("each symbol of the alphabet needs a number of its own, from 0 up")
    if vocabulary and max(numbers) >= vocabulary:
        cause = f"the model has {counted(vocabulary, 'symbol')}, and --alphabet {max(numbers) + 1}"
        raise ModelError(cause)
    return dict(zip(given, numbers, strict=True))


def mark_of_symbols(
    name: str, scores: Callable[[Batch, Batch], Batch], numbers: Sequence[int]
) -> bool | None:
    """Return the value with which a mask marks real symbols, or None if nothing shows it.

    Both values are in use. With the right one, what the other marks does not change the answer.
    """
    word = [numbers[0], numbers[-1]]

    def answers(mark: bool) -> list[Batch]:
        rests: list[list[int]] = [[], [numbers[0]], [numbers[-1]] * 2]
        masks = ([mark] * len(word) + [not mark] * len(rest) for rest in rests)
        try:
            pairs = zip(rests, masks, strict=True)
            found = [scores(np.array([word + rest]), np.array([mask])) for rest, mask in pairs]
        except ModelError:
            return []
        is_alike = len({each.shape for each in found}) == 1
        return found if is_alike and np.isfinite(found[0]).all() else []

    working = {mark: found for mark in (True, False) if (found := answers(mark))}
    if len(working) == 2 and np.array_equal(working[True], working[False]):
        return True  # it makes no difference
    ignoring = [m for m, (one, *more) in working.items() if np.allclose(more, one, 1e-4, 1e-5)]
    by_name = [m for m in working if name.endswith("attention_mask" if m else "key_padding_mask")]
    return next((marks[0] for marks in (ignoring, by_name, list(working)) if len(marks) == 1), None)


def _longest_taken(run: Callable[[int], object]) -> int | None:
    """Return the greatest length on which a network runs, as far as its positions go."""
    works, fails = 0, _PROBED_LENGTH + 1
    while fails - works > 1:
        length = (works + fails) // 2 if fails <= _PROBED_LENGTH else _PROBED_LENGTH
        try:
            run(length)
            works = length
        except ModelError:
            fails = length
    return None if works in (0, _PROBED_LENGTH) else works
