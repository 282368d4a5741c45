"""The most likely states as an integer program, where noisy nodes make elimination too wide.

Maximising over the causes needs their joint table, which a chain cannot avoid. But the logarithm of
P(grade | causes) is a sum over the causes, plus ln(1 - exp(-d)) for another such sum d. That term
is concave, so tangents bound it from above. One is added wherever the best states so far were rated
too highly, until none is (outer approximation; Duran and Grossmann, 1986).
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pgm.arrays import Codes, Flags, Floats, Ints, log_of
from pgm.factors.noisy_max import Chain
from pgm.inference.case import Case, Engine

_SLACK = 1e-8
"""A term that is rated too highly by less than this, in nats, is within the solver's tolerance."""
_FIRST_TANGENTS = np.geomspace(0.03, 6, 12)
_MOST_NODES = 20_000
"""The branches of one search, past which the problem counts as too hard."""
_MOST_CELLS = 200_000


class _Program:
    """A linear objective to maximise, and rows of constraints, over numbered columns."""

    def __init__(self) -> None:
        self.width = 0
        self.gains: list[tuple[Ints, Floats]] = []
        self.whole: list[Ints] = []
        self.rows: list[tuple[Ints, Floats, float, float]] = []

    def columns(self, *shape: int) -> Ints:
        """Return new columns, which lie between 0 and infinity."""
        self.width += math.prod(shape)
        return np.arange(self.width - math.prod(shape), self.width).reshape(shape)

    def require(self, low: float, high: float, *terms: tuple[ArrayLike, Floats | float]) -> None:
        """Keep the sum of some columns, each times its weight, between two bounds."""
        columns = np.concatenate([at for at, _ in terms], axis=None)
        weights = np.concatenate([np.broadcast_to(w, np.shape(at)) for at, w in terms], axis=None)
        self.rows.append((columns, weights, low, high))

    def solve(self) -> Floats | None:
        """Return the best point, or an empty one if there is none, or None if that is too hard."""
        from scipy.optimize import Bounds, LinearConstraint, milp
        from scipy.sparse import csr_array

        costs = np.zeros(self.width)
        tops = np.full(self.width, np.inf)
        for at, logs in self.gains:
            costs[at] -= np.where(logs > -np.inf, logs, 0)
            tops[at[logs == -np.inf]] = 0
        is_whole = np.isin(np.arange(self.width), np.concatenate(self.whole))
        columns, weights, lows, highs = zip(*self.rows, strict=True)
        # The HiGHS of SciPy 1.14 takes only 32-bit indices.
        starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
        entries = np.concatenate(weights), np.concatenate(columns).astype(np.int32), starts
        rows = LinearConstraint(csr_array(entries, shape=(len(lows), self.width)), lows, highs)
        # HiGHS's presolve calls some of these programs infeasible that are not.
        options = {"presolve": False, "mip_rel_gap": 0, "node_limit": _MOST_NODES}
        found = milp(
            costs, integrality=is_whole, bounds=Bounds(0, tops), constraints=rows, options=options
        )
        return {0: found.x, 2: np.zeros(0)}.get(found.status)


class _Term(NamedTuple):
    """ln(1 - exp(-d)), which counts if the column `grade` is 1. The column `loss` is minus it."""

    grade: Ints
    loss: Ints
    least: float
    cells: Ints
    steps: Floats
    """d is `least`, plus the steps of those `cells` that are 1."""

    def bound(self, program: _Program, start: float, rises: Floats) -> None:
        """Keep the term under `start` plus the `rises` of the cells that are 1."""
        if start < 0:
            rises = np.minimum(rises, -start)
            program.require(0, np.inf, (self.loss, 1), (self.grade, start), (self.cells, rises))

    def touch(self, program: _Program, at: float) -> None:
        """Add the tangent where d is `at`."""
        scale = math.expm1(at)
        with np.errstate(over="ignore"):
            self.bound(program, _log_on(at) + (self.least - at) / scale, self.steps / scale)


def best_states(engine: Engine, case: Case, asked: Ints) -> Codes | None:
    """Return the best states of `asked`: any, if `case` is impossible; or None if too hard.

    It is too hard whenever some other variable that matters would have to be summed out.
    """
    model, graph = engine.model, engine.graph
    active, live = engine.relevant(case, asked)
    links = {link for chain in model.chains.values() for link in chain.links[:-1]}
    factors = [f for f in np.flatnonzero(active).tolist() if f - graph.fed not in links]
    chains = [model.chains[f - graph.fed] for f in factors if f - graph.fed in model.chains]
    scopes = {
        f: graph.members[graph.starts[f] : graph.starts[f + 1]].tolist()
        for f in factors
        if f - graph.fed not in model.chains
    }
    members = {v for scope in scopes.values() for v in scope}
    members |= {v for chain in chains for v in (*chain.causes, chain.links[-1])}
    allowed = {
        v: np.flatnonzero(live[graph.first[v] : graph.first[v + 1]]) for v in sorted(members)
    }
    summed = members - set(asked.tolist())
    pairs = [(cause, chain.links[-1]) for chain in chains for cause in chain.causes]
    size = sum(math.prod(len(allowed[v]) for v in scope) for scope in (*scopes.values(), *pairs))
    if size > _MOST_CELLS or any(len(allowed[variable]) > 1 for variable in summed):
        return None

    problem = _Assignment(allowed)
    for factor, scope in scopes.items():
        shape = model.shape(scope)
        if factor < graph.fed:
            logs = case.weights[engine.slots[factor] : engine.slots[factor + 1]]
        else:
            logs = log_of(graph.tables[graph.offsets[factor] :][: math.prod(shape)])
        if scope:
            problem.add_factor(scope, logs.reshape(shape))
    terms = [term for chain in chains for term in problem.add_chain(chain)]
    if (point := _refined(problem, terms)) is None:
        return None
    chosen = {v: point[at].argmax() if len(point) else 0 for v, at in problem.states.items()}
    return np.array(
        [allowed[v][chosen[v]] if v in allowed else 0 for v in asked.tolist()], np.int32
    )


class _Assignment(_Program):
    """A column for each allowed state of each variable, of which just one is 1."""

    def __init__(self, allowed: dict[int, Ints]) -> None:
        super().__init__()
        self.allowed = allowed
        self.states = {variable: self.columns(len(own)) for variable, own in allowed.items()}
        for columns in self.states.values():
            self.whole.append(columns)
            self.require(1, 1, (columns, 1))

    def add_factor(self, scope: Sequence[int], logs: Floats) -> Ints:
        """Add a table to the objective. Return the column that is 1 at each allowed cell."""
        logs = logs[np.ix_(*[self.allowed[variable] for variable in scope])]
        free = [axis for axis, size in enumerate(logs.shape) if size > 1] or [0]
        if len(free) == 1:
            cells = self.states[scope[free[0]]].reshape(logs.shape)
        else:
            cells = self.columns(*logs.shape)
            for axis in free:
                for state, column in enumerate(self.states[scope[axis]]):
                    self.require(0, 0, (cells.take(state, axis), 1), (column, -1))
        self.gains.append((cells.ravel(), logs.ravel()))
        return cells

    def add_chain(self, chain: Chain) -> Iterator[_Term]:
        """Add the linear part of a noisy node, and yield the term of each grade but absent."""
        effect, grades = chain.links[-1], chain.noisy.grades
        at_most, steps = _cumulative(chain.noisy.leak[None], grades)
        self.add_factor([effect], at_most[0])
        least = steps[0, self.allowed[effect]]
        cells, rises = [], []
        for cause, proposals in zip(chain.causes, chain.noisy.proposals, strict=True):
            at_most, steps = _cumulative(proposals, grades)
            steps = steps[np.ix_(self.allowed[cause], self.allowed[effect])]
            own = self.add_factor([cause, effect], at_most)
            lowest = steps.min(axis=0)
            least = least + lowest
            if len(steps) > 1:
                cells.append(own)
                rises.append(steps - np.where(lowest < np.inf, lowest, 0))
        none = np.zeros((0, len(least)))
        by_grade = np.vstack([none, *cells]).astype(np.int64).T, np.vstack([none, *rises]).T
        for grade, start, own, rise in zip(self.states[effect], least, *by_grade, strict=True):
            if start < np.inf:
                loss = self.columns(1)
                self.gains.append((loss, np.full(1, -1.0)))
                yield _Term(grade, loss, float(start), own[rise > 0], rise[rise > 0])


def _cumulative(proposals: Floats, grades: Ints) -> tuple[Floats, Floats]:
    """Return ln P(at most each grade), and how far that is above the same for the grade below."""
    ranked = proposals[:, grades[::-1]]
    at_most = ranked.cumsum(axis=1)
    below = np.column_stack([np.zeros(len(ranked)), at_most[:, :-1]])
    odds = np.divide(ranked, below, out=np.full(ranked.shape, np.inf), where=below > 0)
    back = grades[::-1].argsort()
    return log_of(at_most)[:, back], np.log1p(odds)[:, back]


def _refined(program: _Program, terms: Sequence[_Term]) -> Floats | None:
    """Return `program.solve()`, once no term is rated too highly there."""
    for term in terms:
        if term.least == 0:
            program.require(0, np.inf, (term.cells, 1), (term.grade, -1))
        # Causes together add no more than they would one by one.
        start = _log_on(term.least or term.steps.min(initial=np.inf))
        term.bound(program, start, _log_on(term.least + term.steps) - start)
        for at in _FIRST_TANGENTS[term.least < _FIRST_TANGENTS]:
            term.touch(program, at)
    touched: set[tuple[int, float]] = set()
    while (point := program.solve()) is not None and len(point):
        is_on: Flags = point > 0.5
        count = len(touched)
        for number, term in enumerate(terms):
            total = term.least + term.steps[is_on[term.cells]].sum()
            is_over = is_on[term.grade] and point[term.loss].item() + _log_on(total) < -_SLACK
            if is_over and (number, total) not in touched:
                touched.add((number, total))
                term.touch(program, total)
        if len(touched) == count:
            break
    return point


def _log_on(d: Floats | float) -> Any:
    return log_of(-np.expm1(-d))
