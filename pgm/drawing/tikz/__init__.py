"""A scene as TikZ for an author to keep: named styles, and a line for each node and arc."""
