"""Start-up time, a million devices, and memory as runs grow."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from analysis.benchmarks import inputs
from analysis.benchmarks.measure import Row, launch, launch_command


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from _start_up(Path(scratch))
        yield from _size(Path(scratch))


def _start_up(folder: Path) -> Iterator[Row]:
    seaborn = min(launch("import seaborn").seconds for _ in range(3))
    for work, words, cold in (
        ("`aptabm --help`", "--help", False),
        ("The quickstart with its pictures", "run quickstart", False),
        ("The same on first use", "run quickstart", True),
    ):
        seconds = min(launch_command(words, folder, cold).seconds for _ in range(3))
        figures = f"{seconds:.2f} s", f"`import seaborn` {seaborn:.2f} s"
        yield Row(work, *figures, seconds / seaborn)


def _size(folder: Path) -> Iterator[Row]:
    # Intervals average about 0.72, so this horizon is 100 cycles.
    files = [
        inputs.inventory(folder, count, horizon=72, replications=1) for count in (10**5, 10**6)
    ]
    small, large = (launch_command(f"run {file} --workers 1", folder) for file in files)
    work = "`aptabm run` on an inventory of a million devices × 100 cycles"
    figures = f"{large.seconds:.1f} s", f"{small.seconds:.1f} s for 100,000"
    yield Row(f"{work}: time", *figures, large.seconds / small.seconds)
    memory = large.megabytes / 1024
    yield Row(f"{work}: GB", f"{large.megabytes:.0f} MB", "", memory)

    for key, size in (("horizon", 10_000), ("replications", 100)):
        keys = {"devices": 1000, "horizon": 500, "replications": 1}
        before, after = (
            launch(
                f"import aptabm; aptabm.run({inputs.write(folder, key, **keys | {key: each})!r})",
                folder,
            )
            for each in (size, 10 * size)
        )
        figures = f"{after.megabytes:.0f} MB", f"{before.megabytes:.0f} MB"
        growth = after.megabytes / before.megabytes
        yield Row(f"Memory with ten times the {key}", *figures, growth)
