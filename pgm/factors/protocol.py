"""What variable elimination needs of a factor, whether it is a table or a density."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, Self, TypeAlias, TypeVar

Scope: TypeAlias = tuple[int, ...]
"""The numbers of some variables, in order."""


class Factor(Protocol):
    """A non-negative function of the variables in `scope`. Operations return new factors."""

    @property
    def scope(self) -> Scope:
        """The variables that the function depends on."""

    def product(self, other: Self) -> Self:
        """Return the product, over the variables of both, in any order."""

    def sum_out(self, *variables: int) -> Self:
        """Return the sum, or the integral, over `variables`."""

    def max_out(self, *variables: int) -> Self:
        """Return the maximum over `variables`."""

    def condition(self, values: Mapping[int, Any]) -> Self:
        """Return the factor with those of its variables that have `values` fixed, and dropped."""


F = TypeVar("F", bound=Factor)


def multiply(factors: Iterable[F]) -> F:
    """Return the product of one or more factors, taking the narrowest first."""
    product, *others = sorted(factors, key=lambda factor: len(factor.scope))
    for factor in others:
        product = product.product(factor)
    return product
