"""What `HMM.messages` gives."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pgm.inference.hmm.messages import LogTable
from pgm.views.working import Working

_LOG_RANGE = -np.log(np.finfo(float).tiny)
_MEANINGS = {
    "forward": "P(state at t, evidence through t)",
    "backward": "P(evidence after t | state at t)",
    "viterbi": "the greatest P(a path to this state at t, evidence through t)",
}


class Messages(Working):
    """The tables of the forward, backward and Viterbi algorithms, each as steps by states.

    Attributes
    ----------
    forward
        P(state at t, evidence through t).
    backward
        P(evidence after t | state at t).
    viterbi
        The greatest P(a path that ends in this state at t, evidence through t).
    scaled
        Whether every row was scaled to sum to 1, because some numbers would not fit in a float.
    log_scales
        By step and table, the logarithm of what the row was divided by.
    """

    def __init__(self, tables: Sequence[LogTable], steps: pd.Index, states: pd.Index) -> None:
        self.scaled = any(map(_needs_scaling, tables))
        frames = []
        log_scales = {}
        for name, (logs, shifts) in zip(_MEANINGS, tables, strict=True):
            applied = -np.logaddexp.reduce(logs, axis=1) if self.scaled else shifts
            frames.append(pd.DataFrame(np.exp(logs + applied[:, None]), steps, states))
            log_scales[name] = shifts - applied
        self.forward, self.backward, self.viterbi = frames
        self.log_scales = pd.DataFrame(log_scales, steps)

    def _parts(self) -> Iterator[str | pd.DataFrame]:
        scaling = ", scaled to sum to 1" if self.scaled else ""
        for name, meaning in _MEANINGS.items():
            yield f"{name}: {meaning}{scaling}"
            yield getattr(self, name)


def _needs_scaling(table: LogTable) -> bool:
    """Return whether an entry is out of a float's range, and would be in it once scaled."""
    is_lost = abs(table.logs + table.shifts[:, None]) > _LOG_RANGE
    can_be_held = table.logs - table.logs.max(axis=1, keepdims=True) > -_LOG_RANGE
    return bool((is_lost & can_be_held).any())
