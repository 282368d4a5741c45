"""The `pgm` command."""

import io
import os
import re
import sys
import warnings
from collections.abc import Sequence

from pgm.cli.arguments import parse
from pgm.cli.inputs import DATA_OPTIONS, FIT_OPTIONS
from pgm.cli.report import Report
from pgm.errors import PGMError

BAD_INPUT = 2
"""The exit status for every error, so that 1 always means that the answer is no."""
_OPTIONS = [*DATA_OPTIONS, *FIT_OPTIONS, "encoding", "unknown"]
_OPTIONS += ["around", "radius", "steps", "given", "do"]
_REWORDED = {
    r"Save model\.unroll\(steps\)": "Add --steps N",
    r"Give a text of arrows to pgm\.DAG; save it as": "Save a graph as",
    r"For observations, use pgm\.read_data": "Observations go to pgm fit, or after --data",
    r"\b(give|pass) memory=False": r"\1 --memory no",
    r"ask model\.accept_tables\(\)": "add --accept-tables",
    r"Name the (exposure|outcome) in the call, or mark it with DAG\(.*?\)": r"Name it with --\1",
    r"pass data\.dropna\(\) or skip_missing=True": "pass --skip-missing",
    r"list it in hidden=": "mark it [latent], in dagitty's syntax",
    r"drop the mark: DAG\(.*\)": "remove the mark [selected]",
    r"\bdrop it\b": "leave it out with --ignore",
    r"""(?<= )kinds=\{('[^']*'): ["'](\w+)["']\}""": r"--kinds \1=\2",
    r"(?<= )by=\[\]": "--by ''",
    r"(?<= )columns=\[…\]": "--columns NAME …",
    rf"(?<!\S)({'|'.join(_OPTIONS)})=": r"--\1 ",
    r"(?<=--)([a-z]+)_": r"\1-",
    r"(--[a-z-]+) (?=[.,;:] |\.$| )": r"\1",
}
"""The library's advice, and how it is followed from the command line."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options = parse(sys.argv[1:] if argv is None else list(argv))
        with warnings.catch_warnings(record=True) as caught:
            report: Report = options.run(options)
        for warning in caught:
            _complain("warning", str(warning.message))
        if options.json or report.text:
            print(report.as_json() if options.json else report.text, flush=True)
    except BrokenPipeError:
        # The reader has seen enough, as with `| head`. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        _complain("error", _described(error))
        return BAD_INPUT
    return report.status


def _described(error: Exception) -> str:
    if isinstance(error, PGMError):
        text = str(error)
        for pattern, words in _REWORDED.items():
            text = re.sub(pattern, words, text)
        return text
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return f"Unexpected {type(error).__name__}: {error}"


def _complain(kind: str, message: str) -> None:
    print(f"pgm: {kind}: {' '.join(message.split())}", file=sys.stderr)
