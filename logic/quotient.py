"""Defines the division of a ratio in sympy. An exported script carries a copy of this file."""

from typing import Any

import sympy


class Quotient(sympy.Function):  # type: ignore[misc]
    """Divides as float64 does. sympy's own `/` multiplies by an inverse, which rounds twice.

    A divisor of 0 counts as 1, so that nothing raises. Each test of a ratio rules it out.
    """

    @staticmethod
    def _imp_(dividend: Any, divisor: Any) -> Any:
        """Divide plain numbers or arrays. `lambdify` calls this too."""
        return dividend / (divisor + (divisor == 0))

    @classmethod
    def eval(cls, dividend: Any, divisor: Any) -> Any:
        if dividend.is_Number and divisor.is_Number:
            return sympy.Float(cls._imp_(float(dividend), float(divisor)))
        return dividend if divisor.is_zero else None
