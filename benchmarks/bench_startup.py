"""Measures the first extraction, which compiles the search, and the second, as whole processes.

Pass the path of another checkout to measure it beside this one, in the same environment.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from common import print_machine, print_table, rulescope, run
from sklearn.datasets import load_breast_cancer

THIS_CHECKOUT = Path(__file__).resolve().parent.parent


def first_and_second(checkout, arguments):
    """Return the seconds of two runs of a checkout's command, from an empty numba cache."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rulescope").symlink_to(checkout)  # the checkout is the package
        settings = f"PYTHONPATH={folder}", f"NUMBA_CACHE_DIR={folder}/cache"
        command = "env", *settings, sys.executable, "-P", "-m", "rulescope", *arguments
        return run(*command).seconds, run(*command).seconds


def measure(checkouts, arguments, repeats):
    """Return, for each checkout, the median seconds of its first and of its second run."""
    # The checkouts take turns, so that a busy spell of the machine slows them alike.
    rounds = [[first_and_second(path, arguments) for path in checkouts] for _ in range(repeats)]
    return [
        [statistics.median(seconds) for seconds in zip(*runs, strict=True)]
        for runs in zip(*rounds, strict=True)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", nargs="?", type=Path, help="another checkout of rulescope")
    parser.add_argument("--repeats", type=int, default=3, help="how often to measure each")
    options = parser.parse_args()
    checkouts = {"this": THIS_CHECKOUT}
    if options.other:
        if not (options.other / "__main__.py").is_file():
            parser.error(f"{options.other} is not a checkout of rulescope")
        checkouts["other"] = options.other.resolve()

    print_machine()
    print(f"`rulescope --help` takes {min(rulescope('--help').seconds for _ in range(5)):.2f} s.\n")
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder, "cancer.csv"), Path(folder, "cancer.onnx")
        load_breast_cancer(as_frame=True).frame.to_csv(data, index=False)
        rulescope("train", data, "--target", "target", "-o", model)
        arguments = ["extract", model, "--data", data, "--max-conditions", 6]
        figures = measure(checkouts.values(), arguments, options.repeats)
    rows = [
        [name, *(f"{seconds:.1f}" for seconds in (first, second, first - second))]
        for name, (first, second) in zip(checkouts, figures, strict=True)
    ]
    print_table(["Checkout", "First run (s)", "Second run (s)", "Compiling (s)"], rows)


if __name__ == "__main__":
    main()
