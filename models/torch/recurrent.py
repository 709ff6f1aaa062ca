"""Asks a recurrent PyTorch module whether it accepts strings of symbol numbers."""

import inspect
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import numpy.typing as npt
import torch

from ...core.errors import ModelError
from ..interpretation import interpret
from ..options import ModelOptions
from ..runner import Outputs, running_users_code
from .observer import ending_of
from .runner import in_eval_mode

_PROBE_STRINGS, _PROBE_LENGTH = 3, 5
_STRINGS_AT_A_TIME = 4_096
_EXAMPLE_SYMBOLS = 4


class RecurrentModule:
    """Runs a module on batches of strings of one length, as symbol numbers or one-hot vectors.

    `symbols` is how many it knows. Which axis is time is found by trying both: only along the right
    one does a batch get the same answers as its strings alone.
    """

    def __init__(self, module: Any, options: ModelOptions) -> None:
        self._module, self._weight = module, next(module.parameters(), torch.zeros(0))
        embedding = next((m for m in module.modules() if isinstance(m, torch.nn.Embedding)), None)
        cells = (torch.nn.RNNBase, torch.nn.RNNCellBase, torch.nn.Linear)
        first = next((m for m in module.modules() if isinstance(m, cells)), None)
        if embedding is None and first is None:
            raise ModelError("the module has no embedding and no recurrent layer")
        self._is_one_hot = embedding is None
        self.symbols: int = (
            embedding.num_embeddings
            if embedding
            else getattr(first, "input_size", None) or getattr(first, "in_features", 0)
        )
        _, *others = inspect.signature(module.forward).parameters.values()
        self._takes_lengths = any("len" in p.name and p.default is p.empty for p in others[:1])
        self._by_step: dict[int, bool] = {}
        self._time = self._time_axis()
        symbols = range(min(self.symbols, _EXAMPLE_SYMBOLS))
        examples = [bytes(word) for n in (1, 2, 3) for word in product(symbols, repeat=n)]
        with in_eval_mode(module), torch.no_grad():
            ending = ending_of(lambda: self._call(np.zeros((2, 2), np.int64), self._time))
        found = interpret(self._outputs(examples), ending, (0, 1), options, usual_signs=(-1, 1))
        self._decision, self.how_read = found.decision, f"The network is read {found.words}."

    def accepts(self, words: Sequence[bytes]) -> list[bool]:
        """Tell for each string whether the network gives the second class."""
        classes = self._decision.classes(self._outputs(words))
        if (classes < 0).any():
            raise ModelError("the module gives other labels than 0 and 1; see --scores")
        return list(map(bool, classes))

    def _outputs(self, words: Sequence[bytes]) -> Outputs:
        by_length, scores = defaultdict(list), dict[bytes, Any]()
        for word in dict.fromkeys(words):
            by_length[len(word)].append(word)
        for length, alike in by_length.items():
            for start in range(0, len(alike), _STRINGS_AT_A_TIME):
                some = alike[start : start + _STRINGS_AT_A_TIME]
                batch = np.frombuffer(b"".join(some), np.uint8).reshape(len(some), length)
                scores.update(zip(some, self._scores(batch, self._time), strict=True))
        if np.isnan(values := np.array([scores[word] for word in words])).any():
            raise ModelError("the module returns NaN, and not accept or reject")
        return Outputs(None, values)

    def _time_axis(self) -> int:
        batch = np.random.default_rng(0).integers(
            self.symbols, size=(_PROBE_STRINGS, _PROBE_LENGTH)
        )
        errors = []
        for time in (1, 0):
            try:
                alone = np.vstack([self._scores(row[None], time) for row in batch])
                if np.allclose(self._scores(batch, time), alone, rtol=1e-4, atol=1e-5):
                    return time
            except ModelError as error:
                errors.append(error)
        raise (
            errors[0]
            if errors
            else ModelError("the module's answer to a string depends on the rest of its batch")
        )

    def _scores(self, batch: npt.NDArray[Any], time: int) -> npt.NDArray[Any]:
        """Return one or two scores for each string, from its last step."""
        with in_eval_mode(self._module), torch.no_grad():
            values = self._call(batch, time).cpu().numpy()
        strings, length = batch.shape
        steps = batch.shape if time else batch.shape[::-1]
        if length > 1 and values.shape[:2] == steps and self._answers_each_step(time):
            values = values.take(-1, axis=time)
        if values.size not in (strings, 2 * strings):
            raise ModelError(
                f"for {strings} strings the module returns the shape {tuple(values.shape)}; "
                "give it a last layer with one or two scores for each"
            )
        return np.asarray(values.reshape(strings, -1))

    def _answers_each_step(self, time: int) -> bool:
        if time not in self._by_step:
            with in_eval_mode(self._module), torch.no_grad():
                shape = self._call(np.zeros((_PROBE_STRINGS, _PROBE_LENGTH), np.int64), time).shape
            self._by_step[time] = _PROBE_STRINGS in shape[:2] and _PROBE_LENGTH in shape[:2]
        return self._by_step[time]

    def _call(self, batch: npt.NDArray[Any], time: int) -> Any:
        """Run the module. Of a tuple, such as scores and the last state, the first part counts."""
        symbols = (
            torch.tensor(batch if time else batch.T, dtype=torch.long)
            .contiguous()
            .to(self._weight.device)
        )
        if self._is_one_hot:
            symbols = torch.nn.functional.one_hot(symbols, self.symbols).to(self._weight.dtype)
        lengths = [torch.full((len(batch),), batch.shape[1])] if self._takes_lengths else []
        with running_users_code():
            result = self._module(symbols, *lengths)
        result = result[0] if isinstance(result, tuple) else result
        if not torch.is_tensor(result):
            raise ModelError(f"the module returns a {type(result).__name__}, and not a tensor")
        return result
