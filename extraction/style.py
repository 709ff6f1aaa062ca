"""Says which forms of rule a search may use."""

from dataclasses import dataclass

from ..core import limits


@dataclass(frozen=True, kw_only=True)
class Style:
    """Holds whether rules may have sums and m-of-n tests, and the most conditions of one rule.

    `balanced` rules spend their conditions on each class alike.
    """

    linear: bool = False
    balanced: bool = False
    m_of_n: bool = True
    most_per_rule: int = limits.CONDITION_BUDGET
