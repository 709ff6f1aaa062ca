"""The public API has numpydoc docstrings, and their examples run."""

import ast
import doctest
import inspect
import re
import textwrap

import pytest

import rulescope as rs


def own_members(cls):
    """Return the names that a class and its bases in rulescope define, and not scikit-learn."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("rulescope.")]
    return {name for base in bases for name in vars(base) if not name.endswith("_request")}


def public_objects():
    """Yield the name and the value of each public function and class, and of each member."""
    for name in rs.__all__:
        value = getattr(rs, name)
        yield name, value
        if inspect.isclass(value):
            for attribute in sorted(own_members(value)):
                member = getattr(value, attribute)
                is_documented_here = inspect.isroutine(member) or isinstance(member, property)
                if is_documented_here and not attribute.startswith("_"):
                    yield f"{name}.{attribute}", member


OBJECTS = dict(public_objects())
FUNCTIONS = [
    name for name, value in OBJECTS.items() if inspect.isfunction(value) or inspect.ismethod(value)
]
WITH_EXAMPLES = [name for name, value in OBJECTS.items() if ">>>" in (value.__doc__ or "")]


def sections(function):
    """Return the text of each section of a docstring, by its title."""
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(function) or "", flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def described_parameters(text):
    """Return the names of the entries, such as `seed, jobs : int`, that have a description."""
    entries = re.findall(r"^(\S[^:\n]*)(?:: .*)?\n +\S", text, re.M)
    return {name.strip(" *") for entry in entries for name in entry.split(",")}


def has_raise_statement(function):
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    return any(isinstance(node, ast.Raise) for node in ast.walk(tree))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_every_section_that_applies(name):
    function = OBJECTS[name]
    signature, found = inspect.signature(function), sections(function)
    arguments = set(signature.parameters) - {"self"}
    assert described_parameters(found.get("Parameters", "")) == arguments
    if signature.return_annotation is not None:
        assert "Returns" in found or "Yields" in found
    # Every top-level function takes a user's input, and so can refuse it.
    if name in rs.__all__ or has_raise_statement(function):
        assert "Raises" in found
    assert ">>>" in found.get("Examples", "")


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run_in_an_empty_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(OBJECTS[name]), {}, name, None, 0)
    failures = []
    doctest.DocTestRunner(verbose=False).run(examples, out=failures.append)
    assert not failures, "".join(failures)
