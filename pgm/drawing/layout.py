"""The one path from DOT source to a picture.

Graphviz runs in a process of its own. In this one it would write warnings to standard error,
share its global state between threads, hold the GIL, ignore Ctrl-C, and take the user's program
with it if it crashed. Only an app with no Python to start, as when frozen, has to bear that.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from pgm.drawing import run_graphviz
from pgm.errors import FormatError, TooLargeError

_GRAPHVIZ = Lock()


def lay_out(source: str, engine: str, file_format: str, patience: float) -> bytes:
    """Return the picture of the DOT `source`, giving Graphviz `patience` seconds."""
    try:
        if _has_interpreter():
            return _in_child(source, engine, file_format, patience)
        with _GRAPHVIZ:
            return run_graphviz.render(source.encode(), engine, file_format)
    except ValueError as error:
        raise FormatError(f"Graphviz could not draw this as {file_format}: {error}") from None
    except subprocess.TimeoutExpired:
        raise TooLargeError(
            f"Graphviz had not laid this picture out after {patience} seconds. Draw a part "
            "of it with around=."
        ) from None


def _has_interpreter() -> bool:
    """Return whether `sys.executable` is Python, and not an app that Python is built into."""
    program = Path(sys.executable or "")
    frozen = getattr(sys, "frozen", False) or "__compiled__" in globals()
    return not frozen and program.name.lower().startswith("python") and program.is_file()


def _in_child(source: str, engine: str, file_format: str, patience: float) -> bytes:
    # The script is imported from this folder, which may be in a zip, so that `pgm` is not.
    folders = [*filter(None, sys.path), os.path.dirname(__file__)]
    with _spare_font() as fonts:
        done = subprocess.run(
            [sys.executable, "-S", "-P", "-m", "run_graphviz", engine, file_format],
            input=source.encode(),
            capture_output=True,
            env={**os.environ, **fonts, "PYTHONPATH": os.pathsep.join(map(str, folders))},
            timeout=patience,
            check=False,
        )
    if done.returncode or not done.stdout:
        lines = done.stderr.decode(errors="replace").splitlines()
        errors = [line for line in lines if line.startswith(("Error", "Format"))] or lines[-1:]
        raise ValueError(" ".join(errors) or f"it ended with status {done.returncode}.")
    return done.stdout


@contextmanager
def _spare_font() -> Iterator[dict[str, str]]:
    """Yield the environment that adds our font to those of a Linux machine that may have none.

    A bare container would otherwise get a box for every letter.
    """
    usual = os.environ.get("FONTCONFIG_FILE")
    installed = next(Path("/usr/share/fonts").rglob("DejaVuSans.ttf"), None)
    if sys.platform != "linux" or (installed and not usual):
        yield {}
        return
    with TemporaryDirectory() as folder:
        font = files("pgm.drawing") / "font" / "spare.ttf"
        Path(folder, font.name).write_bytes(font.read_bytes())
        settings = Path(folder, "spare.conf")
        settings.write_text(
            f'<fontconfig><include ignore_missing="yes">{escape(usual or "fonts.conf")}</include>'
            f"<dir>{escape(folder)}</dir>{'' if usual else '<dir>/usr/share/fonts</dir>'}"
            f"<cachedir>{escape(folder)}</cachedir></fontconfig>",
            encoding="utf-8",
        )
        yield {"FONTCONFIG_FILE": str(settings)}
