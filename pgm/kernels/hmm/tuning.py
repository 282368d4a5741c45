"""Sizes and costs that decide how work over time is done. None changes an answer."""

FEW_STATES = 8
"""Up to so many states, a belief stays in registers (benchmark `hmm-smoothing`)."""
ABREAST = 6
"""So many sequences share each reading of a large matrix. The sums of more would not fit in the
registers of AVX2 (benchmark `hmm-likelihood`)."""
COUNTED_ROWS = 60
"""So many steps add their expected moves together, in whole `ABREAST`s (benchmark `hmm-em`)."""
SPARSE_STATES = 16
SPARSE_SHARE = 0.1
"""With more states, and a smaller share of moves, they are listed (benchmark `sparse-hmm`)."""

PIECE_CELLS = 1 << 18
"""The numbers that are worked on at a time, which stay in the cache (benchmark `hmm-smoothing`)."""
PIECE_STATES = 128
"""Further dense states shorten no piece, so that sequences still go abreast (the same)."""
PIECE_WORK = 1 << 28
"""The most moves in such a piece, so that Ctrl-C is soon heard (benchmark `hmm-viterbi`)."""
THREAD_WORK = 1e6
"""With more moves, a sequence is worked on from both ends at once (benchmark `hmm-smoothing`)."""
RUN_UP = 200
"""Viterbi's second thread starts so many steps before its half (benchmark `hmm-viterbi`)."""
BRIEF_WORK = 1e8
"""With fewer moves, the calling thread takes its share (benchmark `hmm-likelihood`)."""

STEP_SECONDS = 1.5e-5
"""The NumPy calls of one step, whatever their size (benchmark `scripts`)."""
CELL_SECONDS = 5e-9
"""What each belief's number adds to that (benchmark `scripts`)."""
PRODUCT_SECONDS = 1e-10
LISTED_SECONDS = 1e-8
"""What each move adds, in a matrix product and in a list (benchmark `scripts`)."""
SCAN_SECONDS = 3e-4
SCAN_ROW_SECONDS = 2e-7
"""The NumPy calls of a scan, and what each row adds at the least (benchmark `scripts`)."""

SEGMENT_CELLS = 1 << 21
SEGMENT_ROWS = 1 << 12
"""The most that a factored model runs between two checkpoints, or that one thread takes of its
short sequences (benchmark `growth`)."""
