"""The ways to give `pagerank` its links, each read into pages and numbered links."""

import re
from array import array
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from itertools import chain, islice
from operator import iadd, methodcaller
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Array, Floats, is_sparse
from pgm.checks import is_several
from pgm.data.foreign import in_pandas
from pgm.data.states import States, label_index, plain
from pgm.errors import ModelError, listing, nearest, repair
from pgm.kernels.chains.links import Links, as_first_met
from pgm.kernels.chains.pagerank import PAGERANK
from pgm.kernels.chains.tuning import NUMBERING_SECONDS, PAGES_AT_ONCE
from pgm.solvers.chains.classes import as_sparse

_FROM = {"from", "source", "src", "origin", "previous", "prev"}
_TO = {"to", "target", "dst", "dest", "destination", "next"}
_WEIGHTS = {"weight", "weights", "w", "count", "counts", "n", "freq", "frequency", "clicks"}
"""The words that mark a column as a link's start, its end and its weight."""
_VALUES = methodcaller("values")
_ALIKE = np.empty(0)


def read_links(given: Any, weight: Any) -> tuple[pd.Index, Links]:
    """Return the pages in declared order, and the links between their positions."""
    given = in_pandas(given)
    if isinstance(given, pd.DataFrame):
        pages, links = _from_frame(given, weight)
    elif is_sparse(given) or isinstance(given, np.ndarray):
        pages, links = _from_matrix(given, weight)
    elif hasattr(given, "adjacency"):
        pages, links = _from_graph(given, weight)
    elif isinstance(given, Mapping):
        pages, links = _from_mapping(given, weight)
    elif isinstance(given, list | tuple) and all(isinstance(row, list | tuple) for row in given):
        pages, links = _from_rows(given, weight)
    else:
        raise ModelError(
            "Give the links as a networkx graph, a DataFrame of (from, to, weight) or a sparse "
            f"matrix, not {type(given).__name__}."
        )
    if not len(pages):
        raise ModelError("There are no pages to rank. Give at least one page or link.")
    if len(links.weights) and not (links.weights.min() >= 0 and links.weights.max() < np.inf):
        at = int(np.argmin((links.weights >= 0) & np.isfinite(links.weights)))
        origin = pages[links.origins[at]]
        end = pages[links.ends[at]]
        raise ModelError(
            f"The link from {plain(origin)!r} to {plain(end)!r} has the weight "
            f"{links.weights[at]}. A weight is a finite number, 0 or more."
        )
    return pages, links


def _weights(given: Any) -> Floats:
    """Return the weights as numbers, or none if they are all 1."""
    try:
        if np.ma.is_masked(given):
            raise TypeError("some are masked")
        if np.iscomplexobj(given := np.asarray(given)) or given.dtype.kind in "mM":
            raise TypeError(f"they are of type {given.dtype}")
        weights = np.ascontiguousarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ModelError(
            f"The weights of the links must be numbers: {error}. Pass weight=None to ignore them."
        ) from None
    return _ALIKE if (weights[:8] == 1).all() and (weights == 1).all() else weights


def _from_matrix(matrix: Any, weight: Any) -> tuple[pd.Index, Links]:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ModelError(
            f"A matrix of links is square, with rows for the pages they leave, but this has shape "
            f"{matrix.shape}. Give a list of links as a DataFrame."
        )
    _require_unnamed(weight, "matrix")
    if not is_sparse(matrix):
        _weights(matrix.ravel())
    rows = matrix.tocsr() if is_sparse(matrix) else as_sparse(matrix.astype(np.float64))
    weights = _weights(rows.data != 0 if weight is None else rows.data)
    return pd.RangeIndex(rows.shape[0]), Links.by_page(np.diff(rows.indptr), rows.indices, weights)


def _require_unnamed(weight: Any, form: str) -> None:
    if weight not in (None, "weight"):
        raise ModelError(f"A {form} of links has no {weight!r}. Leave out weight=, or pass None.")


def _from_graph(graph: Any, weight: Any) -> tuple[pd.Index, Links]:
    # An undirected graph lists each edge from both of its ends, which is as it should be.
    pages = list(graph)
    rows = [row for _, row in graph.adjacency()]
    if graph.is_multigraph() or any(map(any, _batches(map(_VALUES, rows)))):
        _check_attribute(weight, {key for *_, edge in graph.edges(data=True) for key in edge})
    else:
        _require_unnamed(weight, "graph")
        return _linked(pages, rows, _ALIKE)
    if graph.is_multigraph():
        rows = [
            {
                end: {"weight": sum(edge.get(weight, 1) for edge in edges.values())}
                for end, edges in row.items()
            }
            for row in rows
        ]
        weight = "weight"
    weights = _weights([edge.get(weight, 1) for row in rows for edge in row.values()])
    return _linked(pages, rows, weights)


def _check_attribute(weight: Any, attributes: set[Any]) -> None:
    """Refuse a name for the weights that no edge has, unless it is the default and no slip."""
    if weight is None or weight in attributes:
        return
    names = sorted(attributes, key=str)
    if weight != "weight" or nearest(weight, names, cutoff=0.8) is not None:
        raise ModelError(
            f"No edge has the attribute {weight!r}. {repair(weight, names)} Pass it as weight=, "
            "or weight=None to count each link as 1."
        )


def _from_mapping(given: Mapping[Any, Any], weight: Any) -> tuple[pd.Index, Links]:
    """Read {page: [page, …]} or {page: {page: weight}}."""
    for page, row in given.items():
        if not is_several(row):
            raise ModelError(f"Give the links from {page!r} as a list of pages, not {row!r}.")
    _require_unnamed(weight, "dict")
    rows = [_targets(row) for row in given.values()]
    weighted = [row.values() if isinstance(row, Mapping) else [1] * len(row) for row in rows]
    weights = _ALIKE if weight is None else _weights(list(chain.from_iterable(weighted)))
    pages = list(dict.fromkeys(chain(given, *rows)))
    return _linked(pages, rows + [()] * (len(pages) - len(rows)), weights)


def _targets(row: Any) -> Any:
    """Return one page's links as a list, or as a dict of weights."""
    if isinstance(row, set | frozenset):
        return sorted(row, key=repr)
    if isinstance(row, pd.Series) and not isinstance(row.index, pd.RangeIndex):
        return row.groupby(level=0, sort=False).sum().to_dict()
    return row if isinstance(row, Mapping) else list(row)


def _linked(pages: list[Any], rows: list[Any], weights: Floats) -> tuple[pd.Index, Links]:
    """Return `pages` as an index, and the links from each to the pages in its row."""
    batches = _batches(rows)
    index: pd.Index = pd.RangeIndex(len(pages))
    if pages != list(range(len(pages))) or set(map(type, pages)) != {int}:
        index = label_index(pages)
        place = dict(zip(pages, range(len(pages)), strict=True))
        batches = ([place[end] for end in batch] for batch in batches)
    ends = array("I")
    for batch in batches:
        try:
            ends.fromlist(batch)
        except TypeError:  # A link may name the page 1 as 1.0.
            ends.extend(map(int, batch))
    degrees = np.fromiter(map(len, rows), np.int64, len(rows))
    return index, Links.by_page(degrees, np.frombuffer(ends, np.int32), weights)


def _batches(rows: Iterable[Iterable[Any]]) -> Iterator[list[Any]]:
    """Yield the items of some rows at a time. A list reads a dict far quicker than `chain`."""
    rows = iter(rows)
    while some := list(islice(rows, PAGES_AT_ONCE)):
        yield reduce(iadd, some, [])


def _from_rows(rows: Any, weight: Any) -> tuple[pd.Index, Links]:
    """Read a list of links, or a matrix as nested lists. Tuples of two or three are links."""
    frame = pd.DataFrame(list(rows) or np.empty((0, 2)))
    if frame.shape[1] in (2, 3) and all(isinstance(row, tuple) for row in rows):
        return _from_links(frame, weight)
    return _from_frame(frame, weight)


def _from_frame(frame: pd.DataFrame, weight: Any) -> tuple[pd.Index, Links]:
    matrix = _adjacency(frame)
    if matrix is None:
        return _from_links(frame, weight)
    return matrix.index.rename(None), _from_matrix(matrix.to_numpy(), weight)[1]


def _adjacency(frame: pd.DataFrame) -> pd.DataFrame | None:
    """Return the matrix that `frame` is, with columns in the order of its rows; None for links."""
    size = len(frame)
    if size and frame.shape[1] == size + 1 and _places(frame.iloc[:, 0], frame.columns[1:]):
        frame = frame.set_index(frame.columns[0])  # As read from a CSV file.
    elif not size or frame.shape[1] != size or named_ends(frame.columns):
        return None
    elif not all(map(pd.api.types.is_numeric_dtype, frame.dtypes)):
        return frame.iloc[:, places] if (places := _places(frame.index, frame.columns)) else None
    elif size in (2, 3) and frame.index.equals(pd.RangeIndex(size)):
        raise _matrix_or_links(size)
    elif frame.index.equals(pd.RangeIndex(size)) and not _places(frame.index, frame.columns):
        frame = frame.set_axis(frame.columns)
    if not (places := _places(frame.index, frame.columns)):
        raise _matrix_or_links(size)
    return frame.iloc[:, places]


def _matrix_or_links(size: int) -> ModelError:
    return ModelError(
        f"These {size} rows of {size} numbers could be an adjacency matrix or a list of links. "
        "Give a matrix as np.array(…), or with the same pages on its rows and columns. Give links "
        "as tuples, or in columns named from and to."
    )


def _places(pages: Any, columns: pd.Index) -> list[Any]:
    """Return the column of each of `pages`, or nothing unless they are the same labels."""
    if not columns.is_unique or columns.hasnans:
        return []
    places = list(map(States("page", columns).find, pages))
    return places if set(places) == set(range(len(columns))) else []


def _from_links(frame: pd.DataFrame, weight: Any) -> tuple[pd.Index, Links]:
    first, second, third = _columns(frame.columns.tolist(), weight)
    weights = _ALIKE if third is None else _weights(frame.iloc[:, third].to_numpy())
    pages, origins, ends = _numbered(frame.iloc[:, first], frame.iloc[:, second])
    return pages, Links.of(origins, ends, weights, np.bincount(origins, minlength=len(pages)))


def _marked(names: Iterable[Any], words: set[str]) -> list[int]:
    """Return where the names that hold one of `words` are, as `from_page` and `FromId` do."""
    parts = (re.findall(r"[A-Z]?[a-z]+|[A-Z]+", str(name)) for name in names)
    return [at for at, each in enumerate(parts) if words.intersection(map(str.lower, each))]


def named_ends(names: Any) -> list[int]:
    """Return where the from and to columns are, or nothing if their names do not say."""
    spelt = [str(name).casefold() for name in names]
    exact = [[at for at, name in enumerate(spelt) if name in words] for words in (_FROM, _TO)]
    for origins, ends in (exact, (_marked(names, _FROM), _marked(names, _TO))):
        if len(origins) == len(ends) == 1 and origins != ends:
            return origins + ends
    return []


def _columns(names: list[Any], weight: Any) -> tuple[int, int, int | None]:
    """Return where the from, to and weight columns are: by name if possible, else by position."""
    spelt = [str(name).casefold() for name in names]
    key = str(weight).casefold()
    weights = spelt.index(key) if weight is not None and key in spelt else None
    if weights is None and weight not in (None, "weight"):
        raise ModelError(f"The links have no column {weight!r}. {repair(weight, names)}")
    others = [at for at in range(len(names)) if at != weights]
    named = named_ends(names)
    if len(others) < 2 or (len(names) > 3 and not named):
        raise ModelError(
            "A DataFrame of links has the columns from, to and optionally weight, by those names "
            f"or in that order. This one has {listing(names) or 'none'}."
        )
    first, second = named or others[:2]
    spare = [at for at in others if at not in (first, second)]
    if weights is not None or weight is None:
        return first, second, weights
    likely = [at for at in spare if at in _marked(names, _WEIGHTS)]
    if len(spare) == 1 and (spelt[spare[0]] in _WEIGHTS or names == [0, 1, 2]):
        return first, second, spare[0]
    if len(spare) == 1 or likely:
        doubt = names[(likely or spare)[0]]
        raise ModelError(
            f"The links have no column 'weight'. Pass weight={doubt!r} if that column holds the "
            "weights, or weight=None to count each link as 1."
        )
    return first, second, None


def _numbered(origins: "pd.Series[Any]", ends: "pd.Series[Any]") -> tuple[pd.Index, Array, Array]:
    """Return the pages as first met, or as a categorical declares them, and each link's ends."""
    if origins.dtype == ends.dtype and origins.dtype in (np.int32, np.int64):
        return _as_first_met(origins.to_numpy(), ends.to_numpy())
    one, left = _coded(origins)
    other, right = _coded(ends)
    if left.dtype != right.dtype and len(left):
        known = States("page", left)
        left = left.astype(object)
        matched = [end if (at := known.find(end)) is None else known[at] for end in right]
        right = label_index(matched).astype(object)
    merged, pages = pd.factorize(left.append(right))
    other = merged[len(left) :].take(other)
    if not any(isinstance(column.dtype, pd.CategoricalDtype) for column in (origins, ends)):
        met, one, other = _as_first_met(one, other)
        pages = pages.take(met.to_numpy())
    return label_index(pages.tolist()) if pages.dtype == object else pages, one, other


def _as_first_met(origins: Array, ends: Array) -> tuple[pd.Index, Array, Array]:
    """Return the whole numbers that occur, as first met, and both columns as places among them."""
    if len(ends) and PAGERANK.pays(NUMBERING_SECONDS * len(ends)):
        top = int(max(origins.max(), ends.max()))
        if top < 8 * len(ends) and min(origins.min(), ends.min()) >= 0:
            met, one, other = as_first_met(origins, ends, top + 1)
            return pd.Index(met.astype(origins.dtype)), one, other
    codes, met = pd.factorize(np.column_stack([origins, ends]).ravel())
    return pd.Index(met), codes[::2], codes[1::2]


def _coded(column: "pd.Series[Any]") -> tuple[Array, pd.Index]:
    try:
        if isinstance(column.dtype, pd.CategoricalDtype):
            codes = column.cat.codes.to_numpy()
            labels = column.cat.categories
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
