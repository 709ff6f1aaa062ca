"""A real Dask scheduler with two worker processes, all on loopback."""

import os
import re
import signal
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from networks import awkward_mlp, network_to_onnx
from tables import uniform_table

import rulescope as rs

TABLE = uniform_table(1000)


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def tasks_run(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def restarts(**where):
    return rs.extract(lambda rows: rows["a"] * rows["b"] > rows["c"], TABLE, **where).rules


def folds(**where):
    table = (TABLE[:100] > 0.5).assign(y=lambda rows: rows["a"] & rows["c"])
    return rs.refine("y :- a, b.", table.rename(columns={"y": "z"}), target="z", folds=2, **where)


def relations(**where):
    links = np.random.default_rng(0).integers(30, size=(150, 3))
    triples = pd.DataFrame([(f"e{x}", f"r{r % 3}", f"e{y}") for x, r, y in links])
    model = rs.learn_graph(triples.to_numpy().tolist(), length=2, **where).model
    return model.rules(faithful=True, **where)


def subtrees(**where):
    model = network_to_onnx(awkward_mlp(np.random.default_rng(0), (4, 14, 12, 3)))
    return rs.extract(model, TABLE * 4 - 2, method="exact", **where).rules


def branches(**where):
    model = network_to_onnx(awkward_mlp(np.random.default_rng(0), (4, 8, 2)))
    verdict = rs.verify(model, data=TABLE[:40] * 4 - 2, near=0.1, **where)
    return verdict.row_verdicts, verdict.branches


def reasons(**where):
    model = network_to_onnx(awkward_mlp(np.random.default_rng(0), (4, 8, 2)))
    return rs.why(model, TABLE * 4 - 2, row=[1, 2, 3], **where).rows


@pytest.mark.parametrize("job", [restarts, folds, relations, subtrees, branches, reasons])
def test_a_cluster_gives_the_result_of_one_machine(job, client, short_search):
    expected, before = job(jobs=1), tasks_run(client)
    assert job(scheduler=client.scheduler.address) == expected
    assert sum(tasks_run(client).values()) > sum(before.values())


def test_the_manuals_command_runs(client, cli, loans, short_search):
    page = (Path(__file__).parents[2] / "docs" / "cluster.md").read_text("utf-8")
    (line,) = re.findall(r"^rulescope (.*)", page, re.M)
    ours = {"examples/loans.onnx": loans.model, "examples/loans.csv": loans.data}
    ours["tcp://127.0.0.1:8786"] = client.scheduler.address
    assert "fidelity" in cli(*(ours.get(word, word) for word in line.split())).out


def test_a_worker_may_be_killed_midway(client, short_search):
    victims, killed = list(client.run(os.getpid).values()), []

    def kill_once(done, state):
        if 0 < done < 0.5 and not killed:
            os.kill(victims[0], signal.SIGKILL)
            killed.append(state)

    assert restarts(scheduler=client.scheduler.address, progress=kill_once) == restarts(jobs=1)
    assert killed == ["annealing, round 1 of 2"]


def test_an_address_without_a_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("rulescope.core.cluster._SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(rs.OptionError, match=f"no Dask scheduler answers at '{address}'"):
            restarts(scheduler=address)
