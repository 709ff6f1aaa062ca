"""The `regions` command."""

from typing import TYPE_CHECKING, Annotated, Unpack

from ..core import limits
from ..core.effort import Effort
from ..core.errors import ModelError, errors_in
from ..files.reading import Reading
from . import options as shared
from .declaring import command, file, settings

if TYPE_CHECKING:
    from ..files.boxes import BoxSource


class RegionOptions(shared.Meaning, shared.Parallel, shared.Timed, shared.Tables, total=False):
    pass


@command
def count_regions(
    model: shared.Model,
    box: Annotated["BoxSource", file(shared.BOX_HELP, flag="--box")],
    *,
    max_regions: shared.MaxRegions = limits.REGIONS,
    **options: Unpack[RegionOptions],
) -> int:
    """Count the parts of a box on which a ReLU network is linear.

    The count tells how large the network's exact tree would be.

    Returns
    -------
    int
        The number of regions.

    Raises
    ------
    ModelError
        If the model is not a ReLU network of numbers.
    LimitError
        If the count passes `max_regions`, or the time is up.

    Examples
    --------
    >>> import rulescope as rs
    >>> network = rs.train_formula("a & b", hidden=[2], activation="relu", epochs=300).model
    >>> rs.count_regions(network, {"a": (-9, 9), "b": (-9, 9)})
    4
    """
    from ..files.boxes import Ranges
    from ..logic.box import Box
    from ..models.options import ModelOptions
    from ..models.weights import relu_network
    from ..proofs.regions.problem import Problem
    from ..proofs.regions.tree import grow
    from .inputs.models import boxed_model, name_of_model

    effort = settings(Effort, options)
    with errors_in(name_of_model(model), ModelError):
        ranges = Ranges(box, settings(Reading, options))
        boxed = boxed_model(model, ranges, settings(ModelOptions, options), only_weights=True)
        network = relu_network(boxed, boxed.features)
    problem = Problem.of_regions(network.layers[:-1], Box.of(boxed.features))
    return grow(problem, max_regions, effort).regions
