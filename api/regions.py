"""`regions`: how many linear pieces a network has."""

from ..core import limits
from ..core.choices import DecimalMark, require_range
from ..core.effort import Effort, Progress
from ..core.errors import ModelError, errors_in
from ..files.tables import Reading
from ..logic.box import Box
from ..proofs.regions.problem import Problem
from ..proofs.regions.tree import grow
from .inputs.binding import ModelSource, name_of_model
from .inputs.boxes import BoxSource, Ranges, boxed_model, weights_of


def count_regions(
    model: ModelSource,
    box: BoxSource,
    *,
    max_regions: int = limits.REGIONS,
    jobs: int | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
) -> int:
    """On how many parts of the box a ReLU network is linear, which tells the size of its tree."""
    effort = Effort(jobs=jobs, scheduler=scheduler, time_limit=time_limit, progress=progress)
    require_range("--max-regions", max_regions, 1, limits.MOST_REGIONS)
    with errors_in(name_of_model(model), ModelError):
        boxed = boxed_model(model, Ranges(box, Reading(encoding, decimal)), None, argmin=False)
        network = weights_of(boxed, boxed.features)
    problem = Problem.of_regions(network.layers[:-1], Box.of(boxed.features))
    return grow(problem, max_regions, effort).regions
