"""Minimises Espresso's benchmark functions, beside the Espresso in pyeda.

Both times are after start-up and include reading the file. Ours includes the SAT check.
"""

import multiprocessing
import time

import scipy.optimize  # noqa: F401  (start-up, which the first hard cover would otherwise pay for)
from common import data_folder, print_table, run_parts, timed
from pyeda.boolalg import espresso

import rulescope as rs

PEER_SECONDS = 20
# The output of each function that is minimised.
OUTPUTS = {
    "xor5": 0, "newtag": 0, "max46": 0, "misex1": 1, "5xp1": 2, "rd73": 0, "rd84": 0, "9sym": 0,
    "ryy6": 0, "t481": 0, "alu4": 7, "max1024": 5, "cordic": 1, "o64": 0,
}  # fmt: skip


def run_espresso(path, output):
    """Minimise one output of a PLA with pyeda, and return its terms and time as a table cell."""
    start = time.perf_counter()
    lines = [line.split() for line in path.read_text().splitlines()]
    cubes = [words for words in lines if len(words) == 2 and words[0][0] in "01-"]
    codes = {"0": 1, "1": 2, "-": 3}
    cover = {
        (tuple(codes[char] for char in inputs), (1 if outputs[output] == "1" else 2,))
        for inputs, outputs in cubes
        if outputs[output] in "1-"
    }
    espresso.set_config(single_expand=False, remove_essential=True, force_irredundant=True,
                        unwrap_onset=True, recompute_onset=False, use_super_gasp=False)  # fmt: skip
    terms = espresso.espresso(len(cubes[0][0]), 1, cover, intype=espresso.FTYPE | espresso.DTYPE)
    return f"{len(terms)} in {time.perf_counter() - start:.2f} s"


def peer(path, output):
    """Run Espresso in a process of its own, so that it can be stopped at the time limit."""
    with multiprocessing.Pool(1) as pool:
        try:
            return pool.apply_async(run_espresso, (path, output)).get(PEER_SECONDS)
        except multiprocessing.TimeoutError:
            return f"none in {PEER_SECONDS} s"


def functions():
    folder, rows = data_folder("pla"), []
    rs.minimize("a & b")
    for name, output in OUTPUTS.items():
        path = folder / f"{name}.pla"
        result, seconds = timed(rs.minimize, path, output_index=output)
        ours = f"{result.terms} in {seconds:.2f} s" + ("" if result.optimal else ", not proved")
        rows.append([name, output, ours, peer(path, output)])
    print_table(["Function", "Output", "`minimize`, proved least", "Espresso"], rows)


if __name__ == "__main__":
    run_parts(functions)
