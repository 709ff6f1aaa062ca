"""Formats shares and counts for people to read, and gives a share's interval."""

import math

_Z_95 = 1.959963984540054


def percent(share: float) -> str:
    """Format a share as a percentage, and never round it to 0% or 100%."""
    if share in (0, 1):
        return f"{share:.0%}"
    return ">99.9%" if share > 0.999 else "<0.1%" if share < 0.001 else f"{share:.1%}"


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """Return the 95% score interval (Wilson 1927), which stays sound near 0% and 100%."""
    middle = (hits + _Z_95**2 / 2) / (trials + _Z_95**2)
    radius = _Z_95 * math.sqrt(hits * (trials - hits) / trials + _Z_95**2 / 4) / (trials + _Z_95**2)
    return (middle - radius if hits else 0.0), (middle + radius if hits < trials else 1.0)


def with_interval(share: float, interval: tuple[float, float]) -> str:
    """Format a share with its 95% interval, or alone if the interval is a single point."""
    if interval[0] == interval[1]:  # every input was counted, so there is no sampling error
        return percent(share)
    return f"{percent(share)} (95% interval {percent(interval[0])} to {percent(interval[1])})"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, such as "1 row" or "1,200 rows". The usual plural adds s."""
    return f"1 {noun}" if number == 1 else f"{number:,} {plural or noun + 's'}"
