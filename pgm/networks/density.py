"""Factors that are functions of numbers, by the states of discrete variables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from pgm.data.evidence import evidence_items, read_numbers
from pgm.data.factor import Factor, labelled
from pgm.data.forms import Evidence
from pgm.data.states import States, is_missing
from pgm.data.table import joint_index
from pgm.errors import EvidenceError, ImpossibleEvidenceError, ModelError, listing
from pgm.factors.gaussian import UNIT, GaussianFactor
from pgm.factors.table import TableFactor
from pgm.graph.variables import Name, Names, Variables
from pgm.inference.gaussian.posteriors import Normals
from pgm.memory import require
from pgm.networks.normal_mixture import NormalMixture, entry_labels
from pgm.nodes.gaussian import Gaussian


class Density:
    """The factor of a Gaussian node, or a product with one: a function of numbers, by state.

    An operation that leaves no numeric variable gives a `Factor`.

    Examples
    --------
    >>> import pgm
    >>> reading = pgm.Gaussian("Y", 0, 1, coefficients={"X": 1})
    >>> net = pgm.BayesNet([pgm.Gaussian("X", 0, 1), reading])
    >>> (net.factor("X") * net.factor("Y")).reduce({"Y": 2}).normalize()
    X: Normal with mean 1 and std 0.707107
    """

    def __init__(
        self, domains: Sequence[States], numbers: Sequence[Gaussian], factor: GaussianFactor
    ) -> None:
        """Hold a `factor` with an axis for each of `domains`, over the entries of `numbers`."""
        self._domains = tuple(domains)
        self._numbers = tuple(numbers)
        self._factor = factor

    @property
    def variables(self) -> tuple[Any, ...]:
        """The names of the discrete variables, and then of the numeric ones."""
        return (*(domain.name for domain in self._domains), *(node.name for node in self._numbers))

    def product(self, other: "Density | Factor") -> "Density":
        """Return the product, over the variables of both, with states matched by label.

        Parameters
        ----------
        other
            A `Density` or a `Factor`, which has the same states or entries for a shared variable.

        Returns
        -------
        Density
            Over the variables of both. `a * b` is the same.

        Examples
        --------
        >>> import pgm
        >>> net = pgm.BayesNet([pgm.CPT("On", 0.5), pgm.Gaussian("X", [3, -3], 4, "On")])
        >>> net.factor("X").product(net.factor("On")).normalize().std
        5.0
        """
        if isinstance(other, Factor):
            logs = other._table.logs(range(len(other.variables)))
            other = Density(other._domains, (), replace(UNIT, log_scale=logs))
        if not isinstance(other, Density):
            raise ModelError(f"A Density is multiplied by a factor, not by {type(other).__name__}.")
        domains = {each.name: each for each in (*self._domains, *other._domains)}
        numbers = {each.name: each for each in (*self._numbers, *other._numbers)}
        if both := domains.keys() & numbers.keys():
            raise ModelError(f"{both.pop()} has states in one factor, but numbers in another.")
        size = 8.0 * prod(map(len, domains.values())) * (len(_entries(numbers.values())) + 2) ** 2
        require(size, "The product", "A BayesNet answers questions without forming it.")
        first, second = (each._over(domains, numbers) for each in (self, other))
        return Density(list(domains.values()), list(numbers.values()), first.product(second))

    def __mul__(self, other: "Density | Factor") -> "Density":
        return self.product(other) if isinstance(other, Density | Factor) else NotImplemented

    __rmul__ = __mul__

    def sum_out(self, *variables: Names) -> "Density | Factor":
        """Return the integral over numeric `variables`, and the sum over discrete ones.

        Parameters
        ----------
        variables
            Names, or lists of them. A discrete variable can go only with the last numeric one.

        Returns
        -------
        Density or Factor
            Over the other variables.

        Examples
        --------
        >>> import pgm
        >>> net = pgm.BayesNet([pgm.CPT("On", 0.5), pgm.Gaussian("X", [3, -3], 4, "On")])
        >>> net.factor("X").sum_out("X").values.tolist()
        [1.0, 1.0]
        """
        names = Variables(self.variables)
        gone = {self.variables[at] for each in variables for at in names.select(each)}
        places = [at for at, (name, _) in enumerate(_entries(self._numbers)) if name in gone]
        factor = self._factor
        if places:
            line, factor = factor.split(*places)
            self._require_proper(line.is_flat.any())
        found = self._rest(self._domains, gone, factor)
        discrete: list[Any] = [domain.name for domain in self._domains if domain.name in gone]
        if isinstance(found, Factor):
            return found.sum_out(discrete)
        if discrete:
            raise ModelError(
                f"A sum over {listing(discrete)} is a mixture, and no longer Gaussian. Sum out the "
                "numeric variables first, or call normalize() for that mixture."
            )
        return found

    def reduce(self, given: Evidence) -> "Density | Factor":
        """Return the factor with the variables of `given` fixed, and dropped.

        Parameters
        ----------
        given
            `{variable: state, number or whole vector}`. A variable whose value is None stays.

        Returns
        -------
        Density or Factor
            Over the other variables.

        Examples
        --------
        >>> import pgm
        >>> net = pgm.BayesNet([pgm.CPT("On", 0.5), pgm.Gaussian("X", [3, -3], 4, "On")])
        >>> net.factor("X").reduce({"X": 3}).values.round(3).tolist()
        [0.1, 0.032]
        """
        names = Variables(self.variables)
        seen = {self.variables[names.position(name)]: x for name, x in evidence_items(given)}
        seen = {name: value for name, value in seen.items() if not is_missing(value)}
        values: dict[tuple[Name, Any], float] = {}
        for node in [node for node in self._numbers if node.name in seen]:
            numbers = read_numbers(node, [seen[node.name]]).ravel()
            if np.isnan(numbers).any():
                raise EvidenceError(f"A factor is reduced by every entry of {node.name}, or none.")
            values.update(zip(_entries([node]), numbers, strict=True))
        at = [d.position(seen[d.name]) if d.name in seen else slice(None) for d in self._domains]
        factor = self._factor.rearranged(self._shape, lambda array: array[tuple(at)])
        entries = enumerate(_entries(self._numbers))
        factor = factor.condition({place: values[key] for place, key in entries if key in values})
        return self._rest([d for d in self._domains if d.name not in seen], set(seen), factor)

    def normalize(self) -> NormalMixture:
        """Return the distribution of the numeric variables that the factor is in proportion to.

        Returns
        -------
        NormalMixture
            With a part for each combination of the discrete variables.

        Examples
        --------
        >>> import pgm
        >>> pgm.BayesNet([pgm.Gaussian("X", 3, 4)]).factor("X").normalize().mean
        3.0
        """
        count = len(self._factor.scope)
        line, total = self._factor.rearranged(self._shape, lambda array: array).split(*range(count))
        self._require_proper(line.is_flat.any())
        logs = np.broadcast_to(total.log_scale, self._shape).ravel()
        masses = np.where(logs > -np.inf, np.broadcast_to(total.masses, self._shape).ravel(), -1)
        if masses.max() < 0:
            raise ImpossibleEvidenceError(f"The factor over {listing(self.variables)} is zero.")
        weights = TableFactor.from_logs((0,), np.where(masses == masses.max(), logs, -np.inf))
        index = joint_index([domain.index for domain in self._domains]) if self._domains else None
        normals = Normals(line.intercepts.reshape(-1, count), line.root.reshape(-1, count, count))
        labels = entry_labels(self._numbers, is_one=len(self._numbers) == 1)
        return NormalMixture(pd.Series(weights.probabilities(), index), normals, *labels)

    def __repr__(self) -> str:
        return f"Density({', '.join(map(str, self.variables))})"

    @property
    def _shape(self) -> tuple[int, ...]:
        return tuple(map(len, self._domains))

    def _require_proper(self, is_flat: np.bool_) -> None:
        if is_flat:
            raise ModelError(
                f"The integral of the factor over {listing(self.variables)} is infinite. Multiply "
                "it first by the factor of each numeric variable."
            )

    def _over(
        self, domains: Mapping[Any, States], numbers: Mapping[Any, Gaussian]
    ) -> GaussianFactor:
        """Return the factor with an axis for each of `domains`, and numbered as `numbers` are."""
        for own in self._domains:
            if set(own) != set(domains[own.name]):
                raise ModelError(f"{own.name} has other states in one factor than in another.")
        for node in self._numbers:
            if set(_entries([node])) != set(_entries([numbers[node.name]])):
                raise ModelError(f"{node.name} has other entries in one factor than in another.")
        grid = dict(
            zip(domains, np.indices(list(map(len, domains.values())), sparse=True), strict=True)
        )
        at = [np.take(list(map(d.position, domains[d.name])), grid[d.name]) for d in self._domains]
        factor = self._factor.rearranged(self._shape, lambda array: array[tuple(at)])
        mine, joint = _entries(self._numbers), _entries(numbers.values())
        return factor.renamed(tuple(joint.index(mine[place]) for place in factor.scope))

    def _rest(
        self, domains: Sequence[States], gone: set[Any], factor: GaussianFactor
    ) -> "Density | Factor":
        """Return a `factor` that has lost the numeric variables among `gone`."""
        if numbers := [node for node in self._numbers if node.name not in gone]:
            places = sorted(factor.scope)
            return Density(domains, numbers, factor.renamed(tuple(map(places.index, factor.scope))))
        logs = np.broadcast_to(factor.log_scale, tuple(map(len, domains)))
        if len(np.unique(np.broadcast_to(factor.masses, logs.shape)[logs > -np.inf])) > 1:
            raise ModelError(
                "The result is a probability in some states and a density in others, which no one "
                "table can hold. Ask the network, by query or probability."
            )
        return labelled(TableFactor.from_logs(tuple(range(len(domains))), logs), domains)


def density_of(domains: Sequence[States], family: Sequence[Gaussian]) -> Density:
    """Return the factor of the last of `family`, whose other nodes are its numeric parents."""
    line = family[-1]._linear
    own, parents = line.weights.shape[1:]
    rows = np.arange(len(line.stds)).reshape(list(map(len, domains)))
    factor = line.take(rows).factor(tuple(range(parents)), tuple(range(parents, parents + own)))
    return Density(domains, family, factor)


def _entries(numbers: Any) -> list[tuple[Name, Any]]:
    return [(node.name, entry) for node in numbers for entry in node.components or [None]]
