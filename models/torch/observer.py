"""Learns a module's structure by watching the operators that PyTorch runs for it.

That sees hooks, `no_grad` blocks and plain tensor code alike, and needs no export.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..runner import Ending

_SQUASHING = {"sigmoid": "a sigmoid", "hardsigmoid": "a sigmoid", "_softmax": "a softmax"}
_COPYING = ("_to_copy", "clone", "index", "index_select")
_CLAMPING = ("clamp", "clamp_max", "clamp_min", "hardtanh")
_SCALING = ("add", "div", "mul", "neg", "rsub", "sub", "tanh", *_CLAMPING)
_WEIGHTED_SUMS = ("add", "addmm", "addmv", "convolution", "mm", "mv", "native_batch_norm")
# For each operator that looks up by codes, which argument holds them.
_LOOKUPS = {
    "embedding": 1,
    "_embedding_bag_forward_only": 1,
    "_embedding_bag": 1,
    "index_select": 2,
    "scatter": 2,
}
_TRIED_CODES = (0, 1, 2, 3, 7)


def ending_of(run: Callable[[], Any]) -> Ending:
    """Return what the last operators of a run say about its result."""
    observer = _Endings()
    with observer:
        result = run()
    return observer.ending_of(result)


def code_columns(run: Callable[[Any], Any], width: int) -> frozenset[int]:
    """Return the columns whose values a module uses to look something up, as an embedding does."""
    # Row `at` has the code in column `at` and zeros elsewhere, and the last row only zeros.
    rises = []
    for code in _TRIED_CODES:
        with _Lookups(width + 1) as observer:
            run(code * torch.eye(width + 1, width))
        if not observer.indices:
            return frozenset()
        indices = torch.cat(observer.indices, dim=1)
        rises.append(indices[:-1] - indices[-1] == code)
    return frozenset(torch.stack(rises).all(dim=0).any(dim=1).nonzero().flatten().tolist())


def _name(operator: Any) -> str:
    return str(operator.overloadpacket.__name__).removesuffix("_")


class _Endings(TorchDispatchMode):  # type: ignore[misc]
    """Notes for each block of memory what made it. A view shares the block, and so the note."""

    def __init__(self) -> None:
        super().__init__()
        self._notes: dict[int, tuple[Ending, Any]] = {}  # the tensor keeps its address from reuse

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = operator(*args, **(kwargs or {}))
        if not operator.is_view and _name(operator) != "_unsafe_view":
            for tensor in filter(_is_dense, result if isinstance(result, tuple) else [result]):
                is_whole = tensor.nbytes == tensor.untyped_storage().nbytes()
                ending = self._made_by(_name(operator), args, tensor) if is_whole else Ending()
                self._notes[tensor.untyped_storage().data_ptr()] = ending, tensor
        return result

    def ending_of(self, tensor: Any) -> Ending:
        """Return what is known of a tensor, which may be a view of part of a noted one."""
        if not _is_dense(tensor):
            return Ending()
        ending, whole = self._notes.get(tensor.untyped_storage().data_ptr(), (Ending(), tensor))
        if not tensor.is_floating_point() and not ending.opaque:
            return Ending("label", "they are integers or Booleans")
        return _narrowed(ending, whole, tensor)

    def _made_by(self, name: str, args: Any, result: Any) -> Ending:
        if name in _SQUASHING:
            return Ending("probability", f"it ends in {_SQUASHING[name]}")
        if name in _SCALING:
            per_row = [each for each in args if _is_dense(each) and each.numel() == result.numel()]
            if len(per_row) == 1 and (source := self.ending_of(per_row[0])).cut:
                return source if source.weighted_sum else Ending()
        if name in _WEIGHTED_SUMS:
            return Ending(weighted_sum=True)
        sources = args[0] if args and isinstance(args[0], list) else args[:1]
        endings = [self.ending_of(source) for source in sources]
        if name in _COPYING:
            is_rounded = not result.is_floating_point() and result.dtype != torch.bool
            if is_rounded and endings[0].meaning is None:  # these may be amounts
                return Ending(opaque=True)
            return _narrowed(endings[0], args[0], result)
        if endings and all(ending.meaning == "probability" for ending in endings):
            if name == "round":
                return Ending("label", "they are rounded probabilities")
            is_complement = (
                name == "rsub" and len(args) == 2 and not torch.is_tensor(args[1]) and args[1] == 1
            )
            if is_complement or name in (*_CLAMPING, "cat", "stack", "mean"):
                return endings[0]
        return Ending()


class _Lookups(TorchDispatchMode):  # type: ignore[misc]
    """Collects the indices of each lookup that has some for every row, and looks up 0 instead."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self._rows = rows
        self.indices: list[Any] = []

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        args, name = list(args), _name(operator)
        if name == "_local_scalar_dense" and args[0].dtype == torch.long:
            return 0  # `one_hot` reads the least and the largest code, to check them
        if name in _LOOKUPS:
            args[_LOOKUPS[name]] = self._noted(args[_LOOKUPS[name]])
        elif name == "index":
            args[1] = [self._noted(index) for index in args[1]]
        return operator(*args, **(kwargs or {}))

    def _noted(self, index: Any) -> Any:
        if index is None or index.dtype == torch.bool or index.numel() % self._rows:
            return index
        self.indices.append(index.reshape(self._rows, -1).long().cpu())
        return torch.zeros_like(index)


def _is_dense(value: Any) -> bool:
    return bool(torch.is_tensor(value) and value.layout == torch.strided)


def _narrowed(ending: Ending, whole: Any, part: Any) -> Ending:
    """Mark one value for each row that is cut from several, unless it is class 1's probability."""
    if whole.ndim != 2 or whole.shape[1] < 2 or part.numel() != len(whole):
        return ending
    if ending.meaning == "probability":
        is_second = whole.shape[1] == 2 and torch.equal(
            whole[:, 1], part.reshape(-1).to(whole.dtype)
        )
        return ending if is_second else Ending(cut=True)
    return replace(ending, cut=True) if ending.meaning is None else ending
