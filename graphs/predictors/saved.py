"""Saves a link predictor and its graph as one npz file, in the format of `docs/formats.md`."""

from typing import Any

import numpy as np

from ...core import limits
from ...files.npz import Arrays, reading_npz, write_npz
from ...files.paths import FilePath
from ...neural.chains.attention import Attention
from ...neural.chains.graph import Graph
from ..calibration import Calibration
from .constants import NO_CONSTANT_RULES, ConstantRules
from .predictor import Predictor, RelationModel
from .repeats import Repeats
from .unroll import Unrolled
from .weighted import Weighted

_KIND, _VERSION = "graph model", 3
_NO_STEP = -1


def save(model: Predictor, path: FilePath) -> None:
    """Write the model, whole or not at all."""
    arrays: dict[str, Any] = {"facts": model.graph.facts}
    for relation, learned in model.learned.items():
        if isinstance(rules := learned.rules, Unrolled):
            parts = {"operators": rules.attention.operators, "memory": rules.attention.memory}
        else:
            padded = [body + (_NO_STEP,) * (rules.length - len(body)) for body in rules.listed]
            parts = {"bodies": np.array(padded).reshape(-1, rules.length), "weights": rules.weights}
        if len(learned.constants.weights):
            arrays |= {
                f"constants_{relation}": learned.constants.table,
                f"constant_weights_{relation}": learned.constants.weights,
            }
        arrays |= {f"{name}_{relation}": array for name, array in parts.items()}
    header = {
        "method": model.method,
        "entities": model.graph.entities,
        "relations": model.graph.relations,
        "heads": [
            {
                "relation": r,
                "irreflexive": entry.is_irreflexive,
                "repeats": entry.repeats,
                **entry.calibration._asdict(),
            }
            for r, entry in model.learned.items()
        ],
    }
    write_npz(path, _KIND, _VERSION, header, arrays)


def load(path: FilePath) -> Predictor:
    """Read a model, and raise ModelError if the file is not one or is damaged."""
    with reading_npz(path, _KIND, _VERSION) as (header, arrays):
        entities, relations = (tuple(map(str, header[key])) for key in ("entities", "relations"))
        graph = Graph(entities, relations, arrays["facts"].astype(np.int64).reshape(-1, 3))
        _require(graph.facts >= 0, graph.facts < [graph.size, len(relations), graph.size])
        learned = {
            range(len(relations)).index(entry["relation"]): RelationModel(
                _load_rules(arrays, entry["relation"], graph.operator_count),
                bool(entry["irreflexive"]),
                Calibration(float(entry["slope"]), float(entry["offset"])),
                _load_constants(arrays, entry["relation"], graph),
                Repeats(*map(float, entry.get("repeats", ()))),
            )
            for entry in header["heads"]
        }
        model = Predictor(graph, str(header["method"]), learned)
        _require(model.length <= limits.RULE_LENGTH)
        _require(*(0 < factor < np.inf for each in learned.values() for factor in each.repeats))
        return model


def _load_rules(arrays: Arrays, relation: int, operators: int) -> Unrolled | Weighted:
    """Return one relation's rules, of whichever kind the arrays hold."""
    if f"weights_{relation}" in arrays:
        bodies, weights = arrays[f"bodies_{relation}"].astype(int), arrays[f"weights_{relation}"]
        _require(weights.shape == (len(bodies),), weights >= 0, bodies < operators)
        return Weighted(tuple(tuple(row[row > _NO_STEP].tolist()) for row in bodies), weights)
    attention = Attention(arrays[f"operators_{relation}"], arrays[f"memory_{relation}"])
    length, rank = attention.length, attention.rank
    _require(length <= limits.RULE_LENGTH, rank <= limits.RANK)
    _require(attention.operators.shape == (length, operators + 1, rank), attention.operators >= 0)
    _require(attention.memory.shape == (length + 1, length + 1, rank), attention.memory >= 0)
    return Unrolled(attention)


def _load_constants(arrays: Arrays, relation: int, graph: Graph) -> ConstantRules:
    if f"constants_{relation}" not in arrays:
        return NO_CONSTANT_RULES
    table, weights = (
        arrays[f"constants_{relation}"].astype(np.int64),
        arrays[f"constant_weights_{relation}"],
    )
    _require(table.shape == (len(weights), 4), weights.ndim == 1, weights >= 0)
    _require(table >= [0, 0, -1, -1], table < [2, graph.size, graph.operator_count, graph.size])
    return ConstantRules(table, weights)


def _require(*conditions: Any) -> None:
    """Raise ValueError, which is reported as damage, unless every condition holds everywhere."""
    if not all(map(np.all, conditions)):
        raise ValueError("the arrays do not fit each other")
