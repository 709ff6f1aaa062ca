"""Opens the file of a saved store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from ...core.errors import FileError
from ...files.paths import FilePath
from ...files.sqlite import transaction
from ...store.program import Program
from ...store.saved import SavedStore


@contextmanager
def open_store(path: FilePath, mode: Literal["read", "write", "create"]) -> Iterator[SavedStore]:
    """Yield the store for one transaction. The mode "create" writes, and makes a missing store."""
    if mode != "create" and not os.path.exists(path):
        raise FileError("there is no such store", source=os.fspath(path))
    with transaction(path, "store", writing=mode != "read") as database:
        yield SavedStore(database, os.fspath(path), create=mode == "create")


def read_store(path: FilePath) -> Program:
    """Return all rules and facts of a store."""
    with open_store(path, "read") as store:
        return store.read()


def read_signature(path: FilePath) -> Program:
    """Return a store's rules and one fact of each predicate, or nothing if it is not there yet."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return Program()
    with open_store(path, "create") as store:
        return store.read(one_fact_each=True)
