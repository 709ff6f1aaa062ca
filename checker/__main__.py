"""Runs the checker alone. Exits with 0 if accepted, 1 if rejected and 2 for a damaged file."""

import importlib
import sys
from pathlib import Path


def main(certificate: str = "", *models: str) -> int:
    """Print the outcome, and return the exit code."""
    folder = Path(__file__).resolve().parent
    sys.path[0] = str(folder.parent)  # the folder is imported by whatever name it has
    checking = importlib.import_module(f"{folder.name}.check")
    if not models:
        sys.stderr.write(f"usage: python {folder.name} CERTIFICATE MODEL [SECOND_MODEL]\n")
        return 2
    try:
        outcome = checking.check(certificate, models)
    except checking.Damaged as error:
        sys.stderr.write(f"error: {error}\n")
        return 2
    sys.stdout.buffer.write(f"{outcome}\n".encode())
    return 0 if outcome.accepted else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
