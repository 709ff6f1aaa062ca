"""What it costs to write and to check the certificates of the claims in `bench_verify.py`.

Each claim that is proved is searched once without a certificate and once with one, which is then
checked. All times are of the Python functions, once the prover is compiled.
"""

import argparse
import gzip
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import claims
import pandas as pd
from common import print_machine, print_table, timed

import rulescope as rs


class Measured(NamedTuple):
    search: float
    search_and_write: float
    check: float
    outcome: str
    packed_bytes: int
    plain_bytes: int


class TimeIsUp(Exception):
    pass


def measured(claim, path, check_seconds):
    verdict, search = timed(rs.verify, *claim.sides, **claim.options)
    if not (verdict or verdict.proved_rows):
        return None
    options = claim.options | {"time_limit": None, "certificate": path}
    try:
        verdict, both = timed(rs.verify, *claim.sides, **options)
    except rs.LimitError:
        return Measured(search, search, 0, "not written", 0, 0)
    start = time.perf_counter()

    def stop_in_time(*_):
        if time.perf_counter() - start > check_seconds:
            raise TimeIsUp

    try:
        check = rs.check(path, *verdict.certificate_models, progress=stop_in_time)
        outcome = "accepted" if check else "rejected"
    except TimeIsUp:
        outcome = "out of time"
    seconds, packed = time.perf_counter() - start, path.read_bytes()
    return Measured(search, both, seconds, outcome, len(packed), len(gzip.decompress(packed)))


def summary(name, results):
    table = pd.DataFrame(results)
    outcomes = table["outcome"].value_counts()
    accepted, writing = outcomes.pop("accepted"), table["search_and_write"] / table["search"]
    return [
        name,
        len(table),
        ", ".join([str(accepted), *(f"{count} {word}" for word, count in outcomes.items())]),
        f"{median(table['search']):.2f}",
        f"{median(writing):.2f}, {max(writing):.2f}",
        f"{median(table['check']):.2f}, {max(table['check']):.1f}",
        f"{median(table['check'] / table['search']):.1f}",
        *(
            f"{median(sizes) / 1e3:,.1f}, {max(sizes) / 1e3:,.0f}"
            for sizes in (table["plain_bytes"], table["packed_bytes"])
        ),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(claims.SETS), help=", ".join(claims.SETS))
    parser.add_argument("--check-seconds", type=float, default=600, help="the most for one check")
    parser.add_argument("--each", action="store_true", help="also print a line for each claim")
    options = parser.parse_args()
    print_machine()
    header = [
        "Claims",
        "Proved",
        "Accepted",
        "Search, median s",
        "With writing, times the search: median, most",
        "Check, s: median, most",
        "Check, times the search",
        "JSON, kB: median, most",
        "Packed, kB: median, most",
    ]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "proof.json.gz")
        rs.verify("a", rs.train_formula("a", epochs=200).model, boolean=True, certificate=path)
        for name in options.sets:
            results = []
            for claim in claims.SETS[name]():
                if result := measured(claim, path, options.check_seconds):
                    results.append(result)
                    if options.each:
                        print(claim.name, result, flush=True)
            rows.append(summary(name, results) if results else [name, 0, *[""] * 7])
    print_table(header, rows)
