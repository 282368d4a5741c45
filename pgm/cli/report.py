"""What a command has to say, as text for people and as JSON for programs."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pgm.data.states import is_missing, plain


@dataclass(frozen=True)
class Report:
    """A command's answer, and its exit status."""

    text: str
    facts: Mapping[str, Any]
    status: int = 0

    def as_json(self) -> str:
        """Return the facts as strict JSON, in which a number that is not finite is null."""
        return json.dumps(_simple(self.facts), indent=2)


def _simple(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping | pd.Series):
        return {str(key): _simple(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_simple, value))
    if is_missing(value := plain(value)) or (isinstance(value, float) and math.isinf(value)):
        return None
    return value if isinstance(value, str | int | float) else str(value)


def rows_of(values: "pd.Series[Any]", key: str) -> list[dict[str, Any]]:
    """Return each value under `key`, beside the `states` of the variables that label it."""
    index = values.index
    levels = {name: index.get_level_values(at) for at, name in enumerate(index.names)}
    levels.pop(None, None)
    return [
        {"states": {name: level[row] for name, level in levels.items()}, key: value}
        for row, value in enumerate(values)
    ]


def aligned(rows: Sequence[Sequence[Any]]) -> str:
    """Return rows as lines of left-aligned columns, with six digits of each float."""
    cells = [[f"{c:.6g}" if isinstance(c, float) else str(c) for c in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def table(values: "pd.Series[Any]", heading: Any) -> str:
    """Return a Series as a table, with a column for each variable that labels it."""
    names = [name for name in values.index.names if name is not None]
    rows = [[*row["states"].values(), row["value"]] for row in rows_of(values, "value")]
    return aligned([[*names, heading], *rows])
