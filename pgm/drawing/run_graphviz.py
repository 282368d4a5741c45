"""The call of Graphviz. As a script, given an engine and a format, it pipes DOT to a picture."""

import sys

_SHARP_DPI = 192
_MOST_PIXELS = 60e6


def render(source: bytes, engine: str, file_format: str) -> bytes:
    """Return the picture of `source`, drawn by the Graphviz that comes in pygraphviz."""
    import pygraphviz

    graph = pygraphviz.AGraph().from_string(source)
    if graph.graph_attr.get("layout") == "nop2" and not all(n.attr["pos"] for n in graph):
        # A node that was added to a pinned diagram has no place in it.
        source = source.replace(b"layout=nop2", b"layout=dot", 1)
        graph.from_string(source)
    if file_format == "png" and not graph.graph_attr.get("dpi"):
        # Graphviz's own 96 dots an inch blur a small picture, and can take gigabytes for a large.
        _, _, width, height = graph.draw(format="plain", prog=engine).split(b"\n", 1)[0].split()
        dpi = min(_SHARP_DPI, (_MOST_PIXELS / max(float(width) * float(height), 1)) ** 0.5)
        graph.from_string(source)
        graph.graph_attr["dpi"] = f"{dpi:.1f}"
    return bytes(graph.draw(format=file_format, prog=engine))


if __name__ == "__main__":
    sys.stdout.buffer.write(render(sys.stdin.buffer.read(), *sys.argv[1:]))
