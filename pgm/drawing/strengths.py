"""The strengths of arcs, such as those that a bootstrap gives, put into a scene."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import product
from numbers import Real
from typing import Any

from pgm.drawing.options import Options
from pgm.drawing.scene import Arc, Scene
from pgm.drawing.text import number
from pgm.errors import ModelError, PGMError

_DIGITS = 2


def add_strengths(scene: Scene, options: Options) -> None:
    """Give each arc its strength, as its weight and as its label."""
    if options.strength is None:
        return
    strengths = _by_ends(scene, options.strength)
    digits = _DIGITS if options.digits is None else options.digits

    def weighed(arc: Arc) -> Arc:
        if arc.label:
            raise ModelError(
                "The arcs of this picture have labels already, so it takes no strength=."
            )
        strength = strengths.get((arc.tail, arc.head), strengths.get((arc.head, arc.tail)))
        if strength is None:
            tail, head = scene.nodes[arc.tail].name, scene.nodes[arc.head].name
            raise ModelError(f"strength= has nothing for the arc from {tail} to {head}.")
        return replace(arc, strength=strength, label=number(strength, digits=digits))

    scene.arcs = list(map(weighed, scene.arcs))


def _by_ends(scene: Scene, given: Any) -> dict[tuple[Hashable, Hashable], float]:
    """Return the strengths by the keys of the nodes, for the pairs that the model has."""
    pairs = given["strength"] if "strength" in getattr(given, "columns", ()) else given
    if not hasattr(pairs, "items") or getattr(pairs, "ndim", 1) != 1:
        raise ModelError(
            "strength= is what pgm.arc_strength returns, or a dict such as {('Rain', 'Wet'): 0.9}."
        )
    find = cache(scene.find)
    found: dict[Any, float] = {}
    for pair, strength in pairs.items():
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise ModelError(f"strength= is by (parent, child), and {pair!r} is no such pair.")
        if not isinstance(strength, Real) or not 0 <= float(strength) <= 1:
            raise ModelError(f"The strength of {pair!r} must be from 0 to 1, not {strength!r}.")
        # The table may be about more variables than the model has.
        with suppress(PGMError):
            found |= dict.fromkeys(product(*map(find, pair)), float(strength))
    return found
