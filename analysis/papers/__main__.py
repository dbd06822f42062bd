"""`python -m analysis.papers [--out DIR]`"""

import argparse
from pathlib import Path

from analysis.papers.publish import DOCS, publish

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        prog="python -m analysis.papers",
        description="Regenerate both papers' figures, their data and the tables of claims.",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=DOCS,
        metavar="DIR",
        help="where papers.md and images/papers/ go (default: the repository's docs/)",
    )
    publish(parser.parse_args().out)
