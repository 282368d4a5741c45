"""What files may hold in place of exact distributions: rounding, raw counts and rows of zeros."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from pgm.arrays import Flags, Floats
from pgm.errors import FormatError
from pgm.formats.tables import Family
from pgm.networks.bayes_net import BayesNet
from pgm.nodes.cpt import CPT
from pgm.nodes.node import Node
from pgm.nodes.row_sums import EXACT_SUM, SUM_TOLERANCE, divisors

_BELOW_ZERO = -1e-5
"""A last entry that a program worked out as 1 less the rounded others may be this low."""


def as_distributions(tables: Sequence[Floats]) -> list[Floats] | None:
    """Return the tables, read-only and with rounding scaled away; None if some row is not sound.

    This is the check that each `CPT` would make, for all of a file's tables in one pass.
    """
    if not tables:
        return []
    entries = np.concatenate(tables, axis=None)
    if not _BELOW_ZERO <= entries.min() <= entries.max() <= 1 + SUM_TOLERANCE:
        return None
    entries[entries < 0] = 0
    widths = np.array([t.shape[1] for t in tables]).repeat([len(t) for t in tables])
    sums = np.add.reduceat(entries, widths.cumsum() - widths)
    if (worst := abs(sums - 1).max()) > SUM_TOLERANCE:
        return None
    if worst > EXACT_SUM:
        entries /= divisors(sums).repeat(widths)
    ends = accumulate([table.size for table in tables])
    return [
        entries[end - t.size : end].reshape(t.shape) for t, end in zip(tables, ends, strict=True)
    ]


def from_counts(table: Floats) -> Floats:
    """Return `table` with each row that has a positive, finite sum divided by it."""
    with np.errstate(over="ignore", invalid="ignore"):
        sums = table.sum(axis=1, keepdims=True)
        return table / np.where((sums > 0) & (sums < np.inf), divisors(sums), 1)


def check_unreachable(nodes: Sequence[Node], empty: Sequence[tuple[Family, Flags]]) -> None:
    """Refuse any row of zeros, flagged in `empty`, whose parents' states can occur together.

    In `nodes` those rows are uniform. That cannot hide a fault, because nothing is changed above
    the first row that can be reached.
    """
    domains = {node.name: node._domain for node in nodes if node._domain is not None}
    possible = []
    for node in nodes:
        if node._domain is not None:
            family = Family.of(str(node.name), node._domain, [domains[p] for p in node.parents])
            # Only what is possible matters, and a tiny chance must not underflow to none.
            support = node.values > 0 if isinstance(node, CPT) else True
            weights = np.broadcast_to(support, (family.rows, family.width)).astype(np.float64)
            possible.append(family.cpt(from_counts(weights)))
    network = BayesNet(possible)
    for family, zeros in empty:
        parents = family.parent_names
        reached = zeros & (network.query(parents).to_numpy() > 0) if parents else zeros
        if reached.any():
            raise FormatError(
                f"The table of {family.name} is all zeros{family.where(int(reached.argmax()))}. "
                "That is allowed only for parents' states that cannot occur together."
            )
