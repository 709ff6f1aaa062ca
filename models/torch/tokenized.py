"""Opens a Hugging Face sequence classifier with its tokenizer."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import torch

from ...core import limits
from ...core.errors import ModelError, OptionError, listing
from ..options import ModelOptions
from ..runner import Ending, running_users_code
from ..sequences import Batch, Given, SequenceNetwork
from .observer import ending_of
from .sequences import asking, scores_in, weights_of

_NO_LIMIT = 100_000  # a tokenizer without a length says that it is 10**30


def open_classifier(
    model: Any, tokenizer: Any, given: Given, options: ModelOptions
) -> SequenceNetwork:
    """Return a classifier that is asked about texts, which its own tokenizer turns into tokens."""
    if given and any(number is not None for number in given.values()):
        raise OptionError("the tokenizer numbers the symbols, so give the alphabet without numbers")
    symbols, config = list(given or _plain_tokens(tokenizer)), getattr(model, "config", None)
    gap, labels = _gap_between(symbols, tokenizer), getattr(config, "id2label", None) or {}
    if len(labels) > 2:
        raise ModelError(f"it has {len(labels)} classes, and not accept or reject")

    def tokens(words: Sequence[bytes]) -> Any:
        texts = [gap.join(map(symbols.__getitem__, word)) for word in words]
        with running_users_code():
            return tokenizer(texts, padding=False, truncation=False, verbose=False)["input_ids"]

    def run(batch: Batch) -> Any:
        ids = torch.tensor(batch, device=next(model.parameters()).device)
        return scores_in(model(input_ids=ids, attention_mask=torch.ones_like(ids)))

    def scores(batch: Batch) -> Batch:
        if len(batch) > 1 and getattr(config, "pad_token_id", 0) is None:  # as GPT-2 demands
            return np.vstack([scores(row[None]) for row in batch])
        with asking(model):
            logits = run(batch)
        if logits.numel() not in (len(batch), 2 * len(batch)):
            raise ModelError("it gives no one or two scores for a text; load a sequence classifier")
        return np.asarray(logits.float().cpu().numpy().reshape(len(batch), -1))

    with asking(model):
        ending = ending_of(lambda: run(np.array(tokens([b"\0"]))))
    if (problem := getattr(config, "problem_type", None)) == "regression":
        ending = Ending("value", "its config says so")
    elif ending.meaning is None and type(model).__name__.endswith("ForSequenceClassification"):
        ending = Ending("logit", "its logits", one_winner=problem != "multi_label_classification")
    notes = [f"It is given texts such as {gap.join((symbols * 3)[:3])!r}."]
    notes += [f"Its label {labels[1]} counts as accepted."] if 1 in labels else []
    return SequenceNetwork(
        symbols,
        tokens,
        scores,
        ending,
        options,
        longest=_longest(model, tokenizer, len(symbols), tokens),
        weights=weights_of(model),
        is_spaced=bool(gap),
        notes=notes,
    )


def _plain_tokens(tokenizer: Any) -> list[str]:
    vocabulary = tokenizer.get_vocab()
    tokens = sorted(vocabulary.keys() - set(tokenizer.all_special_tokens), key=vocabulary.get)
    if not 0 < len(tokens) <= limits.SYMBOLS:
        raise OptionError(f"give --alphabet: which of the {len(tokens):,} tokens to ask it about")
    return tokens


def _gap_between(symbols: Sequence[str], tokenizer: Any) -> str:
    """Return a space for words, and for characters that the tokenizer knows only apart."""
    are_words = max(map(len, symbols)) > 1 and not any(c.isspace() for c in "".join(symbols))

    def unknown(gap: str) -> list[str]:
        texts = [*symbols, *map(gap.join, product(symbols, repeat=2))]
        with running_users_code():
            rows = tokenizer(texts, add_special_tokens=False)["input_ids"]
        pairs = zip(texts, rows, strict=True)
        return [text for text, row in pairs if not row or tokenizer.unk_token_id in row]

    for gap in [" "] if are_words else ["", " "]:
        if not (strange := unknown(gap)):
            return gap
    raise OptionError(f"the tokenizer does not know {listing(strange, 3)}; see --alphabet")


def _longest(model: Any, tokenizer: Any, symbols: int, tokens: Any) -> int | None:
    """Return how many symbols surely fit the positions, beside the tokenizer's own tokens."""
    positions = getattr(getattr(model, "config", None), "max_position_embeddings", None)
    for part in model.modules():  # RoBERTa's positions begin after that of its padding
        table = getattr(part, "position_embeddings", None)
        if isinstance(table, torch.nn.Embedding) and table.padding_idx is not None:
            positions = table.num_embeddings - table.padding_idx - 1
    if (most := min(positions or _NO_LIMIT, tokenizer.model_max_length)) >= _NO_LIMIT:
        return None
    added = tokenizer.num_special_tokens_to_add()
    pairs = [bytes(pair) for pair in product(range(symbols), repeat=2)]
    each = -((added - max(map(len, tokens(pairs)))) // 2)
    return int(max(1, (most - added) // max(each, 1)))
