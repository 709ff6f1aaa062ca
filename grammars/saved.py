"""Saves and loads a machine as one npz file. `docs/grammars.md` describes the format."""

import numpy as np

from ..core import limits
from ..files.npz import reading_npz, write_npz
from ..files.paths import FilePath
from ..neural.btrnn import BTRNN, Link, Shape
from .alphabet import Alphabet
from .machine import Machine

_KIND, _VERSION = "machine", 3
_DENSE_STATES, _DENSE_STACK_SYMBOLS = 128, 8  # the most that version 1 holds


def save_machine(machine: Machine, path: FilePath) -> None:
    """Write a machine by its weights as version 1, or by its links if that cannot hold it."""
    alphabet, network = machine.alphabet, machine.network
    header = {"symbols": alphabet.symbols, "spaces": alphabet.spaces}
    is_small = (
        machine.states <= _DENSE_STATES and network.shape.stack_symbols <= _DENSE_STACK_SYMBOLS
    )
    are_pieces = Alphabet.of_pieces(alphabet.symbols).symbols == tuple(sorted(alphabet.symbols))
    needs_3 = _before_version_3(alphabet) != alphabet
    if is_small and are_pieces and not needs_3:
        write_npz(path, _KIND, 1, header, {"weights": network.weights})
    else:
        links = np.array(network.links, np.int32).reshape(-1, len(Link._fields))
        header |= network.shape._asdict()
        write_npz(path, _KIND, 3 if needs_3 else 2, header, {"links": links})


def load_machine(path: FilePath) -> Machine:
    """Read a machine, and raise ModelError if the file is not one or is damaged."""
    advice = "; take its rules first, with graph rules -o RULES.dl"
    with reading_npz(path, _KIND, _VERSION, if_other_kind=advice) as (header, arrays):
        alphabet = Alphabet(tuple(map(str, header["symbols"])), str(header.get("spaces", "")))
        if header["version"] < 3:
            alphabet = _before_version_3(alphabet)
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


def _before_version_3(alphabet: Alphabet) -> Alphabet:
    """Return what an alphabet means in an older file, where tokens always allow a space."""
    return alphabet if alphabet.spaces else Alphabet.of_tokens(alphabet.symbols)
