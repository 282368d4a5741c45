"""The ways to give `pagerank` its links, each read into pages and numbered links."""

from collections.abc import Iterable, Mapping
from itertools import chain
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Array, Floats, is_sparse
from pgm.data.states import States, label_index, plain
from pgm.errors import ModelError, listing, nearest, repair
from pgm.solvers.chains.classes import as_sparse
from pgm.solvers.chains.links import Links, renumber

_END_NAMES = [("from", "to"), ("source", "target"), ("src", "dst")]
_VALUES = methodcaller("values")


def read_links(given: Any, weight: Any) -> tuple[pd.Index, Links]:
    """Return the pages in declared order, and the links between their positions."""
    if isinstance(given, pd.DataFrame):
        pages, links = _from_frame(given, weight)
    elif is_sparse(given) or isinstance(given, np.ndarray):
        pages, links = _from_matrix(given, weight)
    elif hasattr(given, "adjacency"):
        pages, links = _from_graph(given, weight)
    elif isinstance(given, Mapping):
        pages, links = _from_mapping(given, weight)
    elif isinstance(given, list | tuple) and all(isinstance(row, list | tuple) for row in given):
        pages, links = _from_frame(pd.DataFrame(list(given) or np.empty((0, 2))), weight)
    else:
        raise ModelError(
            "Give the links as a networkx graph, a DataFrame of (from, to, weight) or a sparse "
            f"matrix, not {type(given).__name__}."
        )
    if not len(pages):
        raise ModelError("There are no pages to rank. Give at least one page or link.")
    if len(links.weights) and not (links.weights.min() >= 0 and links.weights.max() < np.inf):
        at = int(np.argmin((links.weights >= 0) & np.isfinite(links.weights)))
        origin, end = pages[int(links.starts.searchsorted(at, "right")) - 1], pages[links.ends[at]]
        raise ModelError(
            f"The link from {plain(origin)!r} to {plain(end)!r} has the weight "
            f"{links.weights[at]}. A weight is a finite number, 0 or more."
        )
    return pages, links


def _weights(given: Any) -> Floats | None:
    """Return the weights as numbers, or None if they are all 1."""
    try:
        if np.iscomplexobj(given := np.asarray(given)) or given.dtype.kind in "mM":
            raise TypeError(f"they are of type {given.dtype}")
        weights = np.ascontiguousarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ModelError(
            f"The weights of the links must be numbers: {error}. Pass weight=None to ignore them."
        ) from None
    return None if (weights[:8] == 1).all() and (weights == 1).all() else weights


def _from_matrix(matrix: Any, weight: Any) -> tuple[pd.Index, Links]:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ModelError(
            f"A matrix of links is square, with rows for the pages they leave, but this has shape "
            f"{matrix.shape}. Give a list of links as a DataFrame."
        )
    if not is_sparse(matrix):
        _weights(matrix.ravel())
    rows = matrix.tocsr() if is_sparse(matrix) else as_sparse(matrix.astype(np.float64))
    weights = _weights(rows.data != 0 if weight is None else rows.data)
    return pd.RangeIndex(rows.shape[0]), Links.by_page(rows.indptr, rows.indices, weights)


def _from_graph(graph: Any, weight: Any) -> tuple[pd.Index, Links]:
    # An undirected graph lists each edge from both of its ends, which is as it should be.
    pages, rows = list(graph), [row for _, row in graph.adjacency()]
    if graph.is_multigraph():
        rows = [
            {
                end: {"weight": sum(edge.get(weight, 1) for edge in edges.values())}
                for end, edges in row.items()
            }
            for row in rows
        ]
        weight = "weight"
    weights = None
    if weight is not None and any(chain.from_iterable(map(_VALUES, rows))):
        weights = _weights([edge.get(weight, 1) for row in rows for edge in row.values()])
    return _linked(pages, rows, weights)


def _from_mapping(given: Mapping[Any, Any], weight: Any) -> tuple[pd.Index, Links]:
    """Read {page: [page, …]} or {page: {page: weight}}."""
    for page, row in given.items():
        if isinstance(row, str) or not isinstance(row, Iterable):
            raise ModelError(f"Give the links from {page!r} as a list of pages, not {row!r}.")
    rows = [sorted(row, key=repr) if isinstance(row, set) else row for row in given.values()]
    weighted = [row.values() if isinstance(row, Mapping) else [1] * len(row) for row in rows]
    weights = None if weight is None else _weights(list(chain.from_iterable(weighted)))
    pages = list(dict.fromkeys(chain(given, *rows)))
    return _linked(pages, rows + [()] * (len(pages) - len(rows)), weights)


def _linked(pages: list[Any], rows: list[Any], weights: Floats | None) -> tuple[pd.Index, Links]:
    """Return `pages` as an index, and the links from each to the pages in its row."""
    starts = np.fromiter(chain([0], map(len, rows)), dtype=np.int64).cumsum()
    ends: Iterable[Any] = chain.from_iterable(rows)
    index: pd.Index = pd.RangeIndex(len(pages))
    if pages != list(range(len(pages))) or set(map(type, pages)) != {int}:
        index = label_index(pages)
        ends = map(dict(zip(pages, range(len(pages)), strict=True)).__getitem__, ends)
    return index, Links.by_page(starts, np.fromiter(ends, np.int32, count=starts[-1]), weights)


def _from_frame(frame: pd.DataFrame, weight: Any) -> tuple[pd.Index, Links]:
    if not isinstance(frame.index, pd.RangeIndex) and frame.index.equals(frame.columns):
        return frame.index.rename(None), _from_matrix(frame.to_numpy(), weight)[1]
    first, second, third = _columns(frame.columns.tolist(), weight)
    origins, ends = frame.iloc[:, first], frame.iloc[:, second]
    weights = None if third is None else _weights(frame.iloc[:, third].to_numpy())
    pages, origin_codes, end_codes = _numbered(origins, ends)
    return pages, Links.listed(len(pages), origin_codes, end_codes, weights)


def _columns(names: list[Any], weight: Any) -> tuple[int, int, int | None]:
    """Return where the from, to and weight columns are: by name if possible, else by position."""
    spelt = [str(name).casefold() for name in names]
    key = str(weight).casefold()
    weights = spelt.index(key) if weight is not None and key in spelt else None
    if weights is None and weight not in (None, "weight"):
        raise ModelError(f"The links have no column {weight!r}. {repair(weight, names)}")
    others = [at for at in range(len(names)) if at != weights]
    named = [[spelt.index(name) for name in pair] for pair in _END_NAMES if set(pair) <= set(spelt)]
    if len(others) < 2 or (len(names) > 3 and not named):
        raise ModelError(
            "A DataFrame of links has the columns from, to and optionally weight, by those names "
            f"or in that order. This one has {listing(names) or 'none'}."
        )
    first, second = named[0] if named else others[:2]
    spare = [at for at in others if at not in (first, second)]
    if weights is None and weight is not None and spare:
        if len(spare) == 1:
            weights = spare[0]
        elif (guess := nearest(weight, [names[at] for at in spare], cutoff=0.8)) is not None:
            raise ModelError(f"The links have no column 'weight'. Did you mean weight={guess!r}?")
    return first, second, weights


def _numbered(origins: "pd.Series[Any]", ends: "pd.Series[Any]") -> tuple[pd.Index, Array, Array]:
    """Return the pages as first met, or as a categorical declares them, and each link's ends."""
    if origins.dtype == ends.dtype == np.int64 or origins.dtype == ends.dtype == np.int32:
        one, other = origins.to_numpy(), ends.to_numpy()
        top = int(max(one.max(initial=0), other.max(initial=0)))
        # Small whole numbers are their own codes, which saves hashing them.
        if top < 8 * len(one) and min(one.min(), other.min()) >= 0:
            one, other, met = renumber(one, other, top + 1)
            return pd.Index(met), one, other
    (one, left), (other, right) = _coded(origins), _coded(ends)
    if left.dtype != right.dtype and len(left):
        known = States("page", left)
        left = left.astype(object)
        right = label_index(
            [end if (at := known.find(end)) is None else known[at] for end in right]
        )
        right = right.astype(object)
    merged, pages = pd.factorize(left.append(right))
    other = merged[len(left) :].take(other)
    if not any(isinstance(column.dtype, pd.CategoricalDtype) for column in (origins, ends)):
        one, other, met = renumber(one, other, len(pages))
        pages = pages.take(met)
    return label_index(pages.tolist()) if pages.dtype == object else pages, one, other


def _coded(column: "pd.Series[Any]") -> tuple[Array, pd.Index]:
    try:
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes, labels = column.cat.codes.to_numpy(), column.cat.categories
        else:
            codes, labels = pd.factorize(column)
    except TypeError as error:
        raise ModelError(f"Each value of {column.name!r} must be one page: {error}.") from None
    if codes.min(initial=0) < 0:
        raise ModelError(
            f"The link in row {plain(column.index[int(codes.argmin())])!r} has no page in the "
            f"column {column.name!r}. Give a page with no links a link of weight 0."
        )
    return codes, labels
