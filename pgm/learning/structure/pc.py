"""The PC algorithm, in the stable form whose skeleton does not depend on the order of columns."""

from pgm.learning.structure.knowledge import Knowledge
from pgm.learning.structure.linear_skeleton import LinearSkeleton
from pgm.learning.structure.orientation import Pattern
from pgm.learning.structure.sample import Sample
from pgm.learning.structure.skeleton import Skeleton


def pc(sample: Sample, known: Knowledge, alpha: float) -> list[set[int]]:
    """Return the parents in a graph whose missing arcs are the independences that tests find."""
    skeleton = (LinearSkeleton if sample.is_linear else Skeleton)(sample, known, alpha)
    # Some set of parents separates any two variables that are not adjacent.
    for size in range(known.max_parents + 1):
        if not skeleton.thin(size):
            break
    pattern = Pattern(skeleton.neighbours, known)
    for x, middle, y in skeleton.colliders():
        pattern.direct([(x, middle), (y, middle)])
    parents = pattern.extend()
    return [skeleton.strongest(child, each) for child, each in enumerate(parents)]
