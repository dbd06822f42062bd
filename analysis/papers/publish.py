"""Runs every reproduction, and writes the pictures, the data and the page."""

import re
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from analysis.papers import min_blotto, xiao_learning, xiao_static
from analysis.papers.claims import Claim, Verdict
from analysis.papers.drawing import draw, save_small
from analysis.papers.reproduction import Reproduction

DOCS = Path(__file__).resolve().parents[2] / "docs"
FIGURES = {
    "xiao-2": xiao_static.figure_2,
    "xiao-3": xiao_static.figure_3,
    "xiao-3-mixed": xiao_static.figure_3_at_figure_6,
    "xiao-4": xiao_learning.figure_4,
    "xiao-5": xiao_learning.figure_5,
    "xiao-6": xiao_learning.figure_6,
    "xiao-7": xiao_learning.figure_7,
    "min-2": min_blotto.figure_2,
    "min-3": min_blotto.figure_3,
    "min-4": min_blotto.figure_4,
}


def publish(out: Path, effort: float = 1.0) -> dict[str, Reproduction]:
    """Write `out`/papers.md and `out`/images/papers/. `effort` scales the runs and grids of α."""
    images = out / "images" / "papers"
    images.mkdir(parents=True, exist_ok=True)
    page, figures = (DOCS / "papers.md").read_text(encoding="utf-8"), {}
    for name, reproduce in FIGURES.items():
        started = time.perf_counter()
        figure = figures[name] = reproduce(effort)
        figure.data.to_csv(images / f"{name}.csv", index=False, float_format="%.6g")
        save_small(draw(figure), images / f"{name}.png")
        if figure.claims:
            page = between_markers(page, name, claim_table(figure.claims))
        print(f"{images / name}.png  {time.perf_counter() - started:.0f} s", file=sys.stderr)

    claims = [(name, claim) for name, figure in figures.items() for claim in figure.claims]
    rows = [{"figure": name, **claim.record()} for name, claim in claims]
    pd.DataFrame(rows).to_csv(images / "claims.csv", index=False, float_format="%.6g")
    page = between_markers(page, "tally", tally(figures))
    (out / "papers.md").write_text(page, encoding="utf-8")
    return figures


def between_markers(page: str, name: str, text: str) -> str:
    start, end = f"<!-- generated: {name} -->", "<!-- end -->"
    page, found = re.subn(f"{start}.*?{end}", lambda _: f"{start}\n{text}\n{end}", page, flags=re.S)
    if found != 1:
        raise ValueError(f"docs/papers.md needs `{start}` and then `{end}`, once.")
    return page


def claim_table(claims: Sequence[Claim]) -> str:
    rows, last_reason = [], ""
    for claim in claims:
        reason = claim.explanation
        said = "As above." if reason and reason == last_reason else reason
        rows.append([claim.statement, claim.printed_text, claim.ours_text, claim.verdict, said])
        last_reason = reason
    return _table(["Claim", "Printed", "Ours", "Holds", "Why not"], rows)


def tally(figures: dict[str, Reproduction]) -> str:
    rows = []
    for figure in (each for each in figures.values() if each.claims):
        counts = Counter(claim.verdict for claim in figure.claims)
        rows.append([figure.title, *(str(counts[verdict]) for verdict in Verdict)])
    return _table(["Figure", "Claims that hold", "Too close to call", "Do not hold"], rows)


def _table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
