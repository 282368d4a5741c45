"""PageRank: where a random surfer spends its time."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from pgm.arrays import Array, Floats, SparseMatrix
from pgm.checks import is_number
from pgm.data.states import States
from pgm.data.table import numbers
from pgm.errors import ModelError, repair
from pgm.solvers.pagerank import ranks
from pgm.templates.chains.links import read_links

if TYPE_CHECKING:
    import networkx as nx

LinksLike: TypeAlias = (
    "nx.Graph[Any] | pd.DataFrame | Array | SparseMatrix"
    " | Sequence[Sequence[Hashable]] | Mapping[Any, Iterable[Hashable]]"
)
Jump: TypeAlias = "Mapping[Any, float] | pd.Series[Any] | set[Any] | list[float] | Array | Hashable"


def pagerank(
    links: LinksLike,
    damping: float = 0.85,
    jump: Jump = None,
    *,
    weight: Hashable = "weight",
) -> "pd.Series[float]":
    """Return the stationary distribution of the random surfer, by page, to 1e-10 in total.

    The surfer follows one of its page's links, chosen by weight, with the chance `damping`.
    Otherwise, and always from a page with no outgoing weight, it jumps. Repeated links add up.

    Parameters
    ----------
    links
        A networkx graph; a DataFrame of from, to and optionally weight; a square matrix, sparse
        or dense, whose rows are "from"; a list of pairs; or a dict from each page to its links.
    damping
        The chance of following a link.
    jump
        Where a jump lands: a dict or Series of weights by page, one page, or a set of pages.
        By default all pages are equally likely.
    weight
        The edge attribute or column that holds the weights. With None, each link counts as 1.

    Returns
    -------
    Series
        The rank of each page. The ranks sum to 1.

    Examples
    --------
    >>> pagerank({"home": ["news", "shop"], "news": ["home"]}).round(3)
    page
    home    0.394
    news    0.303
    shop    0.303
    Name: pagerank, dtype: float64
    """
    if not (is_number(damping) and 0 <= damping <= 1):
        raise ModelError(f"damping is the chance of following a link, 0 to 1, not {damping!r}.")
    pages, numbered = read_links(links, weight)
    found = ranks(numbered, float(damping), _landing(jump, pages))
    return pd.Series(found, index=pages.rename("page"), name="pagerank", copy=False)


def _landing(jump: Any, pages: pd.Index) -> Floats:
    """Return the chance that a jump lands on each page."""
    if jump is None:
        return np.full(len(pages), 1 / len(pages))
    if isinstance(jump, list | np.ndarray):
        if len(jump) != len(pages):
            raise ModelError(
                f"A list for jump= holds a weight for each of the {len(pages):,} pages, but this "
                f"has {len(jump):,}. Give several pages as a set, or weights as a dict."
            )
        places: Any = np.arange(len(pages))
        given: Any = jump
    else:
        if not isinstance(jump, Mapping | pd.Series):
            jump = dict.fromkeys(jump if isinstance(jump, set | frozenset) else [jump], 1)
        known = States("page", pages)
        places = [known.find(page) for page, _ in jump.items()]
        if None in places:
            stray = list(jump.keys())[places.index(None)]
            raise ModelError(
                f"jump= names {stray!r}, which is no page. {repair(stray, known.labels)}"
            )
        given = [weight for _, weight in jump.items()]
    weights = numbers("jump=", given)
    if weights.ndim != 1 or not (
        weights.min(initial=0) >= 0 and 0 < weights.max(initial=0) < np.inf
    ):
        raise ModelError("The weights in jump= must be finite numbers, 0 or more, and not all 0.")
    landing = np.bincount(places, weights / weights.max(), minlength=len(pages))
    return np.asarray(landing / landing.sum())
