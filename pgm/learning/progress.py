"""A progress bar for long runs, on a terminal or in a notebook."""

import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

PATIENCE = 2.0
"""The seconds of work after which the bar appears."""
_is_inner = ContextVar("is_inner", default=False)


@contextmanager
def progress(total: int, what: str = "EM") -> Iterator[Callable[..., None]]:
    """Yield a function to call with the steps done, of `total`, and a log-likelihood or note."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    watched = watched and not _is_inner.get()
    due = time.monotonic() + PATIENCE
    bar: Any = None

    def report(done: int, log_likelihood: float | None = None, note: str = "") -> None:
        nonlocal bar
        if bar is None and watched and time.monotonic() >= due:
            from tqdm import tqdm

            bar = bars.enter_context(tqdm(desc=what, total=total, initial=done, leave=False))
        if bar is not None:
            if log_likelihood is not None:
                note = f"log-likelihood {log_likelihood:.8g}"
            bar.set_postfix_str(note, refresh=False)
            bar.update(done - bar.n)

    with ExitStack() as bars:
        yield report


@contextmanager
def unwatched() -> Iterator[None]:
    """Show no bars for the work in this thread, which is a step of something larger."""
    token = _is_inner.set(True)
    try:
        yield
    finally:
        _is_inner.reset(token)


def with_progress(items: Collection[T], what: str) -> Iterator[T]:
    """Yield `items`, and show a bar called `what` if getting through them takes long."""
    with progress(len(items), what) as report:
        for done, item in enumerate(items):
            report(done)
            yield item
