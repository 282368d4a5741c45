"""The questions that a graph answers about causes and effects."""

from collections.abc import Iterator
from itertools import chain
from typing import Literal

from pgm.errors import ModelError, listing, repair
from pgm.graph.adjustment import Adjustment, Effect
from pgm.graph.adjustment_verdict import AdjustmentVerdict
from pgm.graph.base import Graph
from pgm.graph.estimand import Estimand
from pgm.graph.explanation import Conditions, Path
from pgm.graph.separators import Separators
from pgm.graph.variables import Name, Names

_PREFERENCES = ("minimal", "smallest", "efficient")


class CausalGraph(Graph):
    """The causal half of a `DAG`."""

    def paths(
        self, x: Names | None = None, y: Names | None = None, given: Names | None = ()
    ) -> Iterator[Path]:
        """List the paths between two sets of variables, lazily and shortest first.

        Parameters
        ----------
        x, y
            A variable, or several. They default to the graph's `exposures` and `outcomes`.
        given
            The observed variables.

        Returns
        -------
        iterator of Path
            Each has `nodes`, `open` and `causal`, and prints with its reasons.

        Examples
        --------
        >>> from pgm import DAG
        >>> list(DAG("X -> Y; X <- Z -> Y").paths("X", "Y", given="Z"))
        [<Path X -> Y is causal and open>, <Path X <- Z -> Y is blocked>]
        """
        xs, ys, observed = self._structure.disjoint(
            x=self._or_marked(x, "exposures"), y=self._or_marked(y, "outcomes"), given=given
        )
        return Conditions(self._structure, observed).paths(xs, ys)

    def check_adjustment(
        self,
        treatment: Names | None = None,
        outcome: Names | None = None,
        adjusted: Names | None = None,
        *,
        effect: Effect = "total",
    ) -> AdjustmentVerdict:
        """Decide whether adjusting for some variables gives an effect, and say why.

        Parameters
        ----------
        treatment, outcome
            A variable, or several. They default to the graph's `exposures` and `outcomes`.
        adjusted
            The variables to adjust for. They default to the graph's `adjusted`.
        effect
            "total", or "direct" for that of the arc from treatment to outcome alone.

        Returns
        -------
        AdjustmentVerdict
            Truthy if the set is valid. It prints and draws the path or the variable to blame.

        Examples
        --------
        >>> from pgm import DAG
        >>> DAG("X -> Y; X <-> M <-> Y").check_adjustment("X", "Y", "M").path
        ['X', 'M', 'Y']
        """
        study, [nodes] = self._study(treatment, outcome, effect, adjusted=adjusted)
        if adjusted is None:
            nodes = self._always_adjusted(study, [])
        return AdjustmentVerdict(self, study, nodes)

    def adjustment_sets(
        self,
        treatment: Names | None = None,
        outcome: Names | None = None,
        effect: Effect = "total",
        include: Names | None = (),
        exclude: Names | None = (),
    ) -> Iterator[tuple[Name, ...]]:
        """List, lazily, every valid adjustment set from which nothing can be dropped.

        Parameters
        ----------
        treatment, outcome
            A variable, or several. They default to the graph's `exposures` and `outcomes`.
        effect
            "total", or "direct" for that of the arc from treatment to outcome alone.
        include, exclude
            Variables that a set must hold, beside the graph's `adjusted`, and that it must not.

        Returns
        -------
        iterator of tuples of names
            It is empty if no set works, and `check_adjustment` then says why.

        Examples
        --------
        >>> from pgm import DAG
        >>> list(DAG("X <- A <- B -> Y <- X").adjustment_sets("X", "Y"))
        [('B',), ('A',)]
        """
        sets, included = self._valid_sets(treatment, outcome, effect, include, exclude=exclude)
        found = sets.each_minimal() if sets else ()
        return (self._structure.named(sorted(each.union(included))) for each in found)

    def adjustment_set(
        self,
        treatment: Names | None = None,
        outcome: Names | None = None,
        hidden: Names | None = (),
        *,
        effect: Effect = "total",
        include: Names | None = (),
        exclude: Names | None = (),
        prefer: Literal["minimal", "smallest", "efficient"] = "minimal",
    ) -> tuple[Name, ...] | None:
        """Find a set Z with P(outcome | do(treatment)) = Σ P(outcome | treatment, Z) P(Z).

        Parameters
        ----------
        treatment, outcome
            A variable, or several. They default to the graph's `exposures` and `outcomes`.
        hidden
            Variables that cannot be observed, beside the graph's own.
        effect
            "total", or "direct" for that of the arc from treatment to outcome alone.
        include, exclude
            Variables that a set must hold, beside the graph's `adjusted`, and that it must not.
        prefer
            A "minimal" set has nothing to spare, the "smallest" has the fewest variables, and the
            most "efficient" gives the estimate of least variance.

        Returns
        -------
        tuple of names, or None
            Empty if nothing confounds the two, and None if no set works.

        Examples
        --------
        >>> from pgm import DAG
        >>> DAG("Age -> Drug -> Recovery <- Age").adjustment_set("Drug", "Recovery")
        ('Age',)
        """
        if prefer not in _PREFERENCES:
            raise ModelError(f"There is no prefer={prefer!r}. {repair(prefer, _PREFERENCES)}")
        sets, included = self._valid_sets(
            treatment, outcome, effect, include, hidden=hidden, exclude=exclude
        )
        if sets is None:
            return None
        found = sets.smallest() if prefer == "smallest" else sets.minimal()
        if found is None:
            return None
        if prefer == "efficient":
            found = sets.nearest
        return self._structure.named(sorted(found.union(included)))

    def instruments(
        self, treatment: Name | None = None, outcome: Name | None = None
    ) -> dict[Name, tuple[Name, ...]]:
        """Find the variables that bear on an outcome only through a treatment.

        Parameters
        ----------
        treatment, outcome
            One variable each. They default to the graph's `exposures` and `outcomes`.

        Returns
        -------
        dict
            For each instrument, the variables to condition on.

        Examples
        --------
        >>> from pgm import DAG
        >>> DAG("Z -> X -> Y; X <-> Y; Z <- W -> Y").instruments("X", "Y")
        {'Z': ('W',)}
        """
        study, _ = self._study(treatment, outcome, "total")
        if len(study.treatments) > 1 or len(study.outcomes) > 1:
            raise ModelError("An instrument is for one treatment and one outcome. Name those two.")
        named = self._structure.named
        return {self.variables[node]: named(given) for node, given in study.instruments()}

    def identify(
        self, outcome: Names | None = None, do: Names | None = None, given: Names | None = ()
    ) -> Estimand:
        """Decide whether P(outcome | do, given) follows from the observed distribution, and how.

        Parameters
        ----------
        outcome, do
            A variable, or several. They default to the graph's `outcomes` and `exposures`.
        given
            Variables that are observed after the intervention.

        Returns
        -------
        Estimand
            Truthy if there is a formula. It prints that, or the reason that there is none.

        Raises
        ------
        NotIdentifiedError
            If there is a formula, but the `selected` variables may bias it.

        Examples
        --------
        >>> from pgm import DAG
        >>> DAG("X <- Z -> Y <- X").identify("Y", do="X")
        P(Y | do(X)) = Σ_{Z} P(Y | X, Z) P(Z)
        """
        sets = self._structure.disjoint(
            outcome=self._or_marked(outcome, "outcomes"),
            do=self._or_marked(do, "exposures"),
            given=given,
        )
        self._require_observed(sets[0], *sets[1:])
        return Estimand(self, *sets)

    def _or_marked(self, names: Names | None, role: str) -> Names:
        if names is not None:
            return names
        if marked := self._marked(role):
            return list(marked)
        raise ModelError(
            f"The graph marks no {role}. Name the {role[:-1]} in the call, or mark it with "
            f"DAG(graph, {role}=…)."
        )

    def _require_observed(self, outcomes: list[int], *others: list[int]) -> None:
        graph = self._structure
        if not outcomes:
            raise ModelError("An effect needs at least one outcome.")
        if hidden := [node for node in chain(outcomes, *others) if node in graph.hidden]:
            raise ModelError(
                f"{listing(graph.named(hidden))} is hidden, so no data can speak of it. "
                "Ask about observed variables."
            )

    def _study(
        self, treatment: Names | None, outcome: Names | None, effect: Effect, **others: Names | None
    ) -> tuple[Adjustment, list[list[int]]]:
        """Return the effect that is asked about, and the nodes in each of `others`."""
        graph = self._structure
        treatments, outcomes, *rest = graph.disjoint(
            treatment=self._or_marked(treatment, "exposures"),
            outcome=self._or_marked(outcome, "outcomes"),
            **others,
        )
        if not treatments:
            raise ModelError("An effect needs at least one treatment.")
        self._require_observed(outcomes, treatments)
        selected = self._roles.get("selected", ())
        if fixed := [node for node in selected if node in treatments or node in outcomes]:
            raise ModelError(
                f"The data is selected on {listing(graph.named(fixed))}, which then does not vary. "
                "Give the selection a variable of its own, as a child."
            )
        return Adjustment(graph, treatments, outcomes, effect, selected), rest

    def _always_adjusted(self, study: Adjustment, excluded: list[int]) -> list[int]:
        """Return the nodes that are marked as adjusted, unless the call gives them another part."""
        taken = {*study.treatments, *study.outcomes, *excluded}
        return [node for node in self._roles.get("adjusted", ()) if node not in taken]

    def _valid_sets(
        self,
        treatment: Names | None,
        outcome: Names | None,
        effect: Effect,
        include: Names | None,
        **barred: Names | None,
    ) -> tuple[Separators | None, list[int]]:
        """Return the valid sets with nothing `barred`, and what each is to be joined with."""
        study, [included, *sets] = self._study(
            treatment, outcome, effect, include=include, **barred
        )
        excluded = list(chain(*sets))
        included += self._always_adjusted(study, excluded)
        flags = self._structure.flags(excluded) if excluded else None
        return study.separators(included, flags), included
