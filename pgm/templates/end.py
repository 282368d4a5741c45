"""The state that stands for an episode being over."""

from enum import Enum


class End(Enum):
    """The type of `END`, which equals no other label."""

    END = "END"

    def __repr__(self) -> str:
        return "END"

    __str__ = __repr__

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return End, (self.value,)


END = End.END
"""The absorbing state to which an MDP's `terminated` rows lead, in its chain and its network."""
