"""The plans that take the belief of a factored model from one step to the next."""

from dataclasses import dataclass
from functools import cache, partial
from math import prod

import numpy as np

from pgm.arrays import Floats, dense
from pgm.factors.factor_graph import FactorGraph
from pgm.inference.plan import plan
from pgm.inference.task import Task
from pgm.kernels.elimination.arrangement import OWN_STATE, Arrangement, Pattern
from pgm.kernels.elimination.sweep import FORWARD, SMOOTHED
from pgm.kernels.hmm import tuning
from pgm.kernels.semiring import MAX


@dataclass(frozen=True)
class Question:
    """All that the plans depend on."""

    pattern: Pattern
    asked: tuple[int, ...] = ()
    goal: int = FORWARD
    trace: int | None = None
    """`MAX` or `SUM` to pick the states of `asked`; None to find their posteriors."""
    expecting: bool = False


class TimeSlice:
    """The variables of one step: the current ones, then copies of those it looks back to.

    Only what bears on the `question` counts, and a variable seen at every step is in no belief.
    """

    def __init__(self, graph: FactorGraph, question: Question) -> None:
        pattern = question.pattern
        uncertain = pattern.holed | pattern.likelihoods | set(question.asked)
        needed = graph.ancestors(pattern.complete | uncertain)
        factors = [factor for factor, owner in enumerate(graph.owners) if owner in needed]
        deepest = dict(sorted(link for factor in factors for link in graph.links(factor)))
        self.lagged = [(v, lag) for v in deepest for lag in range(1, deepest[v] + 1)]
        members = [(variable, 0) for variable in range(len(graph.sizes))] + self.lagged
        self.number = {member: at for at, member in enumerate(members)}
        """The number, within the slice, of each variable so many steps back."""
        self.sizes = [graph.sizes[variable] for variable, _ in members]

        later = [f for f in factors if graph.owners[f] >= graph.static or graph.tables[f] is None]
        lasting = uncertain | {parent for factor in later for parent, _ in graph.links(factor)}
        unknown = lasting - pattern.complete
        self.static = [
            v for v in range(graph.static) if v in unknown and not graph.is_continuous(v)
        ]
        moving = [(v, lag) for v, lag in self.lagged if v not in pattern.complete]
        self.incoming = self.static + [self.number[v, lag] for v, lag in moving]
        self.outgoing = self.static + [self.number[v, lag - 1] for v, lag in moving]
        """The interface, as this step receives it and as it hands it on."""
        self.cells = prod(self.sizes[variable] for variable in self.outgoing)
        copies = {self.number[v, lag] for v, lag in self.lagged if v in pattern.complete}
        self.pattern = Pattern(pattern.complete | copies, pattern.holed, pattern.likelihoods)

    def prior(self) -> Floats:
        """Return the log belief before step 0. Steps that do not exist are in their first state."""
        belief = np.full(self.cells, -np.inf)
        belief[:: self.cells // prod(self.sizes[v] for v in self.static)] = 0
        return belief


class Phase:
    """The plan for one of the first steps, or for all those after them."""

    def __init__(
        self, graph: FactorGraph, question: Question, time_slice: TimeSlice, number: int
    ) -> None:
        self.factors = graph.phases[number]
        scopes: list[tuple[int, ...]] = []
        tables: list[Floats | None] = []
        for variable, factor in enumerate(self.factors):
            parents = tuple([time_slice.number.get(link, variable) for link in graph.links(factor)])
            if graph.is_continuous(variable):
                scopes.append(parents)
                tables.append(None)
            elif number > 0 and variable < graph.static:  # Its table counted in the first step.
                scopes.append(())
                tables.append(np.ones(1))
            else:
                scopes.append((*parents, variable))
                tables.append(dense(graph.tables[factor]))
        self.model = FactorGraph(time_slice.sizes, scopes, tables)
        posteriors = question.asked if question.trace is None else ()
        free = [*time_slice.outgoing, *question.asked]
        self.arrangement = Arrangement(
            self.model, time_slice.pattern, free, posteriors=posteriors, carried=time_slice.incoming
        )
        flat = self.arrangement.graph(self.model)
        lookups = self.arrangement.lookups
        self.feed_of = {
            each.sources[0]: at for at, each in enumerate(lookups) if each.kind == OWN_STATE
        }
        wanted = np.full(len(flat.offsets), question.expecting)
        wanted[[self.feed_of[variable] for variable in posteriors]] = True
        wanted[len(lookups)] = question.goal == SMOOTHED
        maximised = [*question.asked, *time_slice.incoming] if question.trace == MAX else []
        self.task = Task(
            plan(flat, time_slice.outgoing, maximised, runs=300),
            wanted=None if question.goal == FORWARD else wanted,
            traced=question.trace is not None,
            in_turn=True,
        )
        if self.task.plan.roomy_rows < 3:
            self.task.plan.require_memory(self.task.program.cells + 12 * time_slice.cells)
        self.shared = cache(partial(self.arrangement.shared, self.model))
        cells = time_slice.cells + self.arrangement.row_cells
        self.segment_rows = max(min(tuning.SEGMENT_CELLS // cells, tuning.SEGMENT_ROWS), 4)
        """How many steps to run at a time."""
