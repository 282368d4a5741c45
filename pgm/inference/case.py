"""One case of evidence, and the steps that every question about it shares."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from pgm.arrays import Codes, Flags, Floats, Ints, bounds_of
from pgm.factors.factor_graph import FactorGraph
from pgm.inference.plan import Plan, TooWideError, plan
from pgm.inference.sweep_order import sweep_ranks, swept
from pgm.inference.task import Task
from pgm.kernels.elimination.flat_graph import Scopes, flatten, restrict
from pgm.kernels.elimination.relevance import drop_detached, relevant
from pgm.kernels.elimination.runner import NOTHING
from pgm.kernels.elimination.sweep import EVERY, POSTERIORS, Feeds
from pgm.kernels.elimination.trace import Path
from pgm.kernels.elimination.tuning import THREAD_CELLS, TINY_VARIABLES
from pgm.kernels.threads import spans, spread
from pgm.kernels.underflow import FAINT, linear_or_logs, linear_runs

NONE: Ints = np.zeros(0, np.int64)
_ONE_ROW: Ints = np.zeros(1, np.int64)
_UNIT = np.ones(1)


class Case(NamedTuple):
    """What is known in one case."""

    weights: Floats
    """The log-likelihood of each variable's evidence, from `Engine.slots[v]`; 0 if it has none."""
    cut: Ints = NONE
    """The variables that were set by intervention, and so do not depend on their parents."""
    is_hard: bool = False
    """A promise that every weight is 0 or -inf."""


class Engine:
    """A factor graph with a fed factor for each variable's evidence: factor v is that of v.

    A wide graph gets a new plan for each case, which its evidence cuts down. A narrow one keeps
    *standing* plans, which serve any evidence.
    """

    def __init__(self, model: FactorGraph) -> None:
        self.model = model
        evidence = [model.evidence_scope(variable) for variable in range(len(model.sizes))]
        scopes = [() if t is None else s for s, t in zip(model.scopes, model.tables, strict=True)]
        tables = [_UNIT if table is None else table for table in model.tables]
        self.graph = flatten(model.sizes, evidence + scopes, tables)
        widths = [math.prod(model.shape(scope)) for scope in evidence]
        self.variables = np.arange(len(widths))
        self.slots = bounds_of(widths)
        self.owners = self.variables.repeat(widths)
        """The variable that each weight of a case belongs to."""
        self.evidence_factors = np.arange(len(self.graph.offsets)) < len(widths)
        self._root_first = np.append(self.slots[:-1], 0)
        self._keys = np.zeros((len(widths) + 1, 1), np.int32)

    def blank(self) -> Floats:
        """Return the weights of a case with no evidence."""
        return np.zeros(len(self.owners))

    def levelled(self, weights: Floats) -> Floats:
        """Return the same evidence, with the greatest weight of each variable at 0."""
        tops = np.maximum.reduceat(weights, self.slots[:-1])
        return weights - np.where(tops > -math.inf, tops, 0).take(self.owners)

    @cached_property
    def table_cells(self) -> Ints:
        """The number of entries in each of the model's tables, or 0 if it has none."""
        return np.array([0 if t is None else t.size for t in self.model.tables], np.int64)

    def relevant(self, case: Case, targets: Ints = NONE, read: bool = True) -> tuple[Flags, Flags]:
        """Return the factors that `targets` and the evidence need, and the states left possible.

        If posteriors are to be `read` from them, the targets' evidence factors stay even if flat.
        """
        find = relevant(3 * len(self.owners) + len(self.graph.members))
        active, live = find(
            self.graph, self.model.directed, self.slots, case.weights, targets, case.cut
        )
        if read:
            active[targets] = True
        first = self.graph.first
        # No link of a chain is higher than its effect, so an absent effect joins no causes.
        for variable, chain in self.model.chains.items():
            grades = chain.noisy.grades
            if not live[first[variable] + grades[0]] and variable not in case.cut:
                too_high = grades[: live[first[variable] + grades].argmax()]
                live[first[chain.links[0] : chain.links[-2] + 1, None] + too_high] = False
        return active, live

    def needed(self, case: Case, targets: Ints = NONE, with_total: bool = True) -> Scopes:
        """Return the part of the graph that bears on `targets`, and perhaps on the total too."""
        active, live = self.relevant(case, targets)
        if not with_total:
            drop_detached(3 * len(self.graph.members))(self.graph, targets, active, live)
        return restrict(self.graph, active.nonzero()[0], live)

    def query_plan(self, case: Case, targets: Sequence[int], runs: float = 1) -> Plan:
        """Return the plan that `joint` follows."""
        scopes = self.needed(case, np.array(targets, np.int64), with_total=not targets)
        return self.plan(scopes, targets, narrow=True, runs=runs)

    def plan(
        self,
        scopes: Scopes,
        kept: Sequence[int] = (),
        maximised: Sequence[int] | Ints = (),
        *,
        narrow: bool = False,
        runs: float = 1,
    ) -> Plan:
        """Return `inference.plan.plan` for a part of the graph, which may sweep along chains."""
        if not self.model.chains:
            return plan(self.graph, kept, maximised, scopes=scopes, narrow=narrow, runs=runs)
        found = plan(self.graph, kept, maximised, scopes=scopes, narrow=narrow, runs=0)
        return swept(found, self._sweep_ranks).improved(runs)

    @cached_property
    def _sweep_ranks(self) -> list[float]:
        return sweep_ranks(self.model)

    def joint(self, case: Case, targets: Sequence[int] = ()) -> tuple[float, Floats]:
        """Return a log total (-inf if the evidence is impossible) and the joint over `targets`.

        With no `targets` the total is that of the whole product: for a Bayes net, P(evidence).
        """
        runner_for = Task(self.query_plan(case, targets)).tier()
        cells = math.prod(self.model.shape(targets))

        def attempt(logs: int) -> tuple[float, Floats]:
            feeds, shift = self._feeds(case, logs, cells)
            log_total = runner_for(logs).sweep(feeds, _ONE_ROW)[0] + shift
            root = feeds.values[-cells:]
            return float(log_total), np.exp(root) if logs else root.copy()

        return linear_or_logs(attempt)

    def log_total(self, case: Case) -> float:
        """Return the logarithm of the product, summed over the states that `case` allows."""
        if self.model.directed and not case.weights.any():
            return 0.0
        return self.joint(case)[0]

    def log_conditional(self, event: Floats, case: Case) -> float | None:
        """Return ln P(the evidence with the weights `event` | `case`), if `case` is possible."""
        # What all of a variable's weights share would cancel, and take digits with it.
        known = self.levelled(case.weights)
        log_known = self.log_total(Case(known, case.cut))
        if log_known == -math.inf:
            return None
        found = self.log_total(Case(known + event, case.cut)) - log_known
        return found if event.max() > 0 else min(found, 0.0)

    def rules_out(self, case: Case) -> bool:
        """Return whether the evidence is impossible, or False if that is too hard to tell."""
        try:
            return self.log_total(case) == -math.inf
        except TooWideError:
            return False

    def both_ways(
        self, task: Task, case: Case, counts: Floats = NOTHING, only: int = EVERY
    ) -> tuple[float, Floats]:
        """Return the log total, and the posteriors of wanted evidence, laid out like its weights.

        Those of wanted tables are added to `counts`. `only` one variable's may be asked for.
        """
        runner_for = task.tier()

        def attempt(logs: int) -> tuple[float, Floats]:
            feeds, shift = self._feeds(case, logs)
            mass = self.blank()
            log_total = runner_for(logs).sweep(feeds, _ONE_ROW, POSTERIORS, mass, counts, only)
            return log_total.item() + shift, mass

        return linear_or_logs(attempt)

    def side_by_side(self, task: Task, weights: Floats) -> tuple[Floats, Floats]:
        """Return `both_ways` for each row of `weights`, which are at most 0, by one plan."""
        count, width = weights.shape
        runner_for = task.tier(count)
        rows = np.arange(count)
        keys = np.tile(rows.astype(np.int32), (len(self.slots), 1))
        widths = np.full(len(self.slots), width + 1)
        size = math.ceil(THREAD_CELLS / (task.plan.cost + 1))
        is_shared = size < count <= task.plan.roomy_rows
        pieces = [rows[span] for span in spans(count, size)] if is_shared else [rows]

        def attempt(logs: int) -> tuple[Floats, Floats]:
            values = np.zeros((count, width + 1))
            values[:, :-1] = weights if logs else faintly(weights)
            mass = np.zeros(values.shape)
            feeds = Feeds(values.ravel(), self.slots, widths, keys)
            sweep = partial(runner_for(logs).sweep, feeds, goal=POSTERIORS, mass=mass.ravel())
            return np.concatenate(spread(sweep, pieces)), mass[:, :-1]

        return linear_or_logs(attempt)

    def states(
        self, task: Task, case: Case, ring: int, count: int = 1, seed: int = 0
    ) -> tuple[float, Codes]:
        """Return the log total, and `count` picks of the states, shape (variables, count)."""
        runner_for = task.tier(count)
        states = np.zeros((len(self.variables), count), np.int32)
        path = Path(states, self.variables, _ONE_ROW)

        def attempt(logs: int) -> float:
            feeds, shift = self._feeds(case, logs)
            return runner_for(logs).trace(feeds, _ONE_ROW, path, ring, seed).item() + shift

        log_total = linear_or_logs(attempt)
        # The states were counted among the live ones.
        if len(narrowed := task.narrowed):
            live = task.plan.scopes.live.nonzero()[0]
            first = self.graph.first[narrowed, None]
            states[narrowed] = live[live.searchsorted(first) + states[narrowed]] - first
        return log_total, states

    @cached_property
    def standing_sums(self) -> Task | None:
        """The standing plan for all marginals, if running it is quicker than planning afresh."""
        standing = self._standing(NONE, passes=3, runs=30)
        return standing and Task(standing, wanted=self.evidence_factors)

    @cached_property
    def standing_maxima(self) -> Task | None:
        """The same for the best states of all the variables."""
        standing = self._standing(self.variables, passes=1, runs=3)
        return standing and Task(standing, traced=True)

    def _standing(self, maximised: Ints, passes: int, runs: int) -> Plan | None:
        is_small = len(self.variables) <= TINY_VARIABLES
        standing = plan(self.graph, maximised=maximised, narrow=is_small, runs=0)
        affordable = standing.planning_cost * 3 / passes
        if standing.cost < 2 * affordable:
            standing = standing.improved(runs)
        return standing if standing.cost <= affordable and standing.roomy_rows else None

    def _feeds(self, case: Case, logs: int, cells: int = 0) -> tuple[Feeds, float]:
        """Return the evidence, and the log of what was divided out of it.

        It is followed by room for a root of so many `cells`. A root that nobody reads is a number,
        and is written over the evidence once that has been used.
        """
        shift = 0.0
        if logs:
            values = case.weights.copy()
        elif case.is_hard:
            values = np.exp(case.weights)
        else:
            values = self.blank()
            shift = float(linear_runs(case.weights, self.slots, values).sum())
        if not cells:
            return Feeds(values, self._root_first, self.slots, self._keys), shift
        values = np.concatenate([values, np.full(cells, -math.inf) if logs else np.zeros(cells)])
        return Feeds(values, self.slots, self.slots, self._keys), shift


def faintly(logs: Floats) -> Floats:
    """Return exp(`logs`), with `FAINT` for a positive number that is too small."""
    return np.asarray(np.maximum(np.exp(logs), FAINT * (logs > -math.inf)))
