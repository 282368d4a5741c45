"""The result types of the questions over time, which depend on how variables are named.

One name gives a DataFrame, and several give a dict of those. No name means a template's state, and
in any other network every variable.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

import pandas as pd

from pgm.data.forms import Sequences
from pgm.graph.variables import Name, Names

P = ParamSpec("P")
Default = TypeVar("Default", covariant=True)
Frames: TypeAlias = dict[Name, pd.DataFrame]


class Template(Protocol):
    """A Markov chain, an HMM or a state-space model."""

    @property
    def transition(self) -> object: ...


class _Bound(Protocol[P, Default]):
    @overload
    def __call__(
        self, evidence: Sequences, variables: None = None, *args: P.args, **options: P.kwargs
    ) -> Default: ...
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, evidence: Sequences, variables: Name, *args: P.args, **options: P.kwargs
    ) -> pd.DataFrame: ...
    @overload
    def __call__(
        self, evidence: Sequences, variables: Iterable[Name], *args: P.args, **options: P.kwargs
    ) -> Frames: ...


class _Question(Protocol[P]):
    @overload
    def __get__(self, model: Template, kind: type, /) -> _Bound[P, pd.DataFrame]: ...
    @overload
    def __get__(self, model: object, kind: type, /) -> _Bound[P, Frames]: ...


def by_variable(
    method: Callable[Concatenate[Any, Sequences, Names | None, P], pd.DataFrame | Frames],
) -> _Question[P]:
    """Give a method these result types. It is returned as it is."""
    return cast("_Question[P]", method)
