"""Adding a row of a table to each case's scores."""

import numpy as np

from pgm.arrays import MISSING, Codes, Floats
from pgm.kernels.buffers import read_only
from pgm.kernels.jit import Accelerator, kernel
from pgm.kernels.learning.tuning import DENSITY_SECONDS, NARROW


def add_rows(table: Floats, codes: Codes, scores: Floats) -> None:
    """Add `table[codes[i] + 1]` to `scores[i]`, so that a missing value reads the first row."""
    if LOOKUPS.pays(DENSITY_SECONDS * scores.size):
        _add_rows.compiled(read_only(table), read_only(codes, np.int32), scores)
        return
    with LOOKUPS.doing_without():
        scores += table.take(codes - MISSING, axis=0)


@kernel(compile_seconds=0.4)
def _add_rows(table: Floats, codes: Codes, scores: Floats) -> None:
    if 2 * scores.shape[1] < NARROW:
        for column in range(scores.shape[1]):
            for case in range(len(codes)):
                scores[case, column] += table[np.uint32(codes[case] - MISSING), column]
        return
    for case in range(len(codes)):
        row = np.uint32(codes[case] - MISSING)
        for column in range(scores.shape[1]):
            scores[case, column] += table[row, column]


LOOKUPS = Accelerator("naive Bayes", _add_rows)
