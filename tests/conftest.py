"""Sets up the test processes, and holds the fixtures that several folders use."""

import gc
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

if "PYTEST_XDIST_WORKER" in os.environ:  # the workers fill the cores already
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

# The tests import large libraries, whose objects every full collection of garbage would search.
gc.set_threshold(50_000)


def pytest_collection_finish():
    """Exempt all that has been imported from garbage collection."""
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    """Return the folder of public models and data that `docs/benchmarks.md` describes."""
    if not os.environ.get("RULESCOPE_DATA"):
        pytest.skip("RULESCOPE_DATA is not set")
    return Path(os.environ["RULESCOPE_DATA"]).resolve()


@pytest.fixture
def short_search(monkeypatch):
    """Shorten the annealing, for tests that do not depend on how good its rules are."""
    from rulescope.extraction import sample
    from rulescope.extraction.lists.annealing import search

    stages = [
        search.Stage(chains, 2048, 2500, 0.012 / cooler, 0.001 / cooler)
        for chains, cooler in ((4, 1), (2, 6))
    ]
    monkeypatch.setattr(search, "STAGES", tuple(stages))
    monkeypatch.setattr(sample, "_MOST_ROWS", 8192)


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Return a function that runs a command in an empty folder, and gives its code and output."""
    from rulescope.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def loans(tmp_path_factory):
    """Return a table with every kind of column, and a network trained on it."""
    from tables import loan_table

    import rulescope as rs

    folder = tmp_path_factory.mktemp("loans")
    table, data, model = loan_table(), folder / "loans.csv", folder / "loans.onnx"
    table.to_csv(data, index=False)
    rs.train(data, target="decision", output=model, hidden=[16])
    return SimpleNamespace(table=table, data=data, model=model)


@pytest.fixture
def only_the_search(monkeypatch):
    """Leave every verdict to the bounds, with no rows, samples or listing to help them."""
    prover = "rulescope.proofs.prover"
    monkeypatch.setattr(f"{prover}.RowSearch.attack", lambda _: None)
    monkeypatch.setattr(f"{prover}.RowSearch._batches", lambda *_: ())
    monkeypatch.setattr("rulescope.proofs.thin_places.NarrowingSearch._attacking", lambda *a: a[-1])
    monkeypatch.setattr(f"{prover}.Prover._among_random", lambda *_: None)
    monkeypatch.setattr(f"{prover}._MOST_RUN_IF_THIN", 0)
    monkeypatch.setattr(f"{prover}.nearest_to_a_row", lambda _, point, rows: (point, 0))
