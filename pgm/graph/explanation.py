"""Paths in words: the part that each node plays on one, and why that leaves it open or blocked."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import pairwise, product

from pgm.graph.paths import all_paths
from pgm.graph.structure import Structure
from pgm.graph.text import LONGEST_PATH, spell, write_path
from pgm.graph.variables import Name
from pgm.traversal import backtrack, breadth_first

PATHS_SHOWN = 5
_MOST_NAMES = 8


class Path:
    """A path, seen in the light of what is observed. It prints with its reasons.

    Attributes
    ----------
    nodes, path
        Its variables, as a tuple and as a list.
    arrows
        The arcs between them: "->", "<-" or "<->".
    causal
        Whether every arc points ahead.
    blockers
        The variables that block it: observed chains and forks, and colliders that nothing opens.
    open
        Whether there are none of those.

    Examples
    --------
    >>> from pgm import DAG
    >>> print(*DAG("X <- Z -> Y").paths("X", "Y", given="Z"))
    X <- Z -> Y is blocked.
      Z blocks it as a fork: it is observed.
    """

    def __init__(self, given: "Conditions", nodes: Sequence[int], arrows: Sequence[str]) -> None:
        self.nodes = given.graph.named(nodes)
        self.path = list(self.nodes)
        self.arrows = tuple(arrows)
        self.causal = set(arrows) == {"->"}
        self._openers: dict[Name, list[Name]] = {}
        self._passed: dict[Name, str] = {}
        self._blocked: dict[Name, str] = {}
        for at, (before, after) in enumerate(pairwise(arrows), 1):
            if before != "<-" and after != "->":
                self._meet_collider(given, nodes[at], self.nodes[at])
            else:
                role = "a fork" if (before, after) == ("<-", "->") else "the middle of a chain"
                self._meet_other(given, nodes[at], self.nodes[at], role)
        self.blockers = list(self._blocked)
        self.open = not self.blockers

    def __repr__(self) -> str:
        return f"<Path {self._headline()}>"

    def __str__(self) -> str:
        return "\n".join([f"{self._headline()}.", *self._reasons()])

    def _written(self) -> str:
        return write_path(self.nodes, self.arrows)

    def _headline(self) -> str:
        state = "open" if self.open else "blocked"
        return f"{self._written()} is {'causal and ' if self.causal else ''}{state}"

    def _meet_collider(self, given: "Conditions", node: int, name: Name) -> None:
        if node not in given.opened:
            self._blocked[name] = f"a collider: neither it nor a descendant is {given.word()}"
            return
        way = backtrack(given.opened, node)
        descent = self._openers[name] = list(given.graph.named(way))
        word = given.word(way[-1])
        why = f"by its {word.split()[0]} descendant {spell(descent[-1])}"
        if len(descent) == 1:
            why = f"because it is {word}"
        elif len(descent) > 2:
            why += f" ({write_path(descent)})"
        self._passed[name] = f"a collider, opened {why}"

    def _meet_other(self, given: "Conditions", node: int, name: Name, role: str) -> None:
        if node in given.nodes:
            self._blocked[name] = f"{role}: it is {given.word(node)}"
        elif node in given.graph.hidden:
            self._passed[name] = f"{role}, and is hidden"
        else:
            self._passed[name] = f"{role}, and is not {given.word()}"

    def _reasons(self) -> list[str]:
        if self.blockers:
            shown = self.blockers[:_MOST_NAMES]
            lines = [f"  {spell(name)} blocks it as {self._blocked[name]}." for name in shown]
            if untold := len(self.blockers) - len(shown):
                lines.append(f"  It is blocked at {untold:,} more.")
            return lines
        if not self._passed:
            first, second = map(spell, self.nodes[::-1] if self.arrows == ("<-",) else self.nodes)
            tie = "shares a hidden cause with" if self.arrows == ("<->",) else "is a parent of"
            return [f"  {first} {tie} {second}, and nothing can block an arc."]
        # Colliders are the surprise, so they keep their lines when not every node can have one.
        told = set(sorted(self._passed, key=lambda name: name not in self._openers)[:LONGEST_PATH])
        lines = [f"  {spell(name)} is {why}." for name, why in self._passed.items() if name in told]
        if untold := len(self._passed) - len(told):
            lines.append(f"  The rest of the path ({untold:,} more) is open likewise.")
        return lines


class Conditions:
    """The nodes of a graph that are given, which are called by `word` unless `selected`."""

    def __init__(
        self,
        graph: Structure,
        given: Sequence[int],
        word: str = "observed",
        selected: Collection[int] = (),
    ) -> None:
        self.graph = graph
        self.nodes = dict.fromkeys([*given, *selected])
        self._word = word
        self._selected = selected

    @cached_property
    def opened(self) -> dict[int, int]:
        """The search from the given nodes to their ancestors."""
        return breadth_first(self.graph.parents, self.nodes)

    def word(self, node: int | None = None) -> str:
        """Return how `node`, or any given node, is described."""
        return "selected on" if node in self._selected else self._word

    def follow(self, visits: Sequence[int]) -> Path:
        """Return the open path on which Bayes-ball made these `visits`."""
        nodes = [visit // 2 for visit in visits]
        arrows = []
        for node, visit in zip(nodes, visits[1:], strict=False):
            is_arc = node in self.graph.parents[visit // 2] and node not in self.nodes
            arrows.append("<-" if visit % 2 == 0 else "->" if is_arc else "<->")
        return Path(self, nodes, arrows)

    def paths(self, xs: Sequence[int], ys: Sequence[int]) -> Iterator[Path]:
        """Yield every path from `xs` to `ys`, shortest first."""
        for nodes in all_paths(self.graph.neighbours, xs, ys):
            for arrows in product(*(self._arrows(a, b) for a, b in pairwise(nodes))):
                yield Path(self, nodes, arrows)

    def _arrows(self, node: int, after: int) -> list[str]:
        graph = self.graph
        links = {"->": graph.children, "<-": graph.parents, "<->": graph.siblings}
        return [arrow for arrow, neighbours in links.items() if after in neighbours[node]]


def list_blocked(paths: Sequence[Path]) -> list[str]:
    """Return indented lines that show each of `paths`, and what blocks it."""
    return [f"  {line}" for path in paths for line in (path._written(), *path._reasons())]


def write_set(names: Sequence[Name]) -> str:
    """Return one name, or the first few of several in braces."""
    words = [spell(name) for name in names[:_MOST_NAMES]]
    if len(names) > _MOST_NAMES:
        words.append(f"{len(names) - _MOST_NAMES:,} more")
    return words[0] if len(words) == 1 else "{" + ", ".join(words) + "}"
