import csv
import io

import pandas as pd
import pytest

import rulescope as rs
from rulescope.files.csv_output import with_guard, without_guard, write_csv
from rulescope.files.output import replacing, require_writable, write


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out").write_text("old")

    def fail_midway():
        with replacing(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_midway()
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("out", "old")]


def test_a_link_and_its_permissions_are_kept(tmp_path):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    write(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )


def test_hopeless_paths_are_refused_before_any_work(tmp_path):
    (data := tmp_path / "data.csv").write_text("a")
    for path, cause in [(tmp_path, "folder"), (tmp_path / "no" / "x", "folder"), (data, "input")]:
        with pytest.raises(rs.FileError, match=cause):
            require_writable(path, inputs=[data])


def test_text_does_not_become_a_spreadsheet_formula():
    cells = ["=1+1", "@SUM(A1)", "-2+3", "-5", "+", "<=50K"]
    write_csv([pd.DataFrame({"=name": pd.Categorical(cells)})], file := io.BytesIO())
    expected = ["'=name", "'=1+1", "'@SUM(A1)", "'-2+3", "-5", "+", "<=50K"]
    assert file.getvalue().decode().splitlines() == expected


def cells_written(frame):
    write_csv([frame], file := io.BytesIO())
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))


@pytest.mark.parametrize("kind", [object, "str", "string[pyarrow]", "category"])
def test_every_type_of_column_and_header_is_guarded(kind):
    column = pd.Series(["=1", None, " @x", "a\r=2", "\uff1d1"], dtype=kind)
    frame = pd.concat([column, pd.Series([-1.5, "+A1", 2, None, True]), column], axis=1)
    rows = cells_written(frame.set_axis(["-x", 0, "-x"], axis=1))
    guarded = ["'-x", "'=1", "", "' @x", "a\r=2", "'\uff1d1"]
    mixed = ["0", "-1.5", "'+A1", "2", "", "True"]
    assert list(map(list, zip(*rows, strict=True))) == [guarded, mixed, guarded]


def test_the_guard_can_be_undone():
    texts = ["=1", "'=1", "''=1", "'", "'a", "-5", "'-5", "\tx", ""]
    assert [without_guard(with_guard(text)) for text in texts] == texts
