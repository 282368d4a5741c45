"""Why a Bayes net answers as it does: by finding, by unseen variable, and by table entry."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Floats, Ints
from pgm.data.evidence import Findings
from pgm.data.forms import Evidence
from pgm.errors import EvidenceError
from pgm.graph.variables import Name, Names
from pgm.inference.influence import mutual_information, posterior_gradients, retractions
from pgm.inference.marginals import posterior
from pgm.networks.entries import Entries
from pgm.networks.queries import Queries, discrete, refusing
from pgm.nodes.node import Node


class Explaining(Queries):
    """The questions about an answer."""

    nodes: tuple[Node, ...]

    @refusing
    def explain(self, variable: Name, given: Evidence) -> pd.DataFrame:
        """Return what the posterior of `variable` would be without each finding.

        Parameters
        ----------
        variable
            A discrete variable that is not among the findings.
        given
            The findings, as in `query`.

        Returns
        -------
        DataFrame
            A row for each finding, with a column for each state and its `impact`: the total
            variation from the posterior given all the findings. The greatest comes first.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> found = sprinkler().explain("Rain", {"WetGrass": True, "Sprinkler": True})
        >>> found["impact"].round(3).to_dict()
        {'Sprinkler': 0.388, 'WetGrass': 0.02}
        """
        target = self._one_asked(variable)
        states = self._domains[target]
        seen = self._read_case(given)
        findings = sorted(seen.variables)
        if target in findings:
            raise EvidenceError(f"{variable} is among the findings. Leave it out of given.")
        if "impact" in states.labels:
            raise EvidenceError(f"{variable} has a state called 'impact'. Rename it first.")
        engine, case = self._problem(seen, None)
        if (full := posterior(engine, case, [target])) is None:
            raise self._impossible(given)
        # Linked numbers share their factors, so one cannot be taken back by itself.
        is_factored = engine is self._engine and not self._engine_model.numeric_parents
        found = retractions(engine, case, target, findings) if findings and is_factored else None
        if found is None:
            rows = [self._posterior_without(target, seen, finding) for finding in findings]
            found = np.reshape(rows, (len(findings), len(states)))
        impacts = abs(found - full).sum(axis=1) / 2
        order = _ranking(impacts)
        return pd.DataFrame(
            np.column_stack([found, impacts])[order],
            self._names_at(np.array(findings, np.int64)[order]).rename("finding"),
            pd.Index([*states, "impact"], dtype=object, name=states.name, tupleize_cols=False),
        )

    @refusing
    def informative(
        self, variable: Name, given: Evidence | None = None, among: Names | None = None
    ) -> "pd.Series[float]":
        """Return how much each other variable would tell about `variable`, if it were seen next.

        Parameters
        ----------
        variable
            A discrete variable.
        given
            What is known already, as in `query`.
        among
            The variables to rank. By default, all the discrete ones whose state is not given.

        Returns
        -------
        Series
            The mutual information in bits, by variable. The greatest comes first.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> sprinkler().informative("Rain").round(3).to_dict()
        {'Cloudy': 0.278, 'WetGrass': 0.251, 'Sprinkler': 0.051}
        """
        target = self._one_asked(variable)
        seen = self._read_case(given)
        if among is None:
            others = [v for v in self._domains if v != target and v not in seen.states]
        elif target in (others := discrete(self._names, self._observables, among)):
            raise EvidenceError(f"{variable} is the variable in question. Leave it out of among.")
        asked = np.array([*others, target], np.int64)
        if (bits := mutual_information(*self._problem(seen, None), target, asked)) is None:
            raise self._impossible(given)
        order = _ranking(bits[:-1])
        return pd.Series(bits[order], self._names_at(asked[order]), name="bits", copy=False)

    @refusing
    def sensitivity(self, event: Evidence, given: Evidence | None = None) -> pd.DataFrame:
        """Return the derivative of P(event | given) by every entry of every table.

        As an entry rises, the rest of its row falls in proportion, or evenly if it is all 0.

        Parameters
        ----------
        event
            `{variable: state}`. It may have several variables, and sets of states.
        given
            The evidence, as in `query`.

        Returns
        -------
        DataFrame
            `variable`, `row`, `state`, `value` and `derivative`, by absolute derivative. A `row` is
            the parent's state, or a tuple for several parents or for none.

        Examples
        --------
        >>> from pgm.gallery import burglary
        >>> found = burglary().sensitivity({"Burglary": True}, given={"JohnCalls": True})
        >>> found.loc[0, ["variable", "row", "state"]].tolist()
        ['Burglary', (), True]
        """
        asked = self._read_case(event)
        targets = self._asked([self._names.names[v] for v in (*asked.states, *asked.uncertain)])
        is_sure = [np.isin(logs, (0, -np.inf)).all() for logs in asked.uncertain.values()]
        if asked.values or not all(is_sure):
            raise EvidenceError("An event holds states or sets of states, and no other evidence.")
        engine, case = self._problem(self._read_case(given), None)
        weights = engine.blank()
        weights[: self._slots[-1]] = self._weighed(asked).weights
        if (found := posterior_gradients(engine, case, weights, targets)) is None:
            raise self._impossible(given)
        return self._entries.ranked(engine.model, *found)

    @cached_property
    def _entries(self) -> Entries:
        return Entries(self.nodes)

    @cached_property
    def _name_index(self) -> pd.Index:
        return pd.Index(self._names.names, dtype=object, name="variable")

    def _names_at(self, variables: Ints) -> pd.Index:
        return self._name_index[variables]

    def _one_asked(self, variable: Name) -> int:
        target, *others = self._asked(variable)
        if others:
            raise EvidenceError(f"Ask about one variable at a time, not {variable!r}.")
        return target

    def _posterior_without(self, target: int, seen: Findings, finding: int) -> Floats:
        parts: tuple[dict[int, Any], ...] = seen.states, seen.uncertain, seen.values
        rest = Findings(*({v: x for v, x in part.items() if v != finding} for part in parts))
        found = posterior(*self._problem(rest, None), [target])
        assert found is not None
        return found


def _ranking(amounts: Floats) -> Ints:
    """Return the order of `amounts`, greatest first."""
    return np.argsort(-amounts, kind="stable")
