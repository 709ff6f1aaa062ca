"""Formats shares and counts for people to read, and gives a share's interval."""

import math

Z_95 = 1.959963984540054


def percent(share: float) -> str:
    """Format a share as a percentage, and never round it to 0% or 100%."""
    if share in (0, 1):
        return f"{share:.0%}"
    return ">99.9%" if share > 0.999 else "<0.1%" if share < 0.001 else f"{share:.1%}"


def amount(value: float) -> str:
    """Format a measured number with three significant digits, or with all before the point."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def exact(value: float) -> str:
    """Format a cutoff or a weight with all its digits, so that typing it gives the same number."""
    return repr(float(value)).removesuffix(".0")


def explained(r2: float) -> str:
    """Format an R², and never round it up to 1."""
    return ">0.999" if 0.999 < r2 < 1 else f"{r2:.3f}"


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """Return the 95% score interval (Wilson 1927), which stays sound near 0% and 100%."""
    middle = (hits + Z_95**2 / 2) / (trials + Z_95**2)
    radius = Z_95 * math.sqrt(hits * (trials - hits) / trials + Z_95**2 / 4) / (trials + Z_95**2)
    return (middle - radius if hits else 0.0), (middle + radius if hits < trials else 1.0)


def with_interval(share: float, interval: tuple[float, float]) -> str:
    """Format a share with its 95% interval, or alone if the interval is a single point."""
    if interval[0] == interval[1]:  # every input was counted, so there is no sampling error
        return percent(share)
    return f"{percent(share)} (95% interval {percent(interval[0])} to {percent(interval[1])})"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, such as "1 row" or "1,200 rows". The usual plural adds s."""
    return f"1 {noun}" if number == 1 else f"{number:,} {plural or noun + 's'}"
