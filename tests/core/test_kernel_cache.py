"""Checks that cached machine code is never stale, and that kernels run without a cache."""

import importlib
import sys

import pytest
from numba.core import caching

from rulescope.core import kernel_cache

FILES = {
    "__init__.py": "",
    "factors.py": "FACTOR = 2\n",
    "unrelated.py": "",
    "inner.py": """
from rulescope.core.compiled import inner_kernel
from . import factors
@inner_kernel
def scaled(value):
    return factors.FACTOR * value
""",
    "outer.py": """
from rulescope.core.compiled import kernel
from .inner import (
    scaled,
)
@kernel
def run(value):
    return scaled(value) + 1
""",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (folder := tmp_path / "cached_kernels").mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


def new_run():
    """Import the package as a new process would. Return its result, and whether it was cached."""
    for name in [name for name in sys.modules if name.startswith("cached_kernels")]:
        del sys.modules[name]
    kernel_cache._digest.cache_clear()
    importlib.invalidate_caches()
    run = importlib.import_module("cached_kernels.outer").run
    return run(10), bool(run.stats.cache_hits)


def test_a_change_in_any_imported_file_compiles_anew(package):
    assert new_run() == (21, False)
    (package / "unrelated.py").write_text("CHANGED = True")
    assert new_run() == (21, True)
    (package / "inner.py").write_text(FILES["inner.py"].replace("* value", "* value * value"))
    assert new_run() == (201, False)
    (package / "factors.py").write_text("FACTOR = 3\n")
    assert new_run() == (301, False)


@pytest.mark.parametrize(
    ("owner", "step"),
    [(caching._CacheLocator, "ensure_cache_path"), (caching.IndexDataCacheFile, "save")],
)
def test_a_kernel_runs_where_nothing_can_be_written(package, monkeypatch, owner, step):
    def refuse(*_):
        raise OSError("read-only or full")

    monkeypatch.setattr(owner, step, refuse)
    assert [new_run(), new_run()] == [(21, False), (21, False)]
