"""`effect`: how much a treatment changes an outcome, from a causal graph and a table of data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Codes, Floats
from pgm.checks import interval_level
from pgm.data.forms import Kinds, Rows
from pgm.data.frames import as_frame, labels_of
from pgm.data.kinds import read_kinds, read_states
from pgm.data.states import States
from pgm.data.survey import Survey
from pgm.errors import (
    EvidenceError,
    ImpossibleEvidenceError,
    ModelError,
    NotIdentifiedError,
    TooLargeError,
    count_of,
    listing,
    nearest,
)
from pgm.graph.dag import DAG, GraphLike, as_dag
from pgm.graph.formula import Formula, mentioned
from pgm.graph.identification import adjustment_formula
from pgm.graph.variables import Name, Names, Variables
from pgm.kernels.randomness import Seed, generator
from pgm.learning.estimators import PlugIn, Regression
from pgm.learning.observed import refuse_holes
from pgm.learning.progress import with_progress
from pgm.learning.weights import Weights, split_weights, weighed_rows

_BATCH = 2_000_000
"""About how many numbers the resamples that are worked out together may hold."""


@dataclass(frozen=True)
class Effect:
    """An estimate of the change in the mean outcome. It prints with what was compared, and how."""

    estimate: float
    interval: tuple[float, float]
    """The central part, of size `level`, of the estimates from a bootstrap."""
    level: float
    method: str
    """"adjustment", "regression adjustment" or "formula"."""
    adjusted: tuple[Name, ...] | None
    """The variables adjusted for; None if no set is valid."""
    _contrast: str

    def __repr__(self) -> str:
        low, high = self.interval
        how = f"By {self.method}" if self.adjusted is not None else "By the formula of identify"
        if self.adjusted is not None:
            how += f" for {', '.join(map(str, self.adjusted)) or 'nothing'}"
        interval = f"{100 * self.level:g}% interval {low:.4g} to {high:.4g}"
        return f"{self._contrast} by {self.estimate:.4g} ({interval}).\n{how}."


def effect(
    dag: GraphLike,
    data: Rows,
    treatment: Name | None = None,
    outcome: Name | None = None,
    *,
    adjusted: Names | None = None,
    regression: bool = False,
    kinds: Kinds | None = None,
    weights: Weights | None = None,
    level: float = 0.95,
    samples: int = 1000,
    seed: Seed = 0,
) -> Effect:
    """Estimate how much a treatment changes the mean outcome.

    It adjusts for a minimal set where one is valid, and otherwise uses the formula of `identify`.
    Discrete variables are counted. If the treatment or the set has measurements, it fits a line.

    Parameters
    ----------
    dag
        A `DAG`, or anything that it takes.
    data
        A row for each case. A variable that has no column is taken to be hidden.
    treatment
        Two states, for True less False or else the second less the first; or numbers, for the
        effect of one unit. It defaults to the graph's exposure.
    outcome
        Numbers, or two states, which count in the same way as 1 and 0. It defaults to the graph's.
    adjusted
        A set of your own to adjust for, which must be valid.
    regression
        Fit a line even if all is discrete, as when some strata have no treated cases.
    kinds
        `{variable: "categorical" | "gaussian"}`, where a column could be either.
    weights
        The number of cases that each row stands for, or the column that holds it.
    level, samples, seed
        The size of the interval, and the draws of the Bayesian bootstrap that gives it.

    Returns
    -------
    Effect
        With `estimate`, `interval`, `method` and `adjusted`.

    Raises
    ------
    NotIdentifiedError
        If the effect does not follow from the variables that `data` has.

    Examples
    --------
    >>> rows = {"Old": [0, 0, 0, 1, 1, 1], "Drug": [0, 0, 1, 0, 1, 1], "Pain": [2, 2, 1, 6, 5, 5]}
    >>> round(effect("Old -> {Drug, Pain}; Drug -> Pain", rows, "Drug", "Pain").estimate, 6)
    -1.0
    """
    level = interval_level(level)
    samples = count_of("samples", samples, least=2)
    rng = generator(seed)
    graph = as_dag(dag)
    frame, counts = split_weights(weighed_rows(as_frame(data), weights, graph.variables))
    route = _Route(graph, frame, treatment, outcome, adjusted)
    table = _Table(graph, frame, route, kinds, np.ones(len(frame)) if counts is None else counts)
    try:
        estimator = table.estimator(regression)
        [estimate] = estimator(table.counts[None])
    except (ImpossibleEvidenceError, TooLargeError) as error:
        if route.adjusted is None or table.is_regression(regression):
            raise
        advice = "To assume that their effects add up, pass regression=True."
        raise type(error)(f"{error} {advice}") from None
    draws = _bootstrap(estimator, table.counts, samples, rng)
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2]).tolist()
    method = "formula" if route.adjusted is None else "adjustment"
    if isinstance(estimator, Regression):
        method = "regression adjustment"
    return Effect(float(estimate), (low, high), level, method, route.adjusted, table.contrast)


def _bootstrap(
    estimator: PlugIn | Regression, counts: Floats, samples: int, rng: np.random.Generator
) -> Floats:
    """Return estimates under Dirichlet weights, which unlike drawn rows never empty a stratum."""
    batch = max(_BATCH // estimator.size, 1)
    repeated = np.flatnonzero(counts != 1)
    estimates = []
    for done in with_progress(range(0, samples, batch), "Bootstrap"):
        count = min(batch, samples - done)
        weights = rng.standard_exponential((count, len(counts)))
        weights[:, repeated] = rng.standard_gamma(counts[repeated], (count, len(repeated)))
        estimates.append(estimator(weights))
    return np.concatenate(estimates)


class _Route:
    """The `formula` for an effect, and the set `adjusted` for if it is that of an adjustment."""

    def __init__(
        self,
        dag: DAG,
        frame: pd.DataFrame,
        treatment: Name | None,
        outcome: Name | None,
        adjusted: Names | None,
    ) -> None:
        graph = dag._structure
        study, _ = dag._study(treatment, outcome, "total")
        if len(study.treatments) > 1 or len(study.outcomes) > 1:
            raise ModelError("An effect is of one treatment on one outcome. Name those two.")
        [self.treatment] = study.treatments
        [self.outcome] = study.outcomes
        x, y = graph.named([self.treatment, self.outcome])
        present = {graph.names.find(label) for label in labels_of(frame)}
        present |= {self.treatment, self.outcome, *graph.hidden, *study.selected}
        absent = graph.named(node for node in range(len(dag.variables)) if node not in present)
        self.adjusted = self._valid_set(dag, x, y, adjusted, absent)
        self.formula: Formula
        if self.adjusted is not None:
            nodes = graph.names.select(self.adjusted)
            self.formula = adjustment_formula(study.outcomes, study.treatments, nodes)
            return
        seen = DAG(dag, hidden=absent)
        found = seen.check_adjustment(x, y, ()) if dag.selected else seen.identify(y, x)
        if not found:
            lacking = f"\nThe data has no column for {listing(absent)}." if absent else ""
            for label in labels_of(frame):
                if graph.names.find(label) is None and (name := nearest(label, absent, cutoff=0.8)):
                    lacking += f" Should {label!r} be renamed {name!r}?"
            raise NotIdentifiedError(f"{found}{lacking}")
        self.formula = seen.identify(y, x)._found.formula

    @staticmethod
    def _valid_set(
        dag: DAG, x: Name, y: Name, adjusted: Names | None, absent: Sequence[Name]
    ) -> tuple[Name, ...] | None:
        if adjusted is not None:
            if not (verdict := dag.check_adjustment(x, y, adjusted)):
                raise ModelError(str(verdict))
            return verdict.adjusted
        found = dag.adjustment_set(x, y, absent)
        if found is None and dag.adjusted:
            return DAG(dag, adjusted=()).adjustment_set(x, y, absent)
        return found


class _Table:
    """The distinct rows of the columns that a route needs, and their `counts`."""

    def __init__(
        self, dag: DAG, frame: pd.DataFrame, route: _Route, kinds: Kinds | None, counts: Floats
    ) -> None:
        self._route = route
        names = dag.variables
        nodes = sorted(mentioned(route.formula) | {route.treatment})
        x = names[route.treatment]
        y = names[route.outcome]
        declared = read_kinds(kinds, dag._structure.names, others=labels_of(frame))
        # The two ends are numbers if they can be, so the rule for a column's kind has no part.
        ends = dict.fromkeys([x, y], "gaussian")
        survey = Survey(frame, Variables(names[node] for node in nodes), declared | ends)
        treatment, compared = _scored(survey.columns[x], x, declared.get(x), is_treatment=True)
        outcome, counted = _scored(survey.columns[y], y, declared.get(y), is_treatment=False)
        columns = {route.treatment: treatment, route.outcome: outcome}
        self._states: dict[int, States] = {}
        for node in nodes:
            if (name := names[node]) in survey.domains:
                self._states[node] = survey.domains[name]
                columns[node] = np.where(survey.codes[name] == MISSING, np.nan, survey.codes[name])
            elif node not in columns:
                columns[node] = _numbers(survey.columns[name], name)
        refuse_holes({names[node]: np.isnan(column) for node, column in columns.items()})
        distinct = pd.Series(counts).groupby(list(columns.values()), sort=True).sum()
        self.counts: Floats = np.asarray(distinct, np.float64)
        rows = distinct.index.to_frame().to_numpy(np.float64)
        self._columns: dict[int, Floats] = dict(zip(columns, rows.T, strict=True))
        if compared:
            self._states[route.treatment] = compared
        self._measured = sorted(mentioned(route.formula).difference(self._states, [route.outcome]))
        self._measured_names = [names[node] for node in self._measured]
        cause = f"{x} = {compared[1]!r}, not {compared[0]!r}," if compared else f"A unit of {x}"
        changed = f"P({y} = {counted[1]!r})" if counted else f"the mean of {y}"
        self.contrast = f"{cause} changes {changed}"

    def is_regression(self, asked: bool) -> bool:
        return asked or bool(self._measured)

    def estimator(self, regression: bool) -> PlugIn | Regression:
        route = self._route
        values = self._columns[route.outcome]
        codes: dict[int, Codes] = {v: self._columns[v].astype(np.int32) for v in self._states}
        if not self.is_regression(regression):
            return PlugIn(
                route.formula, self._states, codes, route.treatment, route.outcome, values
            )
        if route.adjusted is None:
            advice = f" Cut {listing(self._measured_names)} into ranges." if self._measured else ""
            raise EvidenceError(
                "No adjustment set is valid, so no regression is. The formula for this effect "
                f"needs discrete variables, and a treatment with two states.{advice}"
            )
        measured = [self._columns[node] for node in self._measured if node != route.treatment]
        two_states = codes.pop(route.treatment, None) is not None
        treatment = self._columns[route.treatment]
        return Regression(treatment, values, measured, list(codes.values()), two_states)


def _scored(
    column: "pd.Series[float]", name: Name, kind: str | None, is_treatment: bool
) -> tuple[Floats, States | None]:
    """Return a treatment or outcome as numbers, and any two states that 0 and 1 stand for."""
    column = column.infer_objects()
    is_numeric = column.dtype.kind in "iuf" and kind != "categorical"
    is_pair = is_treatment and kind is None and column.nunique() == 2
    if is_treatment and column.nunique() < 2:
        raise EvidenceError(
            f"{name} never varies in the data, which so says nothing of its effect."
        )
    if is_numeric and not is_pair:
        return _numbers(column, name), None
    states, codes = read_states(column, name)
    held = np.unique(codes[codes != MISSING]).tolist() if len(states) > 2 else range(len(states))
    if len(held) != 2:
        # Keeping some of the outcomes would select the cases by their result, and bias the effect.
        way = "Keep the rows of two, or compare" if is_treatment else "Compare"
        raise EvidenceError(
            f"{name} has the states {listing([states[at] for at in held])}, and an effect needs "
            f"two, or numbers. {way} one with the rest, as in data[{name!r}] == {states[0]!r}."
        )
    first, second = reversed(held) if states[held[0]] is True else held
    scores = np.where(codes == MISSING, np.nan, codes == second)
    return scores, States(name, [states[first], states[second]])


def _numbers(column: "pd.Series[float]", name: Name) -> Floats:
    values = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if column.dtype.kind in "mM" or (~np.isfinite(values) & column.notna().to_numpy()).any():
        raise EvidenceError(f"The column {name!r} must hold finite numbers.")
    return values
