"""The one path from DOT source to a picture.

Graphviz runs in a process of its own. In this one it would write warnings to standard error,
share its global state between threads, hold the GIL, ignore Ctrl-C, and take the user's program
with it if it crashed.
"""

import os
import subprocess
import sys
from pathlib import Path

from pgm.errors import FormatError, TooLargeError

_SCRIPT = Path(__file__).with_name("layout_process.py")


def lay_out(source: str, engine: str, file_format: str, patience: float) -> bytes:
    """Return the picture of the DOT `source`, giving Graphviz `patience` seconds."""
    # The child imports from where this process does, and skips the slow start of `site`.
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, filter(None, sys.path)))}
    try:
        done = subprocess.run(
            [sys.executable, "-S", "-P", _SCRIPT, engine, file_format],
            input=source.encode(),
            capture_output=True,
            env=environment,
            timeout=patience,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise TooLargeError(
            f"Graphviz had not laid this picture out after {patience} seconds. Draw a part "
            "of it with around=."
        ) from None
    if done.returncode or not done.stdout:
        raise FormatError(f"Graphviz could not draw this as {file_format}: {_complaint(done)}")
    return done.stdout


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = done.stderr.decode(errors="replace").splitlines()
    errors = [line for line in lines if line.startswith(("Error", "Format"))]
    return " ".join(errors or lines[-1:]) or f"it ended with status {done.returncode}."
