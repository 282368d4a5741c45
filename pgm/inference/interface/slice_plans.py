"""The plans that take the belief of a factored model from one step to the next."""

from dataclasses import dataclass
from functools import cache, partial
from math import prod

import numpy as np

from pgm.arrays import Floats, dense
from pgm.factors.factor_graph import FactorGraph
from pgm.inference.plan import plan
from pgm.inference.task import AnyRunner, Task
from pgm.kernels.elimination.arrangement import OWN_STATE, Arrangement, Pattern
from pgm.kernels.elimination.sweep import FORWARD, SMOOTHED
from pgm.kernels.semiring import MAX

_LEG_CELLS = 1 << 21
_LEG_ROWS = 1 << 15


@dataclass(frozen=True)
class Question:
    """All that the plans depend on."""

    pattern: Pattern
    asked: tuple[int, ...] = ()
    goal: int = FORWARD
    trace: int | None = None
    """`MAX` or `SUM` to pick the states of `asked`; None to find their posteriors."""
    expecting: bool = False


class Layout:
    """The variables of one step: the current ones, then copies of those it looks back to."""

    def __init__(self, process: FactorGraph, question: Question) -> None:
        pattern, count = question.pattern, len(process.sizes)
        seen = pattern.complete | pattern.holed | pattern.likelihoods
        needed = process.ancestors({*seen, *question.asked})
        factors = [f for f, owner in enumerate(process.owners) if owner in needed]
        links = {link for factor in factors for link in process.links(factor)}
        depth = {v: max(lag for of, lag in links if of == v) for v, _ in sorted(links)}
        self.lagged = [(v, lag) for v in depth for lag in range(1, depth[v] + 1)]
        self.number = {(v, 0): v for v in range(count)}
        self.number |= {link: count + at for at, link in enumerate(self.lagged)}
        self.sizes = [process.sizes[variable] for variable, _ in self.number]
        lasting = {
            parent
            for factor in factors
            if process.owners[factor] >= process.static or process.tables[factor] is None
            for parent, _ in process.links(factor)
        }
        lasting |= pattern.holed | pattern.likelihoods | set(question.asked)
        unknown = [v for v in needed - pattern.complete if not process.is_continuous(v)]
        self.static = sorted(v for v in unknown if v < process.static and v in lasting)
        moving = [link for link in self.lagged if link[0] not in pattern.complete]
        self.carried = self.static + [self.number[link] for link in moving]
        self.kept = self.static + [self.number[variable, lag - 1] for variable, lag in moving]
        self.cells = prod(self.sizes[variable] for variable in self.kept)
        copies = {self.number[link] for link in self.lagged if link[0] in pattern.complete}
        self.pattern = Pattern(pattern.complete | copies, pattern.holed, pattern.likelihoods)

    def opening(self) -> Floats:
        """Return the log belief before step 0. Steps that do not exist are in their first state."""
        belief = np.full((prod(self.sizes[v] for v in self.static), 1), 0.0)
        return np.pad(
            belief, [(0, 0), (0, self.cells // len(belief) - 1)], constant_values=-np.inf
        ).ravel()


class Phase:
    """The plan for one of the first steps, or for all those after them."""

    def __init__(
        self, process: FactorGraph, question: Question, layout: Layout, number: int
    ) -> None:
        self.families = process.phases[number]
        scopes: list[tuple[int, ...]] = []
        tables: list[Floats | None] = []
        for variable, factor in enumerate(self.families):
            links, table = process.links(factor), process.tables[factor]
            parents = tuple(layout.number.get(link, variable) for link in links)
            spent = number > 0 and variable < process.static
            scopes.append(parents if table is None else () if spent else (*parents, variable))
            tables.append(None if table is None else np.ones(1) if spent else dense(table))
        self.model = FactorGraph(layout.sizes, scopes, tables, directed=True)
        posteriors = question.asked if question.trace is None else ()
        self.arrangement = Arrangement(
            self.model, layout.pattern, [*layout.kept, *question.asked], posteriors=posteriors,
            carried=layout.carried,
        )  # fmt: skip
        graph, lookups = self.arrangement.graph(self.model), self.arrangement.lookups
        self.feed_of = {
            each.sources[0]: at for at, each in enumerate(lookups) if each.kind == OWN_STATE
        }
        wanted = np.full(len(graph.offsets), question.expecting)
        wanted[[self.feed_of[variable] for variable in posteriors]] = True
        wanted[len(lookups)] = question.goal == SMOOTHED
        maximised = [*question.asked, *layout.carried] if question.trace == MAX else []
        self._task = Task(
            plan(graph, layout.kept, maximised, runs=300),
            wanted=None if question.goal == FORWARD else wanted,
            traced=question.trace is not None,
            in_turn=True,
        )
        if self._task.plan.roomy_rows < 3:
            self._task.plan.require_memory(self._task.program.cells + 12 * layout.cells)
        self.shared = cache(partial(self.arrangement.shared, self.model))
        cells = layout.cells + self.arrangement.row_cells
        self.leg_rows = max(min(_LEG_CELLS // cells, _LEG_ROWS), 4)
        """How many steps to run at a time."""

    def runner(self, logs: int, rows: int) -> AnyRunner:
        """Return the runner for a job of so many steps."""
        return self._task.tier(rows)(logs)
