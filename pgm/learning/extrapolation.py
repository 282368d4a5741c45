"""Anderson's acceleration (1965) of EM for hidden numbers and regimes, whose plain updates crawl.

An update moves the parameters by a step. Some mixture of the last few steps nearly cancels, and the
same mixture of the last few updates is a guess at where they are heading. Near a saddle that guess
points backward, and the last move is repeated instead.
"""

from collections import deque
from collections.abc import Mapping
from typing import Any, Generic

import numpy as np

from pgm.arrays import Floats, is_sparse
from pgm.learning.estimates import M
from pgm.learning.families import families
from pgm.nodes.chance import Prior
from pgm.nodes.cpt import CPT
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.training import with_nodes

_MEMORY = 8
_FIRST_DAMPING = 1e-2
_EASING = 0.2
_BRAKING = 20
_MOMENTUM_GROWTH = 1.3
_MOST_MOMENTUM = 2
_LEAST_SHARE = 0.1
"""A guess keeps so much of each probability, since EM is slow to revive one that has died."""


class Extrapolation(Generic[M]):
    """Guesses at the limit of the nodes that have `priors`, in one run of EM."""

    def __init__(self, model: M, priors: Mapping[int, Prior[Any]]) -> None:
        nodes: Any = model.nodes
        self._families = [
            family
            for family in families(model)
            if family.place in priors and isinstance(nodes[family.place], Gaussian)
        ]
        self._tables = [
            place
            for place in priors
            if isinstance(node := nodes[place], CPT) and node.parents and not is_sparse(node.values)
        ]
        self._priors = priors
        self._units: dict[int, Floats] = {}
        self._updates: deque[Floats] = deque(maxlen=_MEMORY + 1)
        self._steps: deque[Floats] = deque(maxlen=_MEMORY + 1)
        self._damping = _FIRST_DAMPING
        self._momentum = 1.0
        self._is_coasting = False

    def guess(self, model: M, updated: M) -> M | None:
        """Return a model beyond `updated`, which is the update of `model`, once there is one."""
        self._units = self._units or _units_of(updated)
        before, after = self._coordinates(model), self._coordinates(updated)
        if not after or before.keys() != after.keys():
            self._updates.clear()
            self._steps.clear()
            return None
        self._updates.append(np.concatenate([each.ravel() for each in after.values()]))
        self._steps.append(self._updates[-1] - np.concatenate([*map(np.ravel, before.values())]))
        if len(self._steps) < 2:
            return None
        changes = np.diff(self._steps, axis=0)
        products = changes @ changes.T
        products += self._damping * np.diag(products.diagonal())
        shares = np.linalg.lstsq(products, changes @ self._steps[-1])[0]
        moves = np.diff(self._updates, axis=0)
        onward = -shares @ moves
        self._is_coasting = bool(onward @ moves[-1] < 0 and onward @ self._steps[-1] < 0)
        limit = self._updates[-1] + (self._momentum * moves[-1] if self._is_coasting else onward)
        ends = np.cumsum([each.size for each in after.values()])
        parts = zip(after.items(), np.split(limit, ends[:-1]), strict=True)
        return self._moved(updated, {key: part.reshape(old.shape) for (key, old), part in parts})

    def judge(self, was_good: bool) -> None:
        """Make the next guess bolder if the last one gained, and otherwise more timid."""
        if self._is_coasting:
            grown = min(self._momentum * _MOMENTUM_GROWTH, _MOST_MOMENTUM)
            self._momentum = grown if was_good else 1.0
            return
        self._damping = float(
            np.clip(self._damping * (_EASING if was_good else _BRAKING), 1e-12, 1)
        )

    def _scales(self, family: Any) -> tuple[Floats, Floats]:
        """Return the units of a node's entries, as a column, and those of its parents'."""
        inputs = [self._units[link.variable] for link in family.inputs]
        return self._units[family.variable][:, None], np.concatenate([np.zeros(0), *inputs])

    def _coordinates(self, model: M) -> dict[tuple[int, str], Floats]:
        """Return the free parameters without their units. Any values of them make a model."""
        nodes: Any = model.nodes
        found = {(place, "probability"): np.sqrt(nodes[place].values) for place in self._tables}
        for family in self._families:
            line = nodes[family.place]._linear
            own, inputs = self._scales(family)
            parts = {"mean": line.intercepts / own.T, "coefficients": line.weights * inputs / own}
            if line.stds.all() and not line.is_flat.any():
                roots = np.asarray(np.linalg.qr(line.root.mT, mode="r")).mT / own
                diagonal = roots.diagonal(axis1=1, axis2=2)[:, None]
                parts["cov"] = np.where(np.eye(len(own)), np.log(abs(diagonal)), roots / diagonal)
            held = self._priors[family.place].held
            if not line.is_flat.any():
                found |= {(family.place, key): parts[key] for key in parts if key not in held}
        return found

    def _moved(self, model: M, found: Mapping[tuple[int, str], Floats]) -> M | None:
        """Return `model` at other `_coordinates`, unless they are out of all range."""
        nodes: list[Any] = list(model.nodes)
        for place in self._tables:
            old = nodes[place].values
            chances = np.maximum(found[place, "probability"] ** 2, _LEAST_SHARE * old) * (old > 0)
            chances /= chances.sum(axis=1, keepdims=True)
            nodes[place] = nodes[place]._with_values(probability=chances)
        for family in self._families:
            node = nodes[family.place]
            own, inputs = self._scales(family)
            intercepts, weights, *_ = node._linear
            covs = node._covs
            if (part := found.get((family.place, "mean"))) is not None:
                intercepts = part * own.T
            if (part := found.get((family.place, "coefficients"))) is not None:
                weights = part * own / inputs
            if (part := found.get((family.place, "cov"))) is not None:
                logs = part.diagonal(axis1=1, axis2=2)[:, None]
                if not (abs(logs) < 100).all():
                    return None
                roots = np.where(np.eye(len(own)), 1, part) * np.exp(logs) * own
                covs = roots @ roots.mT
            nodes[family.place] = node._with_linear(intercepts, weights, covs)
        return with_nodes(model, nodes)


def _units_of(model: Any) -> dict[int, Floats]:
    """Return the std of the noise in each entry of each Gaussian variable, or 1 if it has none."""
    units = {}
    for variable, node in enumerate(model.nodes[: len(model.variables)]):
        if isinstance(node, Gaussian):
            stds = np.sqrt((node._linear.root**2).sum(axis=2).max(axis=0))
            units[variable] = np.where(stds > 0, stds, 1)
    return units
