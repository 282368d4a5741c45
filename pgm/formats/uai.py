"""The format of the UAI inference competitions. Variables and states are 0, 1, …"""

import re
from collections.abc import Sequence
from contextlib import suppress
from math import prod

import numpy as np

from pgm.arrays import Floats
from pgm.data.factor import Factor
from pgm.data.states import States
from pgm.errors import FormatError, ModelError
from pgm.files import FilePath, path_text
from pgm.formats import limits
from pgm.formats.distributions import as_distributions
from pgm.formats.export import dense_tables, static_nodes
from pgm.formats.numbers import read_numbers, spell_rows
from pgm.formats.source import Source, excerpt, read_text, within
from pgm.networks.bayes_net import BayesNet
from pgm.networks.markov_network import MarkovNetwork
from pgm.nodes.cpt import CPT

_COMMENT = re.compile(r"#[^\n]*+|\n[ \t]*+c\b[^\n]*+")
_KIND = re.compile(r"\s*+(BAYES|MARKOV)\b", re.IGNORECASE)


class _Numbers:
    """All the numbers of a file, taken from the front."""

    def __init__(self, text: str) -> None:
        self._values = read_numbers(text, "the file")
        self._at = 0

    @property
    def left(self) -> int:
        return len(self._values) - self._at

    def take(self, count: int, what: str) -> Floats:
        if count > self.left:
            raise FormatError(f"The file ends within {what}: {count - self.left:,} more expected.")
        self._at += count
        return self._values[self._at - count : self._at]

    def whole(self, count: int, what: str, least: int = 0) -> list[int]:
        values = self.take(count, what).tolist()
        for value in values:
            if not (value.is_integer() and value >= least):
                raise FormatError(f"In {what}, {value:g} is not a whole number, {least} or more.")
        return list(map(int, values))

    def counted(self, what: str, least: int = 0) -> list[int]:
        """Take a count, then that many whole numbers."""
        return self.whole(self.whole(1, what)[0], what, least)


def _uncommented(text: str) -> str:
    """Drop what follows #, and lines that start with the word c."""
    return _COMMENT.sub("", f"\n{text}") if "#" in text or "c" in text else text


def read(source: Source) -> BayesNet | MarkovNetwork:
    """Return the network in a UAI file: a `BayesNet` only if it is marked as one, and is one."""
    text = _uncommented(source.text())
    if (kind := _KIND.match(text)) is None:
        raise FormatError(f"A UAI file starts with BAYES or MARKOV, not {excerpt(text, 20)}.")
    numbers = _Numbers(text[kind.end() :])
    sizes = numbers.counted("the list of variables", least=1)
    [count] = numbers.whole(1, "the count of factors")
    scopes = [_scope(numbers, factor, len(sizes)) for factor in range(count)]
    lone = sorted(set(range(len(sizes))).difference(*scopes))
    total = 0
    for scope in scopes + [[variable] for variable in lone]:
        total += prod([sizes[variable] for variable in scope])
        limits.check_numbers(total, f"the variables {scope}")
    tables = [_table(numbers, at, [sizes[v] for v in scope]) for at, scope in enumerate(scopes)]
    if numbers.left:
        raise FormatError(f"There are {numbers.left:,} numbers after the last of {count} tables.")

    domains = [States(variable, range(size)) for variable, size in enumerate(sizes)]
    if kind[1].upper() == "BAYES" and (network := _bayes_net(domains, scopes, tables)):
        return network
    factors = [
        Factor._from_array([domains[variable] for variable in scope], table)
        for scope, table in zip(scopes, tables, strict=True)
    ]
    factors += [Factor._from_array([domains[v]], np.ones(sizes[v])) for v in lone]
    return MarkovNetwork(factors, range(len(sizes)))


def _scope(numbers: _Numbers, factor: int, variables: int) -> list[int]:
    scope = numbers.counted(f"the scope of factor {factor}")
    limits.check_axes(len(scope), f"factor {factor}")
    if len(set(scope)) < len(scope) or max(scope, default=-1) >= variables:
        raise FormatError(
            f"Factor {factor} is over {scope}, but needs distinct variables from 0 to "
            f"{variables - 1}."
        )
    return scope


def _table(numbers: _Numbers, factor: int, shape: list[int]) -> Floats:
    what = f"the table of factor {factor}"
    [size] = numbers.whole(1, what)
    if size != prod(shape):
        raise FormatError(f"Factor {factor} declares {size:,} entries, but needs {prod(shape):,}.")
    return numbers.take(size, what).reshape(shape)


def _bayes_net(
    domains: Sequence[States], scopes: list[list[int]], tables: list[Floats]
) -> BayesNet | None:
    """Return the Bayes net, if each variable has one table of distributions, and no cycle."""
    if not all(scopes) or sorted(scope[-1] for scope in scopes) != list(range(len(domains))):
        return None
    if rows := as_distributions([table.reshape(-1, table.shape[-1]) for table in tables]):
        nodes = [
            CPT._from_rows(domains[child], [domains[p] for p in parents], values, checked=True)
            for (*parents, child), values in zip(scopes, rows, strict=True)
        ]
        with suppress(ModelError):
            return BayesNet._from_bound(sorted(nodes, key=lambda node: node.name))
    return None


def read_evidence(path: FilePath) -> dict[int, int]:
    """Return the observations in a UAI evidence file, to pass as `given`.

    Parameters
    ----------
    path
        A file that holds a count and that many pairs of a variable and its state. One that starts
        with a count of samples may hold one.

    Returns
    -------
    dict
        The observed state of each variable.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "case.evid")
    ...     _ = path.write_text("2  4 1  0 3")
    ...     read_evidence(path)
    {4: 1, 0: 3}
    """
    name = path_text(path)
    with within(name):
        numbers = _Numbers(_uncommented(read_text(name)))
        values = numbers.whole(numbers.left, "the evidence")
        if len(values) % 2 == 0 and values[:1] == [1]:
            values = values[1:]
        given = dict(zip(values[1::2], values[2::2], strict=False))
        if not values or len(values) != 1 + 2 * values[0] or len(given) != values[0]:
            raise FormatError(
                "Evidence is a count, then that many distinct variables, each with its state."
            )
    return given


def write(model: object) -> str:
    """Return the text of a UAI file, in which variables and states keep only their order."""
    if isinstance(model, MarkovNetwork):
        kind = "MARKOV"
        sizes = {domain.name: len(domain) for domain in model._domain_list}
        scopes = [factor.variables for factor in model.factors]
        tables = [np.atleast_1d(factor.values) for factor in model.factors]
        limits.check_numbers(sum(table.size for table in tables), "the last factor")
    else:
        nodes = static_nodes(model, decisions=False)
        kind = "BAYES"
        scopes = [(*node.parents, node.name) for node in nodes]
        tables = dense_tables(nodes)
        sizes = {node.name: len(node.states) for node in nodes}
    places = {name: place for place, name in enumerate(sizes)}
    lines = [kind, str(len(sizes)), " ".join(map(str, sizes.values())), str(len(scopes))]
    for scope in scopes:
        limits.check_axes(len(scope), scope[-1:])
        lines.append(" ".join(map(str, [len(scope), *[places[name] for name in scope]])))
    for table in tables:
        lines += ["", str(table.size), *spell_rows(table.reshape(-1, table.shape[-1]))]
    return "\n".join([*lines, ""])
