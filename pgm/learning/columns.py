"""Two names that fitting reads columns with."""

from pgm.data.frames import refuse_file
from pgm.data.kinds import has_fractions as is_measurement

__all__ = ["is_measurement", "refuse_file"]
