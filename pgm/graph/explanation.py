"""Paths in words: the part that each node plays on one, and why that leaves it open or blocked."""

from collections.abc import Container, Sequence
from itertools import pairwise

from pgm.graph.structure import Structure
from pgm.graph.text import LONGEST_PATH, spell, write_path
from pgm.graph.variables import Name
from pgm.traversal import backtrack

_MOST_NAMES = 8
_COLLIDER = "a collider"
_ROLES = {("->", "<-"): _COLLIDER, ("<-", "->"): "a fork"}


class Path:
    """A path, seen in the light of what is observed.

    Attributes
    ----------
    path
        Its variables.
    blockers
        Those that block it: observed chains and forks, and colliders that nothing opens.
    """

    def __init__(
        self, graph: Structure, nodes: Sequence[int], given: Container[int], opened: dict[int, int]
    ) -> None:
        """`opened` is the breadth-first search from the `given` nodes to their ancestors."""
        self.path = list(graph.named(nodes))
        self.blockers: list[Name] = []
        self._arrows = ["->" if a in graph.parents[b] else "<-" for a, b in pairwise(nodes)]
        self._roles: dict[Name, str] = {}
        self._openers: dict[Name, list[Name]] = {}
        for node, name, arrows in zip(
            nodes[1:], self.path[1:], pairwise(self._arrows), strict=False
        ):
            role = self._roles[name] = _ROLES.get(arrows, "the middle of a chain")
            if role == _COLLIDER and node in opened:
                self._openers[name] = list(graph.named(backtrack(opened, node)))
            elif role == _COLLIDER or node in given:
                self.blockers.append(name)

    def __repr__(self) -> str:
        return write_path(self.path, self._arrows)


def why_open(path: Path) -> list[str]:
    """Return the lines that say why nothing blocks `path`."""
    if not path._roles:
        parent, child = map(spell, path.path if path._arrows == ["->"] else reversed(path.path))
        return [f"  {parent} is a parent of {child}, and nothing can block an arc."]
    # Colliders are the surprise, so they keep their lines when not every node can have one.
    told = set(sorted(path._roles, key=lambda node: node not in path._openers)[:LONGEST_PATH])
    lines = [
        f"  {spell(node)} is {role}, {_why_passed(path._openers.get(node))}."
        for node, role in path._roles.items()
        if node in told
    ]
    if untold := len(path._roles) - len(told):
        lines.append(f"  The rest of the path ({untold:,} more) is open likewise.")
    return lines


def _why_passed(descent: list[Name] | None) -> str:
    if descent is None:
        return "and is not observed"
    if len(descent) == 1:
        return "opened because it is observed"
    way = f" ({write_path(descent)})" if len(descent) > 2 else ""
    return f"opened by its observed descendant {spell(descent[-1])}{way}"


def why_blocked(path: Path) -> list[str]:
    """Return the lines that say what blocks `path`."""
    lines = []
    for node in path.blockers[:_MOST_NAMES]:
        role = path._roles[node]
        why = "neither it nor a descendant is observed" if role == _COLLIDER else "it is observed"
        lines.append(f"  {spell(node)} blocks it as {role}: {why}.")
    if len(path.blockers) > _MOST_NAMES:
        lines.append(f"  It is blocked at {len(path.blockers) - _MOST_NAMES:,} more.")
    return lines


def why_separated(between: str, blocked: Sequence[Path], more: bool) -> list[str]:
    """Return the lines that show the `blocked` paths `between` two sets; there may be `more`."""
    if not blocked:
        return [f"there is no path {between}."]
    if more:
        lines = [f"every path {between} is blocked. Here are {len(blocked)} of them."]
    else:
        which = {1: "the only path", 2: "both paths"}.get(len(blocked), f"all {len(blocked)} paths")
        lines = [f"{which} {between} {'is' if len(blocked) == 1 else 'are'} blocked."]
    for path in blocked:
        lines += [f"  {line}" for line in (path, *why_blocked(path))]
    return lines


def write_set(names: Sequence[Name]) -> str:
    """Return one name, or the first few of several in braces."""
    words = [spell(name) for name in names[:_MOST_NAMES]]
    if len(names) > _MOST_NAMES:
        words.append(f"{len(names) - _MOST_NAMES:,} more")
    return words[0] if len(words) == 1 else "{" + ", ".join(words) + "}"
