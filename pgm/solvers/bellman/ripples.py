"""How a change in the values spreads under one policy: d, discount × P d, and so on.

Adding these ripples up evaluates the policy. They only propose a correction, which a full backup
then checks, so those of a sparse process are kept in single precision, where they run faster.
"""

import numpy as np

from pgm.arrays import Array, Floats
from pgm.kernels.jit import kernel
from pgm.solvers.bellman.backups import back_up, in_pieces
from pgm.solvers.bellman.process import ONE, Places, Process, Rows, offsets

_PADDING = 1.5


@kernel
def _gather(
    rows: Rows,
    discount: float,
    policy: Places,
    held: Places,
    slots: Places,
    ends: Array,
    out: Array,
) -> bool:
    """Copy the row of each state whose pair has changed into its slot, if all of them fit."""
    starts, targets, weights = rows
    for state in range(len(policy)):
        pair = policy[state]
        if pair != held[state]:
            at, stop = np.uint64(slots[state]), np.uint64(slots[state + 1])
            if starts[pair + ONE] - starts[pair] > stop - at:
                return False
            for entry in range(starts[pair], starts[pair + ONE]):
                ends[at], out[at] = targets[entry], discount * weights[entry]
                at += np.uint64(1)
            while at < stop:
                ends[at], out[at] = 0, 0
                at += np.uint64(1)
            held[state] = pair
    return True


@kernel
def _ripple(slots: Places, ends: Array, chances: Array, before: Array, after: Array) -> None:
    for state in range(len(after)):
        total = np.float32(0)
        for entry in range(slots[state], slots[state + 1]):
            total += chances[entry] * before[ends[entry]]
        after[state] = total


class Ripples:
    """Multiplies by discount × P, for a policy that changes a little at a time."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._slots: Places | None = None
        self.dtype = np.float64 if process.is_dense else np.float32

    def follow(self, policy: Places) -> None:
        """Take up `policy`. Sparse rows are gathered side by side, and later only patched."""
        self._policy, process = policy, self._process
        if process.is_dense or (self._slots is not None and self._gather()):
            return
        widths = np.diff(process.rows[0])
        own, most = widths.take(policy), int(widths.max())
        # Slots of one width fit any policy, and make the loop over each easy to predict.
        even = most * process.size <= _PADDING * int(own.sum())
        self._slots = offsets(np.full(process.size, most) if even else own)
        size = int(self._slots[-1])
        self._ends, self._chances = np.empty(size, np.uint32), np.empty(size, np.float32)
        self._held = policy + ONE
        self._gather()

    def _gather(self) -> bool:
        process, slots = self._process, self._slots
        assert slots is not None
        return _gather(work=len(self._ends))(
            process.rows,
            process.discount,
            self._policy,
            self._held,
            slots,
            self._ends,
            self._chances,
        )

    def __call__(self, before: Array) -> Floats:
        """Return the ripple that follows `before`."""
        process, slots = self._process, self._slots
        if slots is None:
            return back_up(process.unpaid, before, self._policy)
        after, run = np.empty_like(before), _ripple(work=len(self._ends) + len(before))
        in_pieces(
            lambda part: run(
                slots[part.start : part.stop + 1], self._ends, self._chances, before, after[part]
            ),
            len(after),
            len(self._ends) + 2 * len(after),
        )
        return after
