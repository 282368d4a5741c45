"""Textbook POMDPs."""

import numpy as np

from pgm.templates.mdp import MDP
from pgm.templates.pomdp import POMDP


def tiger(discount: float = 0.95, accuracy: float = 0.85) -> POMDP:
    """Return the tiger problem of Kaelbling, Littman and Cassandra.

    A tiger is behind the left or the right door. Opening its door costs 100, opening the other
    pays 10, and either hides it anew. Listening costs 1.

    Parameters
    ----------
    discount
        From 0 to 1.
    accuracy
        The chance that a listener hears the roar from the side that it comes from.

    Returns
    -------
    POMDP

    Examples
    --------
    >>> tiger().actions
    ('listen', 'open-left', 'open-right')
    """
    anew = np.full((2, 2), 0.5)
    moves = {"listen": np.eye(2), "open-left": anew, "open-right": anew}
    doors = MDP.from_arrays(moves, [[-1, -100, 10], [-1, 10, -100]], discount, ["left", "right"])
    heard = [[accuracy, 1 - accuracy], [1 - accuracy, accuracy]]
    sensor = {"listen": heard, "open-left": anew, "open-right": anew}
    return POMDP(doors, sensor, observations=["roar-left", "roar-right"])
