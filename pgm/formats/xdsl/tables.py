"""The table that each kind of XDSL node stands for."""

from functools import partial
from typing import cast

import numpy as np

from pgm.arrays import Floats
from pgm.data.states import States
from pgm.errors import FormatError
from pgm.factors.noisy_max import NoisyMax
from pgm.formats.distributions import as_distributions
from pgm.formats.draft import TableReader
from pgm.formats.numbers import read_numbers, shaped
from pgm.formats.tables import Family, NodeReader, child_fastest
from pgm.formats.xml_tree import Element
from pgm.nodes.cpt import CPT

_COMMON = {"state", "parents", "property", "intervals"}


def table_of(node: Element, weight: float, agrum: bool = False) -> TableReader | None:
    """Return the reader of a node's table, in which a utility is multiplied by `weight`.

    In a file by `agrum` the first parent changes fastest, and not the last as the format says.
    """
    match node.tag:
        case "cpt":
            node.allow({*_COMMON, "probabilities"})
            read = _first_parent_fastest if agrum else child_fastest
            return partial(read, node.required("probabilities"))
        case "deterministic":
            node.allow({*_COMMON, "resultingstates"})
            return partial(_deterministic, node.required("resultingstates"))
        case "noisymax":
            node.allow({*_COMMON, "strengths", "parameters"})
            texts = node.optional("strengths"), node.required("parameters")
            return NodeReader(partial(_noisy_max, *texts))
        case "utility":
            node.allow({*_COMMON, "utilities"})
            return partial(_weighted, node.required("utilities"), weight)
        case "decision":
            node.allow(_COMMON)
            return None
        case "equation":
            raise node.fault("is a continuous equation node. Discretise the network in GeNIe.")
    raise node.fault("is a kind of node that is not supported. Change its type in GeNIe.")


def _first_parent_fastest(text: str, family: Family) -> Floats:
    sizes = [len(parent) for parent in family.parents if len(parent) > 1]
    return child_fastest(text, family)[np.arange(family.rows).reshape(sizes, order="F").ravel()]


def _weighted(text: str, weight: float, family: Family) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):  # The node refuses what is not finite.
        return weight * child_fastest(text, family)


def _deterministic(text: str, family: Family) -> Floats:
    outcomes = text.split()
    if len(outcomes) != family.rows or family.domain is None:
        raise FormatError(
            f"{family.name} has {len(outcomes):,} resulting states, but needs {family.rows:,}."
        )
    values = np.zeros((family.rows, family.width))
    values[range(family.rows), [family.domain.position(state) for state in outcomes]] = 1
    return values


def _noisy_max(strengths: str | None, text: str, family: Family) -> CPT:
    """Each parent, and the leak, proposes a state; the child takes the earliest in its list.

    The parameters are a row for each state of each parent, in the order of `strengths`, and then
    a row for the leak.
    """
    sizes = [len(parent) for parent in family.parents]
    parameters = shaped(read_numbers(text, family.name), sum(sizes) + 1, family.width, family.name)
    if (sound := as_distributions([parameters])) is None:
        raise FormatError(f"Each row of the parameters of {family.name} must be a distribution.")
    ends = np.cumsum(sizes, dtype=int)
    *causes, leak = np.split(sound[0], ends)
    if strengths is not None:
        *orders, extra = np.split(read_numbers(strengths, family.name), ends)
        if len(extra) or [sorted(order) for order in orders] != [list(range(n)) for n in sizes]:
            raise FormatError(
                f"The strengths of {family.name} must list each state of each parent once."
            )
        causes = [rows[order.argsort()] for rows, order in zip(causes, orders, strict=True)]
    noisy = NoisyMax(causes, leak[0], np.arange(family.width))
    return CPT._from_causes(cast(States, family.domain), family.parents, noisy)
