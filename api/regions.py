"""The `regions` command."""

from ..core import limits
from ..core.choices import DecimalMark, Scores, require_range
from ..core.effort import Effort, Progress
from ..core.errors import ModelError, errors_in
from ..files.tables import Reading
from ..logic.box import Box
from ..logic.features import Label
from ..models.options import ModelOptions
from ..models.weights import relu_network
from ..proofs.regions.problem import Problem
from ..proofs.regions.tree import grow
from .inputs.boxes import BoxSource, Ranges, boxed_model
from .inputs.models import ModelSource, name_of_model


def count_regions(
    model: ModelSource,
    box: BoxSource,
    *,
    scores: Scores | None = None,
    threshold: float | None = None,
    positive: Label | None = None,
    max_regions: int = limits.REGIONS,
    jobs: int | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
    encoding: str | None = None,
    decimal: DecimalMark | None = None,
    totals: bool | None = None,
    sheet: str | None = None,
) -> int:
    """Count the parts of a box on which a ReLU network is linear.

    The count tells how large the network's exact tree would be.

    Parameters
    ----------
    model : path, ONNX model, scikit-learn estimator or PyTorch module
        A ReLU network of numbers.
    box : path, DataFrame or dict
        Each input's range, as the columns feature, low and high or as name to (low, high).
    scores, threshold, positive : optional
        As in `extract`. They do not change the count.
    max_regions : int
        The count above which to give up.
    jobs, scheduler : optional
        How many cores to use (all by default), or the address of a Dask cluster.
    time_limit : float, optional
        Seconds after which the work stops.
    progress : callable, optional
        Called with the share of the work that is done and a few words.
    encoding, decimal : str, optional
        The files' encoding and the tables' decimal mark, where they are ambiguous.
    totals : bool, optional
        Whether rows that look like totals are left out. By default such a row is an error.
    sheet : str, optional
        The sheet to read, in a workbook that has several.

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
    effort = Effort(jobs=jobs, scheduler=scheduler, time_limit=time_limit, progress=progress)
    require_range("--max-regions", max_regions, 1, limits.MOST_REGIONS)
    with errors_in(name_of_model(model), ModelError):
        boxed = boxed_model(
            model,
            Ranges(box, Reading(encoding, decimal, totals=totals, sheet=sheet)),
            ModelOptions(scores=scores, threshold=threshold, positive=positive),
            only_weights=True,
        )
        network = relu_network(boxed, boxed.features)
    problem = Problem.of_regions(network.layers[:-1], Box.of(boxed.features))
    return grow(problem, max_regions, effort).regions
