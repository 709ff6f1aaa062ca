import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import networkx as nx
import pytest

import rulescope

ROOT = Path(__file__).parent.parent
WORK = {
    "core",
    "logic",
    "files",
    "store",
    "models",
    "neural",
    "grammars",
    "graphs",
    "proofs",
    "evaluation",
}
MAY_IMPORT = {
    "core": set(),
    "logic": {"core"},
    "store": {"core", "logic"},
    "models": {"core", "logic"},
    "neural": {"core", "logic"},
    "grammars": {"core", "logic", "files", "neural"},
    "graphs": {"core", "logic", "files", "store", "neural"},
    "proofs": {"core", "logic", "models"},
    "checker": set(),
    "evaluation": {"core", "logic", "models"},
    "extraction": WORK,
    "reports": {*WORK, "extraction"},
    "files": {"core", "logic"},
    "api": {*WORK, "extraction", "reports", "checker"},
    "cli": {"api", "core", "logic"},
}
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path
    for folder in MAY_IMPORT
    for path in sorted((ROOT / folder).rglob("*.py"))
}


def modules_imported(module):
    """Ours, also those imported inside a function or only for the type checker."""
    for node in ast.walk(ast.parse(SOURCES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = [*module.split(".")[: -node.level], *filter(None, [node.module])]
            for alias in node.names:
                submodule = ".".join([*base, alias.name])
                yield submodule if submodule in SOURCES else ".".join(base) or "the root"
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = [getattr(node, "module", None) or alias.name for alias in node.names]
            yield from (name for name in names if name.startswith("rulescope"))


def test_imports_follow_the_architecture_and_run_in_no_circle():
    imports = nx.DiGraph(
        (module, other) for module in SOURCES for other in modules_imported(module)
    )
    forbidden = [
        f"{module} imports {other}"
        for module, other in imports.edges
        if other.split(".")[0] not in {folder := module.split(".")[0], *MAY_IMPORT[folder]}
    ]
    circles = [
        sorted(group) for group in nx.strongly_connected_components(imports) if len(group) > 1
    ]
    assert (forbidden, circles) == ([], [])


def test_the_root_holds_only_the_folders_of_the_architecture():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(MAY_IMPORT)
    assert {path.name for path in ROOT.glob("*.py")} == {"__init__.py", "__main__.py"}


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {f"rulescope.{module}".rpartition(".")[0] for module in SOURCES} | {
        "rulescope"
    }


def test_every_public_name_loads():
    assert [getattr(rulescope, name).__name__ for name in rulescope.__all__] == rulescope.__all__
    with pytest.raises(AttributeError):
        rulescope.nothing  # noqa: B018


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "pandas", "lark", "rich"}),
        (["verify", "--help"], {"numpy", "pandas", "lark", "rich"}),
        (["verify", "a & b", "b & a"], {"pandas", "sklearn", "numba"}),
        (["export", "a & b", "--to", "sql"], {"numpy", "pandas", "sympy"}),
        (["closure", "p(a)."], {"pandas", "sklearn", "numba"}),
    ],
)
def test_heavy_libraries_load_only_when_needed(arguments, unwanted, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "rulescope", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & unwanted
