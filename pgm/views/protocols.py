"""What the views ask of the models above them. A view's own file has what only it asks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

Name: TypeAlias = str | int


class Finding(NamedTuple):
    """What was observed of one variable, and a phrase for it such as "= True"."""

    value: Any
    phrase: str


class Listing(NamedTuple):
    """A table with a row for each combination of the `levels`, which are the states of `keys`."""

    keys: Sequence[Any]
    levels: Sequence[Sequence[Any]]
    columns: Sequence[Any]
    rows: Iterable[Any]


class States(Protocol):
    """A variable's states, and the matcher of their labels."""

    @property
    def name(self) -> object: ...

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Any]: ...
    def __getitem__(self, position: int, /) -> Any: ...
    def find(self, label: object, /) -> int | None: ...
    def position(self, label: object, /) -> int: ...
    def encode(self, column: Any, /) -> Any: ...


class Graph(Protocol):
    """Variables and their parents."""

    @property
    def variables(self) -> Sequence[Name]: ...
    def parents(self, variable: Name, /) -> Sequence[Name]: ...


class Observed(Protocol):
    """A model that reads evidence."""

    @property
    def variables(self) -> Sequence[Name]: ...
    def states(self, variable: Name, /) -> Sequence[Any]: ...
    def _findings(self, given: Any, /) -> dict[Name, Finding]: ...


class Queried(Observed, Protocol):
    """A model that gives posteriors, as Series."""

    @property
    def _gaussian_names(self) -> Sequence[Name]: ...
    def query(self, variables: Any, /, given: Any = ..., do: Any = ...) -> Any: ...
    def marginals(self, given: Any = ..., do: Any = ...) -> Mapping[Any, Any]: ...


class Network(Graph, Observed, Protocol):
    """A directed model."""

    def node(self, variable: Name, /) -> Any: ...
