"""How a Bayes net answers where Gaussian variables are asked about, or depend on one another.

A childless node with an ordinary density is a *leaf*: its evidence is a likelihood over its
parents. Any other Gaussian node is *linked*, and its evidence goes through `inference.gaussian`.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Codes, Floats
from pgm.data.evidence import Data, Findings, evidence_items
from pgm.data.states import label_index
from pgm.data.table import joint_index
from pgm.errors import EvidenceError, ImpossibleEvidenceError, TooLargeError, listing
from pgm.factors.observations import Observations
from pgm.graph.variables import Name, is_name
from pgm.inference.batch import Batch
from pgm.inference.case import Case, Engine
from pgm.inference.gaussian.case import MixedCase, MixedEngine
from pgm.inference.gaussian.particles import particles
from pgm.inference.gaussian.pieces import Numbers, Piece, TooManyPartsError
from pgm.inference.gaussian.rows import Group, groups
from pgm.inference.gaussian.standing import StandingPlan
from pgm.inference.importance import Estimate
from pgm.inference.marginals import marginals
from pgm.inference.plan import TooWideError
from pgm.kernels.gaussian.givens import GAUSSIAN_MARGINALS
from pgm.kernels.gaussian.tuning import ENTRY_SECONDS
from pgm.memory import in_bytes, memory_limit, require
from pgm.networks.normal_mixture import NormalMixture, entry_labels
from pgm.networks.queries import refusing
from pgm.networks.results import Marginals, QueryPlan, count_text
from pgm.networks.row_queries import RowQueries
from pgm.nodes.gaussian import Gaussian


class NumericQueries(RowQueries):
    """The steps of each question that Gaussian variables change."""

    @cached_property
    def _gaussians(self) -> dict[int, Gaussian]:
        nodes = enumerate(self._observables)
        return {v: node for v, node in nodes if isinstance(node, Gaussian) and node._is_normal}

    @property
    def _gaussian_names(self) -> list[Name]:
        return [node.name for node in self._gaussians.values()]

    @cached_property
    def _linked(self) -> set[int]:
        links = self._engine_model.numeric_parents.values()
        parents = {parent for each in links for parent, _ in each}
        return parents | {v for v, node in self._gaussians.items() if not node._is_leaf_like}

    @cached_property
    def _mixed_engine(self) -> MixedEngine:
        return MixedEngine(self._engine, self._topological_order)

    def _too_large(self, error: TooWideError) -> TooLargeError:
        if not isinstance(error, TooManyPartsError) or not len(error.variables):
            return super()._too_large(error)
        parts = math.prod(self._engine_model.shape(error.variables))
        names = [self._names.names[variable] for variable in error.variables]
        return TooLargeError(
            f"The exact answer is a mixture of {count_text(min(parts, 1e300))} normals, one for "
            f"each combination of {listing(names)}. It needs {in_bytes(error.size)}, and the limit "
            f"is {in_bytes(memory_limit())}. Use estimate() to sample, or observe some of these."
        )

    def _numeric_asked(self, variables: Any) -> list[int]:
        if not self._gaussians:
            return []
        asked = self._names.asked(variables)
        if self._gaussians.keys().isdisjoint(asked):
            return []
        if others := [self._names.names[v] for v in asked if v not in self._gaussians]:
            raise EvidenceError(
                f"Ask about {listing(others)} apart from the Gaussian variables. The `mixture` of "
                "their answer lists it by the states of the discrete variables that it depends on."
            )
        return asked

    def _labels(self, asked: Sequence[int]) -> list[Any]:
        return entry_labels([self._gaussians[variable] for variable in asked])[0]

    def _answer_labels(self, variables: Any, asked: Sequence[int]) -> tuple[list[Any], bool]:
        return entry_labels([self._gaussians[variable] for variable in asked], is_name(variables))

    def _posed(
        self, seen: Findings, do: Any, asked: Collection[int] = (), event: Collection[int] = ()
    ) -> MixedCase:
        """Return the case, in which any leaves that are `asked` about count as linked."""
        done = self._read_case(do)
        forced = {v: values for v, values in done.values.items() if v in self._gaussians}
        values = {v: x for v, x in seen.values.items() if v in self._linked or v in asked}
        for variable, value in forced.items():
            if np.isnan(value).any():
                raise EvidenceError(f"do= must set every entry of {self._names.names[variable]}.")
            if (abs(seen.values.get(variable, value) - value) > 0).any():
                name = self._names.names[variable]
                raise ImpossibleEvidenceError(f"{name} is set by do=, and seen with another value.")
        values = {v: value.reshape(1, -1) for v, value in (values | forced).items()}
        leaves = {v: value for v, value in seen.values.items() if v not in values}
        actions = {n: x for n, x in evidence_items(do) if self._names.position(n) not in forced}
        case = self._weighed(Findings(seen.states, seen.uncertain, leaves), actions or None)
        cut = {*forced, *case.cut.tolist()}
        states = seen.states | done.states
        late = set(event) - cut
        numbers = Numbers(self._mixed_engine.graph, 1, values, states, cut, late)
        return MixedCase(self._mixed_engine, case, numbers)

    def _needs_numbers(self, seen: Findings, do: Any) -> bool:
        is_linked = bool(seen.values) and not self._linked.isdisjoint(seen.values)
        return is_linked or (do is not None and bool(self._gaussians))

    def _problem(self, seen: Findings, do: Any, with_total: bool = False) -> tuple[Engine, Case]:
        if not self._needs_numbers(seen, do):
            return super()._problem(seen, do)
        mixed = self._posed(seen, do)
        return mixed.discrete(mixed.tables(with_total))

    def _mixture(self, variables: Any, given: Any, do: Any) -> NormalMixture | None:
        if not (asked := self._numeric_asked(variables)):
            return None
        self._require_identified(asked, given, do)
        found = self._posed(self._read_case(given), do, asked).mixture(asked)
        if found is None:
            raise self._impossible(given, do)
        switches, weights, normals = found
        levels = [self._domains[switch].index for switch in switches]
        parts = pd.Series(weights, joint_index(levels) if levels else None)
        return NormalMixture(parts, normals, *self._answer_labels(variables, asked))

    def _marginals(self, seen: Findings, do: Any) -> Marginals | None:
        if not self._gaussians:
            return super()._marginals(seen, do)
        is_quick = self._linked and do is None and GAUSSIAN_MARGINALS.pays(self._numpy_seconds)
        if is_quick and (found := self._standing_marginals(seen)) is not None:
            return found
        posteriors = marginals(*self._problem(seen, do))
        if posteriors is None:
            return None
        moments = partial(self._moments_given, seen, dict(evidence_items(do)))
        return Marginals(self._layout, posteriors[: self._slots[-1]], moments)

    @property
    def _numpy_seconds(self) -> float:
        return ENTRY_SECONDS * len(self._gaussians)

    @cached_property
    def _standing_plan(self) -> StandingPlan | None:
        return StandingPlan.of(self._mixed_engine, list(self._gaussians))

    def _standing_marginals(self, seen: Findings) -> Marginals | None:
        if self._standing_plan is None:
            return None
        values = {v: value for v, value in seen.values.items() if v in self._gaussians}
        others = {v: value for v, value in seen.values.items() if v not in values}
        case = self._weighed(Findings(seen.states, seen.uncertain, others))
        if (found := self._standing_plan.marginals(case, values)) is None:
            return None
        return Marginals(self._layout, found[0], partial(self._moment_frame, found[1]))

    @refusing
    def _moments_given(self, seen: Findings, do: Any) -> pd.DataFrame:
        whole = {v: x for v, x in seen.values.items() if not np.isnan(x).any()}
        asked = [v for v in self._gaussians if v not in whole]
        with GAUSSIAN_MARGINALS.doing_without():
            found = self._posed(seen, do, set(asked)).moments(asked)
        found |= {v: np.column_stack([x.ravel(), np.zeros(x.size)]) for v, x in whole.items()}
        return self._moment_frame(np.concatenate([found[v] for v in self._gaussians]))

    def _moment_frame(self, moments: Floats) -> pd.DataFrame:
        rows, columns = self._moment_labels
        return pd.DataFrame(moments, rows.view(), columns.view(), copy=False)

    @cached_property
    def _moment_labels(self) -> tuple[pd.Index, pd.Index]:
        names = label_index(self._labels(list(self._gaussians)), "variable")
        return names, pd.Index(["mean", "std"])

    def _log_conditional(self, event: Findings, seen: Findings, do: Any) -> float | None:
        if not (self._needs_numbers(seen, do) or self._needs_numbers(event, do)):
            return super()._log_conditional(event, seen, do)
        known = self._posed(seen, do)
        tables = known.tables(with_total=True)
        if (log_known := known.log_total(tables)) == -math.inf:
            return None
        is_exact = not all(self._gaussians[v]._linear.stds.all() for v in self._linked)
        values = Findings(seen.states, seen.uncertain, seen.values | event.values)
        try:
            both = self._posed(values, do, event=event.values if is_exact else ())
        except ImpossibleEvidenceError:
            return -math.inf
        states = self._weighed(Findings(event.states, event.uncertain)).weights
        both.case = Case(both.case.weights + states, both.case.cut)
        return both.log_total(both.tables(with_total=True, given=tables)) - log_known

    def _drawn_numbers(
        self, seen: Findings, do: Any, states: Codes, rng: np.random.Generator
    ) -> dict[int, Any]:
        if not (self._linked or self._needs_numbers(seen, do)):
            return {}
        mixed = self._posed(seen, do)
        known = self._linked | mixed.numbers.values.keys()
        asked = [variable for variable in self._topological_order if variable in known]
        codes = {variable: states[variable] for variable in self._domains}
        found = mixed.draws(asked, codes, states.shape[1], rng)
        return {v: list(x) if self._gaussians[v].components else x[:, 0] for v, x in found.items()}

    def _estimate_states(
        self, targets: Sequence[int], seen: Findings, do: Any, count: int, rng: np.random.Generator
    ) -> Estimate | None:
        if not self._needs_numbers(seen, do):
            return super()._estimate_states(targets, seen, do, count, rng)
        found = particles(self._posed(seen, do), targets, (), count, rng)
        if found is None:
            return None
        estimate = found.of_states(math.prod(self._engine_model.shape(targets)))
        is_known = (seen.states | self._read_case(do).states).keys() >= set(targets)
        return estimate._replace(errors=estimate.errors * (not is_known))

    def _estimate(
        self, variables: Any, seen: Findings, do: Any, count: int, rng: np.random.Generator
    ) -> pd.DataFrame | None:
        if not (asked := self._numeric_asked(variables)):
            return super()._estimate(variables, seen, do, count, rng)
        labels = self._labels(asked)
        require(96 * count * len(labels), "This estimate", "Ask for fewer samples or variables.")
        if (found := particles(self._posed(seen, do, asked), (), asked, count, rng)) is None:
            return None
        columns, effective_samples = found.of_numbers()
        frame = pd.DataFrame(columns.T, label_index(labels, "variable"), ["mean", "std", "error"])
        frame.attrs["effective_samples"] = effective_samples
        return frame

    def _plan(self, variables: Any, seen: Findings, do: Any) -> QueryPlan:
        asked = self._numeric_asked(variables)
        if not (asked or self._needs_numbers(seen, do)):
            return super()._plan(variables, seen, do)
        mixed = self._posed(seen, do, asked)
        own = mixed.numbers.piece(asked)
        pieces = [*(piece for piece in mixed.numbers.pieces() if piece.switches), own]
        largest = max(pieces, key=Piece.row_bytes)
        largest.require_memory()
        # Any weights that differ have the same plan.
        tables = {piece.switches: -np.eye(1, piece.parts) for piece in pieces[:-1]}
        targets = list(own.switches) if asked else self._asked(variables)
        found = self._plan_of(*mixed.discrete(tables), targets)
        numbers = [mixed.numbers.graph.owner(entry) for piece in pieces for entry in piece.plan[0]]
        order = [self._names.names[v] for v in dict.fromkeys(numbers) if v not in asked]
        work = sum(piece.parts * len(piece.plan[0]) * piece.plan[1] ** 2 for piece in pieces)
        memory = max(found.memory, int(largest.row_bytes()))
        return replace(
            found, order=(*order, *found.order), operations=found.operations + work, memory=memory
        )

    def _groups(
        self, data: Data, seen: Observations, asked: Sequence[int] = (), with_total: bool = False
    ) -> Iterator[Group]:
        """Yield groups of the rows of `data`, with the evidence `seen` on states and leaves."""
        linked = [v for v in data.values if v in self._linked or v in asked]
        values = {v: np.column_stack([data.values[v]]) for v in linked}
        leaves = {v: each for v, each in seen.likelihoods.items() if v not in values}
        seen = Observations(seen.count, seen.codes, leaves)
        return groups(self._mixed_engine.graph, seen, values, asked, with_total)

    def _posteriors(
        self, data: Data, seen: Observations, kept: Sequence[int] = ()
    ) -> tuple[Floats, Floats]:
        if self._linked.isdisjoint(data.values):
            return super()._posteriors(data, seen, kept)
        log_totals = np.empty(data.count)
        joints = np.empty((data.count, math.prod(self._engine_model.shape(kept))))
        for group in self._groups(data, seen, with_total=not kept):
            log_totals[group.rows], joints[group.rows] = group.weights(tuple(kept))
        return log_totals, joints

    def _best_states(
        self, data: Data, seen: Observations, best: Sequence[int]
    ) -> tuple[Floats, Codes]:
        if self._linked.isdisjoint(data.values):
            return super()._best_states(data, seen, best)
        log_totals = np.empty(data.count)
        states = np.empty((len(best), data.count), np.int32)
        for group in self._groups(data, seen):
            found = Batch(*group.discrete, best=best).best_states()
            log_totals[group.rows], states[:, group.rows] = found
        return log_totals, states

    def _predict_numbers(self, rows: Any, variables: Any, unknown: str) -> Any:
        if not (asked := self._numeric_asked(variables)):
            return None
        data = self._read(rows, unknown, without=asked)
        labels, is_scalar = self._answer_labels(variables, asked)
        log_totals = np.empty(data.count)
        means = np.empty((data.count, len(labels)))
        for group in self._groups(data, data.observations(self._observables), asked):
            log_totals[group.rows], means[group.rows] = group.means(asked)
        self._require_possible(data, log_totals)
        if is_scalar:
            return pd.Series(means[:, 0], data.index, name=labels[0])
        return pd.DataFrame(means, data.index, label_index(labels))

    def _is_leaf(self, variable: int) -> bool:
        return variable not in self._linked

    def _expected_numbers(self, data: Data, seen: Observations) -> dict[int, Floats]:
        asked = [v for v in data.values if v in self._linked and np.isnan(data.values[v]).any()]
        found = super()._expected_numbers(data, seen)
        found |= {variable: data.values[variable].copy() for variable in asked}
        for group in self._groups(data, seen, asked) if asked else ():
            holed = [variable for variable in asked if group.numbers.unknown(variable)]
            scopes = {variable: group.numbers.graph.entries(variable) for variable in holed}
            for variable, _, weights, normals in group.families(scopes):
                known = found[variable][group.rows]
                means = np.einsum("rp,rpe->re", weights, normals.means).reshape(known.shape)
                found[variable][group.rows] = np.where(np.isnan(known), means, known)
        return found
