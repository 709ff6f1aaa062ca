"""Runs Glucose 4 within the time limit. CaDiCaL is faster, but cannot be interrupted."""

import math
import threading
from collections.abc import Iterable, Sequence
from typing import Self

from pysat.solvers import Glucose4

from .encoder import RuleEncoder

_PROPAGATIONS_AT_A_TIME = 5_000_000  # about a second, after which Python sees any Ctrl-C
_CLAUSES_AT_A_TIME = 100_000


class Solver:
    """Solves an encoder's circuit incrementally, as a context manager.

    Gates may still be added to the circuit between calls, but half-spaces may not.
    """

    def __init__(self, encoder: RuleEncoder, *, with_proof: bool = False) -> None:
        self._circuit, self._effort = encoder.circuit, encoder.effort
        self._glucose = Glucose4(with_proof=with_proof)
        self._glucose.append_formula(encoder.ordering_clauses())
        self._clauses_given = 0
        self._model: list[int] | None = None
        seconds = self._effort.seconds_left
        self._alarm = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self._glucose.interrupt)
        self._alarm.daemon = True
        if math.isfinite(seconds):
            self._alarm.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._alarm.cancel()
        if self._alarm.is_alive():
            self._alarm.join()
        self._glucose.delete()

    def add(self, clause: Iterable[int]) -> None:
        """Add a clause."""
        self._glucose.add_clause(list(clause))

    def solve(self, assumptions: Sequence[int] = ()) -> bool:
        """Return whether a solution makes all assumptions true. Raise LimitError if time is up."""
        clauses, self._model = self._circuit.clauses, None
        while self._clauses_given < len(clauses):
            self._effort.check()
            part = clauses[self._clauses_given : self._clauses_given + _CLAUSES_AT_A_TIME]
            self._glucose.append_formula(part)
            self._clauses_given += len(part)
        while True:
            self._effort.check()
            self._glucose.prop_budget(_PROPAGATIONS_AT_A_TIME)
            answer = self._glucose.solve_limited(assumptions, expect_interrupt=True)
            if answer is not None:
                return bool(answer)
            self._glucose.clear_interrupt()

    def holds(self, literal: int) -> bool:
        """Return a literal's value in the last solution. A variable in no clause is false."""
        if self._model is None:
            self._model = self._glucose.get_model()
        is_true = abs(literal) <= len(self._model) and self._model[abs(literal) - 1] > 0
        return is_true == (literal > 0)

    def proof(self) -> list[str]:
        """Return the DRUP lines of a solver that was made `with_proof`, and found no solution."""
        return list(self._glucose.get_proof())

    def core(self) -> set[int]:
        """Return the assumptions that the last call found to be in conflict."""
        return set(self._glucose.get_core() or ())
