"""Formats shares and counts for people to read."""


def percent(share: float) -> str:
    """Format a share as a percentage, and never round it to 0% or 100%."""
    if share in (0, 1):
        return f"{share:.0%}"
    return ">99.9%" if share > 0.999 else "<0.1%" if share < 0.001 else f"{share:.1%}"


def with_interval(share: float, interval: tuple[float, float]) -> str:
    """Format a share with its 95% interval, or alone if the interval is a single point."""
    if interval[0] == interval[1]:  # every input was counted, so there is no sampling error
        return percent(share)
    return f"{percent(share)} (95% interval {percent(interval[0])} to {percent(interval[1])})"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, such as "1 row" or "1,200 rows". The usual plural adds s."""
    return f"1 {noun}" if number == 1 else f"{number:,} {plural or noun + 's'}"
