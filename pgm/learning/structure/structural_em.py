"""Structural EM (Friedman, 1997): a graph from a table with holes.

It takes turns to fill the holes under the graph so far, and to improve the graph on the filled
table. The expected counts are averages over several fillings.
"""

from collections.abc import Callable
from dataclasses import replace
from math import ceil
from typing import TypeAlias

import numpy as np

from pgm.learning.progress import progress, unwatched
from pgm.learning.structure.completions import Completions
from pgm.learning.structure.knowledge import Knowledge, graph_of
from pgm.learning.structure.sample import Sample

Parents: TypeAlias = list[set[int]]

_FILLED_ROWS = 20_000
_FEWEST_COPIES = 2
_MOST_COPIES = 16
_UPDATES = 8
"""The updates of the parameters between two searches."""
_MOST_ROUNDS = 10


def structural_em(
    sample: Sample,
    known: Knowledge,
    improve: Callable[[Sample, Knowledge, Parents | None], Parents],
    rng: np.random.Generator,
) -> Parents:
    """Return the graph that `improve`, given a filled table, limits and a start, settles on."""
    copies = min(max(ceil(_FILLED_ROWS / sample.cases), _FEWEST_COPIES), _MOST_COPIES)
    # A row that stands for many cases needs as many fillings as they would have had.
    copies = max(
        copies, min(_FILLED_ROWS // sample.rows, round(copies * sample.cases / sample.rows))
    )
    filled = Completions(sample, copies, rng)
    with progress(_MOST_ROUNDS, "Structural EM") as report, unwatched():
        # A cell filled blindly separates nothing, so the first filling calls for false arcs,
        # which later fillings would bear out. With one parent each there is no room for them.
        parents = improve(
            filled.sample, replace(known, max_parents=min(known.max_parents, 1)), None
        )
        for done in range(_MOST_ROUNDS):
            report(done)
            for _ in range(_UPDATES):
                filled.redraw(parents)
            before = graph_of(sample.names, parents)
            parents = improve(filled.sample, known, parents)
            if graph_of(sample.names, parents).equivalent(before):
                break
    return parents
