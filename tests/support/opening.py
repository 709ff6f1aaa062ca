"""Opens a model on a table as the commands do."""

import numpy as np

from rulescope.api.inputs.binding import Binding
from rulescope.files.reading import Reading
from rulescope.models.options import ModelOptions


def bound(model, data, *, target=None, **options):
    return Binding(model, data, ModelOptions(**options), Reading(), target=target)


def answers(model, data, **options):
    """The class that rulescope reads for each row."""
    binding = bound(model, data, **options)
    return [binding.model.target.classes[at] for at in binding.model.predict(binding.rows.frame)]


def graph_of(model, data, **options):
    """The model's graph, once it has given the model's classes on the rows of the table."""
    binding = bound(model, data, **options)
    graph, frame = binding.model.graph(binding.model.features), binding.rows.frame
    assert np.array_equal(graph.predict(frame), binding.model.predict(frame))
    return graph
