"""The default extractor from end to end: query, anneal, tidy."""

import numpy as np

from ..core.effort import Effort
from ..core.streams import Stream
from ..logic.conditions import Concepts
from ..logic.rules import Rules
from ..logic.size import condition_count
from ..models.model import Model
from .annealing.problem import Encoding
from .annealing.search import search_list
from .atoms import Atoms
from .bitsets import WORD
from .queries import Mixer
from .sample import Sample, ask, default_rule, sample_size
from .tidy import tidy

_ROWS_FOR_ALL_THE_WORK = 100  # a handful of rows cannot repay a long search
_FEWEST_QUERIES = 2_048


def extract_list(
    model: Model,
    real: Sample,
    concepts: Concepts = (),
    *,
    budget: int,
    linear: bool,
    effort: Effort,
) -> Rules:
    """`real` is in random order. Queries fill it up to the size that the search works on."""
    rng = Stream.LIST_QUERIES.rng(effort.seed)
    atoms = Atoms.of(real.rows, model.features, concepts)
    if not atoms.tests:
        return default_rule(model, real)
    sample, encoding = real, None
    share = float(np.clip(len(real) / _ROWS_FOR_ALL_THE_WORK, 0.2, 1))
    with effort.interruptible():
        effort.report(0, "asking the model")
        wanted = max(_FEWEST_QUERIES, int(sample_size(model) * share**2)) - len(real)
        mixer = Mixer(real.rows, model.features) if wanted > 0 else None
        for anchors in np.array_split(np.arange(wanted) % len(real), 16):
            # A slow model may take half of the time, and leaves the search the rest.
            if mixer is not None and not effort.is_half_over():
                sample += ask(model, mixer.draw(anchors, rng))
        order = np.resize(rng.permutation(len(sample)), -(-len(sample) // WORD) * WORD)
        sample = sample[order]
        encoding = Encoding(sample, atoms, model.target, linear=linear)
    if encoding is None:
        return default_rule(model, real)
    left = budget
    while True:
        with effort.reserving(0.5 if concepts else 0):
            found = search_list(encoding, budget=left, linear=linear, share=share, effort=effort)
        rules = tidy(found, sample, is_real=order < len(real))
        if rules.conditions <= budget or not concepts:
            return rules
        # The search pays only for each use of a concept, so it goes again with less to spend.
        definitions = sum(condition_count(c, rules.feature_by_name) for _, c in rules.concepts)
        if (left := min(left - 1, budget - definitions)) < 1:
            return extract_list(model, real, budget=budget, linear=linear, effort=effort)
