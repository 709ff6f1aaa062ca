from pathlib import Path

import pytest

from rulescope.files.paths import is_path


@pytest.mark.parametrize(
    "source", [Path("a & b"), "no.rules", "data/facts", "~/no.dl", "C:\\no.lark", "copy (2).csv"]
)
def test_a_missing_file_is_a_path(source):
    assert is_path(source)
    assert is_path(source, word_is_text=True)


@pytest.mark.parametrize(
    "source", ["a & ~b", "x > 1.5", "p.", "p(a).", "y :- a", "y <- a", "start: b", "a\nb", "", 3]
)
def test_the_text_of_each_language_is_no_path(source):
    assert not is_path(source)


def test_one_word_is_a_formula_unless_it_names_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert is_path("owner")
    assert not is_path("owner", word_is_text=True)
    Path("owner").touch()
    assert is_path("owner", word_is_text=True)
