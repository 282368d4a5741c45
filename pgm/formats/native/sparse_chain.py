"""A chain that stores only the moves that occurred, as JSON."""

from typing import Any

import numpy as np

from pgm.formats.native.labels import read_states, write_states
from pgm.formats.native.nodes import read_name
from pgm.formats.native.syntax import Fields
from pgm.templates.markov_chain import SparseChain


def write_sparse_chain(chain: SparseChain) -> dict[str, Any]:
    """Return its fields. `moves` lists the states of each in turn, with -1 before the start."""
    moves, counts, pseudocounts, stays = chain._arrays
    return {
        "name": chain.name,
        "states": write_states(chain._domain),
        "pseudocounts": pseudocounts,
        "absorbing": np.flatnonzero(stays),
        "counts": counts,
        "moves": np.where(moves < len(stays), moves, -1).ravel(),
    }


def read_sparse_chain(fields: Fields) -> SparseChain:
    """Return the chain that `write_sparse_chain` wrote."""
    domain = read_states(read_name(fields.take("name"), fields.owner), fields.take("states", list))
    size = len(domain)
    pseudocounts = fields.numbers("pseudocounts", None)
    if len(pseudocounts) < 2 or not ((pseudocounts >= 0) & (pseudocounts <= 1e100)).all():
        raise fields.fault("pseudocounts", "needs one of 0 or more for each state of a move.")
    counts = fields.numbers("counts", None)
    if not (len(counts) and ((counts > 0) & (counts < 1e200)).all()):
        raise fields.fault("counts", "needs a positive number for each move.")
    absorbing = fields.numbers("absorbing", None)
    stays = np.isin(np.arange(size), absorbing)
    if stays.sum() < len(absorbing):
        raise fields.fault("absorbing", "must hold the positions of different states.")
    moves = fields.positions("moves", len(counts) * len(pseudocounts), size, -1)
    moves = moves.reshape(len(counts), -1)
    is_blank = moves < 0
    if is_blank[:, -1].any() or (is_blank[:, 1:] > is_blank[:, :-1]).any():
        raise fields.fault("moves", "can have -1 only before the first state of a move.")
    if (stays[moves[:, -2]] & ~is_blank[:, -2] & (moves[:, -1] != moves[:, -2])).any():
        raise fields.fault("moves", "leaves a state that is absorbing.")
    return SparseChain(domain, np.where(is_blank, size, moves), counts, pseudocounts, stays)
