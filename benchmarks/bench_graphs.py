"""Measures link prediction on four public graphs, and the fidelity of rules extracted from DRUM.

Everything runs as whole processes at default settings. Test facts reach only `graph rank`.
"""

import json
import tempfile
from pathlib import Path
from statistics import mean

import numpy as np
from common import data_folder, print_machine, print_table, rulescope, timed

import rulescope as rs
from rulescope.store.premises import Atom

SMALL = ["family", "kinship", "umls"]
GRAPHS = [*SMALL, "wn18rr"]
METHODS = ["neural-lp", "drum", "weighted"]


def learn(name, method, model):
    """Train and save a model, and return its table row: ranking figures, time and memory."""
    folder = data_folder("graphs") / name
    graph = [path for path in (folder / "facts.txt", folder / "train.txt") if path.exists()]
    valid = folder / "valid.txt"
    run = rulescope("graph", "learn", *graph, "--valid", valid, "--method", method, "-o", model)
    ranked = rulescope("graph", "rank", model, folder / "test.txt", "--known", valid, "--json")
    ranking = json.loads(ranked.out)
    shares = [f"{ranking[key]:.3f}" for key in ("mrr", "hits1", "hits10")]
    return [name, method, *shares, f"{run.seconds:.0f} s", f"{run.megabytes:.0f} MB"]


def faithful(name, model):
    """Return the fidelity of `--faithful` relative to the best cutoff's, and its table row."""
    run = rulescope("graph", "rules", model, "--faithful", "--json")
    found = json.loads(run.out)
    ours, cutoff = found["fidelity"], found["same_size_cutoff_fidelity"]
    return ours / cutoff, [
        name, found["rules"], f"{cutoff:.2f}", f"{ours:.2f}", f"{ours / cutoff:.2f}",
        f"{found['best_cutoff_fidelity']:.2f}", f"{found['own_cutoffs_fidelity']:.2f}",
        f"{run.seconds:.0f} s",
    ]  # fmt: skip


def explain_complex():
    """Train ComplEx on umls with PyKEEN, and print the rules that it follows, true or false."""
    from pykeen.pipeline import pipeline
    from pykeen.triples import TriplesFactory

    folder = data_folder("graphs") / "umls"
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
    found, seconds = timed(rs.graph_rules, model, facts=training.triples.tolist())
    print(f"ComplEx has an MRR of {model.get_metric('mrr'):.2f}. Its rules took {seconds:.0f} s.")
    print(*found.summary(), sep="\n")
    complete = rs.Program.of_facts(
        Atom(r, (h, t)) for h, r, t in np.vstack([*parts.values()]).tolist()
    )
    seen = rs.Program.of_facts(Atom(r, (h, t)) for h, r, t in training.triples.tolist())
    followed = [
        (rs.triad(rs.Program((rule,)), facts=seen, truth=complete).best.soundness, quality, rule)
        for rule, quality in zip(found.program.clauses, found.qualities, strict=False)
        if (quality.fidelity or 0) >= 0.8 and quality.answers >= 20
    ]
    followed.sort(key=lambda each: each[0])
    false = sum(soundness < 0.5 for soundness, _, _ in followed)
    print(
        f"It follows {len(followed)} rules of 20 or more answers, and {false} are mostly false:\n"
    )
    rows = [
        [f"`{str(rule).partition(':: ')[2]}`", q.answers, f"{q.fidelity:.0%}", f"{soundness:.0%}"]
        for soundness, q, rule in (*followed[:2], *followed[-2:])
    ]
    print_table(["Rule", "Answers", "The model agrees", "True in all of umls"], rows)


def main():
    print_machine()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "tiny.txt").write_text("a\tr\tb\n")  # to compile before timing
        rulescope("graph", "learn", folder / "tiny.txt", "--method", "drum", "-o", folder / "tiny")
        rows = [learn(g, m, folder / f"{g}-{m}.npz") for g in GRAPHS for m in METHODS]
        print_table(["Graph", "Method", "MRR", "hits@1", "hits@10", "Training", "Memory"], rows)
        ratios, rows = zip(*(faithful(g, folder / f"{g}-drum.npz") for g in SMALL), strict=True)
        header = [
            "Graph",
            "Rules chosen",
            "Best cutoff at that size",
            "--faithful",
            "Ratio",
            "At any size",
            "For each relation",
            "Time",
        ]
        print_table(header, [*rows, ["mean", "", "", "", f"{mean(ratios):.2f}", "", "", ""]])
    explain_complex()


if __name__ == "__main__":
    main()
