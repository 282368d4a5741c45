"""The base of the objects that never change once they are built."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property, wraps
from typing import TYPE_CHECKING, Any, NoReturn


class Frozen:
    """An object whose public attributes can be changed only while its `__init__` runs.

    Private ones stay open, for what is worked out on first use.
    """

    _is_open = False

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        if "__init__" in vars(cls):
            cls.__init__ = building(cls.__init__)  # type: ignore[method-assign]

    # A type checker would take `__setattr__` to allow any name.
    if not TYPE_CHECKING:

        def __setattr__(self, name, value):
            is_set = name in self.__dict__ or hasattr(type(self), name)
            if is_set and not (self._is_open or name.startswith("_")):
                self._refuse(name)
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        self._refuse(name)

    def _refuse(self, name: str) -> NoReturn:
        raise AttributeError(
            f"A {type(self).__name__} never changes, so neither can its {name!r}. Build another; "
            "a network's replace() gives one with other nodes."
        )


def building(build: Callable[..., None]) -> Callable[..., None]:
    """Let the method `build` set its object's attributes, as `__init__` may."""

    @wraps(build)
    def opened(self: Frozen, *args: Any, **kwargs: Any) -> None:
        if self._is_open:
            return build(self, *args, **kwargs)
        vars(self)["_is_open"] = True
        try:
            return build(self, *args, **kwargs)
        finally:
            del vars(self)["_is_open"]

    return opened


def without_derived(kind: type, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return an instance's `fields` less what its `cached_property`s have worked out from them."""
    derived = _cached_properties(kind)
    return {name: value for name, value in fields.items() if name not in derived}


@cache
def _cached_properties(kind: type) -> set[str]:
    return {name for name in dir(kind) if isinstance(getattr(kind, name, None), cached_property)}
