"""Saves and loads a machine as one npz file. `docs/formats.md` describes the format."""

import numpy as np

from ..core import limits
from ..files.npz import reading_npz, write_npz
from ..files.paths import FilePath
from ..neural.btrnn import BTRNN, Link, Shape
from .alphabet import Alphabet
from .characters import partition
from .machine import Machine

_KIND, _VERSION = "machine", 3


def save_machine(machine: Machine, path: FilePath) -> None:
    """Write a machine by its links, whole or not at all."""
    alphabet, network = machine.alphabet, machine.network
    header = {"symbols": alphabet.symbols, "spaces": alphabet.spaces, **network.shape._asdict()}
    header |= {"classes": alphabet.classes} if alphabet.classes else {}
    links = np.array(network.links, np.int32).reshape(-1, len(Link._fields))
    write_npz(path, _KIND, _VERSION, header, {"links": links})


def load_machine(path: FilePath) -> Machine:
    """Read a machine, and raise ModelError if the file is not one or is damaged."""
    advice = "; take its rules first, with graph rules -o RULES.dl"
    with reading_npz(path, _KIND, _VERSION, if_other_kind=advice) as (header, arrays):
        alphabet = Alphabet(tuple(map(str, header["symbols"])), str(header.get("spaces", "")))
        if "classes" in header:
            classes = [tuple(map(int, edges)) for edges in header["classes"]]
            alphabet = Alphabet(alphabet.symbols, "", tuple(partition(classes)))
        if header["version"] < 3 and not alphabet.spaces:  # there, tokens always allow a space
            alphabet = Alphabet.of_tokens(alphabet.symbols)
        if header["version"] == 1:
            network = BTRNN.of_weights(arrays["weights"].astype(bool))
        else:
            shape = Shape(
                int(header["working"]), int(header["stack_symbols"]), bool(header["tests_top"])
            )
            links = map(Link._make, arrays["links"].astype(int).tolist())
            network = BTRNN.of_links(len(alphabet), shape, links)
        if (
            network.shape.working >= limits.STATES
            or network.shape.stack_symbols > limits.HELD_STACK_SYMBOLS
        ):
            raise ValueError("larger than any that is saved")
        return Machine(alphabet, network)
