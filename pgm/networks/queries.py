"""The questions that Bayes nets and Markov networks both answer about one case."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from pgm.arrays import Codes, Flags, Floats, row_numbers
from pgm.data.evidence import Findings, Observable, describe, evidence_items, read_case
from pgm.data.forms import Evidence
from pgm.data.states import States, is_missing
from pgm.errors import (
    ConvergenceError,
    EvidenceError,
    ImpossibleEvidenceError,
    ModelError,
    TooLargeError,
    count_of,
    listing,
)
from pgm.factors.factor_graph import FactorGraph
from pgm.graph.variables import Name, Names, Variables
from pgm.inference.assignments import draws, most_likely
from pgm.inference.case import NONE, Case, Engine
from pgm.inference.gaussian.posteriors import UndeterminedError
from pgm.inference.importance import Estimate, estimate
from pgm.inference.marginals import marginals, posterior
from pgm.inference.ordering import HOPELESS, greedy
from pgm.inference.plan import TooWideError
from pgm.kernels.randomness import Seed, generator, kernel_seed
from pgm.memory import in_bytes, memory_limit, require
from pgm.networks.normal_mixture import NormalMixture
from pgm.networks.results import (
    Explanation,
    Marginals,
    QueryPlan,
    StateLayout,
    distribution,
    distributions,
)

F = TypeVar("F", bound=Callable[..., Any])

_PLAN_CEILING = 2.0**200


def refusing(method: F) -> F:
    """Make a method word the engine's refusals, with its model's `_too_large`."""

    @wraps(method)
    def worded(self: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return method(self, *args, **kwargs)
        except TooWideError as error:
            raise self._too_large(error) from None
        except UndeterminedError as error:
            raise EvidenceError(
                f"{self._names.names[error.variable]} has no distribution yet: the evidence does "
                "not settle its flat prior, or that of an ancestor. Observe more, or give that "
                "prior a finite spread."
            ) from None

    return cast(F, worded)


def too_large(error: TooWideError, names: Sequence[Any], advice: str) -> TooLargeError:
    """Return the refusal of a plan whose largest table is over `names`."""
    return TooLargeError(
        f"An exact answer needs {'over ' * error.at_least}{in_bytes(error.size)}, and the limit "
        f"is {in_bytes(memory_limit())}. Its largest table joins {len(names)} variables: "
        f"{listing(names)}. {advice} pgm.set_memory_limit changes the limit."
    )


def discrete(names: Variables, observables: Sequence[Any], asked: Any) -> list[int]:
    """Return the positions of the variables that a question asks about."""
    targets = names.asked(asked)
    for target in targets:
        if not isinstance(observables[target], States):
            raise EvidenceError(
                f"{names.names[target]} has numbers and not states, so it can be observed or "
                "sampled, but not named here. If it is Gaussian, query and predict answer for it."
            )
    return targets


class Queries(ABC):
    """Exact inference by variable elimination, and sampling.

    Evidence is `{variable: value}`. A value is a state, a set of states, a `Likelihood`, a number
    for a numeric variable, or None if nothing was seen. `do=` sets variables by intervention.
    """

    _names: Variables

    @property
    @abstractmethod
    def _observables(self) -> Sequence[Observable]:
        """For each variable, its states, or its node if it has numbers."""

    @property
    @abstractmethod
    def _engine_model(self) -> FactorGraph:
        """The model as arrays."""

    @property
    def _topological_order(self) -> Sequence[int]:
        return range(len(self._names))

    def _complete(self, states: Codes, drawn: Flags, rng: np.random.Generator) -> None:
        """Draw the `states` that the evidence has no bearing on, and so are not yet `drawn`."""
        assert drawn.all()

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self._engine_model)

    @cached_property
    def _domains(self) -> dict[int, States]:
        return {v: each for v, each in enumerate(self._observables) if isinstance(each, States)}

    @cached_property
    def _slots(self) -> list[int]:
        return list(self._engine.slots.tolist())

    @cached_property
    def _ruled_out(self) -> memoryview:
        return np.full(self._slots[-1], -math.inf).data

    @cached_property
    def _distribution(self) -> Callable[[int, Floats], pd.Series]:
        return distributions(self._domains)

    @cached_property
    def _layout(self) -> StateLayout:
        return StateLayout(self._domains, self._engine.slots)

    def _names_of(self, variables: Sequence[int]) -> list[Any]:
        """Return the names of the engine's variables, the links of noisy nodes among them."""
        names = dict(enumerate(self._names))
        for effect, chain in self._engine_model.chains.items():
            for link, at in zip(chain.links[:-1], chain.order, strict=False):
                names[link] = f"{names[effect]} up to {names[chain.causes[at]]}"
        return [names[variable] for variable in variables]

    def _too_large(self, error: TooWideError) -> TooLargeError:
        names = self._names_of(sorted(error.variables))
        return too_large(error, names, "Use estimate() to sample, or observe some of these.")

    def _read_case(self, given: Any) -> Findings:
        return read_case(given, self._names, self._observables)

    def _case(self, given: Any, do: Any = None) -> Case:
        return self._weighed(self._read_case(given), do)

    def _weighed(self, seen: Findings, do: Any = None) -> Case:
        weights = self._engine.blank()
        slots = self._slots
        # A memoryview takes such small writes several times faster than its array.
        cells = weights.data
        for variable, state in seen.states.items():
            own = slice(slots[variable], slots[variable + 1])
            cells[own] = self._ruled_out[own]
            cells[own.start + state] = 0
        is_hard = not (seen.uncertain or seen.values)
        if not is_hard:
            for variable, logs in seen.log_weights(self._observables).items():
                weights[slots[variable] : slots[variable + 1]] = logs
        if do is None:
            return Case(weights, NONE, is_hard)
        actions = [(name, state) for name, state in evidence_items(do) if not is_missing(state)]
        if actions and not self._engine_model.directed:
            raise ModelError("A Markov network has no causes to cut, so it takes no do=.")
        cut = discrete(self._names, self._observables, [name for name, _ in actions])
        for variable, (_, state) in zip(cut, actions, strict=True):
            self._domains[variable].position(state)
        return Case(weights + self._case(do).weights, np.array(cut, np.int64), is_hard)

    def _require_identified(
        self, asked: Sequence[int] | None, given: Any, do: Any, one_by_one: bool = False
    ) -> None:
        """Raise if `do` cannot be answered for the variables `asked`, by default all observed."""
        return

    def _problem(self, seen: Findings, do: Any, with_total: bool = False) -> tuple[Engine, Case]:
        """Return the discrete problem. Its total is that of the evidence if `with_total`."""
        return self._engine, self._weighed(seen, do)

    def _log_conditional(self, event: Findings, seen: Findings, do: Any) -> float | None:
        return self._engine.log_conditional(self._weighed(event).weights, self._weighed(seen, do))

    def _estimate(
        self, variables: Any, seen: Findings, do: Any, count: int, rng: np.random.Generator
    ) -> pd.DataFrame | None:
        targets = self._asked(variables)
        cells = math.prod(len(self._domains[target]) for target in targets)
        require(48 * (count + cells), "This estimate", "Ask for fewer samples or variables.")
        if (found := self._estimate_states(targets, seen, do, count, rng)) is None:
            return None
        frame = distribution([self._domains[v] for v in targets], found.probabilities).to_frame()
        frame["error"] = found.errors
        frame.attrs["effective_samples"] = float(found.effective_samples)
        return frame

    def _estimate_states(
        self, targets: Sequence[int], seen: Findings, do: Any, count: int, rng: np.random.Generator
    ) -> Estimate | None:
        case = self._weighed(seen, do)
        order = self._topological_order
        return estimate(self._engine, case, targets, order, count, kernel_seed(rng))

    @property
    def _gaussian_names(self) -> Sequence[Name]:
        return ()

    def _numeric_asked(self, variables: Any) -> list[int]:
        """Return the positions of `variables` if they are Gaussian, and otherwise none."""
        return []

    def _mixture(self, variables: Any, given: Any, do: Any) -> NormalMixture | None:
        """Return the answer to `query`, if `variables` are Gaussian."""
        return None

    def _marginals(self, seen: Findings, do: Any) -> Marginals | None:
        posteriors = marginals(self._engine, self._weighed(seen, do))
        return None if posteriors is None else Marginals(self._layout, posteriors)

    def _drawn_numbers(
        self, seen: Findings, do: Any, states: Codes, rng: np.random.Generator
    ) -> dict[int, Any]:
        """Return columns of draws, given `states`, of the numbers that are linked to others."""
        return {}

    def _plan(self, variables: Any, seen: Findings, do: Any) -> QueryPlan:
        return self._plan_of(self._engine, self._weighed(seen, do), self._asked(variables))

    def _impossible(self, given: Any, do: Any = None) -> ImpossibleEvidenceError:
        seen, done = describe(given), describe(do)
        if not seen:
            return ImpossibleEvidenceError("The product of the factors is zero in every state.")
        return ImpossibleEvidenceError(
            f"The evidence {seen} has probability zero{f' under do({done})' * bool(done)}, so "
            "nothing follows from it. Check it against the zeros in the tables."
        )

    def _asked(self, variables: Any) -> list[int]:
        if not (targets := discrete(self._names, self._observables, variables)):
            raise EvidenceError("Name at least one variable to ask about.")
        return targets

    @refusing
    def query(
        self, variables: Names, given: Evidence | None = None, do: Evidence | None = None
    ) -> "pd.Series[float] | Any":
        """Return P(variables | given) by state. A list gives the joint, in the order asked.

        Parameters
        ----------
        variables
            One variable, or a list of discrete variables or of Gaussian ones.
        given
            The evidence, as `{variable: value}`. A value is a state, a set of states, a
            `Likelihood`, a number for a numeric variable, or None if nothing was seen.
        do
            The values of variables that are set by intervention, and so cut off from their parents.

        Returns
        -------
        Series or NormalMixture
            Probabilities by state, with an index level for each variable. For Gaussian variables,
            their exact distribution.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> sprinkler().query("Rain", given={"WetGrass": True}).round(3).to_dict()
        {True: 0.708, False: 0.292}
        """
        if (mixture := self._mixture(variables, given, do)) is not None:
            return mixture
        targets = self._asked(variables)
        self._require_identified(targets, given, do)
        joint = posterior(*self._problem(self._read_case(given), do), targets)
        if joint is None:
            raise self._impossible(given, do)
        if len(targets) == 1:
            return self._distribution(targets[0], joint)
        return distribution([self._domains[target] for target in targets], joint)

    @refusing
    def marginals(self, given: Evidence | None = None, do: Evidence | None = None) -> Marginals:
        """Return P(v | given) for every discrete variable v, at about the cost of three queries.

        Parameters
        ----------
        given, do
            Evidence and interventions, as in `query`.

        Returns
        -------
        Marginals
            A mapping from each discrete variable to its Series. Its `numeric` has the mean and std
            of each Gaussian variable.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> sprinkler().marginals({"WetGrass": True})["Cloudy"].round(3).to_dict()
        {True: 0.576, False: 0.424}
        """
        self._require_identified(None, given, do, one_by_one=True)
        found = self._marginals(self._read_case(given), do)
        if found is None:
            raise self._impossible(given, do)
        return found

    @refusing
    def log_probability(
        self, event: Evidence, given: Evidence | None = None, do: Evidence | None = None
    ) -> float:
        """Return ln P(event | given), or -inf. With numeric variables it is a log density.

        Parameters
        ----------
        event
            What to find the probability of, written like evidence.
        given, do
            Evidence and interventions, as in `query`.

        Returns
        -------
        float
            The natural logarithm, which is right even where the probability would underflow.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> round(sprinkler().log_probability({"Cloudy": True}), 3)
        -0.693
        """
        seen, asked = self._read_case(given), self._read_case(event)
        if both := seen.values.keys() & asked.values.keys():
            raise EvidenceError(f"{self._names.names[min(both)]} is in both event and given.")
        self._require_identified(asked.variables, given, do)
        found = self._log_conditional(asked, seen, do)
        if found is None:
            raise self._impossible(given, do)
        return found

    def probability(
        self, event: Evidence, given: Evidence | None = None, do: Evidence | None = None
    ) -> float:
        """Return P(event | given), where `event` is written like evidence.

        Parameters
        ----------
        event
            What to find the probability of, written like evidence.
        given, do
            Evidence and interventions, as in `query`.

        Returns
        -------
        float
            A probability, or a density if the event has numbers.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> round(sprinkler().probability({"WetGrass": True}, do={"Sprinkler": True}), 3)
        0.945
        """
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_probability(event, given, do)))

    @cached_property
    def _log_partition(self) -> float:
        directed = self._engine_model.directed
        return 0.0 if directed else self._engine.log_total(self._case(None))

    @refusing
    def most_likely(
        self,
        variables: Names | None = None,
        given: Evidence | None = None,
        do: Evidence | None = None,
    ) -> Explanation[pd.Series, float]:
        """Return the jointly most likely states of `variables`, with the others summed out.

        By default `variables` are all that are not observed. The probability is joint with the
        evidence.

        Parameters
        ----------
        variables
            The discrete variables to explain.
        given, do
            Evidence and interventions, as in `query`.

        Returns
        -------
        Explanation
            Its `states` are a Series by variable, and its `log_probability` a float.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> sprinkler().most_likely(given={"WetGrass": True}).states.to_dict()
        {'Cloudy': True, 'Sprinkler': False, 'Rain': True}
        """
        seen = self._read_case(given)
        engine, case = self._problem(seen, do, with_total=True)
        if variables is None:
            fixed = seen.states if do is None else seen.states | self._read_case(do).states
            targets = [variable for variable in self._domains if variable not in fixed]
        else:
            targets = self._asked(variables)
        self._require_identified(targets, given, do)
        asked = np.array(targets, np.int64)
        log_total, states = most_likely(engine, case, asked, everything=variables is None)
        if log_total == -math.inf:
            raise self._impossible(given, do)
        return Explanation(self._layout.assignment(asked, states), log_total - self._log_partition)

    @refusing
    def sample(
        self, n: int, given: Evidence | None = None, seed: Seed = None, do: Evidence | None = None
    ) -> pd.DataFrame:
        """Return `n` independent rows drawn exactly from P(all variables | given).

        Parameters
        ----------
        n
            The number of rows.
        given, do
            Evidence and interventions, as in `query`.
        seed
            An integer or a NumPy generator, to make the draws repeatable.

        Returns
        -------
        DataFrame
            A column for each variable, in declared order.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> sprinkler().sample(3, given={"Rain": True}, seed=0)["Rain"].tolist()
        [True, True, True]
        """
        count = count_of("n", n)
        rng = generator(seed)
        findings = self._read_case(given)
        self._require_identified(None, given, do)
        engine, case = self._problem(findings, do)
        size = count * (8 * len(self._names) + 4 * len(engine.variables))
        require(size, f"A sample of {count:,} rows", "Draw it in parts.")
        log_total, states, drawn = draws(engine, case, count, kernel_seed(rng))
        if log_total == -math.inf:
            raise self._impossible(given, do)
        self._complete(states, drawn, rng)
        linked = self._drawn_numbers(findings, do, states, rng)
        columns = {}
        model = self._engine_model
        for variable, observable in enumerate(self._observables):
            if isinstance(observable, States):
                columns[observable.name] = observable.decode(states[variable])
            elif variable in linked:
                columns[observable.name] = linked[variable]
            else:
                parents = [(states[v], model.sizes[v]) for v in model.scopes[variable]]
                seen = findings.values.get(variable, observable._read([None])).repeat(count, axis=0)
                columns[observable.name] = observable._fill(seen, row_numbers(parents, count), rng)
        return pd.DataFrame(columns, copy=False)

    @refusing
    def estimate(
        self,
        variables: Names,
        given: Evidence | None = None,
        samples: int = 100_000,
        seed: Seed = None,
        do: Evidence | None = None,
    ) -> pd.DataFrame:
        """Return P(variables | given) and its standard `error`, by importance sampling.

        This is for networks too wide for `query`, and mixtures with too many parts.
        `attrs["effective_samples"]` says how many
        independent draws the weighted ones are worth.

        Parameters
        ----------
        variables
            One variable, or a list of them, as in `query`.
        given, do
            Evidence and interventions, as in `query`.
        samples
            The number of draws.
        seed
            An integer or a NumPy generator, to make the draws repeatable.

        Returns
        -------
        DataFrame
            `probability` and `error`, by state. For Gaussian variables, the `mean`, the `std` and
            the `error` of the mean, by variable.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> found = sprinkler().estimate("Rain", {"WetGrass": True}, seed=0)
        >>> found["probability"].round(1).to_dict()
        {True: 0.7, False: 0.3}
        """
        self._require_identified(
            self._numeric_asked(variables) or self._asked(variables), given, do
        )
        count = count_of("samples", samples, least=1)
        seen = self._read_case(given)
        found = self._estimate(variables, seen, do, count, generator(seed))
        if found is not None:
            return found
        with suppress(TooWideError):
            engine, case = self._problem(seen, do)
            if engine.rules_out(case):
                raise self._impossible(given, do)
        raise ConvergenceError(
            f"None of {count:,} samples fits the evidence {describe(given)}. It is impossible "
            "or very unlikely: ask for more samples."
        )

    @refusing
    def plan(
        self, variables: Names, given: Evidence | None = None, do: Evidence | None = None
    ) -> QueryPlan:
        """Return the elimination order and the costs of `query`, without running it.

        Parameters
        ----------
        variables
            One variable, or a list of them, as in `query`.
        given, do
            Evidence and interventions, as in `query`.

        Returns
        -------
        QueryPlan
            The `order`, `widest`, `largest_table`, `operations` and `memory`.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> sprinkler().plan("WetGrass").largest_table
        8
        """
        return self._plan(variables, self._read_case(given), do)

    def _plan_of(self, engine: Engine, case: Case, targets: list[int]) -> QueryPlan:
        plan = engine.query_plan(case, targets)
        scopes, ordering = plan.scopes, plan.ordering
        if plan.cost < HOPELESS:
            program = plan.program()
            operations, memory = program.work, 8 * program.cells
        else:
            ordering = greedy(scopes, plan.stages, ceiling=_PLAN_CEILING)
            operations, memory = ordering.cost, 8 * ordering.cost
        tables = (sorted(ordering.widest.tolist()), targets)
        cells, widest = max((math.prod(scopes.sizes[t].tolist()), t) for t in tables)
        if ordering.cost >= _PLAN_CEILING:
            raise TooWideError(8.0 * cells, ordering.widest, at_least=True)
        order, widest_names = map(self._names_of, (ordering.order.tolist(), widest))
        return QueryPlan(tuple(order), tuple(widest_names), cells, int(operations), int(memory))
