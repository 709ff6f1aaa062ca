"""Extracts a rule list, the default method: queries the model, anneals, and tidies the result."""

import numpy as np

from ..core.effort import Effort
from ..core.streams import Stream
from ..logic.conditions import Concepts
from ..logic.rules import Rules
from ..logic.size import condition_count
from ..models.model import Model
from .annealing.packing import PackedSample
from .annealing.search import search_list
from .atoms import Atoms
from .balancing import balanced_anchors
from .bitsets import WORD
from .queries import Mixer
from .sample import Sample, default_rule, query_model, sample_size
from .tidy import tidy

_ROWS_FOR_FULL_SEARCH = 100  # fewer real rows get fewer queries and steps
_FEWEST_QUERIES = 2_048
_ONE_REAL_IN = 8  # at most, in a balanced sample


def extract_list(
    model: Model,
    real: Sample,
    concepts: Concepts = (),
    *,
    budget: int,
    linear: bool,
    balanced: bool = False,
    effort: Effort,
) -> Rules:
    """Return a rule list of at most `budget` conditions that agrees best with the model.

    `real` holds the user's rows, in random order. Queries fill it up to the size that the search
    works on.
    """
    rng = Stream.LIST_QUERIES.rng(effort.seed)
    atoms = Atoms.of(real.rows, model.features, concepts)
    if not atoms.tests:
        return default_rule(model, real)
    sample, packed = real, None
    share = float(np.clip(len(real) / _ROWS_FOR_FULL_SEARCH, 0.2, 1))
    with effort.interruptible():
        effort.report(0, "asking the model")
        wanted = max(_FEWEST_QUERIES, int(sample_size(model) * share**2)) - len(real)
        mixer = Mixer(real.rows, model.features) if wanted > 0 or balanced else None
        near = np.arange(wanted) % len(real)
        if mixer is not None and balanced:
            # Real rows keep the classes' own shares, so most of them give way to queries too.
            sample = real[: sample_size(model) // _ONE_REAL_IN]
            count = len(near) + len(real) - len(sample)
            near = balanced_anchors(model, real, mixer, count, rng, effort)
        real_rows = len(sample)
        for anchors in np.array_split(near, 16):
            # A slow model may take half of the time, and leaves the search the rest.
            if mixer is not None and not effort.is_half_over():
                sample += query_model(model, mixer.draw(anchors, rng))
        order = np.resize(rng.permutation(len(sample)), -(-len(sample) // WORD) * WORD)
        sample = sample[order]
        packed = PackedSample(sample, atoms, model.target, linear=linear)
    if packed is None:
        return default_rule(model, real)
    search_budget = budget
    while True:
        with effort.reserving(0.5 if concepts else 0):
            found = search_list(
                packed, budget=search_budget, linear=linear, step_share=share, effort=effort
            )
        rules = tidy(found, sample, is_real=order < real_rows)
        if rules.conditions <= budget or not concepts:
            return rules
        # The search counts the uses of concepts but not their definitions, so leave room for them.
        definitions = sum(condition_count(c, rules.feature_by_name) for _, c in rules.concepts)
        if (search_budget := min(search_budget - 1, budget - definitions)) < 1:
            return extract_list(
                model, real, budget=budget, linear=linear, balanced=balanced, effort=effort
            )
