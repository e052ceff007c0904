"""Shows a long job's progress: a bar on a terminal, and plain lines anywhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yields `progress(stage, done, total)`, which writes to standard error."""
    if not sys.stderr.isatty():
        shown: set[tuple[str, int]] = set()

        def write_line(stage: str, done: int, total: int) -> None:
            if (mark := (stage, 10 * done // total)) not in shown:
                shown.add(mark)
                print(f"{stage}: {100 * done // total}%", file=sys.stderr, flush=True)

        yield write_line
        return

    from rich.console import Console
    from rich.progress import Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:]
    with Progress(*columns, console=Console(stderr=True), transient=True, speed_estimate_period=300) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)
