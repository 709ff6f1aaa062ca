"""Minimises Espresso's benchmark functions, beside the Espresso in pyeda.

Both times are after start-up and include reading the file. Ours includes the SAT check.
"""

import multiprocessing
import time

import pandas as pd
import scipy.optimize  # noqa: F401  (start-up, which the first hard cover would otherwise pay for)
from common import data_folder, print_machine, print_table, rulescope, timed
from pyeda.boolalg import espresso

import rulescope as rs

PEER_SECONDS = 20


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


def main():
    print_machine()
    folder, rows, peak = data_folder("pla"), [], 0
    cases = [*pd.read_csv(folder / "minima.csv").to_numpy()[:, :3], ("o64.pla", 0, 65)]
    rs.minimize("a & b")
    for name, output, least in cases:
        result, seconds = timed(rs.minimize, folder / name, output_index=output)
        assert (result.terms, result.optimal) == (least, True), name
        peak = max(peak, rulescope("minimize", folder / name, "--output-index", output).megabytes)
        ours = f"{result.terms} in {seconds:.2f} s"
        rows.append([name.removesuffix(".pla"), output, ours, peer(folder / name, output)])
    print_table(["Function", "Output", "`minimize`, proved least", "Espresso"], rows)
    print(f"As a whole process, `minimize` takes at most {peak:.0f} MB.")


if __name__ == "__main__":
    main()
