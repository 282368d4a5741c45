import numpy as np
import pytest

import pgm
from pgm.kernels.counting import count, sum_by_group

SIZES = [2, 3, 1, 70, 80]


def random_codes(rows):
    rng = np.random.default_rng(rows)
    return np.array([rng.integers(-1, size, rows) for size in SIZES], dtype=np.int32)


@pytest.mark.parametrize("rows", [0, 1, 4097])
@pytest.mark.parametrize("columns", [[1], [1, 2, 0], [4, 3]])
@pytest.mark.parametrize("weighted", [False, True])
def test_counts_equal_a_loop_over_the_whole_rows(either_way, rows, columns, weighted):
    codes = random_codes(rows)
    weights = np.linspace(0, 2, rows) if weighted else None
    expected = np.zeros([SIZES[column] for column in columns])
    for row, cell in enumerate(codes[columns].T):
        if (cell >= 0).all():
            expected[tuple(cell)] += weights[row] if weighted else 1
    np.testing.assert_allclose(count(codes[columns], expected.shape, weights), expected, rtol=1e-12)


@pytest.mark.parametrize("size", [3, 4097])
@pytest.mark.parametrize("shape", [(0, 2), (50, 1), (50, 3)])
def test_rows_are_summed_by_group(either_way, size, shape):
    rng = np.random.default_rng(size)
    groups, amounts = rng.integers(-1, size, shape[0]), rng.normal(size=shape) * 1e200
    expected = np.zeros((size + 1, *shape[1:]))
    np.add.at(expected, groups, amounts)
    np.testing.assert_allclose(
        sum_by_group(groups, amounts, (size, shape[1])), expected[:-1], rtol=1e-12
    )


def test_a_table_past_the_memory_limit_is_refused():
    with pytest.raises(pgm.TooLargeError, match="fewer parents"):
        count(random_codes(5)[[3, 4] * 5], SIZES[3:] * 5)
