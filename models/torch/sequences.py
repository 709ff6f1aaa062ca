"""Opens a PyTorch module that classifies strings, such as a recurrent network or a transformer."""

import inspect
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import product, takewhile
from typing import Any, NamedTuple

import numpy as np
import torch

from ...core.errors import ModelError, listing
from ..options import ModelOptions
from ..runner import running_users_code
from ..sequences import Batch, Given, SequenceNetwork, mark_of_symbols, numbers_for
from .observer import ending_of
from .runner import in_eval_mode

_PROBE_STRINGS, _PROBE_LENGTH = 3, 5
_MASKS_OF_PAIRS = ("src_mask", "attn_mask", "tgt_mask", "causal_mask", "head_mask")
_FIRST_LAYERS = (torch.nn.RNNBase, torch.nn.RNNCellBase, torch.nn.Linear)


def open_module(module: Any, given: Given, options: ModelOptions) -> SequenceNetwork:
    """Find by trying how a module takes its strings, and return it ready to be asked."""
    errors = []
    for caller in _callers(module, given):
        try:
            numbers = numbers_for(given, caller.vocabulary, caller.padding)
            caller = caller.settled(list(numbers.values()))
        except ModelError as error:
            errors.append(error)
            continue
        with asking(module):
            ending = ending_of(lambda: caller.call(np.full((2, 1), max(numbers.values()))))  # noqa: B023
        scores = _Scores(caller, max(numbers.values()))
        return SequenceNetwork.of_numbers(
            numbers, scores, ending, options, weights=weights_of(module)
        )
    raise errors[0] if errors else ModelError("the module has no embedding and no first layer")


def weights_of(module: Any) -> int:
    """Return how many weights a token passes through, which leaves out the embeddings."""
    parts = (part for part in module.modules() if not isinstance(part, torch.nn.Embedding))
    return sum(weight.numel() for part in parts for weight in part.parameters(recurse=False))


def scores_in(result: Any) -> Any:
    """Return a result's "logits", or the first part of a tuple such as scores and a last state."""
    if isinstance(result, Mapping):
        if "logits" not in result:
            raise ModelError(f"the module returns {listing(map(repr, result))}, and no 'logits'")
        result = result["logits"]
    result = result[0] if isinstance(result, tuple) else getattr(result, "logits", result)
    if not torch.is_tensor(result):
        raise ModelError(f"the module returns a {type(result).__name__}, and not a tensor")
    return result


@contextmanager
def asking(module: Any) -> Iterator[None]:
    """Run a module without training it, and make any failure a ModelError."""
    with in_eval_mode(module), torch.no_grad(), running_users_code(), ExitStack() as hooks:
        hooks.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", ".*nested.tensor")
        for table in _embeddings(module):
            hooks.enter_context(table.register_forward_pre_hook(_require_rows))
        yield


def _require_rows(table: Any, arguments: Sequence[Any]) -> None:
    """Stop a lookup past the end of a table, from which a GPU would not recover."""
    if arguments and arguments[0].numel() and arguments[0].max() >= table.num_embeddings:
        raise IndexError(f"an embedding has only {table.num_embeddings} rows")


def _embeddings(module: Any) -> list[Any]:
    return [part for part in module.modules() if isinstance(part, torch.nn.Embedding)]


class _Mask(NamedTuple):
    """Holds an argument of `forward` that tells symbols from padding."""

    name: str
    dtype: Any
    mark: bool  # of a real symbol


class _Caller(NamedTuple):
    """Holds one way to give a module a batch. `time` is the axis along which a string runs."""

    module: Any
    vocabulary: int
    padding: int | None = None
    is_one_hot: bool = False
    time: int = 1
    mask: _Mask | None = None

    def call(self, batch: Batch, mask: Batch | None = None) -> Any:
        weight = next(self.module.parameters(), torch.zeros(0))
        symbols = torch.tensor(batch if self.time else batch.T, device=weight.device).contiguous()
        if self.is_one_hot:
            symbols = torch.nn.functional.one_hot(symbols, self.vocabulary).to(weight.dtype)
        lengths = (p.name for p in self.others if "len" in p.name and p.default is p.empty)
        named = dict.fromkeys(lengths, torch.full((len(batch),), batch.shape[1]))
        if self.mask:
            marks = np.full(batch.shape, self.mask.mark) if mask is None else mask
            named[self.mask.name] = torch.tensor(marks, dtype=self.mask.dtype, device=weight.device)
        return scores_in(self.module(symbols, **named))

    @property
    def others(self) -> list[inspect.Parameter]:
        """The arguments of `forward` after the first."""
        return list(inspect.signature(self.module.forward).parameters.values())[1:]

    def settled(self, numbers: Sequence[int]) -> "_Caller":
        """Add the mask, and require that a batch gets the answers of its strings alone."""
        caller = self._with_mask(numbers)
        batch = np.random.default_rng(0).choice(numbers, (_PROBE_STRINGS, _PROBE_LENGTH))
        scores = _Scores(caller, max(numbers))
        alone = np.vstack([scores(row[None]) for row in batch])
        if not np.allclose(scores(batch), alone, rtol=1e-3, atol=1e-4, equal_nan=True):
            raise ModelError("the module's answer to a string depends on the rest of its batch")
        return caller

    @property
    def possible_masks(self) -> list[_Mask]:
        masks = (p for p in self.others if "mask" in p.name)
        names = (p.name for p in masks if p.default is p.empty or p.name not in _MASKS_OF_PAIRS)
        types = (torch.bool, torch.float32, torch.long)
        return [_Mask(name, dtype, True) for name, dtype in product(names, types)]

    def _with_mask(self, numbers: Sequence[int]) -> "_Caller":
        for mask in self.possible_masks:
            trial = _Scores(self._replace(mask=mask), max(numbers))
            if (mark := mark_of_symbols(mask.name, trial.first_step, numbers)) is not None:
                return self._replace(mask=mask._replace(mark=mark))
        for parameter in (p for p in self.others if "mask" in p.name and p.default is p.empty):
            raise ModelError(
                f"nothing shows whether {parameter.name} marks the symbols or the padding; "
                "wrap the module in one that takes the symbols alone"
            )
        return self


class _Scores:
    """Gives one or two scores for each string of a batch, from its last step."""

    def __init__(self, caller: _Caller, number: int) -> None:
        self._caller, self._number = caller, number

    def __call__(self, batch: Batch) -> Batch:
        values, (strings, length), time = self._run(batch), batch.shape, self._caller.time
        steps = batch.shape if time else batch.shape[::-1]
        if length > 1 and values.shape[:2] == steps and self._answers_each_step:
            values = values.take(-1, axis=time)
        if values.size not in (strings, 2 * strings):
            raise ModelError(
                f"for {strings} strings the module returns the shape {tuple(values.shape)}; "
                "give it a last layer with one or two scores for each"
            )
        return np.asarray(values.reshape(strings, -1))

    def first_step(self, string: Batch, mask: Batch) -> Batch:
        """Return the scores of one string under a mask. A last step might be padding."""
        values = self._run(string, mask)
        return (values.take(0, self._caller.time) if self._answers_each_step else values).ravel()

    def _run(self, batch: Batch, mask: Batch | None = None) -> Batch:
        with asking(self._caller.module):
            values = self._caller.call(batch, mask).cpu()
        return np.asarray((values.float() if values.dtype == torch.bfloat16 else values).numpy())

    @cached_property
    def _answers_each_step(self) -> bool:
        shape = self._run(np.full((_PROBE_STRINGS, _PROBE_LENGTH), self._number)).shape
        return _PROBE_STRINGS in shape[:2] and _PROBE_LENGTH in shape[:2]


def _callers(module: Any, given: Given) -> Iterator[_Caller]:
    """Yield the ways in which a module may take its strings, the usual ones first."""
    if _embeddings(module):
        table = _embedding_of_symbols(module, given)
        yield from (
            _Caller(module, table.num_embeddings, table.padding_idx, time=t) for t in (1, 0)
        )
    if first := next((part for part in module.modules() if isinstance(part, _FIRST_LAYERS)), None):
        width = getattr(first, "input_size", None) or getattr(first, "in_features", 0)
        yield from (_Caller(module, width, is_one_hot=True, time=time) for time in (1, 0))


def _embedding_of_symbols(module: Any, given: Given) -> Any:
    """Return the embedding that is given the symbols, and not their positions."""
    number, reached = max([1, *filter(None, (given or {}).values())]), []

    def note(table: Any, arguments: Sequence[Any]) -> None:
        if arguments and (arguments[0] == number).sum() >= _PROBE_LENGTH - 1:
            reached.append(table)

    plain = _Caller(module, 0)
    with ExitStack() as hooks:
        for table in _embeddings(module):
            hooks.enter_context(table.register_forward_pre_hook(note))
        for mask in takewhile(lambda _: not reached, [None, *plain.possible_masks]):
            with suppress(ModelError), asking(module):
                plain._replace(mask=mask).call(np.full((1, _PROBE_LENGTH), number))
    return (reached or _embeddings(module))[0]
