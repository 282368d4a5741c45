"""An effect's formula, to print and to evaluate, or the reason that it has none."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.errors import EvidenceError, NotIdentifiedError
from pgm.graph.base import Answer, Graph
from pgm.graph.evaluation import Observational, distribution_of, evaluate
from pgm.graph.explanation import write_set
from pgm.graph.formula import free_in, mentioned
from pgm.graph.identification import Identification
from pgm.graph.notation import LATEX, PLAIN, Notation, Writer
from pgm.graph.text import write_path
from pgm.graph.variables import Name
from pgm.views.causal import estimand_scene

_MOST_ARCS = 30


class Estimand(Answer):
    """Whether P(outcome | do, given) follows from the observed distribution. It is truthy if so.

    It prints as the formula, or as the reason that there is none.

    Attributes
    ----------
    outcome, do, given
        The three sets, as tuples of names.

    Examples
    --------
    >>> from pgm import DAG
    >>> DAG("X -> M -> Y; X <-> Y").identify("Y", do="X")
    P(Y | do(X)) = Σ_{M} P(M | X) Σ_{X'} P(X') P(Y | X', M)
    """

    def __init__(self, dag: Graph, outcomes: list[int], do: list[int], given: list[int]) -> None:
        super().__init__(dag)
        self._graph = dag._structure
        self._sets = (outcomes, do, given)
        self._found = Identification(self._graph, *self._sets, dag._roles.get("selected", ()))
        self.outcome, self.do, self.given = map(self._graph.named, self._sets)
        if self and not self._found.survives_selection():
            raise NotIdentifiedError(
                f"The data is selected on {write_set(dag.selected)}, which may bias the formula "
                f"for {self._question(PLAIN)}, and no adjustment undoes that. For data on the "
                "whole population, drop the mark: DAG(dag, selected=[])."
            )

    def __bool__(self) -> bool:
        return self._found.hedge is None

    def __repr__(self) -> str:
        if (hedge := self._found.culprit) is None:
            return self._equation(PLAIN)
        graph = self._graph
        _, do, given = self._sets
        treated = write_set(
            graph.named(sorted((hedge.nodes - hedge.roots).intersection(do + given)))
        )
        roots = write_set(graph.named(sorted(hedge.roots)))
        arcs = [write_path([a, b], [arrow]) for a, arrow, b in self._hedge_arcs]
        if len(arcs) > _MOST_ARCS:
            arcs[_MOST_ARCS:] = [f"and {len(arcs) - _MOST_ARCS:,} more"]
        return (
            f"{self._question(PLAIN)} is not identified.\n"
            f"  Hidden causes join {treated} to {roots}, and nothing observed tells them apart "
            "from the effect.\n"
            f"  The part responsible (a hedge) is: {'; '.join(arcs)}"
        )

    @property
    def latex(self) -> str:
        """The same equation in LaTeX, for math mode."""
        if not self:
            return self._question(LATEX) + r" \text{ is not identified}"
        return self._equation(LATEX)

    @property
    def hedge(self) -> tuple[Name, ...]:
        """The variables, hidden or not, that keep the effect from being identified; or none."""
        hedge = self._found.culprit
        return self._graph.named(sorted(hedge.nodes)) if hedge else ()

    def evaluate(
        self,
        source: Observational | pd.DataFrame,
        do: Mapping[Any, object] | None = None,
        given: Mapping[Any, object] | None = None,
        *,
        weights: Name | Sequence[float] | None = None,
    ) -> "pd.Series[float]":
        """Compute the distribution from the observed variables alone.

        Parameters
        ----------
        source
            A `BayesNet`, or a DataFrame, with the discrete variables that the formula mentions.
        do, given
            A state for each variable that `identify` was told of.
        weights
            For a DataFrame, the number of cases that each row stands for, or its column.

        Returns
        -------
        Series
            The probability of each state of the outcome.

        Raises
        ------
        NotIdentifiedError
            If there is no formula.
        ImpossibleEvidenceError
            If the answer depends on a case that `source` never has.

        Examples
        --------
        >>> from pgm import DAG
        >>> rows = pd.DataFrame({"Z": [*"aaaabbbb"], "X": [*"yyynynnn"], "Y": [*"wwllllwl"]})
        >>> effect = DAG("X <- Z -> Y <- X").identify("Y", do="X")
        >>> effect.evaluate(rows, do={"X": "y"}).round(3).to_dict()
        {'l': 0.667, 'w': 0.333}
        """
        if not self:
            raise NotIdentifiedError(str(self))
        outcomes, forced, seen = self._sets
        values = self._values("do", do, forced) | self._values("given", given, seen)
        formula = self._found.formula
        nodes = sorted(mentioned(formula).union(values))
        names = dict(zip(nodes, self._graph.named(nodes), strict=True))
        observed = distribution_of(source, names, weights)
        states = {node: observed.states[node].position(value) for node, value in values.items()}
        table = evaluate(formula, observed, outcomes, states)
        return observed.labelled(outcomes, table)

    def _values(self, role: str, values: object, nodes: list[int]) -> dict[int, object]:
        names = self._graph.names
        values = {} if values is None else values
        if isinstance(values, Mapping | pd.Series):
            found = {names.position(name): value for name, value in values.items()}
            if found.keys() == set(nodes):
                return found
        wanted = ", ".join(f"{name!r}: …" for name in self._graph.named(nodes))
        raise EvidenceError(f"{self._question(PLAIN)} needs {role}={{{wanted}}}, not {values!r}.")

    def _question(self, notation: Notation) -> str:
        return Writer(self._dag.variables, notation).question(*self._sets)

    def _equation(self, notation: Notation) -> str:
        outcomes, do, given = self._sets
        asked = outcomes + do + given
        formula = self._found.formula
        spare = free_in(formula).difference(asked)
        answer = Writer(self._dag.variables, notation).answer(formula, asked, spare)
        return f"{self._question(notation)} = {answer}"

    @cached_property
    def _hedge_arcs(self) -> list[tuple[Name, str, Name]]:
        inside = set(self.hedge)
        kinds = (("->", self._dag.edges), ("<->", self._dag.bidirected))
        return [(a, arrow, b) for arrow, pairs in kinds for a, b in pairs if {a, b} <= inside]

    def _scene(self, options: Options) -> Scene:
        used = self._graph.named(mentioned(self._found.formula)) if self else ()
        caption = f"{self._question(PLAIN)} is {'identified' if self else 'not identified'}"
        return estimand_scene(self, self._dag, caption, used, options)
