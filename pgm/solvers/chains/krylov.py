"""Van der Vorst's BiCGSTAB, which solves A x = b from products with A alone."""

from collections.abc import Callable

import numpy as np

from pgm.arrays import Floats


def bicgstab(apply: Callable[[Floats], Floats], b: Floats, gain: float, steps: int) -> Floats:
    """Return an x for which `apply(x)` is near `b`. The caller must check how near.

    It stops when the residual seems to have shrunk by the factor `gain`, after `steps` steps of
    two products each, or when it can go no further.
    """
    x, residual = np.zeros(len(b)), b
    # The usual choice, b itself, is soon orthogonal to the residual if b is sparse.
    shadow = np.random.default_rng(0).random(len(b))
    direction, overlap = residual, _dot(shadow, residual)
    goal = gain**2 * _dot(residual, residual)
    with np.errstate(all="ignore"):
        for _ in range(steps):
            image = apply(direction)
            stride = overlap / _dot(shadow, image)
            if not np.isfinite(stride):
                break
            x += stride * direction
            residual = residual - stride * image
            turned = apply(residual)
            polish = _dot(turned, residual) / _dot(turned, turned)
            if not np.isfinite(polish):
                break
            x += polish * residual
            residual -= polish * turned
            if _dot(residual, residual) <= goal:
                break
            previous, overlap = overlap, _dot(shadow, residual)
            momentum = overlap / previous * stride / polish
            direction = residual + momentum * (direction - polish * image)
    return x


def _dot(one: Floats, other: Floats) -> np.float64:
    # BLAS would split the sum by the number of its threads, and round differently with each.
    return np.float64(np.einsum("i,i", one, other))
