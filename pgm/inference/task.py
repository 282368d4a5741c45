"""A plan with its purpose, and the choice of the tier that runs it."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TypeAlias

from pgm.arrays import Flags, Ints
from pgm.inference.plan import Plan
from pgm.inference.table_runner import TableRunner
from pgm.kernels.elimination.flat_graph import FlatGraph
from pgm.kernels.elimination.program import Program
from pgm.kernels.elimination.runner import ELIMINATION, Runner
from pgm.kernels.elimination.tuning import NUMPY_CELL_SECONDS

AnyRunner: TypeAlias = Runner | TableRunner


class Task:
    """A plan that is to be run over rows of evidence.

    Parameters
    ----------
    wanted
        The factors whose posteriors a backward pass is to find.
    traced
        Whether states are to be picked.
    lanes
        How many rows the compiled tier runs side by side.
    in_turn
        Whether one row's root may be the next one's factor, as over time.
    """

    def __init__(
        self,
        plan: Plan,
        wanted: Flags | None = None,
        traced: bool = False,
        lanes: int = 1,
        in_turn: bool = False,
    ) -> None:
        self.plan = plan
        self.wanted = wanted
        self.traced = traced
        self.lanes = lanes
        self.in_turn = in_turn
        self._loaded: dict[int, Runner] = {}

    @cached_property
    def program(self) -> Program:
        """The plan as the kernels take it."""
        return self.plan.program(self.wanted, self.traced, self.lanes)

    @cached_property
    def narrowed(self) -> Ints:
        """The variables of which the plan leaves out some states."""
        return (self.plan.scopes.sizes < self.plan.graph.sizes).nonzero()[0]

    def tier(self, rows: int = 1, graph: FlatGraph | None = None) -> Callable[[int], AnyRunner]:
        """Return what makes a runner, given `LOG` or 0, for a job of so many `rows`.

        A `graph` has other tables, of the same shapes. Raise `TooWideError` if no runner can fit.
        """
        plan = self.plan
        if (
            not ELIMINATION.pays(0)
            and plan.roomy_rows
            and not ELIMINATION.pays(self._seconds(rows))
        ):
            return partial(TableRunner, plan, graph or plan.graph, self.wanted, self.in_turn)
        plan.require_memory(self.program.cells)
        return self._runner if graph is None else partial(Runner, self.program, graph)

    def _seconds(self, rows: int) -> float:
        each = self.plan.numpy_seconds if self.in_turn else NUMPY_CELL_SECONDS * self.plan.cost
        passes = 1 if self.wanted is None else 3
        return passes * (self.plan.numpy_seconds + (rows - 1) * each)

    def _runner(self, logs: int) -> Runner:
        if logs not in self._loaded:
            self._loaded[logs] = Runner(self.program, self.plan.graph, logs)
        return self._loaded[logs]
