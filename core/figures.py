"""How figures are worded."""


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if share in (0, 1):
        return f"{share:.0%}"
    return ">99.9%" if share > 0.999 else "<0.1%" if share < 0.001 else f"{share:.1%}"


def with_interval(share: float, interval: tuple[float, float]) -> str:
    if interval[0] == interval[1]:  # every input was counted, so nothing is left to chance
        return percent(share)
    return f"{percent(share)} (95% interval {percent(interval[0])} to {percent(interval[1])})"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
