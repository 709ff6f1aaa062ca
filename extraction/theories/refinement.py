"""The result of `refine`, as text and as JSON."""

import textwrap
from dataclasses import asdict, dataclass
from typing import Any

from ...core.figures import counted, percent, with_interval
from ...core.text import printable
from ...logic.printer import print_body
from ...logic.rules import Rules
from .changes import Change


@dataclass(frozen=True, kw_only=True, repr=False)
class Refinement:
    """Holds a refined theory, and its errors under cross-validation.

    `print` shows the rules, with the changes and the errors as comments.

    Attributes
    ----------
    rules : Rules
        The refined theory, learned from all rows.
    conditions : int
        The number of conditions in `rules`.
    changes : tuple of Change
        For each clause: its `name`, its `status` ("kept", "changed" or "dropped"), its text
        `before` and `after`, and the literals `added` and `removed`.
    rows : int
        The number of labelled rows.
    folds : int
        The number of folds.
    theory_errors : int
        The rows that the theory got wrong as it was given.
    network_errors, rule_errors : int
        The held-out rows that the trained networks and their rules got wrong, over all folds.
    fidelity : float
        The share of held-out rows on which the rules agree with their network.
    fidelity_interval : tuple of float
        The 95% interval of `fidelity`.

    Examples
    --------
    >>> import pandas as pd
    >>> import rulescope as rs
    >>> rows = pd.DataFrame({"a": [0, 0, 1, 1] * 5, "b": [0, 1, 0, 1] * 5}) == 1
    >>> result = rs.refine("ok :- a.", rows.assign(y=rows.a & rows.b), target="y", folds=2)
    >>> print(result.changes[0])
    ok: gains b
    """

    rules: Rules
    changes: tuple[Change, ...]
    rows: int
    folds: int
    theory_errors: int
    network_errors: int
    rule_errors: int
    fidelity: float
    fidelity_interval: tuple[float, float]

    @property
    def conditions(self) -> int:
        """The number of conditions in `rules`."""
        return self.rules.conditions

    def to_dict(self) -> dict[str, Any]:
        """Return the result as the object that `--json` prints.

        Returns
        -------
        dict
            The attributes, with the number of rules under "rules" and their text under "text".

        Examples
        --------
        >>> import pandas as pd
        >>> import rulescope as rs
        >>> rows = pd.DataFrame({"a": [0, 0, 1, 1] * 5, "b": [0, 1, 0, 1] * 5}) == 1
        >>> result = rs.refine("ok :- a.", rows.assign(y=rows.a & rows.b), target="y", folds=2)
        >>> result.to_dict()["conditions"]
        2
        """
        shape = {"rules": self.rules.leaves, "conditions": self.conditions, "text": str(self.rules)}
        return {**vars(self), **shape, "changes": list(map(asdict, self.changes))}

    def __str__(self) -> str:
        errors = {
            "theory": self.theory_errors,
            "network": self.network_errors,
            "rules": self.rule_errors,
        }
        wrapper = textwrap.TextWrapper(90, "  ", " " * 6, break_on_hyphens=False)
        lines = [
            "What changed:",
            *(t for change in self.changes for t in wrapper.wrap(str(change))),
        ]
        lines.append(
            f"{counted(self.conditions, 'condition')}, learned from all {self.rows:,} rows."
        )
        lines.append(f"Errors on the rows left out, over {self.folds} folds:")
        lines += [f"  {name:<8}  {n:,} ({percent(n / self.rows)})" for name, n in errors.items()]
        fidelity = with_interval(self.fidelity, self.fidelity_interval)
        lines.append(f"  fidelity  {fidelity}, rules to network")
        return "\n".join([print_body(self.rules), *(f"# {printable(line)}" for line in lines)])

    def __repr__(self) -> str:
        return f"<Refinement: {counted(self.theory_errors, 'error')} became {self.rule_errors}>"
