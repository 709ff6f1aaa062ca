"""Measures link prediction on four public graphs, and the fidelity of rules extracted from DRUM.

Everything runs at default settings. Test facts reach only `graph rank`.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from common import data_folder, print_table, rulescope, run_parts

import rulescope as rs

SMALL = ["family", "kinship", "umls"]
GRAPHS = [*SMALL, "wn18rr"]
METHODS = ["neural-lp", "drum", "weighted"]


def learn(name, method, model):
    """Train a model of a graph, and save it."""
    folder = data_folder(f"graphs/{name}")
    graph = [path for path in (folder / "facts.txt", folder / "train.txt") if path.exists()]
    valid = folder / "valid.txt"
    rulescope("graph", "learn", *graph, "--valid", valid, "--method", method, "-o", model)


def mrr(name, method, model):
    learn(name, method, model)
    test, valid = (data_folder(f"graphs/{name}") / f"{part}.txt" for part in ("test", "valid"))
    ranked = rulescope("graph", "rank", model, test, "--known", valid, "--json")
    return f"{json.loads(ranked.out)['mrr']:.3f}"


def ranking():
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.npz")
        rows = [[method, *(mrr(name, method, model) for name in GRAPHS)] for method in METHODS]
    print_table(["Method", *GRAPHS], rows)


def faithful():
    """Print the fidelity of `--faithful` to DRUM, beside that of cutoffs on the rules' weights."""
    keys, rows = ["fidelity", "same_size_cutoff_fidelity", "own_cutoffs_fidelity"], []
    with tempfile.TemporaryDirectory() as folder:
        for name in SMALL:
            learn(name, "drum", model := Path(folder, "model.npz"))
            found = json.loads(rulescope("graph", "rules", model, "--faithful", "--json").out)
            rows.append([name, *(f"{found[key]:.2f}" for key in keys)])
    print_table(["Graph", "--faithful", "One cutoff, as few rules", "One for each relation"], rows)


def embedding():
    """Train ComplEx on umls with PyKEEN, and print how faithful the rules for it are."""
    folder = data_folder("graphs/umls")

    from pykeen.pipeline import pipeline
    from pykeen.triples import TriplesFactory

    parts = {path.stem: np.loadtxt(path, str, delimiter="\t") for path in folder.glob("*.txt")}
    training = TriplesFactory.from_labeled_triples(np.vstack([parts["facts"], parts["train"]]))
    names = {"entity_to_id": training.entity_to_id, "relation_to_id": training.relation_to_id}
    model = pipeline(
        training=training,
        testing=TriplesFactory.from_labeled_triples(parts["test"], **names),
        model="ComplEx",
        model_kwargs={
            "embedding_dim": 32,
            "entity_initializer": "xavier_normal",
            "relation_initializer": "xavier_normal",
            "regularizer": None,
        },
        loss="softplus",
        negative_sampler_kwargs={"num_negs_per_pos": 16},
        optimizer_kwargs={"lr": 0.01},
        training_kwargs={"num_epochs": 60, "batch_size": 512},
        random_seed=0,
        use_tqdm=False,
    )
    print(f"ComplEx has an MRR of {model.get_metric('mrr'):.2f}.")
    print(*rs.graph_rules(model, facts=training.triples.tolist()).summary(), sep="\n")


if __name__ == "__main__":
    run_parts(ranking, faithful, embedding)
