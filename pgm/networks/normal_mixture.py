"""The answer to a question about numbers."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias, overload

import numpy as np
import pandas as pd

from pgm.arrays import Array, Floats
from pgm.data.evidence import Numeric
from pgm.data.states import label_index
from pgm.errors import EvidenceError, listing, repair
from pgm.factors.gaussian import LinearGaussian
from pgm.factors.mixture import Mixture
from pgm.inference.gaussian.posteriors import Normals

Points: TypeAlias = Sequence[Any] | Array | Mapping[Any, float] | pd.Series | pd.DataFrame
Entries: TypeAlias = float | pd.Series
"""A float for one number, and otherwise a Series by entry."""


class NormalMixture:
    """The distribution of some numbers: a normal for each combination of the discrete variables.

    For one number its results are floats. For several, or for a vector, they are labelled by
    entry, and `result[entry]` is the distribution of one.

    Examples
    --------
    >>> import pgm
    >>> net = pgm.BayesNet([pgm.CPT("On", 0.5), pgm.Gaussian("X", {True: 3, False: -3}, 4, "On")])
    >>> found = net.query("X")
    >>> found.mean, found.std, found.cdf(0)
    (0.0, 5.0, 0.5)
    """

    def __init__(
        self, parts: pd.Series, normals: Normals, labels: Sequence[Hashable], is_scalar: bool
    ) -> None:
        self._labels: list[Any] = list(labels)
        is_possible = parts.to_numpy() > 0
        self._parts = parts = parts[is_possible]
        self._normals = normals = Normals(normals.means[is_possible], normals.roots[is_possible])
        self._is_scalar = is_scalar
        self._entries = Mixture(parts.to_numpy(), normals.means.T, normals.stds.T)

    @property
    def mean(self) -> Entries:
        """The mean: a float, or a Series by entry."""
        return self._by_entry(self._entries.mean(), "mean")

    @property
    def std(self) -> Entries:
        """The standard deviation: a float, or a Series by entry."""
        return self._by_entry(self._entries.std(), "std")

    @property
    def cov(self) -> float | pd.DataFrame:
        """The covariance matrix as a DataFrame, or for one number its variance."""
        gaps = self._normals.means - self._entries.mean()
        roots = np.concatenate([self._normals.roots, gaps[..., None]], axis=-1)
        roots = np.hstack(roots * np.sqrt(self._entries.weights)[:, None, None])
        cov = roots @ roots.T
        return cov.item() if self._is_scalar else pd.DataFrame(cov, self._index, self._index)

    @property
    def mixture(self) -> pd.DataFrame:
        """The `weight`, `mean` and `std` of each possible part, by the states that select it."""
        weights, means, stds = self._entries
        columns: Any = ["weight", "mean", "std"]
        if not self._is_scalar:
            pairs = [(column, label) for column in columns[1:] for label in self._labels]
            columns = pd.MultiIndex.from_tuples([("weight", ""), *pairs])
        return pd.DataFrame(np.vstack([weights, means, stds]).T, self._parts.index, columns)

    @overload
    def pdf(self, x: float | Mapping[Any, float]) -> float: ...
    @overload
    def pdf(self, x: Points) -> float | Floats: ...
    def pdf(self, x: float | Points) -> float | Floats:
        """Return the density at `x`. It is infinite where an exact value has positive probability.

        Parameters
        ----------
        x
            A number or an array of them. For several entries: a dict or Series by entry, a
            DataFrame with a column for each, or an array with them along its last axis.

        Returns
        -------
        float or ndarray
            The density at each point.

        Examples
        --------
        >>> import pgm
        >>> round(pgm.BayesNet([pgm.Gaussian("X", 0, 1)]).query("X").pdf(0), 4)
        0.3989
        """
        if self._is_scalar:
            return _plain(self._one.pdf(_numbers(x, "x")))
        points = self._points(x)
        means, roots = self._normals
        stds = roots.diagonal(axis1=1, axis2=2)
        mixing = np.triu(roots, 1) / np.where(stds > 0, stds, 1)[:, None] + np.eye(
            len(self._labels)
        )
        scope = tuple(range(len(self._labels)))
        factor = LinearGaussian(means, roots[..., :0], mixing, stds).factor((), scope)
        found = factor.condition({entry: points[..., entry, None] for entry in scope})
        is_mass = (np.asarray(found.masses) > 0) & (np.asarray(found.log_scale) > -np.inf)
        with np.errstate(over="ignore"):
            densities = np.where(is_mass, np.inf, np.exp(found.log_scale))
        return _plain((densities * self._entries.weights).sum(-1))

    @overload
    def cdf(self, x: float) -> float: ...
    @overload
    def cdf(self, x: Points) -> Floats: ...
    def cdf(self, x: float | Points) -> float | Floats:
        """Return the probability that one number is at most `x`.

        Parameters
        ----------
        x
            A number or an array of them.

        Returns
        -------
        float or ndarray
            The probability for each.

        Examples
        --------
        >>> import pgm
        >>> pgm.BayesNet([pgm.Gaussian("X", 0, 1)]).query("X").cdf([0, 1]).round(3)
        array([0.5  , 0.841])
        """
        if len(self._labels) > 1:
            raise EvidenceError(
                f"cdf is for one number, and this is the distribution of {listing(self._labels)}. "
                f"Pick one, as in result[{self._labels[0]!r}].cdf(x)."
            )
        return _plain(self._one.cdf(_numbers(x, "x")))

    def quantile(self, q: float | Sequence[float] | Array) -> Entries | Floats | pd.DataFrame:
        """Return the least value that the number is at or below with probability `q`.

        Parameters
        ----------
        q
            A probability, or a list of them.

        Returns
        -------
        float, ndarray, Series or DataFrame
            For one number, a value for each `q`. For several, each entry's own quantiles: a
            Series, or a DataFrame with a row for each `q`.

        Examples
        --------
        >>> import pgm
        >>> pgm.BayesNet([pgm.Gaussian("X", 0, 1)]).query("X").quantile([0.025, 0.975]).round(2)
        array([-1.96,  1.96])
        """
        levels = _numbers(q, "q")
        if levels.ndim > 1 or not ((levels >= 0) & (levels <= 1)).all():
            raise EvidenceError(f"q is a probability from 0 to 1, or a list of them, not {q!r}.")
        found = self._entries.quantile(levels[..., None])
        if self._is_scalar:
            return _plain(found[..., 0])
        if levels.ndim:
            return pd.DataFrame(found, pd.Index(levels, name="quantile"), self._index)
        return self._by_entry(found, float(levels))

    def __getitem__(self, entry: Hashable) -> "NormalMixture":
        if entry not in self._labels:
            raise EvidenceError(f"There is no entry {entry!r}. {repair(entry, self._labels)}")
        at = [self._labels.index(entry)]
        normals = Normals(self._normals.means[:, at], self._normals.stds[:, at, None])
        return NormalMixture(self._parts, normals, [entry], is_scalar=True)

    __iter__ = None

    def __repr__(self) -> str:
        count = len(self._parts)
        kind = "Normal" if count == 1 else f"Mixture of {count:,} normals"
        if self._is_scalar:
            return f"{self._labels[0]}: {kind} with mean {self.mean:.6g} and std {self.std:.6g}"
        return f"{kind}\n{self._moments.to_string(max_rows=40)}"

    @property
    def _moments(self) -> pd.DataFrame:
        return pd.DataFrame({"mean": self._entries.mean(), "std": self._entries.std()}, self._index)

    def _relabelled(self, labels: Sequence[Hashable], is_scalar: bool) -> "NormalMixture":
        return NormalMixture(self._parts, self._normals, labels, is_scalar)

    @property
    def _index(self) -> pd.Index:
        return label_index(self._labels)

    @property
    def _one(self) -> Mixture:
        weights, means, stds = self._entries
        return Mixture(weights, means[0], stds[0])

    def _by_entry(self, values: Floats, name: Hashable) -> Entries:
        return values.item() if self._is_scalar else pd.Series(values, self._index, name=name)

    def _points(self, x: Any) -> Floats:
        if isinstance(x, Mapping | pd.Series | pd.DataFrame):
            if absent := [label for label in self._labels if label not in x]:
                raise EvidenceError(f"x has no value for {listing(absent)}.")
            return _numbers([x[label] for label in self._labels], "x").T
        points = _numbers(x, "x")
        if points.shape[-1:] != (len(self._labels),):
            raise EvidenceError(f"Each point needs a number for each of {listing(self._labels)}.")
        return points


def entry_labels(nodes: Sequence[Numeric], is_one: bool = False) -> tuple[list[Any], bool]:
    """Return a label for each entry of `nodes`, and whether they are one plain number.

    The entries of a vector are labelled like "Place[x]", unless it `is_one` and is asked for alone.
    """
    if is_one:
        return list(nodes[0].components or [nodes[0].name]), nodes[0].components is None
    labels: list[Any] = []
    for node in nodes:
        labels += [f"{node.name}[{entry}]" for entry in node.components or ()] or [node.name]
    return labels, False


def _numbers(given: Any, name: str) -> Floats:
    try:
        values = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if np.isnan(values).any():
        raise EvidenceError(f"{name} must be a number or an array of numbers, with no holes.")
    return values


def _plain(values: Floats) -> float | Floats:
    return values if values.ndim else float(values)
