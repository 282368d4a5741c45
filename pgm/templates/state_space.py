"""Linear-Gaussian state-space models: a hidden vector that is read through noise."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pgm.arrays import Array, Floats
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import ModelError, listing, repair
from pgm.graph.steps import at_step
from pgm.graph.variables import Name, as_name
from pgm.networks.dynamic import DynamicBayesNet
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.numeric import Labelled
from pgm.views.dynamic import dynamic_scene

Matrix: TypeAlias = float | Sequence[Any] | Array | pd.Series | pd.DataFrame
"""A number stands for a 1 by 1 matrix."""

_STATE, _READING, _FIRST = range(3)
_ARGUMENTS = {
    "transition": (_STATE, "coefficients"),
    "sensor": (_READING, "coefficients"),
    "transition_cov": (_STATE, "cov"),
    "sensor_cov": (_READING, "cov"),
    "initial_mean": (_FIRST, "mean"),
    "initial_cov": (_FIRST, "cov"),
}
"""The place in `nodes` and the parameter there that each argument gives."""


class StateSpace(DynamicBayesNet):
    """The model of the Kalman filter: x[t] = A x[t-1] + noise, read as y[t] = C x[t] + noise.

    Calls need no variable, and the evidence can be a list, array, Series or DataFrame of readings.
    A column for the hidden state is ignored unless `clamp=True`.

    Parameters
    ----------
    transition, sensor
        A and C. The row labels of DataFrames name the entries of the state and of a reading.
    transition_cov, sensor_cov
        The covariances of the two noises, which may be singular. A number for `transition` makes
        the state a number, and one for `sensor_cov` does so for the reading.
    initial_mean, initial_cov
        The prior of the state at the first reading. Without `initial_cov` it is exactly flat, and
        with it the mean is 0 by default. An infinite variance makes one entry flat.
    name, sensor_name
        Those of the state and of the reading.

    Examples
    --------
    >>> level = StateSpace(1, 1, transition_cov=1, sensor_cov=4)
    >>> level.filter([10, None, 13]).round(2)
       mean   std
    0  10.0  2.00
    1  10.0  2.24
    2  11.8  1.55
    """

    _hides = True

    def __init__(
        self,
        transition: Matrix,
        sensor: Matrix,
        transition_cov: Matrix,
        sensor_cov: Matrix,
        initial_mean: Matrix | None = None,
        initial_cov: Matrix | None = None,
        name: Name = "X",
        sensor_name: Name = "Y",
    ) -> None:
        name = as_name(name)
        state = _entries("transition", transition, (transition, transition_cov, initial_mean))
        reading = _entries("sensor_cov", sensor_cov, (sensor, sensor_cov))
        if initial_cov is None:
            if initial_mean is not None:
                raise ModelError("initial_mean needs initial_cov. For a flat prior, give neither.")
            initial_cov = np.diag(np.full(_size(state), np.inf))
        if initial_mean is None:
            initial_mean = np.zeros(_size(state))
        moves = {f"{name}[t-1]": _matrix("transition", transition, state, state)}
        sees = {name: _matrix("sensor", sensor, reading, state)}
        first_mean = _matrix("initial_mean", initial_mean, state, None)
        super().__init__(
            [_node(name, state, first_mean, "initial_cov", initial_cov, None)],
            [
                _node(name, state, 0.0, "transition_cov", transition_cov, moves),
                _node(sensor_name, reading, 0.0, "sensor_cov", sensor_cov, sees),
            ],
        )

    def _check(self) -> None:
        super()._check()
        roles = [(role.step, role.links) for role in self._roles]
        nodes: Sequence[Any] = self.nodes
        is_shaped = roles == [(None, ((0, 1),)), (None, ((0, 0),)), (0, ())] and not self.static
        is_normal = all(isinstance(node, Gaussian) for node in nodes)
        if (
            not (is_shaped and is_normal)
            or nodes[_STATE]._means.any()
            or nodes[_READING]._means.any()
        ):
            raise ModelError(
                f"In a StateSpace, {self.name} is a matrix times {self.name}[t-1] plus noise, and "
                "the one sensor a matrix times it plus noise. For intercepts or any other shape, "
                "use pgm.DynamicBayesNet."
            )

    @property
    def _subject(self) -> int:
        return _STATE

    @property
    def _bare(self) -> int:
        return _READING

    @property
    def name(self) -> Name:
        """The name of the state."""
        return self.variables[_STATE]

    @property
    def sensor_name(self) -> Name:
        """The name of the reading."""
        return self.variables[_READING]

    @property
    def transition(self) -> Labelled:
        """A: a number, or a DataFrame with a row for each entry of the next state."""
        return self._argument("transition")

    @property
    def sensor(self) -> Labelled:
        """C: a number, a Series, or a DataFrame with a row for each entry of the reading."""
        return self._argument("sensor")

    @property
    def transition_cov(self) -> Labelled:
        """The covariance of the noise in the state: a number or a DataFrame."""
        return self._argument("transition_cov")

    @property
    def sensor_cov(self) -> Labelled:
        """The covariance of the noise in a reading: a number or a DataFrame."""
        return self._argument("sensor_cov")

    @property
    def initial_mean(self) -> Labelled | None:
        """The prior mean of the first state, or None if the prior is flat."""
        return None if self._is_flat else self._argument("initial_mean")

    @property
    def initial_cov(self) -> Labelled | None:
        """The prior covariance of the first state, or None if the prior is flat."""
        return None if self._is_flat else self._argument("initial_cov")

    @property
    def n_parameters(self) -> int:
        """The number of free entries in the arguments. A flat prior has none."""
        intercepts = sum(self.node(name)._means.size for name in self.variables)
        return super().n_parameters - int(intercepts)

    @property
    def _is_flat(self) -> bool:
        return bool(self.node(at_step(self.name, 0))._linear.is_flat.all())

    def _argument(self, name: str) -> Labelled:
        place, parameter = _ARGUMENTS[name]
        value: Labelled | dict[Name, Labelled] = getattr(self.nodes[place], parameter)
        return next(iter(value.values())) if isinstance(value, dict) else value

    def _scene(self, options: Options) -> Scene:
        return dynamic_scene(self, options, shaded=[self.sensor_name])

    def _held(self, fixed: Sequence[Any]) -> tuple[list[Any], dict[int, set[str]]]:
        held: dict[int, set[str]] = {_STATE: {"mean"}, _READING: {"mean"}, _FIRST: set()}
        nodes = []
        for name in fixed:
            if name in _ARGUMENTS:
                place, parameter = _ARGUMENTS[name]
                held[place].add(parameter)
            elif self._places.find(name) is None:
                raise ModelError(
                    f"fixed= takes the names of arguments, not {name!r}. {repair(name, _ARGUMENTS)}"
                )
            else:
                nodes.append(name)
        return nodes, held


def _size(entries: pd.Index | None) -> int:
    return 1 if entries is None else len(entries)


def _numbers(what: str, given: Any) -> Floats:
    try:
        numbers = np.asarray(given)
        if numbers.dtype.kind in "iufO" and numbers.size:
            return numbers.astype(np.float64)
    except (TypeError, ValueError):
        pass
    raise ModelError(f"{what} must be a number or a matrix of numbers, not {given!r}.")


def _entries(what: str, square: Any, labelled: Sequence[Any]) -> pd.Index | None:
    """Return the labels of a vector as wide as `square`, or None if that is a number."""
    shape = _numbers(what, square).shape
    if not shape:
        return None
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ModelError(
            f"{what} must be a number or a square matrix, but has shape {shape}. For a diagonal "
            "one, use np.diag."
        )
    for given in labelled:
        if isinstance(given, pd.DataFrame) and len(given) == shape[0]:
            return given.index
    return pd.RangeIndex(shape[0])


def _matrix(what: str, given: Any, rows: pd.Index | None, columns: pd.Index | None) -> Floats:
    """Return `given` with an axis for each of `rows` and `columns` that is a vector."""
    numbers = _numbers(what, given)
    shape = _size(rows), _size(columns)
    is_line = numbers.ndim < 2 and 1 in shape and numbers.size == max(shape)
    if numbers.shape != shape and not is_line:
        hint = " A number is a 1 by 1 matrix: multiply it by np.eye." * (not numbers.ndim)
        raise ModelError(
            f"{what} must be {shape[0]} by {shape[1]} to match transition and sensor_cov, but has "
            f"shape {numbers.shape}.{hint}"
        )
    numbers = numbers.reshape(shape)
    if isinstance(given, pd.DataFrame):
        numbers = numbers[_order(what, given.index, rows)][:, _order(what, given.columns, columns)]
    elif isinstance(given, pd.Series):
        numbers = numbers.ravel()[_order(what, given.index, columns if shape[1] > 1 else rows)]
    return numbers.reshape([len(axis) for axis in (rows, columns) if axis is not None])


def _order(what: str, labels: pd.Index, entries: pd.Index | None) -> Array:
    """Return where each of `entries` is among `labels`. Mere positions match anything."""
    places = pd.RangeIndex(len(labels))
    if entries is None or labels.equals(places):
        return places.to_numpy()
    if labels.is_unique and set(labels) == set(entries):
        return labels.get_indexer(entries)
    raise ModelError(
        f"{what} has the labels {listing(labels)}, but the entries are {listing(entries)}. The "
        "rows of transition name those of the state, and the rows of sensor those of a reading."
    )


def _node(
    name: Name, entries: pd.Index | None, mean: Any, what: str, cov: Any, coefficients: Any
) -> Gaussian:
    """Return the node with these `entries`, whose covariance is the argument called `what`."""
    matrix = _matrix(what, cov, entries, entries)
    if entries is not None:
        return Gaussian(name, pd.Series(mean, entries), cov=matrix, coefficients=coefficients)
    if not matrix >= 0:
        raise ModelError(f"{what} is a variance, and must be 0 or more, not {float(matrix)}.")
    return Gaussian(name, float(mean), float(np.sqrt(matrix)), coefficients=coefficients)
