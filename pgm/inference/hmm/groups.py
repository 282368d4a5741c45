"""The passes over one group of sequences, taken a piece at a time so that memory stays small."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pgm.arrays import Array, Floats, Ints, log_of
from pgm.factors.sequences import ImpossibleStepError, Sequences
from pgm.inference.hmm.passes import NOTHING, Likelihoods, Passes
from pgm.inference.hmm.sensors import Sensors
from pgm.kernels.hmm import tuning
from pgm.kernels.semiring import LOG, MAX, TIE
from pgm.kernels.threads import spans, spread
from pgm.kernels.underflow import UnderflowError


def even_share(rows: int, most: int) -> int:
    """Return a size, up to `most`, that cuts `rows` into one part or an even number.

    No thread is then left waiting for another's last part.
    """
    return max(rows, 1) if rows <= most else rows // (2 * (rows // (2 * most) + 1)) + 1


class Group:
    """Some neighbouring `sequences` of `data`. Rows are counted from the first of them.

    Only a lone sequence is cut into pieces.
    """

    def __init__(
        self, data: Sequences, sequences: slice, sensors: Sensors, initial: Floats, passes: Passes
    ) -> None:
        self.data = data
        self.sequences = sequences
        self.sensors = sensors
        self.initial = initial
        self.passes = passes
        bounds = data.bounds[sequences.start : sequences.stop + 1]
        self.rows = slice(int(bounds[0]), int(bounds[-1]))
        self.bounds: Ints = bounds - self.rows.start
        self.count = int(self.bounds[-1])
        self.is_lone = len(bounds) == 2
        self.piece = self.count
        if self.is_lone:
            self.piece = even_share(self.count, passes.transition.piece)
        self.work = passes.transition.work * self.count
        self.is_long = passes.is_compiled and self.work > tuning.THREAD_WORK
        """Whether a thread for each direction saves time."""
        self.known: dict[tuple[int, int], Likelihoods] = {}
        """The likelihoods of the pieces that both passes can share."""

    def pieces(self, start: int, stop: int) -> list[slice]:
        """Cut the rows from `start` to `stop`."""
        return [slice(start + p.start, start + p.stop) for p in spans(stop - start, self.piece)]

    def likelihoods(self, piece: slice, share: bool) -> Likelihoods:
        """Return the likelihoods of a piece, and if they are to `share`, keep them."""
        found = self.known.pop((piece.start, piece.stop), None)
        if found is None:
            rows = slice(self.rows.start + piece.start, self.rows.start + piece.stop)
            found = self.sensors.likelihoods(self.passes, self.data.seen, rows)
            if share:
                self.known[piece.start, piece.stop] = found
        return found

    def together(self, *jobs: Callable[[], object]) -> None:
        """Do the `jobs`, on threads if they are long."""
        if self.is_long:
            spread(lambda job: job(), jobs, brief=self.work < tuning.BRIEF_WORK)
        else:
            for job in jobs:
                job()

    def first_impossible(self) -> ImpossibleStepError:
        """Return the error for the first row that has probability zero."""
        passes = type(self.passes)(self.passes.transition, LOG)
        forward = Pass(Group(self.data, self.sequences, self.sensors, self.initial, passes))
        for piece in self.pieces(0, self.count):
            alphas = passes.trellis(piece.stop - piece.start)
            forward.run(piece.start, piece.stop, alphas)
            if len(rows := np.flatnonzero(alphas.max(axis=1) == -np.inf)):
                return ImpossibleStepError(self.rows.start + piece.start + rows[0])
        raise AssertionError("Every row is possible.")


class Pass:
    """A pass through a group, forward or `back`, which goes on from where it has got to."""

    def __init__(self, group: Group, back: bool = False, share: bool = False) -> None:
        self.group = group
        self.back = back
        self.share = share or group.count <= group.piece
        prior = np.ones(len(group.initial)) if back else group.initial
        self.message = log_of(prior) if group.passes.in_logs else prior
        if group.data.belief is not None and not back:
            self.message = group.data.belief
        self.totals = np.zeros(len(group.bounds) - 1)
        """The log of what has been divided out of each sequence: forward, its log-likelihood."""

    def _pieces(self, start: int, stop: int) -> list[slice]:
        return self.group.pieces(start, stop)[:: -1 if self.back else 1]

    def run(self, start: int, stop: int, kept: Array = NOTHING) -> None:
        """Go through the rows from `start` to `stop`, and set any `kept` to their messages."""
        group = self.group
        for piece in self._pieces(start, stop):
            likelihoods = group.likelihoods(piece, self.share)
            bounds = np.array([0, piece.stop - piece.start]) if group.is_lone else group.bounds
            own = kept[piece.start - start : piece.stop - start]
            totals, self.message = group.passes.run(
                self.back, likelihoods, bounds, self.message, own
            )
            self.totals += totals

    def meet(self, start: int, stop: int, others: Floats) -> None:
        """Go through rows for which `others` holds the other pass's messages, and smooth those."""
        passes = self.group.passes
        room = passes.trellis(min(self.group.piece, stop - start))
        for piece in self._pieces(start, stop):
            own = room[: piece.stop - piece.start]
            self.run(piece.start, piece.stop, own)
            passes.normalize(others[piece], own)

    def require_possible(self) -> None:
        """Raise `ImpossibleStepError` if the evidence so far has probability zero."""
        if self.totals.min() == -np.inf:
            raise self.group.first_impossible()


def log_likelihoods(group: Group) -> Floats:
    """Return ln P(evidence) of each sequence. A long one is taken from both ends at once."""
    forward = Pass(group)
    if not (group.is_lone and group.is_long):
        forward.run(0, group.count)
        return forward.totals
    backward = Pass(group, back=True)
    middle = group.count // 2
    group.together(partial(forward.run, 0, middle), partial(backward.run, middle + 1, group.count))
    # The middle step starts from its prediction times its beta.
    times = np.add if group.passes.in_logs else np.multiply
    try:
        with np.errstate(under="raise"):
            forward.message = times(forward.message, backward.message)
    except FloatingPointError:
        raise UnderflowError from None
    forward.run(middle, middle + 1)
    return forward.totals + backward.totals


def fill_trellis(group: Group, trellis: Array) -> Pass:
    """Return a forward pass that has left its messages in `trellis`.

    Viterbi's best paths soon merge, and what came before then makes no difference. So a second
    thread takes the later half of a long sequence, after a run-up from a flat start. Its work
    stands if it reaches the middle with the same message as the first thread.
    """
    forward = Pass(group)
    end = group.count
    middle = end // 2
    if not (group.passes.ring & MAX and group.is_lone and group.is_long and middle > tuning.RUN_UP):
        forward.run(0, end, trellis)
        return forward
    later = Pass(group)
    later.message = np.zeros(len(group.initial))
    later.run(middle - tuning.RUN_UP, middle, trellis[: tuning.RUN_UP])
    guess = later.message
    later.totals = np.zeros(1)
    group.together(
        partial(forward.run, 0, middle, trellis[:middle]),
        partial(later.run, middle, end, trellis[middle:]),
    )
    if np.allclose(forward.message, guess, rtol=TIE, atol=10 * TIE):
        forward.totals += later.totals
    else:
        forward.run(middle, end, trellis[middle:])
    return forward


def filter_group(group: Group, beliefs: Floats) -> Floats:
    """Set `beliefs` to the filtered ones of the last rows. Return a lone sequence's prediction."""
    forward = Pass(group)
    skipped = group.count - len(beliefs)
    forward.run(0, skipped)
    for piece in group.pieces(0, len(beliefs)):
        forward.run(skipped + piece.start, skipped + piece.stop, beliefs[piece])
        group.passes.normalize(beliefs[piece])
    forward.require_possible()
    return forward.message


def smooth_group(group: Group, beliefs: Floats) -> None:
    """Set `beliefs` to the smoothed ones, in no other room than theirs.

    Each pass leaves its messages there, until it meets those of the other in the middle.
    """
    forward = Pass(group)
    backward = Pass(group, back=True)
    end = group.count
    middle = end // 2 if group.is_lone else end
    group.together(
        partial(forward.run, 0, middle, beliefs[:middle]),
        partial(backward.run, middle, end, beliefs[middle:]),
    )
    group.together(
        partial(forward.meet, middle, end, beliefs), partial(backward.meet, 0, middle, beliefs)
    )
    forward.require_possible()
