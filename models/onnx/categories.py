"""Finds the inputs that an ONNX model treats as categories, by following them to their encoders."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from onnx import NodeProto

from ...core.arrays import Indices
from ...core.errors import ModelError
from ...logic.frames import spell_value
from .ports import Port, columns_of
from .session import run_node
from .structure import RESHAPING, Structure, attributes_of

_MOVING = (*RESHAPING, "ArrayFeatureExtractor", "Gather", "Slice", "Split", "Transpose")
_VOCABULARIES = ("cats_strings", "keys_strings", "cats_int64s", "keys_int64s", "keys_floats")
_NO_COLUMN = -1


def known_categories(structure: Structure, ports: Sequence[Port]) -> dict[int, tuple[str, ...]]:
    """Return the categories that the model knows, by the position of the input.

    They are an encoder's vocabulary with its words for a gap, or the row numbers of an embedding.
    None are listed for codes that get an offset first, as where columns share one embedding.
    """
    if not ports[0].width or not _may_encode(structure):
        return {}
    # Each value that only rearranges the inputs is followed as the positions of its columns.
    held: dict[str, Indices] = {
        port.name: np.reshape(columns, port.shape)
        for port, columns in zip(ports, columns_of(ports, 0), strict=True)
    }
    known: dict[int, dict[str, None]] = {}
    with_offset, unlisted = set[str](), set[int]()
    for node in structure.model.graph.node:
        if held.keys().isdisjoint(node.input):
            continue
        name, categories = _encoded_by(structure, node)
        columns = held[name].ravel().tolist() if categories and name in held else []
        if name in with_offset:
            unlisted.update(columns)
        else:
            for column in columns:
                words = (
                    each if isinstance(each, str) else spell_value(each) for each in categories
                )
                known.setdefault(column, {}).update(dict.fromkeys(words))
        if node.op_type == "Add" or not with_offset.isdisjoint(node.input):
            with_offset.update(node.output)
        with suppress(ModelError):  # what cannot be followed is left to the run-time
            held |= _moved(structure, node, held)
    return dict.fromkeys(unlisted, ()) | {
        column: tuple(words) for column, words in known.items() if column != _NO_COLUMN
    }


def _may_encode(structure: Structure) -> bool:
    return any(_encoded_by(structure, node)[1] for node in structure.model.graph.node)


def _encoded_by(structure: Structure, node: NodeProto) -> tuple[str, Sequence[Any]]:
    """Return the value that the node takes as categories, and those that it knows."""
    if node.op_type in ("LabelEncoder", "OneHotEncoder", "CategoryMapper") and node.input:
        attributes = attributes_of(node)
        return node.input[0], next(filter(None, map(attributes.get, _VOCABULARIES)), ())
    if node.op_type in ("Gather", "OneHot") and len(node.input) > 1:
        first, second = map(structure.constant, node.input[:2])
        if node.op_type == "OneHot" and second is not None:
            return node.input[0], range(int(second.ravel()[0]))
        picks_rows = second is None and not attributes_of(node).get("axis")
        if picks_rows and first is not None and first.ndim:
            return node.input[1], range(len(first))
    return "", ()


def _moved(structure: Structure, node: NodeProto, held: dict[str, Indices]) -> dict[str, Indices]:
    """Return the columns in the node's outputs, if it passes its input's values on."""
    source = node.input[-1 if node.op_type == "Where" else 0]  # as an imputer uses it
    if node.op_type in ("Cast", "Imputer", "Where", "Identity") and source in held:
        return {node.output[0]: held[source]}
    if node.op_type == "Add":
        varying = [name for name in node.input if structure.constant(name) is None]
        return {node.output[0]: held[varying[0]]} if len(varying) == 1 else {}
    data = node.input if node.op_type == "Concat" else node.input[:1]
    if node.op_type not in (*_MOVING, "Concat") or not all(name in held for name in data):
        return {}
    feed = {name: held[name].astype(np.float32) for name in data}
    for name in filter(None, node.input[len(data) :]):
        if (constant := structure.constant(name)) is None:
            return {}
        feed[name] = constant
    results = run_node(node, structure.model)(feed)
    return {name: at.astype(np.intp) for name, at in zip(node.output, results, strict=True)}
