"""A `graphviz.Digraph` that needs no `dot` program."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, overload

import graphviz

from pgm.drawing.layout import lay_out
from pgm.errors import FormatError, repair
from pgm.files import FilePath, check_folder, write_atomically

_FORMATS = {".svg": "svg", ".png": "png", ".pdf": "pdf", ".dot": "dot", ".gv": "dot", ".tex": "tex"}


class Diagram(graphviz.Digraph):  # type: ignore[misc]
    """A `graphviz.Digraph` that is laid out by the Graphviz in pygraphviz."""

    source: str
    patience: float = 60
    """The seconds after which a layout is stopped."""
    _as_drawn = ""
    """The source before any edits. Only then do the two calls below describe the diagram."""
    _tikz: Callable[[str, float], str] | None = None
    """Gives TikZ, from the DOT to lay out and the patience."""
    _steadied: Callable[[float], str | None] | None = None
    """Gives DOT to lay out in place of the source, from the patience."""

    def _to_lay_out(self) -> str:
        if self._steadied and self.source == self._as_drawn:
            return self._steadied(self.patience) or self.source
        return self.source

    @overload
    def pipe(self, format: str | None = ..., *, encoding: str, **settings: Any) -> str: ...

    @overload
    def pipe(self, format: str | None = ..., *, encoding: None = ..., **settings: Any) -> bytes: ...

    def pipe(  # type: ignore[misc]
        self,
        format: str | None = None,
        renderer: str | None = None,
        formatter: str | None = None,
        neato_no_op: int | None = None,
        quiet: bool = False,
        *,
        engine: str | None = None,
        encoding: str | None = None,
    ) -> bytes | str:
        """Return the picture in `format`: as text if given an `encoding`, else as bytes."""
        parts = (format or self.format, renderer or self.renderer, formatter or self.formatter)
        program = f"nop{int(neato_no_op)}" if neato_no_op else engine or self.engine
        source = self._to_lay_out() if program == "dot" else self.source
        if parts[0] != "tex":
            picture = lay_out(source, program, ":".join(filter(None, parts)), self.patience)
        elif self._tikz and self.source == self._as_drawn:
            picture = self._tikz(source, self.patience).encode()
        else:
            raise FormatError("TikZ cannot show edits to a diagram. Edit the .tex file instead.")
        return picture.decode(encoding) if encoding else picture

    def render(
        self,
        filename: FilePath | None = None,
        directory: FilePath | None = None,
        view: bool = False,
        cleanup: bool = False,
        format: str | None = None,
        *,
        outfile: FilePath | None = None,
        quiet_view: bool = False,
        raise_if_result_exists: bool = False,
        overwrite_source: bool = False,
        **settings: Any,
    ) -> str:
        """Write the picture, and its source unless `cleanup`, and return the picture's path."""
        folder = Path(self.directory if directory is None else directory)
        if outfile is None:
            format = format or self.format
            source = folder / (filename or self.filename)
            target = source.with_name(f"{source.name}.{format}")
        else:
            target = folder / outfile
            format = format or target.suffix[1:].lower()
            source = folder / filename if filename else target.with_suffix(".gv")
        if raise_if_result_exists and target.exists():
            raise FileExistsError(f"{target} exists already.")
        picture = self.pipe(format, **settings)
        files = {target: picture} if cleanup else {source: self.source.encode(), target: picture}
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)
        if view or quiet_view:
            graphviz.view(target, quiet=quiet_view)
        return str(target)

    def write(self, path: FilePath) -> None:
        """Write SVG, PNG, PDF, DOT or TikZ, as the extension of `path` says."""
        extension = Path(str(path)).suffix.lower()
        if extension not in _FORMATS:
            advice = repair(extension, _FORMATS)
            raise FormatError(f"The extension of {str(path)!r} names no picture format. {advice}")
        check_folder(path)
        kind = _FORMATS[extension]
        write_atomically(path, self.source.encode() if kind == "dot" else self.pipe(kind))
