"""What solving a decision network gives."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Array
from pgm.data.evidence import evidence_items
from pgm.data.forms import Evidence
from pgm.data.states import is_missing
from pgm.data.table import joint_index
from pgm.errors import EvidenceError, listing
from pgm.graph.variables import Name, Variables
from pgm.networks.deciding.elimination import Optimum
from pgm.networks.deciding.solver import Solver

_DECISIONS_SHOWN = 12


class DecisionSolution:
    """The best policy of a decision network, and its expected utility."""

    def __init__(self, solver: Solver, optimum: Optimum) -> None:
        self._diagram = solver.diagram
        self._rules = solver.shortened(optimum.rules)
        self.expected_utility = optimum.utility
        """The expected total of the utilities, under `policy`."""
        self.exact = optimum.exact
        """False if the policy may be only a local optimum, as can happen with `memory=False`."""

    @cached_property
    def policy(self) -> dict[Name, Any]:
        """Each decision's best action: a Series by the observations that matter, if any do."""
        diagram = self._diagram
        return {diagram.nodes[at].name: self._rule(at) for at in diagram.decisions}

    def action(self, decision: Name, given: Evidence | None = None) -> Any:
        """Return the best action of `decision`, given at least the observations that matter.

        Parameters
        ----------
        decision
            The name of a decision.
        given
            What is known, as `{variable: state}`. What does not matter is passed over.

        Returns
        -------
        object
            One of the decision's actions.

        Examples
        --------
        >>> from pgm.gallery.decisions import umbrella_decision
        >>> umbrella_decision().solve().action("Umbrella", {"Forecast": "rainy"})
        'take'
        """
        diagram = self._diagram
        names = Variables(node.name for node in diagram.nodes)
        if (at := names.position(decision)) not in self._rules:
            choices = listing([diagram.nodes[each].name for each in diagram.decisions])
            raise EvidenceError(f"{decision} is not a decision. Use one of {choices}.")
        known = {}
        for name, state in evidence_items(given):
            variable = names.position(name)
            if (domain := diagram.nodes[variable]._domain) and not is_missing(state):
                known[variable] = domain.position(state)
        seen, actions = self._rules[at]
        if absent := [diagram.nodes[each].name for each in seen if each not in known]:
            raise EvidenceError(f"{decision} depends on {listing(absent)}; add that to given=.")
        [domain] = diagram.domains([at])
        return domain[int(actions[tuple(known[each] for each in seen)])]

    def _rule(self, decision: int) -> Any:
        seen, actions = self._rules[decision]
        domain, *observed = self._diagram.domains((decision, *seen))
        if not seen:
            return domain[int(actions)]
        # Text stays as objects: pandas takes longer to build its own strings than this to solve.
        numeric = set(map(type, domain.labels)) in ({bool}, {int}, {float})
        labels: Array = np.array(domain.labels) if numeric else np.fromiter(domain.labels, object)
        cells = np.indices(actions.shape).reshape(len(seen), -1) if len(seen) > 1 else None
        index = joint_index([each.index for each in observed], cells)
        dtype: Any = None if numeric else object
        return pd.Series(labels.take(actions.ravel()), index, dtype, domain.name, copy=False)

    def __repr__(self) -> str:
        lines = [f"Expected utility {self.expected_utility:.10g}"]
        if not self.exact:
            lines[0] += ", which may be only a local optimum: no one decision can improve on it"
        for at in self._diagram.decisions[:_DECISIONS_SHOWN]:
            rule = self._rule(at)
            if isinstance(rule, pd.Series):
                lines += ["", rule.reset_index().to_string(index=False, max_rows=24)]
            else:
                lines += ["", f"{self._diagram.nodes[at].name}: {rule}"]
        if (more := len(self._diagram.decisions) - _DECISIONS_SHOWN) > 0:
            lines += ["", f"and {more:,} more decisions"]
        return "\n".join(lines)
