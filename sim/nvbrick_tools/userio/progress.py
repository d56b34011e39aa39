"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_SECONDS = 5


@contextmanager
def show_progress(done: Callable[[], int], total: int, unit: str) -> Iterator[None]:
    # Slow to import, and `nvbrick system` needs no progress for an estimate.
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    finished = threading.Event()

    def describe() -> str:
        return f"{done():,} of {total:,} {unit}"

    def follow() -> None:
        if not console.is_terminal:
            while not finished.wait(LOG_SECONDS):
                print(describe(), file=sys.stderr)
            return
        with Progress(console=console, transient=True) as bar:
            task = bar.add_task(describe(), total=total)
            while not finished.wait(0.1):
                bar.update(task, completed=done(), description=describe())

    thread = threading.Thread(target=follow)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
