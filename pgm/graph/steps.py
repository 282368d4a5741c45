"""Names that carry a step in time, such as `Rain[3]`."""

import re

from pgm.graph.variables import Name

_STEPPED = re.compile(r"(.+)\[(\d{1,18})\]", re.DOTALL)


def at_step(variable: object, step: int) -> str:
    """Return the name that `variable` has at `step` of an unrolled network."""
    return f"{variable}[{step}]"


def at_lag(variable: Name, lag: int) -> Name:
    """Return the name that a repeating node has for `variable`, `lag` steps before.

    >>> at_lag("Rain", 1), at_lag("Rain", 0), at_lag("Rain", -1)
    ('Rain[t-1]', 'Rain', 'Rain[t+1]')
    """
    return f"{variable}[t{-lag:+}]" if lag else variable


def split_step(name: object) -> tuple[str, int] | None:
    """Return the variable and the step in `name`, or None if it has no step.

    >>> split_step("Rain[3]")
    ('Rain', 3)
    """
    parts = _STEPPED.fullmatch(name) if isinstance(name, str) else None
    return (parts[1], int(parts[2])) if parts else None
