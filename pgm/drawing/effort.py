"""Which of Graphviz's layouts suits a scene, and whether it would finish soon enough."""

from collections import Counter
from collections.abc import Hashable
from itertools import chain

from pgm.drawing.labels import label_size
from pgm.drawing.scene import Scene
from pgm.drawing.text import count
from pgm.drawing.theme import Attributes
from pgm.errors import TooLargeError

_MOST = {"nodes": 4_000, "arcs": 20_000, "springs": 1_500, "bends": 45_000}
_MOST_IF_QUICK = {"nodes": 150, "arcs": 400, "springs": 150, "bends": 1_500}
_PAGE_WIDTH = 900
_MOST_LAYERS_OF_STATES = 14
_SPRINGS: Attributes = {
    "layout": "neato",
    "mode": "sgd",
    "normalize": "0",
    "overlap": "scale",
    "sep": "+12",
    "splines": "line",
    "outputorder": "edgesfirst",
}
_TIDY_SPRINGS: Attributes = {
    "epsilon": "1e-7",
    "maxiter": "1000",
    "overlap": "scalexy",
    "sep": "+20",
    "splines": "true",
}
_MOST_TIDY = 40

# The time of a layered layout grows faster than the number of layers that its arcs pass through.
# Beyond each of these counts, some polish is given up.
_SHORTCUTS: list[tuple[int, Attributes]] = [
    (400, {"mclimit": "1"}),
    (2_000, {"nslimit": "2", "nslimit1": "2", "mclimit": "0.3", "searchsize": "10"}),
    (5_000, {"nslimit": "0.5", "mclimit": "0.1", "splines": "line"}),
]


def check_size(quick: bool, **sizes: int) -> None:
    """Raise `TooLargeError` if there are too many `nodes` or `arcs`, before they are described."""
    if any(size > (_MOST_IF_QUICK if quick else _MOST)[what] for what, size in sizes.items()):
        counted = [count(sizes[what], what[:-1]) for what in ("nodes", "arcs") if what in sizes]
        raise TooLargeError(
            f"A picture with {' and '.join(counted)} would be too slow to lay out, and too "
            "crowded to read. Draw a part of it with around=, or fewer steps=."
        )


def free_layout(scene: Scene, direction: str | None, quick: bool) -> Attributes:
    """Return the graph attributes that lay out `scene`, in `direction` if one was asked for."""
    sizes = {"nodes": len(scene.nodes), "arcs": len(scene.arcs)}
    rankdir = direction_of(scene, direction)
    if not rankdir:
        check_size(quick, **sizes, springs=len(scene.nodes))
        # Curves that avoid the nodes take a time that grows with the cube of their number.
        return _SPRINGS | (_TIDY_SPRINGS if len(scene.nodes) <= _MOST_TIDY else {})
    layers = layers_of(scene)
    # Each label of an arc takes a layer of its own.
    per_layer = 2 if any(arc.label for arc in scene.arcs) else 1
    bends = per_layer * sum(abs(layers[arc.head] - layers[arc.tail]) for arc in scene.arcs)
    check_size(quick, **sizes, bends=bends)
    # A wide fan of arcs needs room to spread, and so do arcs that must get round many tables.
    least = 0.65 if sum(bool(node.body) for node in scene.nodes.values()) > 10 else 0.5
    fan = max(Counter(arc.tail for arc in scene.arcs).values(), default=0)
    attributes = {
        "rankdir": rankdir,
        "ranksep": f"{min(max(least, 0.06 * fan), 1.5):.2f}",
        "mclimit": "8",
    }
    for threshold, shortcuts in _SHORTCUTS:
        if bends > threshold:
            attributes |= shortcuts
    return attributes


def direction_of(scene: Scene, asked: str | None) -> str | None:
    """Return the way that arcs run, or None for springs. It is the same in every view.

    Unless a way is `asked`, a picture too wide for a page is turned, if that makes it narrower.
    """
    if asked or not scene.direction:
        return asked or ("LR" if scene.frames else None)
    scene = scene.skeleton()
    layers = layers_of(scene)
    is_strip = max(layers.values(), default=0) > _MOST_LAYERS_OF_STATES and not scene.frames
    if is_strip and any(node.role == "state" for node in scene.nodes.values()):
        return None if len(scene.nodes) <= _MOST_IF_QUICK["springs"] else "LR"
    across: Counter[int] = Counter()
    widest: Counter[int] = Counter()
    for key, node in scene.nodes.items():
        width = round(label_size(node)[0]) + 40
        across[layers[key]] += width
        widest[layers[key]] = max(widest[layers[key]], width)
    too_wide = max(across.values(), default=0) > max(_PAGE_WIDTH, widest.total())
    return "LR" if too_wide else scene.direction


def layers_of(scene: Scene) -> dict[Hashable, int]:
    """Return about the layer that Graphviz will give each node, once it has broken any cycles."""
    import networkx as nx

    graph: nx.DiGraph[Hashable] = nx.DiGraph()
    graph.add_nodes_from(scene.nodes)
    graph.add_edges_from((arc.tail, arc.head) for arc in scene.arcs if not arc.bidirected)
    rank = {key: at for at, key in enumerate(nx.dfs_postorder_nodes(graph))}
    below = {key: [head for head in graph[key] if rank[head] < rank[key]] for key in rank}
    layers = dict.fromkeys(rank, 0)
    for key in reversed(rank):
        for head in below[key]:
            layers[head] = max(layers[head], layers[key] + 1)
    above = Counter(chain.from_iterable(below.values()))
    for key in rank:
        if len(below[key]) > above[key]:
            layers[key] = min(layers[head] for head in below[key]) - 1
    return layers
