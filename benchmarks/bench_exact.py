"""Times the exact trees of four small ReLU networks beside affinitree, over the rows' ranges.

Our time is that of `extract`, which also reads the model and checks the tree. affinitree starts
from the weights. Both trees must give the network's classes on random points.
"""

import os
import sys
from contextlib import contextmanager

import affinitree
import numpy as np
import pandas as pd
import workloads
from common import print_table, run_parts, timed

import rulescope as rs


@contextmanager
def silenced():
    """Discard standard output at the file descriptor, since affinitree prints from Rust."""
    sys.stdout.flush()
    with open(os.devnull, "w") as nowhere, open(os.dup(1), "w") as kept:
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 1)


def by_affinitree(network, ranges):
    *hidden, (weights, bias) = zip(network.coefs_, network.intercepts_, strict=True)
    if len(bias) == 1:  # argmax needs a score for each class
        weights, bias = np.hstack([0 * weights, weights]), np.append(0, bias)
    layers = affinitree.Architecture(len(ranges))
    for own_weights, own_bias in hidden:
        layers.linear(affinitree.AffFunc.from_mats(own_weights.T.copy(), own_bias))
        layers.relu()
    layers.linear(affinitree.AffFunc.from_mats(weights.T.copy(), bias))
    layers.argmax()
    cube = affinitree.Polytope.hyperrectangle(len(ranges), ranges)
    start = affinitree.AffTree.from_poly(cube, affinitree.AffFunc.identity(len(ranges)), None)
    return affinitree.builder.from_layers(layers, start, None)


def trees():
    table = []
    for name in workloads.SMALL_NETWORKS:
        network, rows = workloads.small_network(name)
        box = {column: (rows[column].min(), rows[column].max()) for column in rows}
        rs.extract(network, box=box, method="exact")  # compile before timing
        found, ours = timed(rs.extract, network, box=box, method="exact")
        with silenced():
            peer, theirs = timed(by_affinitree, network, [*box.values()])
        points = np.random.default_rng(0).uniform(rows.min(), rows.max(), (200, len(box)))
        frame = pd.DataFrame(points, columns=rows.columns)
        wanted = network.predict(frame).tolist()
        assert [peer.evaluate(point)[0] for point in points] == wanted, name
        assert list(found.rules.predict(frame)) == wanted, name
        table.append(
            [name, f"{rs.count_regions(network, box):,}", f"{ours:.2f} s", f"{theirs:.2f} s"]
        )
    print_table(["Network", "Regions", "Ours", "affinitree"], table)


if __name__ == "__main__":
    run_parts(trees)
