"""Run the benchmarks, or the ones named, and print Markdown tables."""

import argparse
from collections.abc import Iterable
from importlib import import_module

from analysis.benchmarks.measure import Row

SUITES = (
    "engines",
    "spread",
    "blotto",
    "studies",
    "planning",
    "inputs",
    "scale",
    "live",
    "rl",
    "calls",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m analysis.benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}")
    names = parser.parse_args().suites or SUITES
    if unknown := set(names) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    for name in names:
        suite = import_module(f"analysis.benchmarks.{name}")
        print(f"\n{suite.__doc__}\n")
        if name == "calls":
            print_table(suite.HEADER, suite.lines())
        else:
            print_table(("Work", "aptabm", "Against", "Ratio"), map(cells, suite.rows()))


def cells(row: Row) -> tuple[str, ...]:
    ratio = f"{row.ratio:,.0f}" if row.ratio >= 100 else f"{row.ratio:.3g}"
    return row.work, row.product, row.peer, ratio


def print_table(header: tuple[str, ...], lines: Iterable[tuple[str, ...]]) -> None:
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for line in lines:
        print(f"| {' | '.join(line)} |", flush=True)


if __name__ == "__main__":
    main()
