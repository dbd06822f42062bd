"""The notes of many runs, each said once, with where it holds unless that is everywhere."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache


@lru_cache(maxsize=256)
def _without_figures(sentence: str) -> str:
    return re.sub(r"\d[\d.,e+-]*( (year|day|hour|minute|second)s?)?", "#", sentence)


@dataclass
class _Note:
    place: tuple[int, int]  # of the first run that said it, and among that run's sentences
    label: str
    sentence: str
    only_of_all: bool
    runs: int = 0
    varies: bool = False  # in its figures


class MergedNotes:
    """Sentences that differ only in their figures count as one. `runs_are` is a plural noun."""

    def __init__(self, runs_are: str) -> None:
        self._runs_are, self._runs = runs_are, 0
        self._notes: dict[tuple[str, int], _Note] = {}

    def add(
        self,
        label: str,
        sentences: Iterable[str],
        only_of_all: Sequence[str] = (),
        order: int | None = None,
    ) -> None:
        """Take in one run's. Those also in `only_of_all` are dropped unless every run has them."""
        repeats: Counter[str] = Counter()
        for position, sentence in enumerate(sentences):
            shape = _without_figures(sentence)
            repeats[shape] += 1
            place = self._runs if order is None else order, position
            new = _Note(place, label, sentence, sentence in only_of_all)
            note = self._notes.setdefault((shape, repeats[shape]), new)
            note.runs, note.varies = note.runs + 1, note.varies or sentence != note.sentence
            if place < note.place:
                note.place, note.label, note.sentence = place, label, sentence
        self._runs += 1

    def __iter__(self) -> Iterator[str]:
        for note in sorted(self._notes.values(), key=lambda note: note.place):
            if note.runs == self._runs and not note.varies:
                yield note.sentence
            elif note.runs == self._runs or not note.only_of_all:
                others = f", and likewise {note.runs - 1:,} more of the {self._runs:,} "
                others = (others + self._runs_are) * (note.runs > 1)
                yield f"For {note.label}{others}: {note.sentence}"
