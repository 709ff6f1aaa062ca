"""A LightGBM file gives the answers that LightGBM gives, and a damaged one gives a message."""

import re
from functools import cache

import numpy as np
import pytest
from forests import checked_graph, mixed_table
from opening import answers

from rulescope.core.errors import ModelError
from rulescope.files.model_files import is_model_file, read_model

lightgbm = pytest.importorskip("lightgbm")
TABLE, LABELS = mixed_table(2)
CODES = TABLE.assign(job=TABLE["job"].cat.codes * 20.0 + 20).astype(float)


@cache
def saved():
    settings = {"objective": "binary", "verbose": -1, "nthread": 1, "min_data_per_group": 5}
    rows = lightgbm.Dataset(CODES, LABELS ^ (CODES["job"] == 80), categorical_feature=["job"])
    return lightgbm.train(settings, rows, 4).model_to_string()


def without(text, *names):
    return re.sub(rf"^({'|'.join(names)})=.*\n", "", text, flags=re.MULTILINE)


CHANGES = {
    "Windows": lambda text: without(text, "tree_sizes").replace("\n", "\r\n"),
    "no parameters": lambda text: text.partition("\nparameters:")[0],
    "only trees": lambda text: text.partition("end of trees")[0],
    "fewer trees listed": lambda text: re.sub(r"(tree_sizes=\d+ \d+) .*", r"\1", text),
    "outdated parameters": lambda text: text.replace("[seed:", "[sparse_threshold: 0.8]\n[seed:"),
    "version 2.0": lambda text: without(
        text.partition("end of trees")[0] + "feature importances:\npay=3\n",
        *("version", "tree_sizes", "num_tree_per_iteration", "is_linear", r"\w+_weight"),
    ),
    "bare trees": lambda text: without(text, "tree_sizes", "split_gain", r"internal_\w+"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_file_that_lightgbm_loads_is_read(change, tmp_path, capfd):
    (path := tmp_path / "model").write_bytes(CHANGES[change](saved()).encode())
    assert is_model_file(path)
    ours = read_model(path).predict(CODES)
    assert capfd.readouterr() == ("", "")
    assert np.array_equal(ours, lightgbm.Booster(model_file=path).predict(CODES))
    assert checked_graph(path, CODES).inputs.features[4].values


def test_a_file_without_its_categories_takes_the_codes_of_a_frame(tmp_path):
    labels = LABELS ^ (TABLE["job"] == "nurse")
    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1}, lightgbm.Dataset(TABLE, labels), 4
    )
    (path := tmp_path / "model").write_text(booster.model_to_string().partition("end of trees")[0])
    assert answers(path, TABLE) == (booster.predict(TABLE) > 0.5).tolist()
    assert 4 in checked_graph(path, TABLE).read_columns


def test_a_file_that_is_cut_anywhere_is_whole_or_refused(tmp_path):
    text, path, refused = saved(), tmp_path / "model.txt", []
    whole = lightgbm.Booster(model_str=text).predict(CODES)
    for size in range(20, len(text) - 30, 41):
        path.write_text(text[:size])
        try:
            assert np.array_equal(read_model(path).predict(CODES), whole)
        except ModelError:
            refused.append(size)
    assert -60 < max(refused) - text.index("end of trees") < 0


@pytest.mark.parametrize(
    "field", ["left_child=0", "split_feature=5", "num_leaves=90", "cat_boundaries=99"]
)
def test_a_tree_that_points_nowhere_is_refused(field, tmp_path):
    name = field.partition("=")[0]
    (path := tmp_path / "model.txt").write_text(re.sub(rf"\n{name}=-?\d+", f"\n{field}", saved()))
    with pytest.raises(ModelError, match=r"the lists of tree \d do not fit together"):
        read_model(path)
