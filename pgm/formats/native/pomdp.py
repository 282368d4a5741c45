"""The fields that a POMDP adds to those of its MDP."""

from typing import Any

from pgm.formats import limits
from pgm.formats.native.labels import read_states, write_states
from pgm.formats.native.syntax import Fields, Record
from pgm.solvers.chains.classes import sources
from pgm.templates.mdp import MDP
from pgm.templates.pomdp import POMDP


def write_sensing(model: POMDP) -> dict[str, Any]:
    """Return the observations, the entries of the sensor, and the initial belief."""
    mdp, _, sensor, initial = model._parts
    actions, states = divmod(sources(sensor), len(mdp.states))
    entries = Record(
        action=actions, next_state=states, observation=sensor.indices, probability=sensor.data
    )
    observations = write_states(model._hidden.given_observations)
    return {"observations": observations, "sensor": entries, "initial": initial}


def read_sensing(mdp: MDP, fields: Fields) -> POMDP:
    """Return the POMDP that `fields` make of `mdp`."""
    from scipy.sparse import csr_array

    size = len(mdp.states)
    observations = read_states("observation", fields.take("observations", list)).labels
    shape = len(mdp.actions) * size, len(observations)
    limits.check_numbers(shape[0], "the sensor")
    entries = Fields(fields.take("sensor"), "The sensor")
    count = len(chances := entries.numbers("probability", None))
    rows = entries.positions("action", count, len(mdp.actions)) * size
    rows += entries.positions("next_state", count, size)
    sensor = csr_array((chances, (rows, entries.positions("observation", count, shape[1]))), shape)
    entries.finish()
    return POMDP._restore(mdp, observations, sensor, fields.numbers("initial", size))
