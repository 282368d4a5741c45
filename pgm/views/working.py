"""The steps of a calculation, as text in a terminal and as tables in a notebook."""

from collections.abc import Iterator
from html import escape

import pandas as pd

_MOST_ROWS = 32
_MOST_COLUMNS = 16


class Working:
    """A base for a calculation that prints as sentences and tables."""

    def _parts(self) -> Iterator[str | pd.DataFrame]:
        raise NotImplementedError

    def __repr__(self) -> str:
        lines = []
        for part in self._parts():
            if isinstance(part, str):
                lines += ["", part]
            else:
                text = part.to_string(
                    max_rows=_MOST_ROWS, max_cols=_MOST_COLUMNS, float_format=_figures
                )
                lines += [f"  {line}".rstrip() for line in text.splitlines()]
        return "\n".join(lines[1:])

    def _repr_html_(self) -> str:
        parts = [
            f"<p>{escape(part)}</p>"
            if isinstance(part, str)
            else part.to_html(max_rows=_MOST_ROWS, max_cols=_MOST_COLUMNS, float_format=_figures)
            for part in self._parts()
        ]
        # The classes keep a notebook from reading dollars in names as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _figures(value: float) -> str:
    return f"{value:.6g}"
