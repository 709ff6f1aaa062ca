import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import rulescope

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "logic": set(),
    "store": {"logic"},
    "neural": {"logic"},
    "grammars": {"logic", "neural"},
    "extraction": {"logic", "store", "neural"},
    "files": {"logic"},
    "api": {"logic", "store", "neural", "grammars", "extraction", "files"},
    "cli": {"api", "logic"},
}
SOURCES = [path for folder in MAY_IMPORT for path in sorted((ROOT / folder).rglob("*.py"))]


def folders_imported(path):
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level > len(package):
            yield (node.module or "the root").split(".")[0]
        elif isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
            names = [getattr(node, "module", None) or alias.name for alias in node.names]
            yield from ("itself by name" for name in names if name.startswith("rulescope"))


def test_folders_import_only_what_the_architecture_allows():
    for path in SOURCES:
        folder = path.relative_to(ROOT).parts[0]
        assert set(folders_imported(path)) <= MAY_IMPORT[folder], path


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(["rulescope", *path.relative_to(ROOT).parts[:-1]]) for path in SOURCES}
    assert set(listed) == found | {"rulescope"}


def test_every_public_name_loads():
    assert [getattr(rulescope, name).__name__ for name in rulescope.__all__] == rulescope.__all__
    with pytest.raises(AttributeError):
        rulescope.nothing  # noqa: B018


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pandas", "lark", "rich"}),
        (["export", "a & b", "--to", "sql"], {"numpy", "pandas", "sympy"}),
        (["closure", "p(a)."], {"pandas", "sklearn", "numba"}),
    ],
)
def test_heavy_libraries_load_only_when_needed(arguments, unwanted, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "rulescope", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & unwanted
