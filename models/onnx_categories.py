"""The categories that an ONNX model knows, by following its text columns to their encoders."""

from collections import defaultdict
from collections.abc import Mapping

import onnx
from onnx import numpy_helper

RESHAPING = ("Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")
_PICKING = ("ArrayFeatureExtractor", "Gather")
_VOCABULARIES = ("cats_strings", "keys_strings")


def known_categories(
    graph: onnx.GraphProto, inputs: Mapping[str, list[int]]
) -> dict[int, tuple[str, ...]]:
    """By the position of the column. `inputs` gives the positions in each text tensor."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    columns = defaultdict(list, inputs)
    known: defaultdict[int, dict[bytes, None]] = defaultdict(dict)
    for node in graph.node:
        sources = [columns[name] for name in node.input]
        if not any(sources):
            continue
        for attribute in node.attribute:
            for position in sources[0] if attribute.name in _VOCABULARIES else ():
                known[position] |= dict.fromkeys(attribute.strings)
        if node.op_type in RESHAPING:
            columns[node.output[0]] = sources[0]
        elif node.op_type == "Where":  # an imputer
            columns[node.output[0]] = sources[2]
        elif node.op_type == "Concat" and all(sources):
            columns[node.output[0]] = [position for source in sources for position in source]
        elif node.op_type in _PICKING and node.input[1] in constants:
            picks = numpy_helper.to_array(constants[node.input[1]]).ravel()
            if ((picks >= 0) & (picks < len(sources[0]))).all():
                columns[node.output[0]] = [sources[0][pick] for pick in picks]
    # A single word is an imputer's test for missing, whose encoder we could not follow.
    return {
        position: tuple(word.decode(errors="replace") for word in words if word)
        for position, words in known.items()
        if len(words) > 1
    }
