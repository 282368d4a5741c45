"""What the evidence says of a piece's numbers, for each row and each combination of switches.

Elimination leaves each entry's distribution given those eliminated later. Read backwards, these
are a network of their own, down which moments or draws are passed.
"""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import Array, Floats
from pgm.factors.equations import joined
from pgm.factors.gaussian import GaussianFactor, LinearGaussian, clean_product
from pgm.factors.protocol import Scope, multiply
from pgm.inference.gaussian.compiled import solved
from pgm.inference.gaussian.pieces import GaussianGraph, Piece
from pgm.inference.gaussian.pivots import delayed
from pgm.kernels.gaussian.givens import GAUSSIAN_MARGINALS


class UndeterminedError(Exception):
    """A flat prior leaves this variable without a distribution."""

    def __init__(self, variable: int) -> None:
        self.variable = variable


class Normals(NamedTuple):
    """Normal vectors, each with the covariance `roots` @ `roots`.T."""

    means: Floats
    roots: Floats

    @property
    def stds(self) -> Floats:
        """The standard deviation of each entry."""
        return np.asarray(np.hypot.reduce(self.roots, axis=-1, initial=0))

    def of(self, places: Sequence[int]) -> "Normals":
        """Return the distribution of some entries, with a root that is not needlessly wide."""
        roots = self.roots[..., places, :]
        if roots.shape[-1] > 2 * len(places):
            roots = np.asarray(np.linalg.qr(roots.mT, mode="r")).mT
        return Normals(self.means[..., places], roots)

    def extended(self, line: LinearGaussian) -> "Normals":
        """Return the joint distribution with, first, one entry that depends on these by `line`."""
        roots = joined([clean_product(line.weights, self.roots), self.roots], -2)
        noise = line.root * np.eye(roots.shape[-2], 1)
        return Normals(joined([line.mean(self.means), self.means], -1), joined([roots, noise], -1))


_NOTHING = Normals(np.zeros(0), np.zeros((0, 0)))


def likelihood(piece: Piece) -> tuple[Floats, Array]:
    """Return the log density of the piece's evidence, and how many point masses it sits on."""
    if found := solved(piece):
        return found[1].log_densities, found[1].masses
    with GAUSSIAN_MARGINALS.doing_without():
        total = deque(piece.buckets(), maxlen=1)[0].result
    return piece.flat(total.log_scale), piece.flat(total.masses)


def joint(piece: Piece, entries: Scope) -> Normals:
    """Return the joint posterior of any `entries`, with upper triangular roots."""
    places = [at for at, entry in enumerate(entries) if entry not in piece.numbers.fixed]
    unknown = tuple([entries[at] for at in places])
    normals = _joint(piece, unknown) if unknown else _NOTHING
    means, roots = _with_fixed(piece, entries, unknown, normals)
    return Normals(means, roots @ np.eye(len(entries))[places])


def _joint(piece: Piece, unknown: Scope) -> Normals:
    if found := _compiled_posteriors(piece, [unknown], joined=unknown):
        means, roots = found[0]
        shape = piece.numbers.count, *piece.shape, len(unknown)
        return Normals(means.reshape(shape), roots.reshape(*shape, len(unknown)))
    with GAUSSIAN_MARGINALS.doing_without():
        root = deque(piece.buckets(unknown), maxlen=1)[0].result
    return normalised(piece.numbers.graph, root, unknown)


def _compiled_posteriors(
    piece: Piece, scopes: Sequence[Scope], joined: Scope = ()
) -> list[Normals]:
    """Return the posterior of each of `scopes` by row and part, or none if the kernel declines."""
    if (found := solved(piece, joined)) is None:
        return []
    system, solution = found
    normals = [system.normal(solution, scope) for scope in scopes]
    return [] if None in normals else [Normals(*each) for each in normals if each]


def normalised(graph: GaussianGraph, factor: GaussianFactor, entries: Scope) -> Normals:
    """Return the distribution of some `entries` of a factor, with upper triangular roots."""
    order = tuple(delayed(list(dict.fromkeys(entries + factor.scope)), (), graph.waits))
    line, _ = factor.split(*order)
    places = list(map(order.index, entries))
    if (is_flat := line.is_flat[..., places]).any():
        raise UndeterminedError(graph.owner(entries[is_flat.nonzero()[-1][0]]))
    if order == entries:
        return Normals(line.intercepts, line.root)
    lower = np.asarray(np.linalg.qr(line.root[..., places[::-1], :].mT, mode="r")).mT
    roots = lower[..., ::-1, ::-1]
    signs = np.where(roots.diagonal(axis1=-2, axis2=-1) < 0, -1, 1)
    return Normals(line.intercepts[..., places], roots * signs[..., None, :])


def families(piece: Piece, scopes: Sequence[Scope]) -> Iterator[tuple[int, Normals]]:
    """Yield the place and the posterior of each of `scopes`, each within a member's family."""
    if found := _compiled_posteriors(piece, scopes):
        return enumerate(found)
    return _families(piece, scopes)


def _families(piece: Piece, scopes: Sequence[Scope]) -> Iterator[tuple[int, Normals]]:
    with GAUSSIAN_MARGINALS.doing_without():
        steps = list(_conditionals(piece))
    rank = {entry: step for step, (entry, _, _) in enumerate(steps)}

    def home(scope: Scope) -> int | None:
        return min([rank[entry] for entry in scope if entry in rank], default=None)

    wanted: dict[int | None, list[int]] = {}
    for place, scope in enumerate(scopes):
        wanted.setdefault(home(scope), []).append(place)
    for place in wanted.get(None, []):
        yield place, _with_fixed(piece, scopes[place], (), _NOTHING)
    waiting = Counter(home(parents) for _, parents, _ in steps)
    cliques: dict[int | None, tuple[Scope, Normals]] = {None: ((), _NOTHING)}
    for step, (entry, parents, line) in reversed(list(enumerate(steps))):
        above = home(parents)
        normals = _part(*cliques[above], parents).extended(line)
        waiting[above] -= 1
        if not waiting[above]:
            del cliques[above]
        if waiting[step]:
            cliques[step] = (entry, *parents), normals
        for place in wanted.get(step, []):
            yield place, _with_fixed(piece, scopes[place], (entry, *parents), normals)


def draws(
    piece: Piece, states: Mapping[int, Any], count: int, rng: np.random.Generator
) -> dict[int, Floats]:
    """Return draws of each unknown entry, for one row of evidence and drawn `states`."""
    parts = piece.numbers.graph.row(piece.switches, states)
    found: dict[int, Floats] = {}
    for entry, parents, line in reversed(list(_conditionals(piece))):
        arrays = [piece.flat(each, axes)[0] for each, axes in zip(line, (1, 2, 2, 1), strict=True)]
        values = np.reshape([found[parent] for parent in parents], (len(parents), count)).T
        found[entry] = LinearGaussian(*arrays).take(parts).draw(values, rng)[:, 0]
    return found


def _conditionals(piece: Piece) -> Iterator[tuple[int, Scope, LinearGaussian]]:
    """Yield each entry as it is eliminated, the entries that it depends on, and how."""
    for bucket in piece.buckets():
        if bucket.variable is not None:
            line, rest = multiply(bucket.factors).split(bucket.variable)
            if line.is_flat.any():
                raise UndeterminedError(piece.numbers.graph.owner(bucket.variable))
            yield bucket.variable, rest.scope, line


def _part(scope: Scope, normals: Normals, entries: Sequence[int]) -> Normals:
    if not entries:
        return _NOTHING
    place = {entry: at for at, entry in enumerate(scope)}
    return normals.of([place[entry] for entry in entries])


def _with_fixed(piece: Piece, entries: Scope, scope: Scope, normals: Normals) -> Normals:
    """Return the posterior of `entries` by row and part. Those not in `scope` were seen."""
    fixed = piece.numbers.fixed
    is_unknown = [entry not in fixed for entry in entries]
    known = _part(scope, normals, [entry for entry in entries if entry not in fixed])
    means = np.empty((piece.numbers.count, piece.parts, len(entries)))
    roots = np.zeros((*means.shape, known.roots.shape[-1]))
    means[..., is_unknown] = piece.flat(known.means, 1)
    roots[..., is_unknown, :] = piece.flat(known.roots, 2)
    for at, entry in enumerate(entries):
        if entry in fixed:
            means[..., at] = fixed[entry][:, None]
    return Normals(means, roots)
