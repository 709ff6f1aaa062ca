"""Saves and loads a machine as one npz file. `docs/grammars.md` describes the format."""

from ...core import limits
from ...files.npz import reading_npz, write_npz
from ...files.paths import FilePath
from ...grammars.alphabet import Alphabet
from ...grammars.machine import Machine
from ...neural.btrnn import BTRNN

_KIND, _VERSION = "machine", 1


def save_machine(machine: Machine, path: FilePath) -> None:
    header = {"symbols": machine.alphabet.symbols}
    write_npz(path, _KIND, _VERSION, header, {"weights": machine.network.weights})


def load_machine(path: FilePath) -> Machine:
    """Read a machine that `learn_grammar` saved.

    Parameters
    ----------
    path : str or path-like
        The npz file.

    Returns
    -------
    Machine
        The machine, with its alphabet.

    Raises
    ------
    FileError
        If the file cannot be opened.
    ModelError
        If it is damaged, or holds something other than a machine.

    Examples
    --------
    >>> import rulescope as rs
    >>> learned = rs.learn_grammar('start: "a" start "b" |', machine="anbn.npz")
    >>> rs.load_machine("anbn.npz").accepts("aabb")
    True
    """
    advice = "; take its rules first, with graph rules -o RULES.dl"
    with reading_npz(path, _KIND, _VERSION, if_other_kind=advice) as (header, arrays):
        network = BTRNN(arrays["weights"].astype(bool))
        if (
            network.shape.working >= limits.STATES
            or network.shape.stack_symbols > limits.STACK_SYMBOLS
        ):
            raise ValueError("larger than any that is saved")
        return Machine(Alphabet(tuple(map(str, header["symbols"]))), network)
