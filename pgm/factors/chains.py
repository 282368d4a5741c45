"""A factor graph with each noisy node of many causes written as a chain."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pgm.factors.factor_graph import FactorGraph
from pgm.factors.noisy_max import Chain, NoisyMax

MOST_TABULATED = 3
"""Up to so many causes, the whole table is no larger than the links of a chain."""


def with_chains(model: FactorGraph, noisy: Mapping[int, NoisyMax]) -> FactorGraph:
    """Return `model` with a chain for each `noisy` variable. Hidden links follow its variables.

    Every chain takes its causes in the same order, so that elimination can sweep along several at
    once. The work then doubles with each finding that is present, and not with each cause.
    """
    sizes, scopes, tables = list(model.sizes), list(model.scopes), list(model.tables)
    chains = {}
    for variable, parameters in noisy.items():
        causes = model.scopes[variable][:-1]
        order = np.argsort(causes).tolist()
        links = [*range(len(sizes), len(sizes) + len(causes) - 1), variable]
        own = [(*links[:at][-1:], causes[order[at]], link) for at, link in enumerate(links)]
        made = [link.table() for link in parameters.links(order)]
        sizes += [sizes[variable]] * (len(links) - 1)
        scopes += own[:-1]
        tables += made[:-1]
        scopes[variable], tables[variable] = own[-1], made[-1]
        chains[variable] = Chain(parameters, causes, order, links)
    return replace(model, sizes=sizes, scopes=scopes, tables=tables, chains=chains)


def with_links(order: Sequence[int], chains: Mapping[int, Chain]) -> Sequence[int]:
    """Return a topological `order` with the hidden links of each chain just before its effect."""
    if not chains:
        return order
    return [link for v in order for link in (chains[v].links if v in chains else [v])]
