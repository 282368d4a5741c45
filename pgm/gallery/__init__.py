"""Textbook models, ready to use. Each function returns a new model."""

from pgm.gallery.chains import cola, gamblers_ruin, weather
from pgm.gallery.decisions import (
    delivery_robot,
    fire_alarm_decision,
    grid_world,
    oil_wildcatter,
    pig_breeding,
    umbrella_decision,
)
from pgm.gallery.networks import asia, burglary, incinerator, sprinkler
from pgm.gallery.pomdps import tiger
from pgm.gallery.time import MAZE, maze_robot, umbrella_world

__all__ = [
    "MAZE",
    "asia",
    "burglary",
    "cola",
    "delivery_robot",
    "fire_alarm_decision",
    "gamblers_ruin",
    "grid_world",
    "incinerator",
    "maze_robot",
    "oil_wildcatter",
    "pig_breeding",
    "sprinkler",
    "tiger",
    "umbrella_decision",
    "umbrella_world",
    "weather",
]
